//! One namespace's rows as an `openreports.io` Report.

use serde_json::{Value, json};
use usher_contract::pointer;
use usher_pipeline::{Action, ERROR_RULE};

use usher_audit::Row;

/// With [`MAX_BYTES`], keeps a Report well below what etcd takes.
const MAX_RESULTS: usize = 1000;
const MAX_BYTES: usize = 512 * 1024;
const MAX_TEXT: usize = 512;

/// Worst first, which is the order in which results are kept.
const OUTCOMES: [&str; 3] = ["fail", "error", "warn"];

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const PARTIAL: &str = "usher.dev/partial";
const OMITTED: &str = "usher.dev/omitted-results";

pub(super) fn is_ours(report: &Value) -> bool {
    report["metadata"]["labels"][MANAGED_BY] == "usher"
}

/// The stored Report, or a new one, brought up to date. It has no timestamps,
/// so it differs from the stored one only if the findings do. None if there is
/// nothing to report. `unread` names the kinds that could not be listed.
pub(super) fn updated(
    name: &str,
    stored: Option<&Value>,
    rows: &[Row],
    unread: &[String],
) -> Option<Value> {
    let mut results: Vec<_> = rows.iter().map(result).collect();
    let earlier = stored.and_then(|report| report["results"].as_array());
    let is_unchecked = |result: &&Value| {
        let kinds = [
            &result["resources"][0]["kind"],
            &result["properties"]["foundIn"],
        ];
        (unread.iter()).any(|kind| kinds.iter().any(|own| *own == kind))
    };
    results.extend(earlier.into_iter().flatten().filter(is_unchecked).cloned());
    if results.is_empty() && unread.is_empty() {
        return None;
    }
    results.sort_by_key(|result| OUTCOMES.iter().position(|o| result["result"] == *o));

    let mut report = stored.cloned().unwrap_or_else(|| {
        let metadata = json!({"name": name, "labels": {MANAGED_BY: "usher"}});
        json!({"apiVersion": "openreports.io/v1alpha1", "kind": "Report", "metadata": metadata})
    });
    report["source"] = "usher".into();
    report["summary"] = json!({"pass": 0, "skip": 0});
    for outcome in OUTCOMES {
        let matching = results.iter().filter(|result| result["result"] == outcome);
        report["summary"][outcome] = matching.count().into();
    }
    let omitted = bound(&mut results);
    report["results"] = results.into();
    let omitted = (omitted > 0).then(|| omitted.to_string());
    annotate(&mut report, OMITTED, omitted);
    let partial = (!unread.is_empty()).then(|| format!("cannot list {}", unread.join(", ")));
    annotate(&mut report, PARTIAL, partial);
    Some(report)
}

/// Drops what does not fit, and says how much that was.
fn bound(results: &mut Vec<Value>) -> usize {
    let (all, mut bytes) = (results.len(), 0);
    results.truncate(MAX_RESULTS);
    results.retain(|result| {
        bytes += result.to_string().len() + 1;
        bytes <= MAX_BYTES
    });
    all - results.len()
}

fn annotate(report: &mut Value, key: &str, text: Option<String>) {
    if let Some(text) = text {
        report["metadata"]["annotations"][key] = text.into();
    } else if let Some(Value::Object(all)) = report.pointer_mut("/metadata/annotations") {
        all.remove(key);
    }
}

fn result(row: &Row) -> Value {
    let cut = |text: &str| text.chars().take(MAX_TEXT).collect::<String>();
    let outcome = match row.action {
        _ if row.rule == ERROR_RULE => "error",
        Action::Deny => "fail",
        Action::Warn | Action::Audit => "warn",
    };
    let owner = &row.owner;
    let mut resource = json!({
        "apiVersion": owner.api_version, "kind": owner.kind,
        "namespace": owner.namespace, "name": owner.name,
    });
    if let Some(uid) = &owner.uid {
        resource["uid"] = uid.as_str().into();
    }
    json!({
        "source": "usher",
        "policy": row.policy,
        "rule": cut(&row.rule),
        "result": outcome,
        "message": cut(&row.message),
        "resources": [resource],
        "properties": {
            "action": row.action,
            "field": cut(&pointer::to_field(row.path.as_deref().unwrap_or_default())),
            "foundIn": row.found_in,
            "pods": row.pods.to_string(),
        },
    })
}
