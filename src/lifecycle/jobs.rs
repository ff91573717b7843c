//! Commands that work in slices and block only their caller.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::background;
use super::budget::{Budget, SLICE};
use crate::error::{Error, Result};
use crate::server::{Blocked, Ctx, Db};

/// Between two slices anything may happen to the keyspace, and the server may be paused or turn
/// into a replica: a slice that writes asks [`may_write`] first.
pub trait Job {
    /// Makes some progress, goes on until the budget is spent, and says whether the job is done.
    /// `ctx` is the module's own, in the caller's database.
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool>;
    fn reply(&self, ctx: &Ctx);
}

struct Running {
    job: Box<dyn Job>,
    db: Db,
    caller: Blocked,
}

thread_local! {
    static RUNNING: RefCell<VecDeque<Running>> = const { RefCell::new(VecDeque::new()) };
}

/// Whether a slice may write now. A job waits out a pause, and fails on a replica.
pub(super) fn may_write(ctx: &Ctx) -> Result<bool> {
    match ctx.is_primary() {
        true => Ok(!ctx.is_paused()),
        false => Err(Error::OnReplica),
    }
}

/// Blocks the caller until the job is done. The job is dropped if the caller disconnects.
pub fn start(ctx: &Ctx, job: impl Job + 'static) -> Result<()> {
    let running = Running { job: Box::new(job), db: ctx.db(), caller: ctx.block()? };
    RUNNING.with_borrow_mut(|jobs| jobs.push_back(running));
    background::wake(ctx);
    Ok(())
}

/// As `start`, but the first slice runs at once, and all do where the caller cannot be blocked.
pub fn run_or_start(ctx: &Ctx, mut job: impl Job + 'static) -> Result<()> {
    // The timer's first slice follows before any other client is served, so this one is short.
    while !job.run(ctx, &Budget::new(SLICE / 4))? {
        if ctx.may_block() {
            return start(ctx, job);
        } else if ctx.is_paused() {
            return Err(Error::CannotBlock);
        }
    }
    job.reply(ctx);
    Ok(())
}

pub(super) fn any() -> bool {
    RUNNING.with_borrow(|jobs| !jobs.is_empty())
}

/// Gives one slice to the job whose turn it is.
pub(super) fn run(ctx: &Ctx, budget: &Budget) {
    let next = RUNNING.with_borrow_mut(VecDeque::pop_front);
    let Some(Running { mut job, db, caller }) = next.filter(|running| !running.caller.is_gone())
    else {
        return;
    };
    let is_done = if ctx.is_loading() { None } else { ctx.in_db(db, |ctx| job.run(ctx, budget)) };
    match is_done {
        Some(Ok(true)) => caller.finish(|ctx| job.reply(ctx)),
        Some(Err(error)) => caller.finish(|ctx| ctx.reply_error(&error)),
        Some(Ok(false)) | None => {
            RUNNING.with_borrow_mut(|jobs| jobs.push_back(Running { job, db, caller }))
        }
    }
}
