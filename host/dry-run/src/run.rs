//! A set of inputs, checked against one pipeline and one picture of the cluster.

use std::sync::Arc;

use serde_json::Value;
use usher_objects::{Dump, State};
use usher_pipeline::{Lookups, Pipeline, UserInfo};

use crate::judge::{Manifest, judge};
use crate::old::Stored;
use crate::{Checked, Decoding, Input, Level, Note, Requester, Subject};

/// What is known of the cluster that the inputs would go to.
pub struct Cluster<'a> {
    /// The namespace of objects that name none.
    pub namespace: &'a str,
    /// All that it holds.
    pub dump: Option<&'a Dump>,
    /// The cluster itself, behind the dump.
    pub live: Option<Arc<dyn Lookups>>,
}

pub struct DryRun {
    pipeline: Pipeline,
    state: Arc<State>,
    requester: Requester,
    stored: Stored,
    /// Whether an unknown field is a denial.
    pub strict: bool,
    /// Whether to work out what of each result can be written back to its manifest.
    pub keeps_manifests: bool,
}

impl DryRun {
    /// Lookups see the inputs, as if they had been applied, and then the cluster.
    pub fn new(pipeline: Pipeline, inputs: &[Input], cluster: Cluster<'_>, user: UserInfo) -> Self {
        let given = inputs.iter().map(|it| (it.kind.clone(), it.value.clone()));
        let dumped = cluster.dump.into_iter().flat_map(Dump::packed);
        let state = State::of_packed(dumped.chain(given), cluster.namespace);
        let state = Arc::new(match (cluster.live, cluster.dump) {
            (Some(live), _) => state.in_front_of(live),
            (None, Some(_)) => state,
            // The inputs alone are not the whole cluster, so a miss is not an absence.
            (None, None) => state.partial(),
        });
        Self {
            pipeline: pipeline.with_lookups(state.clone()),
            state,
            requester: Requester::new(user),
            stored: Stored::default(),
            strict: false,
            keeps_manifests: false,
        }
    }

    /// The pipeline, with its lookups.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Makes an UPDATE of each input that replaces one of these.
    pub async fn replace(&mut self, old: Vec<Input>) {
        self.stored = Stored::new(old, &self.state, self.requester.clone(), &self.pipeline).await;
    }

    /// The request that applying a manifest would make.
    pub fn send(&mut self, manifest: &Value) -> Subject {
        let namespace = self.state.namespace_of(manifest);
        let old = self.stored.replaced_by(manifest, namespace);
        self.requester.send(manifest, namespace, old)
    }

    /// Checks a manifest, or an AdmissionReview as it stands.
    pub async fn check(&mut self, input: Input) -> Result<Checked, Note> {
        let (is_review, mut written, mut origin) =
            (input.is_review(), input.value.unpack(), input.origin);
        let (subject, decoding) = if is_review {
            let subject = Subject::of_review(&written);
            let subject =
                subject.map_err(|error| Note::new(Level::Error, origin.start(), error))?;
            written = written["request"]["object"].take();
            origin.map = origin.map.below("/request/object");
            (subject, Decoding::default())
        } else {
            (self.send(&written), Decoding::of(&written, self.strict))
        };
        let manifest = Manifest {
            subject,
            written,
            origin,
            decoding,
        };
        Ok(judge(&self.pipeline, manifest, self.keeps_manifests).await)
    }
}
