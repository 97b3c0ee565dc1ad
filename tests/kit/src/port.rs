//! Free loopback ports.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU32, Ordering};

// Below the ephemeral range, so that no outgoing connection takes a port
// between its being chosen and being listened on.
const FIRST: u32 = 20_000;
const COUNT: u32 = 12_000;

/// A free TCP port, kept from other tests until it is dropped.
pub struct Port {
    /// The UDP port of the same number is the lock. It works across processes
    /// and leaves the TCP port for the child to bind.
    lock: UdpSocket,
}

impl Port {
    /// Finds a port that nothing listens on.
    pub fn reserve() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let start = std::process::id() % 120 * 100;
        let candidate = |_| {
            let number = FIRST + (start + NEXT.fetch_add(1, Ordering::Relaxed)) % COUNT;
            let address = (Ipv4Addr::LOCALHOST, u16::try_from(number).ok()?);
            let lock = UdpSocket::bind(address).ok()?;
            TcpListener::bind(address).ok().map(|_| Self { lock })
        };
        (0..COUNT).find_map(candidate).expect("a free port")
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> SocketAddr {
        self.lock.local_addr().expect("a bound socket's address")
    }
}
