//! A loaded policy: its configuration, its needs and its code.

use std::sync::Arc;

use usher_contract::{
    CONTAINER_PREFIX, Finding, InvalidKind, InvalidPath, KindPattern, LookupNeed, Needs, Phase,
    Projection, pointer, resolve_path,
};

use usher_kubernetes::controllers::{POD_DEFAULTS, PodDefault};
use usher_kubernetes::workloads::{WorkloadType, WorkloadTypes};

use crate::load::Held;
use crate::lookups::{Permit, Permits};
use crate::matching::any_glob;
use crate::{
    GroupVersionKind, Guest, PolicySpec, Registries, Request, Skip, delegation, images, versions,
};

/// Needs that the host cannot meet.
#[derive(Debug, thiserror::Error)]
pub enum InvalidNeeds {
    #[error(transparent)]
    Kind(#[from] InvalidKind),
    #[error(transparent)]
    Path(#[from] InvalidPath),
    #[error("it asks for no kinds or no operations, so it would never run")]
    Nothing,
    #[error("it declares writes, but its phase is validate")]
    ValidatorWrites,
    #[error("its lookup of {0:?} must name one kind, once")]
    LookupKind(String),
    #[error(
        "it looks up {0} in other namespaces, and its Policy grants none; add lookups.namespaces"
    )]
    Ungranted(String),
    #[error("its index {0:?} must be a JSON Pointer")]
    Index(String),
}

/// A policy that is ready to run.
#[derive(Clone)]
pub struct Policy {
    name: Arc<str>,
    spec: PolicySpec,
    phase: Phase,
    needs: Needs,
    kinds: Vec<KindPattern>,
    covered: Vec<KindPattern>,
    pinned: Vec<KindPattern>,
    /// The defaults of a Pod that it reads, if it judges Pods.
    pub(crate) pod_defaults: Vec<&'static PodDefault>,
    pub(crate) visible: Projection,
    pub(crate) writable: Projection,
    pub(crate) permits: Arc<Permits>,
    pub(crate) guest: Arc<dyn Guest>,
    pub(crate) registries: Option<Arc<dyn Registries>>,
    pub(crate) held: Arc<Held>,
    workloads: WorkloadTypes,
    pub(crate) is_loaded: bool,
    pub(crate) is_registered: bool,
}

impl Policy {
    /// Checks what a guest's `configure` returned.
    pub fn new(
        name: &str,
        spec: PolicySpec,
        phase: Phase,
        needs: Needs,
        guest: Arc<dyn Guest>,
    ) -> Result<Self, InvalidNeeds> {
        if needs.kinds.is_empty() || needs.operations.is_empty() {
            return Err(InvalidNeeds::Nothing);
        }
        if phase == Phase::Validate && !needs.writes.is_empty() {
            return Err(InvalidNeeds::ValidatorWrites);
        }
        for path in needs.rules.iter().flat_map(|rule| &rule.reads) {
            let path = path.strip_prefix(CONTAINER_PREFIX).unwrap_or(path);
            resolve_path(path, Some(""))?;
        }
        let kinds = needs.kinds.iter().map(|kind| kind.parse());
        let mut kinds: Vec<KindPattern> = kinds.collect::<Result<_, _>>()?;
        kinds.extend(named_kinds(&needs, &spec, &kinds));
        let covered = spec.matches.narrow(&kinds);
        let visible = needs.visible()?;
        let judges_pods =
            phase == Phase::Validate && covered.iter().any(|it| it.matches("", "Pod"));
        let is_read = |default: &&PodDefault| {
            let in_pod = visible.of(Some(""));
            let in_init = default.field.replace("/containers/", "/initContainers/");
            judges_pods && (in_pod.reaches(default.field) || in_pod.reaches(&in_init))
        };
        Ok(Self {
            pod_defaults: POD_DEFAULTS.iter().filter(is_read).collect(),
            name: name.into(),
            kinds,
            pinned: versions::pinned(&covered, &needs),
            covered,
            visible,
            writable: needs.writable()?,
            permits: Arc::new(permits(&needs, &spec)?),
            spec,
            phase,
            needs,
            guest,
            registries: None,
            held: Arc::default(),
            workloads: WorkloadTypes::default(),
            is_loaded: true,
            is_registered: true,
        })
    }

    /// The same code under another spec, unless that would configure it differently.
    pub fn with_spec(&self, spec: &PolicySpec) -> Option<Self> {
        if spec.settings != self.spec.settings || spec.limits != self.spec.limits {
            return None;
        }
        let (needs, guest) = (self.needs.clone(), Arc::clone(&self.guest));
        let policy = Self::new(&self.name, spec.clone(), self.phase, needs, guest).ok()?;
        Some(policy.asking(self.registries.clone()))
    }

    /// The same policy, with somewhere to ask about images.
    pub fn asking(self, registries: Option<Arc<dyn Registries>>) -> Self {
        Self { registries, ..self }
    }

    pub(crate) fn unpruned(&self) -> Self {
        let visible = Projection::new(&[""]).expect("the empty path is valid");
        Self {
            visible,
            ..self.clone()
        }
    }

    /// The same policy, also taking those custom workload kinds that it may be sent.
    pub(crate) fn with_workloads(&self, workloads: &WorkloadTypes) -> Self {
        let mut policy = Self {
            workloads: workloads.clone(),
            ..self.clone()
        };
        policy.kinds.truncate(self.needs.kinds.len());
        policy
            .kinds
            .extend(named_kinds(&self.needs, &self.spec, &policy.kinds));
        let custom = workloads
            .all()
            .filter(|it| it.built_in().is_none() && self.may_see_template(it));
        if self.needs.custom_workloads {
            policy.kinds.extend(custom.map(|kind| kind.pattern()));
        }
        policy.covered = self.spec.matches.narrow(&policy.kinds);
        policy
    }

    /// Every workload kind of its pipeline.
    pub fn workloads(&self) -> &WorkloadTypes {
        &self.workloads
    }

    /// The workload kind that it takes an object for, if any.
    pub fn workload_of(&self, kind: &GroupVersionKind) -> Option<WorkloadType> {
        let workload = self.workloads.find(&kind.group, &kind.kind)?;
        self.may_see_template(&workload).then_some(workload)
    }

    /// Only its own controller knows what a change does to a custom kind, so a mutator must be told to make one.
    fn may_see_template(&self, workload: &WorkloadType) -> bool {
        let names_it =
            |it: &KindPattern| it.kind.is_some() && it.matches(workload.group(), workload.name());
        workload.built_in().is_some()
            || self.phase == Phase::Validate
            || self.spec.matches.kinds.iter().any(names_it)
    }

    /// Whether it has a module, and does not just stand in for one.
    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// Whether the API server should be asked for the requests that it matches.
    pub fn is_registered(&self) -> bool {
        self.is_registered
    }

    /// The Policy's name.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// The Policy's configuration.
    pub fn spec(&self) -> &PolicySpec {
        &self.spec
    }

    /// When it runs.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// What its module asked for.
    pub fn needs(&self) -> &Needs {
        &self.needs
    }

    /// The kinds that its module asked for, then the custom workload kinds that it takes.
    pub fn kinds(&self) -> &[KindPattern] {
        &self.kinds
    }

    /// The kinds that its module asked for and its `match` lets through.
    pub fn covered_kinds(&self) -> &[KindPattern] {
        &self.covered
    }

    /// The versions of a kind that it was written for. With none, it takes any.
    pub fn versions_of<'a>(
        &'a self,
        group: &'a str,
        kind: &'a str,
    ) -> impl Iterator<Item = &'a str> + Clone {
        let pinned = self.pinned.iter().filter(|it| it.matches(group, kind));
        pinned.filter_map(|pattern| pattern.version.as_deref())
    }

    /// What its module looks up, and what the host does on its behalf.
    pub fn lookup_needs(&self) -> impl Iterator<Item = LookupNeed> {
        let selects = self
            .spec
            .all_matches()
            .any(|it| it.namespace_selector.is_some());
        let namespaces =
            selects.then(|| LookupNeed::kind("core/Namespace").reads(["/metadata/labels"]));
        let accounts = self
            .needs
            .registry
            .as_ref()
            .map(|_| images::service_accounts());
        let exceptions = self
            .spec
            .delegation
            .as_ref()
            .map(|_| delegation::lookup_need());
        self.needs
            .lookups
            .iter()
            .cloned()
            .chain(namespaces)
            .chain(accounts)
            .chain(exceptions)
    }

    /// The paths that a rule says that it depends on.
    pub(crate) fn reads_of<'a>(&'a self, rule: &'a str) -> impl Iterator<Item = &'a str> {
        let rules = self.needs.rules.iter().filter(move |own| own.id == rule);
        rules.flat_map(|rule| &rule.reads).map(String::as_str)
    }

    /// Whether the finding says that a part of the policy could not be evaluated.
    pub(crate) fn is_failure(&self, finding: &Finding) -> bool {
        (self.needs.rules.iter()).any(|rule| rule.failure && rule.id == finding.rule)
    }

    /// Whether one of its `controllers` sent the request, or the controller of the object's custom owner.
    pub(crate) fn trusts_controller(&self, request: &Request) -> bool {
        let user = &request.user_info.username;
        let owner = request.needed_part().and_then(crate::controller_of);
        any_glob(&self.spec.controllers, user)
            || matches!(
                owner.and_then(|owner| self.workloads.of(owner)),
                Some(WorkloadType::Custom(owner)) if any_glob(&owner.controllers, user)
            )
    }

    /// Whether the module asked for this kind, operation and subresource.
    pub(crate) fn wants(&self, request: &Request) -> Result<(), Skip> {
        let subresource = &request.sub_resource;
        let mut wanted = self.needs.subresources.iter();
        if !request.is_any_of(&self.kinds) {
            Err(Skip::Kind)
        } else if !self.needs.operations.contains(&request.operation) {
            Err(Skip::Operation)
        } else if !subresource.is_empty() && !wanted.any(|s| s == subresource || s == "*") {
            Err(Skip::Subresource)
        } else {
            Ok(())
        }
    }
}

/// The further kinds that a module takes because its Policy names them.
fn named_kinds(needs: &Needs, spec: &PolicySpec, asked: &[KindPattern]) -> Vec<KindPattern> {
    let is_new = |named: &&KindPattern| {
        named.kind.is_none() || asked.iter().all(|it| it.overlap(named).is_none())
    };
    spec.matches
        .kinds
        .iter()
        .filter(|_| needs.named_kinds)
        .filter(is_new)
        .cloned()
        .collect()
}

fn permits(needs: &Needs, spec: &PolicySpec) -> Result<Permits, InvalidNeeds> {
    let mut kinds: Vec<Permit> = Vec::new();
    for need in &needs.lookups {
        let kind: KindPattern = need.kind.parse()?;
        if kind.kind.is_none() || kinds.iter().any(|permit| permit.spelling == need.kind) {
            return Err(InvalidNeeds::LookupKind(need.kind.clone()));
        }
        if need.other_namespaces && spec.lookups.namespaces.is_empty() {
            return Err(InvalidNeeds::Ungranted(need.kind.clone()));
        }
        if let Some(path) = need.indexes.iter().find(|path| !pointer::is_valid(path)) {
            return Err(InvalidNeeds::Index(path.clone()));
        }
        kinds.push(Permit {
            spelling: need.kind.clone(),
            kind,
            visible: need.visible()?,
            indexes: need.indexes.clone(),
        });
    }
    Ok(Permits {
        kinds,
        namespaces: spec.lookups.namespaces.clone(),
        checks_access: needs.checks_access,
    })
}
