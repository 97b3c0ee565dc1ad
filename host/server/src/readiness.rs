//! Whether a server should be sent requests, and if not, why.

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A reason for `/readyz` to fail. Of several, it names the first.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Unready {
    ShuttingDown,
    LoadingPolicies,
    NoCertificate,
    CachesNotSynced,
    /// Only a replica that shares a cluster with others waits for this.
    LacksPolicy,
}

impl Unready {
    const ALL: [Self; 5] = [
        Self::ShuttingDown,
        Self::LoadingPolicies,
        Self::NoCertificate,
        Self::CachesNotSynced,
        Self::LacksPolicy,
    ];

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

impl fmt::Display for Unready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ShuttingDown => "shutting down",
            Self::LoadingPolicies => "loading policies",
            Self::NoCertificate => "waiting for a certificate",
            Self::CachesNotSynced => "waiting for caches to sync",
            Self::LacksPolicy => "another replica may run a policy that this one cannot load",
        })
    }
}

/// The reasons that hold at present. Each subsystem clears its own.
pub struct Readiness(AtomicU8);

impl Readiness {
    /// A server that has just started waits for its policies, their caches and a certificate.
    pub(crate) fn starting() -> Self {
        Self(AtomicU8::new(
            !(Unready::ShuttingDown.bit() | Unready::LacksPolicy.bit()),
        ))
    }

    pub fn set(&self, reason: Unready) {
        self.0.fetch_or(reason.bit(), Relaxed);
    }

    pub fn clear(&self, reason: Unready) {
        self.0.fetch_and(!reason.bit(), Relaxed);
    }

    pub fn holds(&self, reason: Unready) -> bool {
        self.0.load(Relaxed) & reason.bit() != 0
    }

    /// Why requests should go elsewhere, if they should.
    pub fn why_unready(&self) -> Option<Unready> {
        Unready::ALL.into_iter().find(|reason| self.holds(*reason))
    }
}
