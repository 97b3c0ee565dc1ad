//! Defaults each manifest for one cluster, and compares it with what is there.

use serde_json::Value;
use usher_contract::pointer;
use usher_dry_run::{DEFAULT_USER, Decoding, DryRun, Identity, Input, Level, Note, Subject, user};
use usher_kubernetes::server;
use usher_pipeline::{Action, Pipeline, Verdict};

use super::diff::{self, Difference};
use super::owned::Owned;
use super::report::{ClusterReport, Compared, Status};
use super::target::{Target, stored_in};
use crate::survey::Progress;

/// Whether a cluster could hold this input under a known name. Notes say why not.
pub fn is_comparable(input: &Input, notes: &mut Vec<Note>) -> bool {
    let object = input.value.unpack();
    let mut note = |level, message| notes.push(Note::new(level, input.origin.start(), message));
    if input.is_review() {
        note(Level::Error, "an AdmissionReview is not a manifest".into());
        return false;
    }
    if let Some((level, why)) = usher_dry_run::obstacle(&object) {
        note(level, why);
        return false;
    }
    let source = input.origin.rendering.as_ref().map(|it| &it.source);
    if matches!(source, Some(usher_dry_run::Source::Template))
        && object["metadata"]["annotations"]["helm.sh/hook"].is_string()
    {
        note(
            Level::Note,
            "skipped: it is a Helm hook, which is not part of the release".into(),
        );
        return false;
    }
    let decoding = Decoding::of(&object, false);
    for finding in decoding.findings {
        let field = pointer::to_field(finding.path.as_deref().unwrap_or_default());
        // The message may quote the value.
        let cause = if is_secret(&object) {
            finding.rule
        } else {
            finding.message
        };
        match finding.action {
            Action::Deny => note(Level::Error, format!("{field}: {cause}")),
            _ => note(Level::Warning, format!("{field} is not compared: {cause}")),
        }
    }
    let name = object["metadata"]["name"].as_str();
    if !decoding.failed && name.is_none_or(str::is_empty) {
        let message = "there is no metadata.name to find it by in a cluster";
        note(Level::Error, message.into());
        return false;
    }
    !decoding.failed
}

pub async fn all(
    name: &str,
    target: &Target,
    inputs: &[Input],
    pipeline: &Pipeline,
    namespace: Option<&str>,
) -> ClusterReport {
    let (cluster, user) = (target.cluster(namespace), user(DEFAULT_USER, &[""; 0]));
    let mut dry_run = DryRun::new(pipeline.clone(), inputs, cluster, user);
    let mut objects = target.objects();
    let mut report = ClusterReport::new(name);
    let mut outage = None;
    let mut progress = Progress::new("objects compared");
    for input in inputs {
        progress.tick();
        let written = input.value.unpack();
        let subject = dry_run.send(&written, &input.origin);
        let identity = Identity::of(&subject.request);
        // Each further request to a cluster that has gone would wait for its timeout.
        let found = match outage.clone() {
            Some(cause) => Err(cause),
            None => objects.get(&subject.request).await.map_err(|error| {
                let cause = format!("cannot read {} objects: {error}", identity.kind);
                outage = error.is_outage().then(|| error.to_string());
                outage.clone().unwrap_or(cause)
            }),
        };
        let (status, differences) = match found {
            Ok(None) => (Status::Missing, Vec::new()),
            Ok(Some(live)) => one(dry_run.pipeline(), &subject, &written, live, &mut report).await,
            Err(cause) => {
                report.gap(cause);
                (Status::Unknown, Vec::new())
            }
        };
        report.results.push(Compared {
            source: input.origin.start(),
            rendered_by: input.origin.rendered_by().cloned(),
            identity,
            status,
            differences,
        });
    }
    report
}

async fn one(
    pipeline: &Pipeline,
    subject: &Subject,
    written: &Value,
    mut live: Value,
    report: &mut ClusterReport,
) -> (Status, Vec<Difference>) {
    let request = &subject.request;
    if live["apiVersion"] != written["apiVersion"] {
        report.gap(format!(
            "{} objects were dumped as {}, but the manifest is {}",
            request.kind.kind, live["apiVersion"], written["apiVersion"]
        ));
        return (Status::Unknown, Vec::new());
    }
    let applied = super::applied::Applied::of(&live);
    server::decode(&mut live, stored_in(request));
    let verdict = subject.mutate(pipeline).await;
    let [defaulted, plain] =
        [verdict.object.as_ref(), None].map(|it| subject.after(it).unwrap_or_default());
    let mut differences = diff::between(&defaulted, &plain, &live);
    let owned = Owned::new(&request.kind, written, &live, applied);
    differences.retain(|difference| !owned.covers(difference));
    if differences.is_empty() {
        return (Status::Equivalent, differences);
    }
    if is_secret(written) {
        differences.iter_mut().for_each(Difference::hide_values);
    }
    for doubt in doubts(&verdict) {
        report.gap(format!("defaults may show as differences: {doubt}"));
    }
    (Status::Differing, differences)
}

/// Why the policies may not have done here what they did in the cluster.
fn doubts(verdict: &Verdict) -> Vec<String> {
    let findings = verdict.findings.iter();
    let refusals = findings
        .filter(|finding| finding.action == Action::Deny)
        .map(|finding| format!("{}/{} refuses a manifest", finding.policy, finding.rule));
    let lookups = verdict.runs.iter().flat_map(|run| &run.lookups);
    let unanswered = lookups.filter_map(|lookup| {
        let why = lookup.found.as_ref().err()?;
        Some(format!("cannot look up {}: {why}", lookup.query.kind))
    });
    refusals.chain(unanswered).collect()
}

fn is_secret(object: &Value) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == "Secret"
}
