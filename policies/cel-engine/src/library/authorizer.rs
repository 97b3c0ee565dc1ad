//! `authorizer`, which asks the API server what the requester may do.

use std::rc::Rc;

use usher_sdk::{AccessQuery, Request, label};

use super::{Library, Overload, no_overload};
use crate::Value::{self, Str};
use crate::{Map, Outcome, Record};

const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";
const DECISION: &str = "kubernetes.authorization.Decision";

pub(super) const LIBRARY: Library = {
    use Value::Record as Of;
    overloads! {
        . "serviceAccount" (Of(it), Str(namespace), Str(name)) if is(it, AUTHORIZER) => {
            if !label::is_dns_label(namespace) || !label::is_subdomain(name) {
                return Err("the ServiceAccount's namespace or name is not valid".into());
            }
            with(it, AUTHORIZER, "serviceAccount", &format!("{namespace}/{name}"))
        },
        . "path" (Of(it), Str(path)) if is(it, AUTHORIZER) => with(it, PATH_CHECK, "path", given(path, "path")?),
        . "group" (Of(it), Str(group)) if is(it, AUTHORIZER) => with(it, GROUP_CHECK, "group", group),
        . "resource" (Of(it), Str(name)) if is(it, GROUP_CHECK) => with(it, RESOURCE_CHECK, "resource", given(name, "resource")?),
        . "subresource" (Of(it), Str(name)) if is(it, RESOURCE_CHECK) => with(it, RESOURCE_CHECK, "subresource", name),
        . "namespace" (Of(it), Str(name)) if is(it, RESOURCE_CHECK) => with(it, RESOURCE_CHECK, "namespace", name),
        . "name" (Of(it), Str(name)) if is(it, RESOURCE_CHECK) => with(it, RESOURCE_CHECK, "name", name),
        . "fieldSelector" (Of(it), Str(text)) if is(it, RESOURCE_CHECK) => with(it, RESOURCE_CHECK, "fieldSelector", text),
        . "labelSelector" (Of(it), Str(text)) if is(it, RESOURCE_CHECK) => with(it, RESOURCE_CHECK, "labelSelector", text),
        . "allowed" (Of(it)) if is(it, DECISION) => it.fields.field("allowed") == Some(&true.into()),
        . "reason" (Of(it)) if is(it, DECISION) => text(it, "reason"),
        . "error" (Of(it)) if is(it, DECISION) => text(it, "error"),
        . "errored" (Of(it)) if is(it, DECISION) => !text(it, "error").is_empty(),
    }
};

pub(super) const CHECK: Library = &[Overload {
    name: "check",
    is_method: true,
    arity: 2,
    body: None,
}];

fn is(record: &Record, type_name: &str) -> bool {
    &*record.type_name == type_name
}

fn given<'a>(text: &'a Rc<str>, what: &str) -> Outcome<&'a str> {
    match text.trim().is_empty() {
        true => Err(format!("the {what} must not be empty").into()),
        false => Ok(text),
    }
}

fn with(record: &Record, type_name: &str, field: &str, text: &str) -> Value {
    Value::record(type_name, record.fields.with([(field, text.into())]))
}

fn text<'a>(record: &'a Record, field: &str) -> &'a str {
    record
        .fields
        .field(field)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

/// The value of `authorizer`, whose `requestResource` is a check of the request's own object.
pub(crate) fn of(request: &Request) -> Value {
    let context = request.context();
    let paths = [
        ("group", "resource/group"),
        ("resource", "resource/resource"),
        ("subresource", "subResource"),
        ("namespace", "namespace"),
        ("name", "name"),
    ];
    let own = Map::from_iter(paths.map(|(field, path)| (field, context.at(path).text().into())));
    let fields = Map::from_iter([("requestResource", Value::record(RESOURCE_CHECK, own))]);
    Value::record(AUTHORIZER, fields)
}

/// `check(verb)`. With nobody to ask it is an error, and not a decision that has `errored`.
pub(crate) fn check(request: &Request, operands: &[Value]) -> Outcome {
    let (check, verb) = match operands {
        [Value::Record(it), Str(verb)] if is(it, PATH_CHECK) || is(it, RESOURCE_CHECK) => {
            (it, verb)
        }
        _ => return Err(no_overload("check", operands)),
    };
    let mut query = AccessQuery::default();
    query.verb = verb.to_string();
    for (field, own) in [
        ("serviceAccount", &mut query.service_account),
        ("path", &mut query.path),
        ("group", &mut query.group),
        ("resource", &mut query.resource),
        ("subresource", &mut query.subresource),
        ("namespace", &mut query.namespace),
        ("name", &mut query.name),
        ("fieldSelector", &mut query.field_selector),
        ("labelSelector", &mut query.label_selector),
    ] {
        *own = text(check, field).to_owned();
    }
    let decision = request.check_access(&query).map_err(|reason| {
        format!(
            "the API server could not be asked what the user may do ({})",
            reason.as_str()
        )
    })?;
    let fields = [
        ("allowed", decision.allowed.into()),
        ("reason", decision.reason.into()),
        ("error", decision.error.into()),
    ];
    Ok(Value::record(DECISION, Map::from_iter(fields)))
}
