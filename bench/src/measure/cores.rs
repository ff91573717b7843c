//! Keeps a server and its client on different cores while they are timed.
//!
//! Waking a client on another core costs a server several times what a small command does. Left to
//! the scheduler, one contender would pay that and the next would not.

use testkit::Server;

#[cfg(target_os = "linux")]
pub fn apart<R>(server: &Server, work: impl FnOnce() -> R) -> R {
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None).expect("this thread's cores");
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let threads = [Pid::from_raw(server.pid() as i32), None];
    for (thread, core) in threads.into_iter().zip(cores) {
        let mut only = CpuSet::new();
        only.set(core);
        sched_setaffinity(thread, &only).expect("a core that this process may use");
    }
    let result = work();
    for thread in threads {
        sched_setaffinity(thread, &allowed).expect("the cores that this process had");
    }
    result
}

#[cfg(not(target_os = "linux"))]
pub fn apart<R>(_: &Server, work: impl FnOnce() -> R) -> R {
    work()
}
