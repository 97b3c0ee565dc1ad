//! The policies that Kyverno and Gatekeeper have in a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Cluster, Store};
use usher_contract::KindPattern;
use usher_loader::{Config, DocumentSource, Imports, PolicyDocument};
use usher_pipeline::{Mode, OnError, any_glob};

use crate::reload::objects::Objects;
use crate::text;

const KYVERNO: &str = "policies.kyverno.io";
const TEMPLATE: &str = "ConstraintTemplate";

/// Which of them a server runs, and how.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(group = clap::ArgGroup::new("watches_other_tool").multiple(true))]
pub struct Importing {
    /// Also run the cluster's ValidatingPolicies and MutatingPolicies of Kyverno
    #[arg(long, group = "watches_other_tool", conflicts_with = "state")]
    watch_kyverno: bool,

    /// Honour the PolicyExceptions in this namespace, in which `*` is any text; may be repeated
    #[arg(long, value_name = "NAMESPACE", requires = "watch_kyverno")]
    kyverno_exceptions: Vec<String>,

    /// Also run the cluster's Gatekeeper constraints
    #[arg(long, group = "watches_other_tool", conflicts_with = "state")]
    watch_gatekeeper: bool,

    /// Run what --watch-kyverno and --watch-gatekeeper find with `mode: audit`
    #[arg(long, requires = "watches_other_tool")]
    audit_imported: bool,
}

impl Importing {
    /// Those of a server that has these arguments.
    pub fn of_arguments(arguments: &[&str]) -> Self {
        let exceptions = arguments.iter().enumerate().filter_map(|(at, it)| {
            match it.strip_prefix("--kyverno-exceptions")? {
                "" => arguments.get(at + 1).copied(),
                rest => rest.strip_prefix('='),
            }
        });
        Self {
            watch_kyverno: arguments.contains(&"--watch-kyverno"),
            kyverno_exceptions: exceptions.map(str::to_owned).collect(),
            watch_gatekeeper: arguments.contains(&"--watch-gatekeeper"),
            audit_imported: arguments.contains(&"--audit-imported"),
        }
    }

    pub fn is_on(&self) -> bool {
        self.watch_kyverno || self.watch_gatekeeper
    }

    /// The kinds to read, given the objects so far. Each template defines a kind of constraint.
    pub fn kinds<'a>(&self, objects: impl Iterator<Item = &'a Value>) -> Vec<KindPattern> {
        let fixed = [
            (self.watch_kyverno, KYVERNO, "ValidatingPolicy"),
            (self.watch_kyverno, KYVERNO, "MutatingPolicy"),
            (
                !self.kyverno_exceptions.is_empty(),
                KYVERNO,
                "PolicyException",
            ),
            (self.watch_gatekeeper, "templates.gatekeeper.sh", TEMPLATE),
            (self.watch_gatekeeper, "config.gatekeeper.sh", "Config"),
            (self.watch_gatekeeper, "syncset.gatekeeper.sh", "SyncSet"),
        ];
        let fixed = fixed
            .into_iter()
            .filter(|it| it.0)
            .map(|(_, group, kind)| KindPattern::exact(group, kind));
        let defined = objects
            .filter(|it| it["kind"] == TEMPLATE)
            .filter_map(|it| it["spec"]["crd"]["spec"]["names"]["kind"].as_str());
        fixed
            .chain(defined.map(|kind| KindPattern::exact("constraints.gatekeeper.sh", kind)))
            .collect()
    }

    /// Whoever can write in a namespace must not be able to switch policies off.
    fn honours(&self, object: &Value) -> bool {
        let (name, namespace) = (
            text(&object["metadata"]["name"]),
            text(&object["metadata"]["namespace"]),
        );
        match text(&object["kind"]) {
            "PolicyException" => any_glob(&self.kyverno_exceptions, namespace),
            "Config" if !namespace.is_empty() => {
                (name, namespace) == ("config", "gatekeeper-system")
            }
            _ => true,
        }
    }

    /// The Policies that these objects make, and why each that makes none does not.
    /// One whose name is taken gets its kind as a suffix.
    pub fn policies<'a>(
        &self,
        objects: impl Iterator<Item = &'a Value>,
        configured: &Config,
    ) -> (Vec<PolicyDocument>, Vec<String>) {
        let (mut imports, mut faults) = (Imports::default(), Vec::new());
        for object in objects.filter(|it| self.honours(it)) {
            let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
            let added = imports.add(object, DocumentSource::named(&format!("{kind} object")));
            faults.extend(added.err().map(|cause| format!("{kind} {name:?}: {cause}")));
        }
        let mut policies = Vec::<PolicyDocument>::new();
        for linked in imports.link(&Imports::default()) {
            let Ok(mut policy) = linked.map_err(|fault| faults.push(fault.to_string())) else {
                continue;
            };
            if configured
                .policies
                .iter()
                .chain(&policies)
                .any(|it| it.name == policy.name)
            {
                policy.name = format!(
                    "{}.{}",
                    policy.name,
                    text(&policy.imported()[0]["kind"]).to_lowercase()
                );
            }
            if self.audit_imported {
                (policy.spec.mode, policy.spec.on_error) = (Mode::Audit, OnError::Allow);
            }
            policies.push(policy);
        }
        (policies, faults)
    }
}

/// Follows those objects.
pub(crate) struct Imported {
    cluster: Arc<Cluster>,
    options: Importing,
    pub kinds: BTreeMap<KindPattern, Objects>,
}

impl Imported {
    pub fn watch(cluster: &Arc<Cluster>, options: Importing) -> Self {
        let mut imported = Self {
            cluster: Arc::clone(cluster),
            options,
            kinds: BTreeMap::new(),
        };
        imported.follow_kinds();
        imported
    }

    fn objects(&self) -> impl Iterator<Item = &Value> {
        self.kinds
            .values()
            .flat_map(|it| it.known.iter().flatten())
            .map(|it| &**it)
    }

    fn follow_kinds(&mut self) {
        let wanted = self.options.kinds(self.objects());
        self.kinds.retain(|kind, _| wanted.contains(kind));
        for kind in wanted {
            let watch = |kind: &KindPattern| {
                Objects::in_store(Store::all_of_kind(&self.cluster, kind.clone()))
            };
            self.kinds.entry(kind).or_insert_with_key(watch);
        }
    }

    /// Catches up with the watches, and says whether there was anything new.
    pub fn refresh(&mut self) -> bool {
        let changed = self
            .kinds
            .values_mut()
            .fold(false, |changed, it| it.refresh() | changed);
        if changed {
            self.follow_kinds();
        }
        changed
    }

    pub fn policies(&self, configured: &Config) -> Vec<PolicyDocument> {
        let (policies, faults) = self.options.policies(self.objects(), configured);
        for error in faults {
            tracing::error!(error, "an object of another tool is ignored");
        }
        policies
    }
}
