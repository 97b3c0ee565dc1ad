//! Kubernetes' label selectors.

use std::collections::BTreeMap;

use usher_sdk::pointer;
use usher_sdk::prelude::*;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "WrittenRequirement")]
struct Requirement(WrittenRequirement);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRequirement {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl TryFrom<WrittenRequirement> for Requirement {
    type Error = &'static str;

    fn try_from(written: WrittenRequirement) -> Result<Self, Self::Error> {
        match (written.operator, written.values.is_empty()) {
            (Operator::In | Operator::NotIn, true) => Err("In and NotIn need values"),
            (Operator::Exists | Operator::DoesNotExist, false) => {
                Err("Exists and DoesNotExist take no values")
            }
            _ => Ok(Self(written)),
        }
    }
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.keys().next().is_none()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let required = self.match_expressions.iter().map(|it| &it.0.key);
        self.match_labels.keys().chain(required).map(String::as_str)
    }

    /// The paths that it reads in an object.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.keys()
            .map(|key| pointer::join("/metadata/labels", key))
    }

    pub fn selects(&self, object: Node) -> bool {
        self.matches(|key| label(object, key))
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let meets = |Requirement(it): &Requirement| {
            let value = label(&it.key);
            let is_listed = it.values.iter().any(|own| Some(own.as_str()) == value);
            match it.operator {
                Operator::In => is_listed,
                Operator::NotIn => !is_listed,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        };
        (self.match_labels.iter()).all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(meets)
    }
}

pub fn label<'a>(object: Node<'a>, key: &str) -> Option<&'a str> {
    object.get("metadata").get("labels").get(key).as_str()
}
