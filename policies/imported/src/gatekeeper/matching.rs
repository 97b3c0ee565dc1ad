//! A constraint's `match`.

use usher_kubernetes::kinds;
use usher_sdk::prelude::*;

use crate::document::{SPEC, items};
use crate::facts::Facts;
use crate::matching::{Scope, kind_pattern, lists};
use crate::reading::select_namespaces;
use crate::selector::Selector;

/// The subresources that Gatekeeper's webhook is sent, by the kind that arrives.
const SUBRESOURCES: [(&str, &str); 9] = [
    ("Binding", "binding"),
    ("Eviction", "eviction"),
    ("Pod", "ephemeralcontainers"),
    ("Pod", "resize"),
    ("PodAttachOptions", "attach"),
    ("PodExecOptions", "exec"),
    ("PodPortForwardOptions", "portforward"),
    ("PodProxyOptions", "proxy"),
    ("Scale", "scale"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    excluded_namespaces: Vec<Glob>,
    kinds: Vec<Kinds>,
    label_selector: Selector,
    name: Option<Glob>,
    namespace_selector: Selector,
    namespaces: Vec<Glob>,
    scope: Scope,
    source: Source,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Kinds {
    api_groups: Vec<String>,
    kinds: Vec<String>,
}

#[derive(Default, Deserialize, PartialEq)]
enum Source {
    #[default]
    All,
    Generated,
    Original,
}

/// A name that may start and end with `*`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Glob(String);

impl TryFrom<String> for Glob {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim_matches('*').contains('*') {
            true => Err("a `*` may only be at the start or at the end"),
            false => Ok(Self(text)),
        }
    }
}

impl Glob {
    fn matches(&self, name: &str) -> bool {
        let fixed = self.0.trim_matches('*');
        match (self.0.starts_with('*'), self.0.ends_with('*')) {
            (true, true) => name.contains(fixed),
            (true, false) => name.ends_with(fixed),
            (false, true) => name.starts_with(fixed),
            (false, false) => name == fixed,
        }
    }

    /// The end of a generated name is not known.
    fn names(&self, request: &Request, object: Node) -> bool {
        let generated = object.at("metadata/generateName").text();
        self.0.is_empty()
            || self.matches(request.name())
            || self.0.ends_with('*') && self.matches(generated)
    }
}

fn or_any(names: &[String]) -> Vec<&str> {
    match names {
        [] => vec!["*"],
        _ => names.iter().map(String::as_str).collect(),
    }
}

impl Kinds {
    fn has(&self, group: &str, kind: &str) -> bool {
        (self.api_groups.is_empty() || lists(&self.api_groups, group))
            && (self.kinds.is_empty() || lists(&self.kinds, kind))
    }

    /// An error starts with the field at fault.
    fn patterns(&self) -> Result<Vec<String>, String> {
        let (groups, mut patterns) = (or_any(&self.api_groups), Vec::new());
        if groups.contains(&"core") {
            return Err(
                "apiGroups: the core group is written \"\", so `core` would match nothing"
                    .to_owned(),
            );
        }
        for kind in or_any(&self.kinds) {
            if kind != "*" && !kind.starts_with(|c: char| c.is_ascii_uppercase()) {
                return Err(format!(
                    "kinds: {kind:?} is not a kind, such as `Pod`, so it would match nothing"
                ));
            }
            // An entry often lists several groups, of which each kind is in one.
            let has_it = |group: &str| kinds::all().any(|it| it == (group, kind));
            let is_known = groups.iter().any(|it| has_it(it));
            let may_have_it = |group: &&&str| {
                !is_known
                    || has_it(group)
                    || **group == "extensions"
                    || !kinds::is_built_in_group(group)
            };
            patterns.extend(
                groups
                    .iter()
                    .filter(may_have_it)
                    .map(|it| kind_pattern(it, None, kind)),
            );
        }
        Ok(patterns)
    }
}

impl Match {
    /// Leaves out the namespaces that the `match` of Gatekeeper's Config keeps from its webhook.
    pub fn exclude(&mut self, entries: &[Value]) {
        let is_for_webhook = |it: &&Value| {
            items(&it["processes"])
                .iter()
                .any(|it| it == "*" || it == "webhook")
        };
        let names = entries
            .iter()
            .filter(is_for_webhook)
            .flat_map(|it| items(&it["excludedNamespaces"]));
        (self.excluded_namespaces).extend(
            names
                .filter_map(Value::as_str)
                .map(|it| Glob(it.to_owned())),
        );
    }

    /// All the requests that it may match.
    pub fn requests(&self) -> Result<Needs, String> {
        if self.source == Source::Generated {
            return Err(format!(
                "{SPEC}.match.source: Generated is not supported: Usher runs no ExpansionTemplate"
            ));
        }
        let mut patterns =
            crate::document::each(&format!("{SPEC}.match.kinds"), &self.kinds, Kinds::patterns)?
                .concat();
        patterns.extend(self.kinds.is_empty().then(|| "*".to_owned()));
        patterns.sort();
        patterns.dedup();
        let group_of = |kind| match kind {
            "Eviction" => "policy",
            "Scale" => "autoscaling",
            _ => "",
        };
        let subresources = SUBRESOURCES
            .iter()
            .filter(|(kind, _)| self.has(group_of(*kind), kind));
        let needs = Needs::kinds(patterns).subresources(subresources.map(|it| it.1));
        Ok(select_namespaces(needs, &self.namespace_selector).reads(self.label_selector.paths()))
    }

    fn has(&self, group: &str, kind: &str) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|it| it.has(group, kind))
    }

    /// What is in no namespace is in none that is left out.
    fn is_in_namespaces(&self, namespace: &str) -> bool {
        let any_of = |all: &[Glob]| all.iter().any(|it| it.matches(namespace));
        namespace.is_empty()
            || (self.namespaces.is_empty() || any_of(&self.namespaces))
                && !any_of(&self.excluded_namespaces)
    }

    pub fn matches(&self, facts: &Facts) -> Result<bool, String> {
        let request = facts.request;
        let mut objects = request
            .object()
            .present()
            .into_iter()
            .chain(request.old_object());
        let selects = |object| {
            self.label_selector.selects(object)
                && self
                    .name
                    .as_ref()
                    .is_none_or(|it| it.names(request, object))
        };
        Ok(self.has(request.group(), request.kind())
            && self.scope.holds(facts)
            && self.is_in_namespaces(if facts.is_namespace() {
                request.name()
            } else {
                request.namespace()
            })
            && objects.any(selects)
            && facts.is_in_selected_namespace(&self.namespace_selector)?)
    }
}
