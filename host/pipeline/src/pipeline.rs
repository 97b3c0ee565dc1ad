//! The loaded policies, in order.

use std::sync::Arc;
use std::time::Instant;

use usher_contract::{LookupNeed, Needs, Phase, Projection, pointer};

use usher_kubernetes::workloads::WorkloadTypes;

use crate::admission::{Admission, annotation};
use crate::{CacheStatus, Lookups, Policy, Request, ReviewError, Share, Verdict, review};

/// What matching, the guards and `annotating` read of a new object.
const OWN_READS: [&str; 6] = [
    "/metadata/name",
    "/metadata/generateName",
    "/metadata/labels",
    "/metadata/ownerReferences",
    "/metadata/annotations/kubernetes.io~1config.mirror",
    annotation::PATH,
];

/// All that a phase reads of a new object.
fn needed(policies: &[Arc<Policy>], phase: Phase) -> Option<Arc<Projection>> {
    let policies = policies.iter().filter(|policy| policy.phase() == phase);
    let defaults = policies.clone().flat_map(|policy| &policy.pod_defaults);
    let asks_registries = policies.clone().any(|policy| policy.registries.is_some());
    let needs = policies.map(|policy| policy.needs());
    let writes = needs.clone().flat_map(|needs| &needs.writes);
    let paths: Vec<_> = (needs.flat_map(Needs::paths))
        .chain(writes.filter_map(|path| list_around(path)))
        .chain(defaults.flat_map(|default| default.sources.iter().copied()))
        .chain(OWN_READS)
        .chain(crate::images::READS.into_iter().filter(|_| asks_registries))
        .collect();
    Projection::new(&paths).ok().map(Arc::new)
}

/// Removing one item moves those after it, so its whole list is needed.
fn list_around(path: &str) -> Option<&str> {
    let (list, last) = path.rsplit_once('/')?;
    pointer::index(last).map(|_| list)
}

/// An unchanging set of policies, and where their lookups go.
#[derive(Clone)]
pub struct Pipeline {
    policies: Vec<Arc<Policy>>,
    lookups: Arc<dyn Lookups>,
    workloads: WorkloadTypes,
    annotate: bool,
    mutators_need: Option<Arc<Projection>>,
    validators_need: Option<Arc<Projection>>,
}

impl Pipeline {
    /// Orders the policies by priority, then name.
    pub fn new(mut policies: Vec<Arc<Policy>>, lookups: Arc<dyn Lookups>) -> Self {
        policies.sort_by_key(|policy| (policy.spec().priority, Arc::clone(policy.name())));
        Self {
            mutators_need: needed(&policies, Phase::Mutate),
            validators_need: needed(&policies, Phase::Validate),
            policies,
            lookups,
            workloads: WorkloadTypes::default(),
            annotate: false,
        }
    }

    /// The same policies, looking elsewhere.
    pub fn with_lookups(self, lookups: Arc<dyn Lookups>) -> Self {
        Self { lookups, ..self }
    }

    /// The same policies, in a cluster that has these workload kinds.
    pub fn with_workloads(mut self, workloads: &WorkloadTypes) -> Self {
        if self.workloads != *workloads {
            for policy in &mut self.policies {
                *policy = Arc::new(policy.with_workloads(workloads));
            }
            self.workloads = workloads.clone();
        }
        self
    }

    /// The same policies, sent whole objects whatever they declared. One that
    /// then answers differently reads more than it declared.
    pub fn unpruned(&self) -> Self {
        let policies = self
            .policies
            .iter()
            .map(|it| Arc::new(it.unpruned()))
            .collect();
        Self {
            policies,
            ..self.clone()
        }
    }

    /// The kinds that have a pod template.
    pub fn workloads(&self) -> &WorkloadTypes {
        &self.workloads
    }

    /// Whether a mutated object gets the annotation `usher.dev/defaulted-by`.
    pub fn annotating(self, annotate: bool) -> Self {
        Self { annotate, ..self }
    }

    /// The policies of one phase alone.
    pub fn only(&self, phase: Phase) -> Self {
        let mut pipeline = self.clone();
        pipeline.policies.retain(|policy| policy.phase() == phase);
        pipeline
    }

    /// Where its lookups go.
    pub fn lookups(&self) -> &Arc<dyn Lookups> {
        &self.lookups
    }

    /// The state of the caches that its lookups read.
    pub fn caches(&self) -> Vec<CacheStatus> {
        self.lookups.caches()
    }

    /// The policies, in the order that they run.
    pub fn policies(&self) -> &[Arc<Policy>] {
        &self.policies
    }

    /// Everything that should be cached for these policies. A kind may be
    /// listed several times, and spelled in several ways.
    pub fn lookup_needs(&self) -> Vec<LookupNeed> {
        (self
            .policies
            .iter()
            .flat_map(|policy| policy.lookup_needs()))
        .collect()
    }

    /// Reads an AdmissionReview for one phase of this pipeline, and no other.
    pub fn read(&self, phase: Phase, review: &[u8]) -> Result<Request, ReviewError> {
        let needed = match phase {
            Phase::Mutate => &self.mutators_need,
            Phase::Validate => &self.validators_need,
        };
        let workloads = &self.workloads;
        review::read(
            review,
            needed
                .as_deref()
                .map(|paths| review::Needed { paths, workloads }),
        )
    }

    /// Runs one phase: the mutators, each on the last one's result, or every validator.
    /// With a `share`, a policy that is full fails at once.
    pub async fn run(
        &self,
        phase: Phase,
        request: &Request,
        deadline: Instant,
        share: Option<Share<'_>>,
    ) -> Verdict {
        let mut admission = Admission::new(request, &self.lookups, deadline);
        admission.share = share;
        admission.run(&self.policies, phase).await;
        admission.finish(self.annotate)
    }
}
