//! `-o junit`: a suite for each file and a case for each object.

use std::io::{self, Write};

use usher_pipeline::Action;

use crate::junit::{self, Case, Status};
use usher_dry_run::{Checked, Finding, Level, Note, Place, Report};

pub fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let errors = report
        .notes
        .iter()
        .filter(|note| note.level == Level::Error);
    let cases = report
        .results
        .iter()
        .map(object)
        .chain(errors.map(unchecked));
    junit::write("usher check", cases, out)
}

fn object(result: &Checked) -> Case {
    let lines = |denials: bool| {
        let line = |finding: &Finding| {
            format!(
                "{}: {} {}",
                result.place_of(finding),
                finding.said.action.as_str(),
                finding.said
            )
        };
        let findings = result.findings.iter();
        findings
            .filter(|finding| (finding.said.action == Action::Deny) == denials)
            .map(line)
            .collect()
    };
    Case {
        suite: Place::whole(&result.source.file).to_string(),
        name: result.identity.to_string(),
        status: if result.allowed {
            Status::Passed
        } else {
            Status::Failed(lines(true))
        },
        output: lines(false),
    }
}

fn unchecked(note: &Note) -> Case {
    Case {
        suite: Place::whole(&note.source.file).to_string(),
        name: note.source.to_string(),
        status: Status::Broken(note.message.clone()),
        output: Vec::new(),
    }
}
