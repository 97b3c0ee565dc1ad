//! What the Secret should hold next.

use super::SecretSettings;
use super::keys::{Keys, Pair};
use crate::bundle::Bundle;

/// What a replica knows besides the Secret's contents.
pub(super) struct Situation<'a> {
    pub(super) settings: &'a SecretSettings,
    /// Seconds since the epoch.
    pub(super) now: i64,
    /// Someone has asked for a new CA.
    pub(super) asked: bool,
    /// What the Secret held when this replica last saw it whole.
    pub(super) remembered: Keys,
    /// The CAs in any webhook configuration.
    pub(super) registered: Bundle,
    /// The CAs that the API server has had time to learn.
    pub(super) trusted: Bundle,
    /// Every replica has had time to take up the present certificate.
    pub(super) spread: bool,
}

impl Situation<'_> {
    /// Takes every step that is safe now, and names them for the log.
    pub(super) fn advance(&self, keys: &mut Keys) -> Result<Vec<&'static str>, rcgen::Error> {
        let mut steps = Vec::new();
        let restored = self.restore(keys);
        steps.extend(restored.then_some("restored the lost keys"));
        if keys.leaf.is_none() && keys.ca.is_none() {
            // Other replicas may still be serving under what is registered.
            let registered = self.registered.0.iter().filter(|ca| ca.expiry() > self.now);
            keys.bundle.add(registered.cloned());
            keys.ca = Some(match keys.next.take() {
                Some(next) => next,
                None => self.new_ca(keys)?,
            });
            steps.push("made a CA");
        } else if keys.next.is_none() && (self.asked || restored || self.is_due(keys)) {
            keys.next = Some(self.new_ca(keys)?);
            steps.push("published the next CA");
        }
        let is_trusted = |next: &mut Pair| self.trusted.0.contains(&next.certificate);
        if let Some(next) = keys.next.take_if(is_trusted) {
            (keys.ca, keys.leaf) = (Some(next), None);
            steps.push("switched to the next CA");
        }
        steps.extend(self.issue(keys)?.then_some("issued a certificate"));
        if steps.is_empty() && self.spread && retire(keys) {
            steps.push("dropped the old CA");
        }
        Ok(steps)
    }

    /// Putting back what is in use disturbs nobody. A rotation follows, since
    /// whoever deleted the keys may have wanted new ones.
    fn restore(&self, keys: &mut Keys) -> bool {
        let lost = keys.leaf.is_none() && self.remembered.leaf.is_some();
        if lost {
            *keys = self.remembered.clone();
        }
        lost
    }

    fn is_due(&self, keys: &Keys) -> bool {
        let half = self.settings.lifetime.as_secs() as i64 / 2;
        (keys.ca.as_ref()).is_none_or(|ca| ca.certificate.expiry() - self.now < half)
    }

    fn new_ca(&self, keys: &mut Keys) -> Result<Pair, rcgen::Error> {
        let ca = Pair::authority(self.now, self.settings.lifetime)?;
        keys.bundle.add([ca.certificate.clone()]);
        Ok(ca)
    }

    /// Names are only added until the next CA, so replicas that were given
    /// different ones agree.
    fn issue(&self, keys: &mut Keys) -> Result<bool, rcgen::Error> {
        let held = keys.leaf.as_ref().map(Pair::names).unwrap_or_default();
        let wanted = &held | &self.settings.names;
        let Some(ca) = keys.ca.as_ref().filter(|_| wanted != held) else {
            return Ok(false);
        };
        keys.leaf = Some(ca.issue(&wanted, self.now)?);
        Ok(true)
    }
}

fn retire(keys: &mut Keys) -> bool {
    let signers = keys.ca.iter().chain(&keys.next);
    let needed = signers.map(|pair| &pair.certificate).chain(keys.issuer());
    let needed: Vec<_> = needed.cloned().collect();
    let before = keys.bundle.0.len();
    keys.bundle.0.retain(|ca| needed.contains(ca));
    keys.bundle.0.len() < before
}
