//! A process's memory, as Linux reports it.

use std::fs;

/// What a process has resident.
pub struct Memory {
    /// Now.
    pub resident_mib: f64,
    /// At most, since it started.
    pub peak_mib: f64,
}

/// None once the process has ended, or without `/proc`.
pub fn memory(process_id: u32) -> Option<Memory> {
    let status = fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let mib = |name: &str| {
        let size = status.lines().find_map(|line| line.strip_prefix(name))?;
        Some(size.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
    };
    Some(Memory {
        resident_mib: mib("VmRSS:")?,
        peak_mib: mib("VmHWM:")?,
    })
}
