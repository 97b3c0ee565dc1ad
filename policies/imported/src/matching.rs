//! Kubernetes' `MatchResources`: which requests a policy or a binding is for.

use usher_kubernetes::{kinds, schema};
use usher_sdk::prelude::*;
use usher_sdk::resource::{is_plural_of, plural};

use crate::Tool;
use crate::facts::Facts;
use crate::reading::select_namespaces;
use crate::selector::Selector;

pub const OPERATIONS: [Operation; 4] = [
    Operation::Create,
    Operation::Update,
    Operation::Delete,
    Operation::Connect,
];

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MatchResources {
    pub namespace_selector: Selector,
    pub object_selector: Selector,
    pub resource_rules: Vec<ResourceRule>,
    pub exclude_resource_rules: Vec<ResourceRule>,
    match_policy: MatchPolicy,
    #[serde(skip)]
    pub(crate) tool: Tool,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceRule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    operations: Vec<Verb>,
    pub resources: Vec<String>,
    #[serde(default)]
    pub resource_names: Vec<String>,
    #[serde(default)]
    scope: Scope,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verb {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    Any,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Scope {
    #[default]
    #[serde(rename = "*")]
    Any,
    Cluster,
    Namespaced,
}

impl Verb {
    pub fn covers(self, operation: Operation) -> bool {
        let verb = match operation {
            Operation::Create => Self::Create,
            Operation::Update => Self::Update,
            Operation::Delete => Self::Delete,
            Operation::Connect => Self::Connect,
        };
        self == verb || self == Self::Any
    }
}

impl Scope {
    pub fn holds(self, facts: &Facts) -> bool {
        self == Self::Any || (self == Self::Namespaced) == facts.is_namespaced()
    }
}

pub fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|own| own == "*" || own == name)
}

/// The kind of one of Kubernetes' own resources, in a group or in `*`.
fn built_in_kind(group: &str, resource: &str) -> Option<&'static str> {
    let mut all = kinds::all().filter(|(own, _)| group == "*" || *own == group);
    all.find(|(_, kind)| plural(kind) == resource)
        .map(|(_, kind)| kind)
}

/// A kind as a policy's needs spell it.
pub fn kind_pattern(group: &str, version: Option<&str>, kind: &str) -> String {
    let version = version.map(|it| format!("{it}/")).unwrap_or_default();
    match group {
        "*" => kind.to_owned(),
        "" => format!("core/{version}{kind}"),
        _ => format!("{group}/{version}{kind}"),
    }
}

/// The group and the version in an `apiVersion`.
pub fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// A kind as its lookup is declared.
pub fn lookup_pattern(api_version: &str, kind: &str) -> String {
    let (group, version) = group_and_version(api_version);
    kind_pattern(group, Some(version).filter(|_| !group.is_empty()), kind)
}

/// The kind of a resource if it is known, and otherwise what stands in for it.
pub fn kind_of(group: &str, resource: &str) -> String {
    match built_in_kind(group, resource) {
        Some(kind) => kind.to_owned(),
        None if resource == "*" => resource.to_owned(),
        None => format!("resource:{resource}"),
    }
}

pub fn served_versions(group: &str, kind: &str) -> Vec<&'static str> {
    let version = |(api_version, own): (&'static str, &str)| {
        let (own_group, version) = group_and_version(api_version);
        (own == kind && own_group == group).then_some(version)
    };
    schema::kinds().filter_map(version).collect()
}

impl ResourceRule {
    /// The same operations, on another resource in its `v1`.
    pub fn for_other(&self, group: &str, resource: &str) -> Self {
        Self {
            api_groups: vec![group.to_owned()],
            resources: vec![resource.to_owned()],
            scope: Scope::Any,
            ..self.clone()
        }
    }

    fn has(&self, operation: Operation) -> bool {
        self.operations.iter().any(|own| own.covers(operation))
    }

    /// Each resource with its subresource, which may be empty.
    fn paths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.resources
            .iter()
            .map(|it| it.split_once('/').unwrap_or((it, "")))
    }

    fn matches(&self, facts: &Facts, policy: MatchPolicy, tool: Tool) -> bool {
        let (request, context) = (facts.request, facts.request.context());
        let [group, version, resource] =
            ["group", "version", "resource"].map(|key| context.get("resource").get(key).text());
        // Offline, the resource of a custom kind is only a guess.
        let is_named = |name: &str| {
            name == "*"
                || name == resource
                || (!kinds::is_built_in_group(group) && is_plural_of(name, request.kind()))
        };
        let sent_as = context
            .at("requestResource/version")
            .as_str()
            .unwrap_or(version);
        let is_equivalent = || {
            let served = served_versions(group, request.kind());
            let is_served =
                |it: &String| served.contains(&it.as_str()) || !kinds::is_built_in_group(group);
            policy == MatchPolicy::Equivalent && self.api_versions.iter().any(is_served)
        };
        let is_its_name = |name: &String| {
            name == request.name()
                || tool == Tool::Kyverno
                    && facts
                        .any_object()
                        .at("metadata/generateName")
                        .text()
                        .starts_with(name)
        };
        self.has(request.operation())
            && lists(&self.api_groups, group)
            && self
                .paths()
                .any(|(name, sub)| is_named(name) && (sub == "*" || sub == request.subresource()))
            && (lists(&self.api_versions, sent_as) || is_equivalent())
            && self.scope.holds(facts)
            && (self.resource_names.is_empty() || self.resource_names.iter().any(is_its_name))
    }

    /// The versions in which a kind must be sent. With none, any will do.
    fn versions_of(&self, group: &str, kind: &str, policy: MatchPolicy) -> Vec<&str> {
        let is_any = policy == MatchPolicy::Exact || lists(&self.api_versions, "*");
        let mut served = served_versions(group, kind);
        if served.len() > 1 {
            served.retain(|version| is_any || lists(&self.api_versions, version));
            return served;
        }
        let is_custom = !kinds::is_built_in_group(group) && group != "*" && kind != "*";
        let named = self.api_versions.iter().filter(|_| is_custom && !is_any);
        named.map(String::as_str).collect()
    }

    fn kinds(&self, policy: MatchPolicy) -> Vec<String> {
        let mut patterns = Vec::new();
        for (resource, _) in self.paths() {
            // A rule often lists several groups, of which each resource is in one.
            let has_it = |group: &String| built_in_kind(group, resource).is_some();
            let is_known = self.api_groups.iter().any(has_it);
            let may_have_it = |group: &&String| {
                !is_known
                    || has_it(group)
                    || !kinds::is_built_in_group(group) && group.contains('.')
            };
            for group in self.api_groups.iter().filter(may_have_it) {
                let kind = kind_of(group, resource);
                match &self.versions_of(group, &kind, policy)[..] {
                    [] => patterns.push(kind_pattern(group, None, &kind)),
                    all => {
                        patterns.extend(all.iter().map(|it| kind_pattern(group, Some(it), &kind)))
                    }
                }
            }
        }
        patterns
    }
}

impl MatchResources {
    pub fn matches(&self, facts: &Facts) -> Result<bool, String> {
        let request = facts.request;
        let any_of = |rules: &[ResourceRule]| {
            rules
                .iter()
                .any(|it| it.matches(facts, self.match_policy, self.tool))
        };
        // What is connected to has no metadata, and so no labels to lack.
        let has_labels = request.operation() != Operation::Connect;
        // The API server matches a mutator before any has run.
        let selects_new = |object| match request.context().find(["sentLabels"]) {
            Some(labels) => self.object_selector.matches(|key| labels.get(key).as_str()),
            None => self.object_selector.selects(object),
        };
        let is_selected = || {
            request.object().present().is_some_and(selects_new)
                || request
                    .old_object()
                    .is_some_and(|it| self.object_selector.selects(it))
        };
        Ok(
            (self.resource_rules.is_empty() || any_of(&self.resource_rules))
                && !any_of(&self.exclude_resource_rules)
                && (self.object_selector.is_empty() || has_labels && is_selected())
                && facts.is_in_selected_namespace(&self.namespace_selector)?,
        )
    }

    /// All the requests that its rules may match. An error starts with the field at fault.
    pub fn requests(&self) -> Result<Needs, String> {
        let rules = &self.resource_rules;
        let is_name = |name: &str| {
            name == "*"
                || name.starts_with(|c: char| c.is_ascii_lowercase())
                    && usher_sdk::label::is_dns_label(name)
        };
        for (at, rule) in rules.iter().enumerate() {
            if let Some((name, _)) = rule.paths().find(|(name, _)| !is_name(name)) {
                return Err(format!(
                    "resourceRules[{at}].resources: {name:?} is not a resource, such as `pods`"
                ));
            }
        }
        let mut needs = Needs::kinds(rules.iter().flat_map(|rule| rule.kinds(self.match_policy)))
            .operations(
                OPERATIONS
                    .into_iter()
                    .filter(|it| rules.iter().any(|rule| rule.has(*it))),
            )
            .subresources(
                rules
                    .iter()
                    .flat_map(ResourceRule::paths)
                    .map(|(_, sub)| sub)
                    .filter(|it| !it.is_empty()),
            );
        for names in [&mut needs.kinds, &mut needs.subresources] {
            names.sort();
            names.dedup();
        }
        match needs.kinds.is_empty() || needs.operations.is_empty() {
            true => Err(
                "resourceRules: they name no resource or no operation, so nothing would match"
                    .to_owned(),
            ),
            false => Ok(self.declare(needs)),
        }
    }

    /// Adds what its selectors read.
    pub fn declare(&self, mut needs: Needs) -> Needs {
        needs
            .sent_labels
            .extend(self.object_selector.keys().map(|it| it.to_string()));
        select_namespaces(needs, &self.namespace_selector).reads(self.object_selector.paths())
    }
}
