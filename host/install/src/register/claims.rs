//! How replicas with different policies share one configuration.
//!
//! An annotation lists what each kind of replica needs, and the webhook gets
//! the union. A replica questions a claim that is not its own, and removes it
//! if nobody answers. So replicas that agree write nothing, and one that
//! crashed leaves nothing behind.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rules::{Operations, Rules, Versions};
use crate::keeper::IDLE;

const ANNOTATION: &str = "usher.dev/claims";
/// Long enough for a replica whose watch is broken.
const ANSWER_WITHIN: Duration = IDLE.saturating_add(Duration::from_secs(2));
/// A claim that was upheld is left alone for this long.
const RESPITE: Duration = Duration::from_secs(30);

/// What one or more replicas need.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Need {
    pub(super) rules: Operations,
    #[serde(default, skip_serializing_if = "Versions::is_empty")]
    pub(super) versions: Versions,
    /// The mounted CA bundle, which reaches each replica at a different time.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) ca: String,
}

impl Need {
    pub(super) fn new(
        Rules {
            operations,
            versions,
        }: Rules,
        ca: String,
    ) -> Self {
        Self {
            rules: operations,
            versions,
            ca,
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Claim {
    pub(super) need: Need,
    /// Raised by each question and each answer: odd while a question is open.
    turn: u32,
}

impl Claim {
    fn is_questioned(&self) -> bool {
        !self.turn.is_multiple_of(2)
    }

    fn take_turn(&mut self) {
        self.turn = self.turn.wrapping_add(1);
    }
}

/// Other replicas' claims, and since when each has stood unchanged.
#[derive(Default)]
pub(super) struct Claims(Vec<(Claim, Instant)>);

impl Claims {
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }

    pub(super) fn await_answer(&self) -> bool {
        self.0.iter().any(|(claim, _)| claim.is_questioned())
    }

    /// Updates the configuration's annotation, and returns the claims that stand.
    pub(super) fn settle(&mut self, configuration: &mut Value, own: Need) -> Vec<Claim> {
        let annotation = &mut configuration["metadata"]["annotations"][ANNOTATION];
        let text = annotation.as_str().unwrap_or_default();
        let mut claims: Vec<Claim> = serde_json::from_str(text).unwrap_or_default();
        let known = std::mem::take(&mut self.0);
        claims.retain_mut(|claim| {
            if claim.need == own {
                if claim.is_questioned() {
                    claim.take_turn();
                }
                return true;
            }
            let seen = known.iter().find(|(known, _)| known == claim);
            let since = seen.map_or_else(Instant::now, |(_, since)| *since);
            self.0.push((claim.clone(), since));
            if claim.is_questioned() {
                return since.elapsed() < ANSWER_WITHIN;
            }
            if claim.turn == 0 || since.elapsed() > RESPITE {
                claim.take_turn();
            }
            true
        });
        if !claims.iter().any(|claim| claim.need == own) {
            claims.push(Claim { need: own, turn: 0 });
        }
        // Nobody is left to disagree, so the next one to do so may ask at once.
        if let [only] = claims.as_mut_slice() {
            only.turn = 0;
        }
        *annotation = serde_json::json!(claims).to_string().into();
        claims
    }
}
