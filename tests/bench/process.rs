//! Cores, CPU time and memory, from `/proc`.

use std::fs;
use std::time::Duration;

use usher_testkit::Command;
pub use usher_testkit::Memory;

use crate::Result;

/// Linux reports CPU time in hundredths of a second, whatever its own clock.
const TICK: Duration = Duration::from_millis(10);

/// Which core runs what, as `taskset` names them.
pub struct Cores {
    pub server: String,
    pub load: String,
}

impl Cores {
    /// Takes the first and last permitted cores, and moves this process to the last.
    pub fn claim() -> Result<Self> {
        let permitted = field("/proc/self/status", "Cpus_allowed_list")?;
        let mut ends = permitted.split([',', '-']).map(str::to_owned);
        let (Some(server), Some(load)) = (ends.next(), ends.next_back()) else {
            return Err(format!("the benchmark needs two cores, and has only {permitted}").into());
        };
        let own_id = std::process::id().to_string();
        let pin =
            Command::new("taskset").args(["--all-tasks", "--cpu-list", "--pid", &load, &own_id]);
        pin.run().success();
        Ok(Self { server, load })
    }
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
