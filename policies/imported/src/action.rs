//! What a violation or a failure does to the request.

use usher_sdk::prelude::*;
use usher_sdk::rule::ERROR_RULE;

/// The strongest is the least.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd)]
pub enum Action {
    Deny,
    Warn,
    Audit,
}

#[derive(Clone, Copy, Default, Deserialize, Eq, PartialEq)]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Finding {
    rule: String,
    path: String,
    message: String,
}

/// A request's findings. One that several bindings share is reported once, with the strongest action.
#[derive(Default)]
pub struct Findings {
    places: std::collections::BTreeMap<Finding, usize>,
    actions: Vec<Action>,
}

impl Findings {
    pub fn add(&mut self, action: Action, rule: &str, path: String, message: String) {
        let finding = Finding {
            rule: rule.to_owned(),
            path,
            message,
        };
        let at = *self.places.entry(finding).or_insert(self.actions.len());
        match self.actions.get_mut(at) {
            Some(known) => *known = action.min(*known),
            None => self.actions.push(action),
        }
    }

    /// An ignored failure is still recorded, since the request was not judged.
    pub fn fail(&mut self, policy: FailurePolicy, action: Action, cause: String) {
        let action = match policy {
            FailurePolicy::Fail => action,
            FailurePolicy::Ignore => Action::Audit,
        };
        self.add(action, ERROR_RULE, String::new(), cause);
    }

    pub fn report(self, reply: &mut Reply) {
        let mut all = Vec::from_iter(self.places);
        all.sort_by_key(|(_, at)| *at);
        for (
            (
                Finding {
                    rule,
                    path,
                    message,
                },
                _,
            ),
            action,
        ) in all.into_iter().zip(self.actions)
        {
            match action {
                Action::Deny => reply.deny(&rule, path, message),
                Action::Warn => reply.warn(&rule, path, message),
                Action::Audit => reply.audit(&rule, path, message),
            }
        }
    }
}
