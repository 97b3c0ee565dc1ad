//! A set of inputs, checked against one pipeline and one picture of the cluster.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use usher_contract::KindPattern;
use usher_objects::{Dump, Packed, State};
use usher_pipeline::{GroupVersionKind, Lookups, Pipeline, UserInfo};

use crate::admit::DEADLINE;
use crate::judge::{Manifest, judge};
use crate::old::Stored;
use crate::subject::Additions;
use crate::{ApiServer, Checked, Decoding, Input, Level, Note, Origin, Requester, Subject};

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
    namespace: String,
    pub api_server: ApiServer,
    /// Whether an unknown field is a denial.
    pub strict: bool,
    /// Whether to work out what of each result can be written back to its manifest.
    pub keeps_manifests: bool,
}

impl DryRun {
    /// Lookups see the inputs, as if they had been applied, and then the cluster.
    pub fn new(pipeline: Pipeline, inputs: &[Input], cluster: Cluster<'_>, user: UserInfo) -> Self {
        let objects = || {
            cluster
                .dump
                .into_iter()
                .flat_map(Dump::packed)
                .chain(packed(inputs))
        };
        let mut api_server = ApiServer::default();
        api_server.define_needed(inputs, objects());
        let state = State::of_packed(objects(), cluster.namespace);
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
            namespace: cluster.namespace.to_owned(),
            api_server,
            strict: false,
            keeps_manifests: false,
        }
    }

    /// The pipeline, with its lookups.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// From now on, these inputs and their CRDs count in place of others with the same names,
    /// as one overlay's objects do not meet their versions in another.
    pub fn prefer(&mut self, inputs: &[Input]) {
        self.api_server.define_needed(inputs, packed(inputs));
        let state =
            State::of_packed(packed(inputs), &self.namespace).in_front_of(self.state.clone());
        self.pipeline = self.pipeline.clone().with_lookups(Arc::new(state));
    }

    /// Makes an UPDATE of each input that replaces one of these.
    pub async fn replace(&mut self, old: Vec<Input>, inputs: &[Input]) {
        if !old.is_empty() {
            let requester = self.requester.clone();
            self.stored = Stored::new(old, inputs, &self.state, requester, &self.pipeline).await;
        }
    }

    /// The request that applying a manifest would make.
    pub fn send(&mut self, manifest: &Value, origin: &Origin) -> Subject {
        let definition = self
            .api_server
            .definition(&GroupVersionKind::of(manifest))
            .cloned();
        let namespace = match &definition {
            Some(definition) if !definition.is_namespaced => "",
            _ => self.state.namespace_of(manifest),
        };
        let old = self
            .stored
            .replaced_by(manifest, self.state.namespace_of(manifest), origin);
        self.requester
            .send(manifest, namespace, old)
            .with(Additions {
                definition,
                ..Additions::default()
            })
    }

    /// Gives a new Pod the defaults of its namespace's LimitRanges, as far as those are known.
    async fn limit(&self, subject: Subject) -> Subject {
        let request = &subject.request;
        if (&*request.kind.group, &*request.kind.kind) != ("", "Pod")
            || request.old_object.is_some()
        {
            return subject;
        }
        let (kind, deadline) = (
            KindPattern::exact("", "LimitRange"),
            Instant::now() + DEADLINE,
        );
        let ranges = self
            .pipeline
            .lookups()
            .list(&kind, &request.namespace, None, deadline)
            .await;
        subject.with(Additions {
            definition: None,
            limit_ranges: ranges.unwrap_or_default(),
        })
    }

    /// Checks a manifest, or an AdmissionReview as it stands.
    pub async fn check(&mut self, input: Input) -> Result<Checked, Note> {
        let (is_review, mut written, mut origin) =
            (input.is_review(), input.value.unpack(), input.origin);
        if let Some((level, why)) = crate::obstacle(&written) {
            return Err(Note::new(level, origin.start(), why));
        }
        let (subject, decoding) = if is_review {
            let subject = Subject::of_review(&written);
            let subject =
                subject.map_err(|error| Note::new(Level::Error, origin.start(), error))?;
            written = written["request"]["object"].take();
            origin.map = origin.map.below("/request/object");
            let definition = self.api_server.definition(&subject.request.kind).cloned();
            (
                subject.with(Additions {
                    definition,
                    ..Additions::default()
                }),
                Decoding::default(),
            )
        } else {
            let subject = self.send(&written, &origin);
            (
                self.limit(subject).await,
                self.api_server.decode(&written, self.strict),
            )
        };
        let manifest = Manifest {
            subject,
            written,
            origin,
            decoding,
        };
        Ok(judge(
            &self.pipeline,
            &self.api_server,
            manifest,
            self.keeps_manifests,
        )
        .await)
    }
}

fn packed(inputs: &[Input]) -> impl Iterator<Item = (GroupVersionKind, Packed)> {
    inputs.iter().map(|it| (it.kind.clone(), it.value.clone()))
}
