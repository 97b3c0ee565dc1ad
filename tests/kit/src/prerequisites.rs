//! What a test needs from outside the repository, and what happens without it.

use std::env;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::panic::Location;
use std::path::{Path, PathBuf};

/// The root of the repository.
pub fn repository() -> &'static Path {
    let kit = Path::new(env!("CARGO_MANIFEST_DIR"));
    kit.ancestors().nth(2).expect("the kit is in tests/kit")
}

/// The corpus: `USHER_CORPUS`, or `../shared/corpus` beside the repository.
/// Without it the test is [skipped](skip).
#[track_caller]
pub fn corpus() -> Option<PathBuf> {
    let named = env::var_os("USHER_CORPUS").filter(|path| !path.is_empty());
    let path = repository().join(named.unwrap_or_else(|| "../shared/corpus".into()));
    if path.is_dir() {
        return Some(path);
    }
    skip(&format!(
        "no corpus at {}: set USHER_CORPUS",
        path.display()
    ));
    None
}

/// A program from `KUBEBUILDER_ASSETS`, `.tools` or `PATH`, in that order.
/// Without it the test is [skipped](skip).
#[track_caller]
pub fn program(name: &str) -> Option<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let found = (env::var_os("KUBEBUILDER_ASSETS").into_iter())
        .map(|assets| repository().join(assets))
        .chain([repository().join(".tools/kubernetes/bin")])
        .chain(env::split_paths(&search_path))
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    if found.is_none() {
        skip(&format!("no {name} in KUBEBUILDER_ASSETS, .tools or PATH"));
    }
    found
}

/// Records that the running test cannot run here, for `make test` to list.
/// With `USHER_REQUIRE_ALL=1` it fails the test instead.
#[track_caller]
pub fn skip(reason: &str) {
    let required = env::var_os("USHER_REQUIRE_ALL").is_some_and(|value| value == "1");
    assert!(!required, "{reason}, and USHER_REQUIRE_ALL is set");
    let line = match std::thread::current().name() {
        Some(test) if test != "main" => format!("{test}: {reason}\n"),
        _ => format!("{}: {reason}\n", Location::caller()),
    };
    let written = match env::var_os("USHER_SKIP_LOG") {
        Some(path) => (OpenOptions::new().create(true).append(true).open(path))
            .and_then(|mut log| log.write_all(line.as_bytes())),
        // Not `eprint!`, which the harness hides for a test that passes.
        None => io::stderr().write_all(format!("DID NOT RUN {line}").as_bytes()),
    };
    written.expect("a record of the skipped test");
}
