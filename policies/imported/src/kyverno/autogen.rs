//! The rules that Kyverno generates for the controllers of Pods, by rewriting a policy's text.

use serde::de::IgnoredAny;
use usher_expressions::pattern;
use usher_sdk::prelude::*;

use crate::matching::{MatchResources, ResourceRule};

/// Each controller's group and resource, and where its template is.
const CONTROLLERS: [(&str, &str, Template); 6] = [
    ("apps", "daemonsets", Template::PLAIN),
    ("apps", "deployments", Template::PLAIN),
    ("apps", "replicasets", Template::PLAIN),
    ("apps", "statefulsets", Template::PLAIN),
    ("batch", "jobs", Template::PLAIN),
    ("batch", "cronjobs", Template::OF_CRON_JOB),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Autogen {
    pod_controllers: PodControllers,
    /// These ask Kyverno to hand the same policy to the API server.
    #[serde(rename = "validatingAdmissionPolicy")]
    _validating: IgnoredAny,
    #[serde(rename = "mutatingAdmissionPolicy")]
    _mutating: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PodControllers {
    controllers: Option<Vec<String>>,
}

impl Autogen {
    /// The requests that rules are generated for. There are none unless the policy is for all Pods and nothing else.
    pub fn targets(&self, written: &MatchResources) -> Vec<(Template, MatchResources)> {
        let [rule] = &written.resource_rules[..] else {
            return Vec::new();
        };
        let is_for_pods =
            rule.api_groups == [""] && rule.api_versions == ["v1"] && rule.resources == ["pods"];
        let is_for_all = rule.resource_names.is_empty()
            && written.exclude_resource_rules.is_empty()
            && written.object_selector.is_empty()
            && written.namespace_selector.is_empty();
        let is_wanted = |resource: &str| {
            (self.pod_controllers.controllers.as_ref())
                .is_none_or(|all| all.iter().any(|it| it == resource))
        };
        let target = |template| {
            let own = CONTROLLERS
                .iter()
                .filter(|it| it.2 == template && is_wanted(it.1));
            let mut generated = MatchResources::default();
            generated.resource_rules = Vec::from_iter(
                own.map(|(group, resource, _)| ResourceRule::for_other(rule, group, resource)),
            );
            (is_for_pods && is_for_all && !generated.resource_rules.is_empty())
                .then_some((template, generated))
        };
        [Template::PLAIN, Template::OF_CRON_JOB]
            .into_iter()
            .filter_map(target)
            .collect()
    }
}

/// The field of a controller that has its pod template.
#[derive(Clone, Copy, PartialEq)]
pub struct Template(&'static str);

impl Template {
    const PLAIN: Self = Self("spec.template");
    const OF_CRON_JOB: Self = Self("spec.jobTemplate.spec.template");

    fn descend(self, text: &str, fields: &str) -> Result<String, String> {
        Ok(pattern::prepare(fields)?.replace(text, &format!("${{1}}.{}.${{2}}", self.0)))
    }

    /// Rewrites every text of a ValidatingPolicy, messages too. A template has no namespace of its own.
    pub fn rewrite_all(self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::String(text) => {
                let rewritten = self.descend(text, r"(object|oldObject)\.(spec|metadata)")?;
                *text = rewritten.replace(
                    &format!("bject.{}.metadata.namespace", self.0),
                    "bject.metadata.namespace",
                );
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|it| self.rewrite_all(it)),
            Value::Object(members) => members.values_mut().try_for_each(|it| self.rewrite_all(it)),
            _ => Ok(()),
        }
    }

    /// Rewrites a condition or an apply configuration of a MutatingPolicy.
    pub fn rewrite_mutating(self, expression: &mut String) -> Result<(), String> {
        *expression = self.descend(
            expression,
            r"\b(object|oldObject|Object)\.(spec|metadata\.labels|metadata\.annotations)",
        )?;
        let fields = expression
            .trim()
            .strip_prefix("Object")
            .and_then(|it| it.trim_start().strip_prefix('{'));
        let mut depth = 1;
        let is_its_end = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        if let Some((fields, rest)) = fields
            .and_then(|it| it.split_once(is_its_end))
            .filter(|(it, _)| !it.is_empty())
        {
            let (mut wrapped, mut type_name) = ("Object{".to_owned(), "Object".to_owned());
            for field in self.0.split('.') {
                type_name = format!("{type_name}.{field}");
                wrapped += &format!("{field}: {type_name}{{");
            }
            *expression = [
                &wrapped,
                fields,
                &"}".repeat(type_name.split('.').count()),
                rest,
            ]
            .concat();
        }
        Ok(())
    }
}
