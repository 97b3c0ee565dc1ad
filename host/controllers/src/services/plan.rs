//! Decides what to do about one workload and the Service of its name.

use serde_json::{Value, json};

use crate::services::ports::ports;
use crate::services::workload::{
    ANNOTATION, asked_type, controller_of, is_inherited, is_terminating, selector,
};
use crate::{items, text};

/// Tells Usher's Services from those that an operator made for the same owner.
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const MANAGER: &str = "usher";

#[derive(PartialEq)]
pub(crate) enum Step {
    Nothing,
    Write(Value),
    Delete(Value),
    /// An Event's reason and message.
    Warn(&'static str, String),
}

/// The owner reference of a Service that Usher made.
pub(crate) fn made_for(service: &Value) -> Option<&Value> {
    let metadata = &service["metadata"];
    let is_marked = metadata["labels"][MANAGED_BY] == MANAGER;
    controller_of(service).filter(|owner| is_marked && owner["name"] == metadata["name"])
}

pub(crate) fn plan(workload: &Value, service: Option<&Value>, types: &[String]) -> Step {
    if is_inherited(workload) || is_terminating(workload) || service.is_some_and(is_terminating) {
        return Step::Nothing;
    }
    let owner = service.and_then(made_for);
    let is_own = owner.is_some_and(|owner| owner["uid"] == workload["metadata"]["uid"]);
    // The Service of a deleted workload of the same name is about to be garbage-collected.
    let is_leftover = !is_own && owner.is_some_and(|owner| owner["kind"] == workload["kind"]);
    match (asked_type(workload), service) {
        (None, Some(service)) if is_own => Step::Delete(service.clone()),
        (None, _) => Step::Nothing,
        _ if is_leftover => Step::Nothing,
        (_, Some(_)) if !is_own => {
            let name = text(&workload["metadata"]["name"]);
            let message = format!(
                "The Service {name} was not made for this workload, so it is left alone. \
                 Delete it, or remove the annotation {ANNOTATION}."
            );
            Step::Warn("ServiceConflict", message)
        }
        (Some(asked), _) => match wanted(workload, asked, service, types) {
            Ok(wanted) if Some(&wanted) == service => Step::Nothing,
            Ok(wanted) => Step::Write(wanted),
            Err(fix) => Step::Warn("ServiceInvalid", fix),
        },
    }
}

/// The current Service, or a new one, with the type, selector and ports set.
fn wanted(
    workload: &Value,
    asked: &str,
    current: Option<&Value>,
    types: &[String],
) -> Result<Value, String> {
    if !types.iter().any(|allowed| allowed == asked) {
        return Err(format!("Set {ANNOTATION} to {}.", types.join(" or ")));
    }
    let selector = selector(workload).ok_or("A Service needs a selector of labels alone.")?;
    let mut service = current.cloned().unwrap_or_else(|| blank(workload));
    let spec = &mut service["spec"];
    spec["ports"] = ports(&workload["spec"]["template"]["spec"], &spec["ports"]).into();
    if items(&spec["ports"]).next().is_none() {
        return Err("Declare at least one container port for the Service.".to_owned());
    }
    // The API server itself drops the node ports and other fields of a former type.
    spec["type"] = json!(asked);
    spec["selector"] = selector.clone();
    Ok(service)
}

fn blank(workload: &Value) -> Value {
    let metadata = &workload["metadata"];
    json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {
            "name": metadata["name"],
            "labels": {MANAGED_BY: MANAGER},
            "ownerReferences": [{
                "apiVersion": workload["apiVersion"], "kind": workload["kind"],
                "name": metadata["name"], "uid": metadata["uid"], "controller": true,
            }],
        },
    })
}
