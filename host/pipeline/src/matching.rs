//! Which requests a Policy applies to.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_contract::Declined;
use usher_contract::KindPattern;

use crate::Request;

/// Conditions on a request. All that are given must hold, and a list holds
/// when any entry does. In names, `*` matches any run of characters.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    /// `Kind`, `group/Kind`, or `group/version/Kind` to be sent that version.
    #[schemars(with = "Vec<String>")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<KindPattern>,
    /// Object names. An object with no name yet goes by its `generateName`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// Namespaces to include.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// Namespaces to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude_namespaces: Vec<String>,
    /// Labels of the request's Namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,
    /// Labels of the object or of the stored object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_selector: Option<LabelSelector>,
    /// The requester's user name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
    /// One of the requester's groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

impl Match {
    /// The first selector that Kubernetes would refuse, as `field: cause`.
    pub(crate) fn fault(&self) -> Option<String> {
        let selectors = [
            ("namespaceSelector", &self.namespace_selector),
            ("objectSelector", &self.object_selector),
        ];
        (selectors.into_iter())
            .find_map(|(key, selector)| Some(format!("{key}: {}", selector.as_ref()?.fault()?)))
    }

    /// Those of a module's kinds that it lets through.
    pub(crate) fn narrow(&self, asked: &[KindPattern]) -> Vec<KindPattern> {
        let own = match self.kinds.as_slice() {
            [] => &[KindPattern::ANY],
            kinds => kinds,
        };
        // If both name a version, the module knows which its rules are written for.
        let overlap = |asked: &KindPattern, own: &KindPattern| {
            let version = asked.version.clone().or_else(|| own.version.clone());
            asked.overlap(&KindPattern {
                version,
                ..own.clone()
            })
        };
        let pairs = asked.iter().flat_map(|a| own.iter().map(move |b| (a, b)));
        pairs.filter_map(|(a, b)| overlap(a, b)).collect()
    }

    /// Whether it depends on who sends the request.
    pub(crate) fn names_requesters(&self) -> bool {
        !self.users.is_empty() || !self.groups.is_empty()
    }

    /// As [`Self::check`], but the stored object's labels count only when
    /// there is no new one. Dropping an exception's label must end it.
    pub(crate) fn check_strictly(
        &self,
        request: &Request,
        object: Option<&Value>,
    ) -> Result<(), Skip> {
        self.check(request, object)?;
        match self.object_selector.as_ref().zip(object) {
            Some((selector, object)) if !selector.matches(&object["metadata"]["labels"]) => {
                Err(Skip::Match("objectSelector"))
            }
            _ => Ok(()),
        }
    }

    /// Checks every condition but `namespaceSelector`, which needs a lookup.
    pub(crate) fn check(&self, request: &Request, object: Option<&Value>) -> Result<(), Skip> {
        let require = |holds: bool, key| holds.then_some(()).ok_or(Skip::Match(key));
        let allows = |patterns: &[String], text| patterns.is_empty() || any_glob(patterns, text);
        let namespace = request.own_namespace();
        let user = &request.user_info;

        require(
            self.kinds.is_empty() || request.is_any_of(&self.kinds),
            "kinds",
        )?;
        require(
            self.names.is_empty() || any_glob(&self.names, request.display_name()),
            "names",
        )?;
        let included = namespace.map_or(self.namespaces.is_empty(), |name| {
            allows(&self.namespaces, name)
        });
        require(included, "namespaces")?;
        let excluded = namespace.is_some_and(|name| any_glob(&self.exclude_namespaces, name));
        require(!excluded, "excludeNamespaces")?;
        require(allows(&self.users, &user.username), "users")?;
        let member = || {
            user.groups
                .iter()
                .any(|group| any_glob(&self.groups, group))
        };
        require(self.groups.is_empty() || member(), "groups")?;
        self.selects_object(request, object)
    }

    /// Either object's labels count, so removing one cannot dodge a policy.
    pub(crate) fn selects_object(
        &self,
        request: &Request,
        object: Option<&Value>,
    ) -> Result<(), Skip> {
        let labelled = self.object_selector.as_ref().is_none_or(|selector| {
            let mut objects = object.into_iter().chain(&request.old_object);
            objects.any(|object| selector.matches(&object["metadata"]["labels"]))
        });
        labelled.then_some(()).ok_or(Skip::Match("objectSelector"))
    }
}

/// Whether one of the patterns, in which `*` is any run of characters, matches.
pub fn any_glob(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| glob(pattern, text))
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text
        .strip_prefix(prefix)
        .and_then(|text| text.strip_suffix(suffix));
    let after = |text: &'_ str, part| text.find(part).map(|at| at + str::len(part));
    inner.is_some_and(|inner| {
        (middle.split('*'))
            .try_fold(0, |from, part| Some(from + after(&inner[from..], part)?))
            .is_some()
    })
}

/// A Kubernetes label selector.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LabelSelector {
    /// Labels that must have these values.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

/// A condition on one label.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The label.
    pub key: String,
    /// How it is compared.
    pub operator: SelectorOperator,
    /// The values for `In` and `NotIn`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// How a label is compared.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum SelectorOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    /// Whether a map of labels is selected. Anything but a map has no labels.
    pub fn matches(&self, labels: &Value) -> bool {
        let label = |key: &str| labels.get(key).and_then(Value::as_str);
        let meets = |requirement: &Requirement| {
            let value = label(&requirement.key);
            let listed = || requirement.values.iter().any(|v| Some(v.as_str()) == value);
            match requirement.operator {
                SelectorOperator::In => listed(),
                SelectorOperator::NotIn => !listed(),
                SelectorOperator::Exists => value.is_some(),
                SelectorOperator::DoesNotExist => value.is_none(),
            }
        };
        (self.match_labels.iter()).all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(meets)
    }

    /// The labels that the selector looks at.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        let expressions = self.match_expressions.iter();
        self.match_labels.keys().chain(expressions.map(|r| &r.key))
    }

    /// The first requirement that Kubernetes would refuse, and why.
    pub fn fault(&self) -> Option<String> {
        self.match_expressions.iter().find_map(|requirement| {
            let Requirement {
                key,
                operator,
                values,
            } = requirement;
            let compares = matches!(operator, SelectorOperator::In | SelectorOperator::NotIn);
            let needs = if compares { "needs" } else { "takes no" };
            (compares == values.is_empty())
                .then(|| format!("{operator:?} {needs} values, for {key:?}"))
        })
    }
}

/// Why a policy did not run on a request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Skip {
    /// The module does not ask for this kind.
    Kind,
    /// The module does not ask for this operation.
    Operation,
    /// The module does not ask for this subresource.
    Subresource,
    /// This key of the Policy's `match` does not hold.
    Match(&'static str),
    /// An exception from all of a mutator's rules holds.
    Excepted,
    /// A controller owns the object, so it is not mutated.
    Owned,
    /// A node sent its mirror Pod, which is not mutated.
    MirrorPod,
    /// The update only lets a terminating object go.
    FinalizerRemoval,
    /// The policy was sent the request, and left it alone.
    Declined(Declined),
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind => f.write_str("it does not handle this kind"),
            Self::Operation => f.write_str("it does not handle this operation"),
            Self::Subresource => f.write_str("it does not handle this subresource"),
            Self::Match(key) => write!(f, "match.{key} rules the request out"),
            Self::Excepted | Self::Declined(Declined::Exception) => {
                f.write_str("an exception covers the request")
            }
            Self::Declined(Declined::Condition) => f.write_str("its match conditions do not hold"),
            Self::Declined(_) => f.write_str("its own match rules the request out"),
            Self::Owned => f.write_str("an object that a controller owns is not mutated"),
            Self::MirrorPod => f.write_str("a node's mirror Pod is not mutated"),
            Self::FinalizerRemoval => {
                f.write_str("an update that only removes finalizers is always allowed")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_star_matches_any_run() {
        for (pattern, text) in [
            ("team-*", "team-a"),
            ("*", ""),
            ("a*b*c", "axbxc"),
            ("*a*", "a"),
        ] {
            assert!(glob(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [
            ("team", "team-a"),
            ("a*a", "a"),
            ("a*b*c", "ac"),
            ("*b*a*", "ab"),
        ] {
            assert!(!glob(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn selectors_follow_kubernetes() {
        let selects = |operator: &str, values: &[&str], labels: Value| {
            let selector =
                json!({"matchExpressions": [{"key": "k", "operator": operator, "values": values}]});
            serde_json::from_value::<LabelSelector>(selector)
                .unwrap()
                .matches(&labels)
        };
        assert!(selects("In", &["a"], json!({"k": "a"})));
        assert!(!selects("In", &["a"], json!(null)));
        assert!(selects("NotIn", &["a"], json!(null)));
        assert!(!selects("NotIn", &["a"], json!({"k": "a"})));
        assert!(selects("Exists", &[], json!({"k": ""})));
        assert!(!selects("DoesNotExist", &[], json!({"k": ""})));
    }
}
