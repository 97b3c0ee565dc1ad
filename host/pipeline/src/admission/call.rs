//! Sends a request to a guest, cut to what that guest declared.

use std::sync::{Arc, OnceLock};
use std::time::{Instant, UNIX_EPOCH};

use serde::Serialize;
use serde_json::Value;
use usher_contract::{KindPattern, Unknown, resolve_path};
use usher_kubernetes::release::Release;

use super::owners::Owner;
use crate::guards::secrets;
use crate::images::{Credentials, Inquiry};
use crate::{Call, Evaluation, LookupScope, Lookups, Policy, PolicyError, Request, halfway_to};

pub(super) struct Caller<'a> {
    pub request: &'a Request,
    pub lookups: &'a Arc<dyn Lookups>,
    pub deadline: Instant,
    /// Looked up at most once for a request, as are the owners.
    pub namespace_labels: OnceLock<Result<Option<Value>, Unknown>>,
    pub owners: OnceLock<Vec<Owner>>,
    namespace: Arc<str>,
    recheck: bool,
    /// Without the path of the pod template and with it, each without the time and with it.
    contexts: [[OnceLock<String>; 2]; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Context<'a> {
    #[serde(flatten)]
    request: &'a Request,
    #[serde(skip_serializing_if = "Option::is_none")]
    pod_template: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    recheck: bool,
    /// Nanoseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<u128>,
    /// The 34 of 1.34.
    #[serde(skip_serializing_if = "Option::is_none")]
    kubernetes_minor: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_labels: Option<Value>,
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON that was parsed has string keys")
}

impl<'a> Caller<'a> {
    pub fn new(request: &'a Request, lookups: &'a Arc<dyn Lookups>, deadline: Instant) -> Self {
        Self {
            request,
            lookups,
            deadline,
            namespace: request.namespace.as_str().into(),
            recheck: false,
            namespace_labels: OnceLock::new(),
            owners: OnceLock::new(),
            contexts: Default::default(),
        }
    }

    /// A caller for another request, with the same lookups and deadline.
    pub fn about<'b>(&self, request: &'b Request) -> Caller<'b>
    where
        'a: 'b,
    {
        Caller::new(request, self.lookups, self.deadline)
    }

    /// A caller that says it asks only for the stored object's own violations.
    pub fn rechecking(self) -> Self {
        Self {
            recheck: true,
            contexts: Default::default(),
            ..self
        }
    }

    /// Reads an object of the request's namespace, past any cache.
    pub async fn read(
        &self,
        kind: &KindPattern,
        name: &str,
    ) -> Result<Option<Arc<Value>>, Unknown> {
        if !crate::lookups::is_addressable(name) {
            return Ok(None);
        }
        let deadline = halfway_to(self.deadline);
        (self
            .lookups
            .get(kind, &self.namespace, name, true, deadline))
        .await
    }

    /// False if the policy has declared that it would have nothing to say.
    pub fn has_work_for(&self, policy: &Policy, object: Option<&Value>) -> bool {
        let paths = &policy.needs().only_with;
        let is_there = |path: &String| {
            let workload = policy.workload_of(&self.request.kind);
            let mut objects = object.into_iter().chain(&self.request.old_object);
            match resolve_path(path, workload.as_ref().map(|it| it.template_path())) {
                Ok(path) if !path.contains('*') => objects.any(|it| it.pointer(&path).is_some()),
                _ => true,
            }
        };
        paths.is_empty() || paths.iter().any(is_there)
    }

    fn sent_labels(&self, policy: &Policy) -> Option<Value> {
        let keys = &policy.needs().sent_labels;
        if keys.is_empty() || policy.phase() != usher_contract::Phase::Mutate {
            return None;
        }
        let labels = &self.request.needed_part()?["metadata"]["labels"];
        Some(
            keys.iter()
                .map(|key| (key.clone(), labels[key].clone()))
                .collect(),
        )
    }

    /// Evaluates the request with this object. Findings come back with plain paths.
    pub async fn call(&self, policy: &Policy, object: Option<&Value>) -> Evaluation {
        let request = self.request;
        let workload = policy.workload_of(&request.kind);
        let pod_template = workload.as_ref().map(|it| it.template_path());
        let reads_clock = policy.needs().reads_clock;
        let context_with = |sent_labels| {
            to_json(&Context {
                request,
                pod_template,
                recheck: self.recheck,
                kubernetes_minor: Release::chosen().map(|it| it.0),
                now: reads_clock.then(|| UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()),
                sent_labels,
            })
        };
        let own_context = self.sent_labels(policy).map(|it| context_with(Some(it)));
        let shared = &self.contexts[usize::from(workload.is_some())][usize::from(reads_clock)];
        let context =
            (own_context.as_ref()).unwrap_or_else(|| shared.get_or_init(|| context_with(None)));
        let visible = policy.visible.of(pod_template);
        let cut = |object| to_json(&visible.prune(&secrets::redact(request, object)));
        let whole = object;
        let (object, old_object) = (object.map(cut), request.old_object.as_ref().map(cut));
        let inquiry = policy.registries.as_ref().map(|registries| {
            let pod_spec = whole
                .zip(pod_template)
                .and_then(|(object, path)| object.pointer(path)?.get("spec"));
            Arc::new(Inquiry {
                registries: Arc::clone(registries),
                granted: policy.spec().lookups.registries.clone(),
                lookups: Arc::clone(self.lookups),
                namespace: Arc::clone(&self.namespace),
                owner: pod_spec.map(Credentials::of).unwrap_or_default(),
                deadline: halfway_to(self.deadline),
                progress: Default::default(),
            })
        });
        let call = || Call {
            context,
            object: object.as_deref(),
            old_object: old_object.as_deref(),
            lookups: LookupScope {
                source: Arc::clone(self.lookups),
                permits: Arc::clone(&policy.permits),
                namespace: Arc::clone(&self.namespace),
                deadline: halfway_to(self.deadline),
                records: Vec::new(),
                requester: policy
                    .permits
                    .checks_access
                    .then(|| request.user_info.clone()),
                decisions: Vec::new(),
                inquiry: inquiry.clone(),
            },
            deadline: self.deadline,
        };
        let mut evaluation = policy.guest.evaluate(call()).await;
        while let Some(inquiry) = &inquiry
            && inquiry.catch_up().await
        {
            evaluation = policy.guest.evaluate(call()).await;
        }
        evaluation.result = evaluation.result.and_then(|mut outcome| {
            let lenient = outcome.lenient.iter_mut().map(|(finding, _)| finding);
            for finding in outcome.findings.iter_mut().chain(lenient) {
                if let Some(path) = finding.path.take() {
                    let path = resolve_path(&path, pod_template).map_err(PolicyError::BadPath)?;
                    finding.path = (!path.is_empty()).then(|| path.into_owned());
                }
            }
            Ok(outcome)
        });
        evaluation
    }
}
