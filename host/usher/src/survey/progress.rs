//! A count on stderr, for runs that last long enough to need one.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const ON_A_TERMINAL: Duration = Duration::from_millis(250);
const IN_A_LOG: Duration = Duration::from_secs(5);
const ERASE_LINE: &str = "\r\x1b[K";

/// Drop it before printing anything else: that clears its line.
pub struct Progress {
    what: &'static str,
    count: usize,
    last: Instant,
    is_terminal: bool,
    is_drawn: bool,
}

impl Progress {
    /// `what` follows the number, as in `1200 objects read`.
    pub fn new(what: &'static str) -> Self {
        Self {
            what,
            count: 0,
            last: Instant::now(),
            is_terminal: io::stderr().is_terminal(),
            is_drawn: false,
        }
    }

    /// Counts one more.
    pub fn tick(&mut self) {
        self.count += 1;
        let (interval, start, end) = if self.is_terminal {
            (ON_A_TERMINAL, ERASE_LINE, "")
        } else {
            (IN_A_LOG, "", "\n")
        };
        if self.last.elapsed() >= interval {
            (self.last, self.is_drawn) = (Instant::now(), self.is_terminal);
            write!(io::stderr(), "{start}{} {}...{end}", self.count, self.what).ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            write!(io::stderr(), "{ERASE_LINE}").ok();
        }
    }
}
