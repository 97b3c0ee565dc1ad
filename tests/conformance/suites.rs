//! Libraries whose cases `usher test` runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Tally;
use crate::support::usher;

/// The folders of a library whose names end in this.
pub fn folders(library: &Path, ending: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(library).expect("a readable library");
    let mut all = Vec::from_iter(all.map(|it| it.expect("a readable library").path()));
    all.retain(|it| it.to_string_lossy().ends_with(ending) && has_tests(it));
    all.sort();
    all
}

fn has_tests(path: &Path) -> bool {
    path.ends_with("kyverno-test.yaml")
        || fs::read_dir(path).is_ok_and(|it| it.flatten().any(|it| has_tests(&it.path())))
}

pub fn run(folders: &[PathBuf]) -> Tally {
    let command = usher().command();
    let output = command
        .args(["test", "--verbose"])
        .args(folders)
        .run_within(Duration::from_secs(1800));
    let mut cases = Vec::<String>::new();
    for line in output.stdout.lines() {
        match cases.last_mut() {
            Some(case) if line.starts_with(' ') => *case += &format!("\n{line}"),
            _ => cases.push(line.to_owned()),
        }
    }
    let mut tally = Tally::default();
    for case in cases {
        match case.split(' ').next() {
            Some("ok") => tally.passed += 1,
            Some("skipped") => tally.unjudged += 1,
            Some("ERROR") => tally.refused.push(case),
            Some("FAIL") => tally.wrong.push(case),
            _ => {}
        }
    }
    assert!(tally.passed > 0, "{}", output.stderr);
    tally
}
