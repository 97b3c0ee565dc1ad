//! Recorded AdmissionReviews, for a command that takes nothing else.

use std::path::PathBuf;

use usher_dry_run::{Level, Subject};

use crate::inputs;

pub struct Recorded {
    /// The file and line.
    pub source: String,
    pub subject: Subject,
}

/// What cannot be read is added to `errors`, and the rest goes on.
pub fn read(paths: &[PathBuf], errors: &mut Vec<String>) -> Vec<Recorded> {
    let (mut notes, mut recorded) = (Vec::new(), Vec::new());
    for input in inputs::read(paths, &mut notes) {
        let source = input.origin.start().to_string();
        match Subject::of_review(&input.value.unpack()) {
            Ok(subject) => recorded.push(Recorded { source, subject }),
            Err(error) => errors.push(format!("{source}: {error}")),
        }
    }
    let faults = notes.iter().filter(|note| note.level == Level::Error);
    errors.extend(faults.map(|note| format!("{}: {}", note.source, note.message)));
    recorded
}
