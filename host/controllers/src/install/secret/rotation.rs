//! What the Secret should hold next.

use super::SecretSettings;
use super::keys::{Keys, Pair};
use crate::install::bundle::Bundle;

/// What a replica knows besides the Secret's contents.
pub(super) struct Rotation<'a> {
    pub(super) settings: &'a SecretSettings,
    /// Seconds since the epoch.
    pub(super) now: i64,
    /// Someone has asked for a new CA.
    pub(super) is_requested: bool,
    /// What the Secret held when this replica last saw it whole.
    pub(super) remembered: Keys,
    /// The CAs in any webhook configuration.
    pub(super) registered: Bundle,
    /// The CAs that the API server has had time to learn.
    pub(super) trusted: Bundle,
    /// Every replica has had time to take up the present certificate.
    pub(super) has_propagated: bool,
}

impl Rotation<'_> {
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
        } else if keys.next.is_none() && (self.is_requested || restored || self.is_due(keys)) {
            keys.next = Some(self.new_ca(keys)?);
            steps.push("published the next CA");
        }
        let is_trusted = |next: &mut Pair| self.trusted.0.contains(&next.certificate);
        if let Some(next) = keys.next.take_if(is_trusted) {
            (keys.ca, keys.leaf) = (Some(next), None);
            steps.push("switched to the next CA");
        }
        steps.extend(self.issue(keys)?.then_some("issued a certificate"));
        if steps.is_empty() && self.has_propagated && retire(keys) {
            steps.push("dropped the old CA");
        }
        Ok(steps)
    }

    /// Puts back keys that have gone from the Secret, since they are in use. A rotation follows, as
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

    /// Issues a certificate if a name is missing from it. Names are never removed before
    /// the next CA, so replicas with different `--tls-name`s do not undo each other.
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

/// Drops the CAs that no longer sign anything, and says whether there were any.
fn retire(keys: &mut Keys) -> bool {
    let signers = keys.ca.iter().chain(&keys.next);
    let needed = signers.map(|pair| &pair.certificate).chain(keys.issuer());
    let needed: Vec<_> = needed.cloned().collect();
    let before = keys.bundle.0.len();
    keys.bundle.0.retain(|ca| needed.contains(ca));
    keys.bundle.0.len() < before
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const START: i64 = 1_800_000_000;

    fn settings(name: &str) -> SecretSettings {
        SecretSettings {
            name: "tls".to_owned(),
            names: [name.to_owned()].into(),
            lifetime: Duration::from_secs(1000),
        }
    }

    fn rotation(settings: &SecretSettings, age: i64) -> Rotation<'_> {
        Rotation {
            settings,
            now: START + age,
            is_requested: false,
            remembered: Keys::default(),
            registered: Bundle::default(),
            trusted: Bundle::default(),
            has_propagated: false,
        }
    }

    fn steps(rotation: &Rotation, keys: &mut Keys) -> String {
        rotation.advance(keys).expect("new keys").join(", ")
    }

    #[test]
    fn a_new_ca_signs_only_once_trusted_and_the_old_one_goes_last() {
        let (settings, mut keys) = (settings("a.example"), Keys::default());
        assert_eq!(
            steps(&rotation(&settings, 0), &mut keys),
            "made a CA, issued a certificate"
        );
        assert_eq!(steps(&rotation(&settings, 499), &mut keys), "");
        let mut later = rotation(&settings, 501);
        assert_eq!(steps(&later, &mut keys), "published the next CA");
        assert_eq!(steps(&later, &mut keys), "");
        later.trusted = keys.bundle.clone();
        assert_eq!(
            steps(&later, &mut keys),
            "switched to the next CA, issued a certificate"
        );
        assert_eq!(steps(&later, &mut keys), "");
        later.has_propagated = true;
        assert_eq!(steps(&later, &mut keys), "dropped the old CA");
        assert_eq!(
            Vec::from_iter(&keys.bundle.0),
            Vec::from_iter(keys.issuer())
        );
    }

    #[test]
    fn deleted_keys_are_put_back_and_then_rotated() {
        let (settings, mut keys) = (settings("a.example"), Keys::default());
        let mut rotation = rotation(&settings, 0);
        steps(&rotation, &mut keys);
        rotation.remembered = std::mem::take(&mut keys);
        assert_eq!(
            steps(&rotation, &mut keys),
            "restored the lost keys, published the next CA"
        );
        assert!(keys.leaf == rotation.remembered.leaf);
    }

    #[test]
    fn replicas_with_different_names_agree_on_one_certificate() {
        let (a, b, mut keys) = (
            settings("a.example"),
            settings("b.example"),
            Keys::default(),
        );
        steps(&rotation(&a, 0), &mut keys);
        assert_eq!(steps(&rotation(&b, 0), &mut keys), "issued a certificate");
        assert_eq!(steps(&rotation(&a, 0), &mut keys), "");
    }
}
