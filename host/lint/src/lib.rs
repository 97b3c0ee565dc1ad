//! Finds the rules in a set of policies that cannot do what they say.
//!
//! It works from what each module declared and from a [`Catalog`] of kinds, so
//! it knows no policy language. It never changes a verdict.

mod catalog;
mod exceptions;
mod fields;
mod gaps;
mod kinds;
mod live;
mod registries;
mod workloads;

use std::sync::Arc;

use serde::Serialize;
use usher_contract::Rule;
use usher_pipeline::Policy;

pub use catalog::Catalog;
pub use live::Survey;
pub use workloads::workload_problem;

/// Something that keeps a rule from doing what it says.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Problem {
    pub policy: Arc<str>,
    /// What sort it is, such as `unknown-kind`.
    pub code: &'static str,
    /// A JSON Pointer into the Policy document.
    pub path: String,
    /// What is wrong, and the likely fix.
    pub message: String,
}

/// The problems of a set, and what could not be checked.
#[derive(Default)]
pub struct Assessment {
    pub problems: Vec<Problem>,
    /// Each policy and kind of which the catalog knows too little.
    pub unchecked: Vec<(Arc<str>, String)>,
}

/// Checks every policy of a set.
pub fn assess(policies: &[Arc<Policy>], catalog: &Catalog) -> Assessment {
    let mut assessment = Assessment::default();
    for policy in policies {
        let mut check = Check {
            policy,
            catalog,
            found: &mut assessment,
        };
        kinds::check(&mut check, policies);
        exceptions::check(&mut check);
        fields::check(&mut check);
        gaps::check(&mut check);
        registries::check(&mut check);
        for caution in &policy.needs().cautions {
            let path = format!("/spec/settings{}", caution.setting);
            check.report("setting", path, caution.message.clone());
        }
    }
    assessment
}

/// One policy being checked.
struct Check<'a> {
    policy: &'a Policy,
    catalog: &'a Catalog,
    found: &'a mut Assessment,
}

impl Check<'_> {
    fn report(&mut self, code: &'static str, path: String, message: String) {
        let problem = Problem {
            policy: Arc::clone(self.policy.name()),
            code,
            path,
            message,
        };
        if !self.found.problems.contains(&problem) {
            self.found.problems.push(problem);
        }
    }

    fn skip(&mut self, kind: String) {
        let entry = (Arc::clone(self.policy.name()), kind);
        if !self.found.unchecked.contains(&entry) {
            self.found.unchecked.push(entry);
        }
    }
}

/// Where a rule is written: in the settings, or else in the module.
fn path_of(rule: &Rule) -> String {
    (rule.setting.as_ref()).map_or(MODULE.to_owned(), |path| format!("/spec/settings{path}"))
}

const MODULE: &str = "/spec/module";

fn suggestion(likely: Option<impl std::fmt::Display>) -> String {
    likely.map_or(String::new(), |name| format!("; did you mean `{name}`?"))
}
