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
use crate::install::installer::IDLE;

const ANNOTATION: &str = "usher.dev/claims";
/// How long a questioned claim stands: long enough for a replica whose watch is broken to answer.
const ANSWER_WITHIN: Duration = IDLE.saturating_add(Duration::from_secs(2));
/// A claim whose owner has answered is left alone for this long.
const QUESTION_AGAIN_AFTER: Duration = Duration::from_secs(30);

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
    /// Restarts every wait for an answer.
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }

    pub(super) fn await_answer(&self) -> bool {
        self.0.iter().any(|(claim, _)| claim.is_questioned())
    }

    /// Updates the configuration's annotation, and returns the claims that stand.
    pub(super) fn settle(
        &mut self,
        configuration: &mut Value,
        own: Need,
        now: Instant,
    ) -> Vec<Claim> {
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
            let since = seen.map_or(now, |(_, since)| *since);
            self.0.push((claim.clone(), since));
            if claim.is_questioned() {
                return now - since < ANSWER_WITHIN;
            }
            if claim.turn == 0 || now - since > QUESTION_AGAIN_AFTER {
                claim.take_turn();
            }
            true
        });
        if !claims.iter().any(|claim| claim.need == own) {
            claims.push(Claim { need: own, turn: 0 });
        }
        // With one claim left, a replica that later disagrees may question it at once.
        if let [only] = claims.as_mut_slice() {
            only.turn = 0;
        }
        *annotation = serde_json::json!(claims).to_string().into();
        claims
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One pass of a replica that needs this CA. It returns the CAs that stand.
    fn pass(
        replica: &mut Claims,
        configuration: &mut Value,
        ca: &str,
        now: Instant,
    ) -> Vec<String> {
        let claims = replica.settle(
            configuration,
            Need::new(Rules::default(), ca.to_owned()),
            now,
        );
        claims.into_iter().map(|claim| claim.need.ca).collect()
    }

    #[test]
    fn replicas_that_agree_write_nothing() {
        let (mut configuration, now) = (json!({}), Instant::now());
        pass(&mut Claims::default(), &mut configuration, "a", now);
        let written = configuration.clone();
        assert_eq!(
            written["metadata"]["annotations"][ANNOTATION],
            r#"[{"need":{"rules":{},"ca":"a"},"turn":0}]"#
        );
        pass(&mut Claims::default(), &mut configuration, "a", now);
        assert_eq!(configuration, written);
    }

    #[test]
    fn a_claim_stands_while_its_replica_answers_and_goes_when_it_does_not() {
        let (mut old, mut new) = (Claims::default(), Claims::default());
        let (mut configuration, mut now) = (json!({}), Instant::now());
        pass(&mut old, &mut configuration, "old", now);
        for _ in 0..20 {
            now += ANSWER_WITHIN;
            assert_eq!(
                pass(&mut new, &mut configuration, "new", now),
                ["old", "new"]
            );
            assert_eq!(
                pass(&mut old, &mut configuration, "old", now),
                ["old", "new"]
            );
        }
        let alone = |_| {
            now += ANSWER_WITHIN;
            pass(&mut new, &mut configuration, "new", now)
        };
        let passes: Vec<_> = (0..10).map(alone).collect();
        assert_eq!(passes[0], ["old", "new"]);
        assert_eq!(passes[9], ["new"]);
    }
}
