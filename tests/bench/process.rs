//! Cores, CPU time and memory, from `/proc`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use usher_testkit::Command;
pub use usher_testkit::Memory;

use crate::Result;

/// Linux reports CPU time in hundredths of a second, whatever its own clock.
const TICK: Duration = Duration::from_millis(10);

pub const USHER: &str = env!("CARGO_BIN_EXE_usher");

/// A compile cache that lasts from run to run.
pub fn warm_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench-cache")
}

/// Which core runs what, as `taskset` names them.
pub struct Cores {
    pub all: String,
    pub server: String,
    pub load: String,
}

impl Cores {
    /// The first permitted core is the server's, and the last is the load's.
    pub fn permitted() -> Result<Self> {
        let all = field("/proc/self/status", "Cpus_allowed_list")?;
        let mut ends = all.split([',', '-']).map(str::to_owned);
        let (Some(server), Some(load)) = (ends.next(), ends.next_back()) else {
            return Err(format!("the benchmark needs two cores, and has only {all}").into());
        };
        Ok(Self { all, server, load })
    }

    pub fn on_server(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new("taskset")
            .args(["-c", &self.server])
            .arg(program)
    }

    /// Keeps the main thread on the load's core until the result is dropped.
    pub fn pin_to_load(&self) -> Pinned<'_> {
        pin(&self.load);
        Pinned(self)
    }
}

pub struct Pinned<'a>(&'a Cores);

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        pin(&self.0.all);
    }
}

fn pin(cores: &str) {
    let own_id = std::process::id().to_string();
    let command = Command::new("taskset").args(["--cpu-list", "--pid", cores, &own_id]);
    command.run().success();
}

pub fn memory(process_id: u32) -> Result<Memory> {
    Ok(usher_testkit::memory(process_id).ok_or("the process has ended")?)
}

/// User and system time, over all threads.
pub fn cpu_time(process_id: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process_id}/stat"))?;
    // The program's name comes first, in brackets, and may hold spaces.
    let (_, fields) = stat.rsplit_once(") ").ok_or("an unexpected /proc stat")?;
    let mut ticks = 0;
    for time in fields.split(' ').skip(11).take(2) {
        ticks += time.parse::<u32>()?;
    }
    Ok(TICK * ticks)
}

pub fn cpu_model() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.to_owned())
}

/// The value of the first `name: value` line.
fn field(path: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = (fields.find(|(key, _)| key.trim() == name))
        .ok_or_else(|| format!("{path} has no {name}"))?;
    Ok(value.trim().to_owned())
}
