//! Recorded AdmissionReviews, for a command that takes nothing else.

use std::path::PathBuf;

use usher_pipeline::Request;

use super::input;
use super::report::Level;

pub struct Recorded {
    /// The file and line.
    pub source: String,
    pub request: Request,
}

/// What cannot be read is added to `errors`, and the rest goes on.
pub fn read(paths: &[PathBuf], errors: &mut Vec<String>) -> Vec<Recorded> {
    let (mut notes, mut recorded) = (Vec::new(), Vec::new());
    for input in input::read(paths, &mut notes) {
        let source = input.origin.start().to_string();
        match Request::from_review_value(&input.value.unpack()) {
            Ok(request) => recorded.push(Recorded { source, request }),
            Err(error) => errors.push(format!("{source}: {error}")),
        }
    }
    let faults = notes.iter().filter(|note| note.level == Level::Error);
    errors.extend(faults.map(|note| format!("{}: {}", note.source, note.message)));
    recorded
}
