//! What a policy's author does: `usher new`, `usher build`, and the guide.

mod guide;
mod projects;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use usher_testkit::{Command, Output, Scratch};

/// The first project compiles the SDK's dependencies, while the others wait for it.
const BUILD_PATIENCE: Duration = Duration::from_secs(1200);

/// Bash in `folder`, with the binary under test and `programs` on `PATH`.
fn shell(folder: &Path, programs: &[&Path]) -> Command {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [Path::new(env!("CARGO_BIN_EXE_usher"))].into_iter();
    let path = (path.chain(programs.iter().copied()))
        .map(|program| program.parent().expect("a program's folder").to_owned())
        .chain(env::split_paths(&inherited));
    Command::new("bash")
        .current_dir(folder)
        .env("PATH", env::join_paths(path).expect("a PATH"))
        .env("CARGO_TARGET_DIR", shared.join("projects"))
        .env("USHER_CACHE_DIR", shared.join("usher-cache"))
}

/// Runs a script until a command fails. Both of its streams are in `stderr`.
fn run(shell: Command, script: &str) -> Output {
    let files = Scratch::new();
    let script = shell.args(["-euo", "pipefail", "-c", script]);
    let process = script.spawn(&files.path().join("log"));
    let start = Instant::now();
    while process.status().is_none() {
        assert!(start.elapsed() < BUILD_PATIENCE, "{}", process.log());
        thread::sleep(Duration::from_millis(50));
    }
    Output {
        code: process.wait().code().unwrap_or(-1),
        stdout: String::new(),
        stderr: process.log(),
    }
}
