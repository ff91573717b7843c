//! Finds loopback ports for servers, and keeps other harnesses off them while a server is down.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// A cluster node also listens this far above its port.
const BUS_OFFSET: u16 = 10_000;

/// With their bus ports these lie below the ports that the system gives to outgoing connections,
/// and no bus port is itself a candidate.
const CANDIDATES: Range<u16> = 12_000..22_000;

/// A TCP port that was free, along with its bus port.
pub struct Port {
    pub number: u16,
    /// Holding the UDP port of the same number is the claim: it works across processes, does not
    /// hinder the server, and ends with its holder.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> Self {
        let is_free = |number| TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok();
        // A generator of its own, since tests seed the thread's.
        let mut rng = fastrand::Rng::with_seed(std::hash::BuildHasher::hash_one(
            &std::hash::RandomState::new(),
            std::process::id(),
        ));
        let attempt = |_| {
            let number = rng.u16(CANDIDATES);
            let _claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            (is_free(number) && is_free(number + BUS_OFFSET)).then_some(Self { number, _claim })
        };
        (0..1000).find_map(attempt).expect("a free loopback port")
    }
}
