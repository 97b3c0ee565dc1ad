//! JUnit XML, for any command whose results are cases that pass or fail.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::style::escape;

/// One test case. Its text may hold any character.
pub struct Case {
    pub suite: String,
    pub name: String,
    pub status: Status,
    /// Lines to show beside the status.
    pub output: Vec<String>,
}

#[derive(Clone)]
pub enum Status {
    Passed,
    /// It ran and gave the wrong answer. The first line is the headline.
    Failed(Vec<String>),
    /// It does not apply, for this reason.
    Skipped(String),
    /// It could not run.
    Broken(String),
}

/// Writes the cases, with the suites in the order of their first cases.
pub fn write(name: &str, cases: impl Iterator<Item = Case>, out: &mut dyn Write) -> io::Result<()> {
    let mut suites: Vec<TestSuite> = Vec::new();
    let mut positions = HashMap::new();
    for case in cases {
        let position = *positions.entry(case.suite.clone()).or_insert_with(|| {
            suites.push(TestSuite::new(escape(&case.suite)));
            suites.len() - 1
        });
        suites[position].add_test_case(test_case(case));
    }
    let mut report = Report::new(name);
    report.add_test_suites(suites);
    // Through a string, so that a closed pipe keeps its kind of error.
    out.write_all(report.to_string().map_err(io::Error::other)?.as_bytes())
}

fn test_case(case: Case) -> TestCase {
    let status = match case.status {
        Status::Passed => TestCaseStatus::success(),
        Status::Skipped(reason) => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(escape(reason));
            status
        }
        Status::Failed(lines) => non_success(NonSuccessKind::Failure, &lines),
        Status::Broken(cause) => non_success(NonSuccessKind::Error, &[cause]),
    };
    let mut test = TestCase::new(escape(case.name), status);
    test.set_classname(escape(case.suite));
    if !case.output.is_empty() {
        test.set_system_out(paragraph(&case.output));
    }
    test
}

fn non_success(kind: NonSuccessKind, lines: &[String]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    if let Some(headline) = lines.first().and_then(|first| first.lines().next()) {
        status.set_message(escape(headline));
    }
    status.set_description(paragraph(lines));
    status
}

fn paragraph(lines: &[String]) -> String {
    crate::style::escape_lines(&lines.join("\n"))
}
