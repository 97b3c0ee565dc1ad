//! `--update`: puts revised expectations into a file, and keeps its comments.

use std::collections::HashMap;

use serde_json::Value;

use super::Error;
use super::case::Suite;
use super::trial::Trial;
use crate::junit::Status;
use crate::replace::{Refusal, replace};

/// Writes the trials' revisions. If that fails, they are marked as not updated.
pub fn write(suite: &Suite, trials: &mut [Trial]) -> Result<(), Error> {
    let Err(refusal) = rewrite(suite, trials) else {
        return Ok(());
    };
    for trial in trials {
        if trial.revised.take().is_some() {
            trial.status = Status::Broken(format!("not updated: {refusal}"));
        }
    }
    Err(Error::Update(suite.file.clone(), refusal))
}

fn rewrite(suite: &Suite, trials: &[Trial]) -> Result<(), Refusal> {
    let wanted: HashMap<u32, Value> = trials.iter().filter_map(|it| it.revised.clone()).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let edited =
        usher_manifest::rewrite(&suite.text, |case| wanted.get(&case.source.span().start))?;
    replace(&suite.file, &suite.text, &edited)
}
