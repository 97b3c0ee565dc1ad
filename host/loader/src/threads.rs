//! How many threads the container has room for.

/// A thread has a heap, a stack and whatever it is working on.
const BYTES_PER_THREAD: u64 = 64 << 20;
/// In cgroup v2 and v1.
const MEMORY_LIMITS: [&str; 2] = [
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
];

/// As many as its CPU limit allows, and its memory limit. A Pod often has only the second.
pub fn threads() -> usize {
    let limit = MEMORY_LIMITS
        .iter()
        .find_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
    within(
        std::thread::available_parallelism().map_or(1, usize::from),
        limit,
    )
}

/// How many policies to load at once. Each takes megabytes while it lasts.
pub fn loads_at_once() -> usize {
    threads().min(4)
}

fn within(cores: usize, memory: Option<u64>) -> usize {
    let affordable = memory.map_or(u64::MAX, |it| (it / BYTES_PER_THREAD).max(2));
    cores.min(affordable.try_into().unwrap_or(usize::MAX))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_container_on_a_large_node_gets_few_threads() {
        let cases = [
            (128, Some(256 << 20)),
            (128, Some(1)),
            (1, Some(1 << 40)),
            (16, None),
        ];
        assert_eq!(
            cases.map(|(cores, memory)| super::within(cores, memory)),
            [4, 2, 1, 16]
        );
    }
}
