//! Puts one subject through the pipeline.

use std::time::{Duration, Instant};

use serde_json::Value;
use usher_kubernetes::server;
use usher_pipeline::{Pipeline, Request, Verdict, patch};

use super::report::{Checked, Finding, Identity};
use super::subject::{Subject, uid_from};

/// What the API server gives a webhook unless told otherwise.
const DEADLINE: Duration = Duration::from_secs(10);

pub async fn judge(pipeline: &Pipeline, subject: Subject, wants_reusable: bool) -> Checked {
    let verdict = admit(pipeline, &subject).await;
    let object = as_written(&subject, &verdict);
    let identity = identity(&subject.request);
    let mut reusable = None;
    if wants_reusable && verdict.object.is_some() && identity.generate_name.is_some() {
        reusable = Some(without_one_off_values(pipeline, &subject, &object).await)
            .filter(|kept| *kept != object);
    }
    let locate = |said: usher_pipeline::Finding| {
        let location = subject
            .origin
            .map
            .locate(said.path.as_deref().unwrap_or_default());
        let span = location.head();
        Finding {
            said,
            line: span.line,
            column: span.column,
            location,
        }
    };
    Checked {
        source: subject.origin.start(),
        identity,
        allowed: verdict.allowed(),
        patch: patch::diff(&subject.written, &object),
        changes: verdict.changes,
        findings: verdict.findings.into_iter().map(locate).collect(),
        span: subject.origin.map.span(),
        text: subject.origin.text,
        runs: verdict.runs,
        written: subject.written.into(),
        object: object.into(),
        reusable: reusable.map(Into::into),
    }
}

/// An object that the API server cannot decode reaches no policy.
async fn admit(pipeline: &Pipeline, subject: &Subject) -> Verdict {
    let mut verdict = Verdict::default();
    if !subject.decoding.failed {
        verdict = pipeline
            .mutate(&subject.request, Instant::now() + DEADLINE)
            .await;
        let request = for_validation(subject, &verdict);
        let validation = pipeline.validate(&request, Instant::now() + DEADLINE).await;
        verdict.findings.extend(validation.findings);
        verdict.runs.extend(validation.runs);
    }
    let first = subject.decoding.findings.iter().cloned();
    verdict.findings.splice(..0, first);
    verdict
}

/// The second request that the API server would make.
fn for_validation(subject: &Subject, mutation: &Verdict) -> Request {
    let mut request = subject.request.clone();
    if let Some(mut object) = mutation.object.clone() {
        subject.prepare(&mut object);
        request.object = Some(object);
    }
    if !subject.is_review
        && request.old_object.is_none()
        && let Some(object) = &mut request.object
    {
        server::generate(object, &uid_from(&request.uid));
    }
    request
}

/// What creating a manifest would store, less what the API server generates.
pub async fn as_stored(pipeline: &Pipeline, subject: &Subject) -> Value {
    mutated(pipeline, subject).await.0
}

/// The same, and what the mutators said on the way.
pub async fn mutated(pipeline: &Pipeline, subject: &Subject) -> (Value, Verdict) {
    let mut verdict = pipeline
        .mutate(&subject.request, Instant::now() + DEADLINE)
        .await;
    let mut object = (verdict.object.take()).unwrap_or_else(|| subject.written.clone());
    subject.prepare(&mut object);
    (object, verdict)
}

pub fn identity(request: &Request) -> Identity {
    let metadata = request
        .object
        .as_ref()
        .map_or(&Value::Null, |object| &object["metadata"]);
    let has_name = !request.name.is_empty()
        || metadata["name"]
            .as_str()
            .is_some_and(|name| !name.is_empty());
    let name = request.display_name().to_owned();
    let (name, generate_name) = if has_name || name.is_empty() {
        (name, None)
    } else {
        (String::new(), Some(name))
    };
    Identity {
        kind: request.kind.kind.clone(),
        namespace: request.namespace.clone(),
        name,
        generate_name,
    }
}

/// The input with the policies' changes and without the API server's defaults.
fn as_written(subject: &Subject, verdict: &Verdict) -> Value {
    match &verdict.object {
        Some(mutated) => patch::transfer(&subject.written, &verdict.patch, mutated, |object| {
            subject.prepare(object)
        }),
        None => subject.written.clone(),
    }
}

/// A manifest with `generateName` is sent many times, so it must not keep what
/// a policy made from one request's uid. Asking again with another uid finds
/// those values, whichever policy made them.
async fn without_one_off_values(pipeline: &Pipeline, subject: &Subject, object: &Value) -> Value {
    let request = Request {
        uid: uid_from(&subject.request.uid),
        ..subject.request.clone()
    };
    let again = as_written(
        subject,
        &pipeline.mutate(&request, Instant::now() + DEADLINE).await,
    );
    common(object, &again, Some(&subject.written)).unwrap_or_default()
}

/// What two results agree on. Where they agree on nothing, what was written.
fn common(one: &Value, other: &Value, written: Option<&Value>) -> Option<Value> {
    let agreed = match (one, other) {
        _ if one == other => return Some(one.clone()),
        (Value::Object(one), Value::Object(other)) => {
            let member = |(key, value): (&String, &Value)| {
                let written = written.and_then(|written| written.get(key));
                Some((key.clone(), common(value, other.get(key)?, written)?))
            };
            let members: serde_json::Map<_, _> = one.iter().filter_map(member).collect();
            (!members.is_empty()).then(|| members.into())
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let item = |(index, (one, other))| {
                common(
                    one,
                    other,
                    written.and_then(|written| written.get::<usize>(index)),
                )
            };
            one.iter().zip(other).enumerate().map(item).collect()
        }
        _ => None,
    };
    agreed.or_else(|| written.cloned())
}
