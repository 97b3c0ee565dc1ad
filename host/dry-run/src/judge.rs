//! Puts a verdict in terms of the manifest as it was written.

use serde_json::Value;
use usher_pipeline::{Pipeline, Verdict, patch};

use crate::{ApiServer, Checked, Decoding, Finding, Identity, Origin, Subject};

/// A subject, and the text that it came from.
pub(crate) struct Manifest {
    pub subject: Subject,
    /// The object as it was written. Null for a review with none.
    pub written: Value,
    pub origin: Origin,
    /// What the API server would say before it asked a webhook.
    pub decoding: Decoding,
}

pub(crate) async fn judge(
    pipeline: &Pipeline,
    api_server: &ApiServer,
    mut manifest: Manifest,
    wants_reusable: bool,
) -> Checked {
    // An object that the API server cannot decode reaches no policy.
    let mut verdict = match manifest.decoding.failed {
        true => Verdict::default(),
        false => manifest.subject.admit(pipeline).await,
    };
    if !manifest.decoding.failed {
        let objections = api_server
            .validate(&manifest.subject, verdict.object.as_ref())
            .await;
        manifest.decoding.findings.extend(objections);
    }
    verdict
        .findings
        .splice(..0, std::mem::take(&mut manifest.decoding.findings));
    let object = as_written(&manifest, &verdict);
    let identity = Identity::of(&manifest.subject.request);
    let mut reusable = None;
    if wants_reusable && verdict.object.is_some() && identity.generate_name.is_some() {
        reusable = Some(without_one_off_values(pipeline, &manifest, &object).await)
            .filter(|kept| *kept != object);
    }
    let locate = |said: usher_pipeline::Finding| {
        let spot = manifest
            .origin
            .locate(said.path.as_deref().unwrap_or_default(), &manifest.written);
        let span = spot.location.head();
        Finding {
            said,
            file: (spot.file != manifest.origin.file).then(|| spot.file.clone()),
            line: span.line,
            column: span.column,
            also_in: Vec::new(),
            is_repeat: false,
            spot,
        }
    };
    Checked {
        source: manifest.origin.start(),
        rendered_by: manifest.origin.rendered_by().cloned(),
        lacks_crd: !manifest.decoding.failed
            && api_server.lacks_definition(&manifest.subject.request.kind),
        identity,
        is_update: manifest.subject.request.old_object.is_some(),
        allowed: verdict.allowed(),
        patch: patch::diff(&manifest.written, &object),
        changes: verdict.changes,
        findings: verdict.findings.into_iter().map(locate).collect(),
        audit_annotations: verdict.annotations,
        span: manifest.origin.map.span(),
        text: manifest.origin.text,
        rendering: manifest.origin.rendering,
        runs: verdict.runs,
        written: manifest.written.into(),
        object: object.into(),
        reusable: reusable.map(Into::into),
    }
}

/// The input with the policies' changes and without the API server's defaults.
fn as_written(manifest: &Manifest, verdict: &Verdict) -> Value {
    match &verdict.object {
        Some(mutated) => patch::transfer(&manifest.written, &verdict.patch, mutated, |object| {
            manifest.subject.prepare(object)
        }),
        None => manifest.written.clone(),
    }
}

/// A manifest with `generateName` is sent many times, so it must not keep what
/// a policy made from one request's uid. Asking again with another uid finds
/// those values, whichever policy made them.
async fn without_one_off_values(pipeline: &Pipeline, manifest: &Manifest, object: &Value) -> Value {
    let again = as_written(
        manifest,
        &manifest.subject.resent(None).mutate(pipeline).await,
    );
    common(object, &again, Some(&manifest.written)).unwrap_or_default()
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
