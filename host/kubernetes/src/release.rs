//! The Kubernetes release that this process judges for.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering};

/// A minor release, such as 1.34.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Release(pub u32);

/// Zero until one is chosen.
static CHOSEN: AtomicU32 = AtomicU32::new(0);

#[derive(Debug, thiserror::Error)]
#[error(
    "give a version from {} to {}, such as {}",
    Release::OLDEST,
    Release::NEWEST,
    Release::DEFAULT
)]
pub struct UnknownRelease;

impl Release {
    pub const OLDEST: Self = Self(29);
    pub const DEFAULT: Self = Self(34);
    pub const NEWEST: Self = Self(37);

    /// Reads `1.34`, or a server's `v1.34.3-gke.100`, whether or not it is known here.
    pub fn of_version(text: &str) -> Option<Self> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
        rest.split(['.', '-', '+']).next()?.parse().ok().map(Self)
    }

    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }

    /// From now on, types and policies follow this release.
    pub fn choose(self) {
        CHOSEN.store(self.nearest_known().0, Ordering::Relaxed);
    }

    /// While there is none, a field of any known release is accepted.
    pub fn chosen() -> Option<Self> {
        Some(Self(CHOSEN.load(Ordering::Relaxed))).filter(|it| it.0 != 0)
    }
}

impl FromStr for Release {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Self, UnknownRelease> {
        Self::of_version(text)
            .filter(|it| *it == it.nearest_known())
            .ok_or(UnknownRelease)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
