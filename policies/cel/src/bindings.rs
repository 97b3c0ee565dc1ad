//! One request, as CEL values.

use std::collections::HashMap;
use std::sync::Arc;

use cel_lang::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString,
};
use cel_lang::common::value::{CowVal, Val};
use cel_lang::{Context, ExecutionError, IdedExpr};
use usher_sdk::{Lookup, Node, Object, Request, Workload};

use crate::Program;
use crate::compile::{Expression, INPUTS, Input, Inputs};

/// None if there is no need of it, or the object is in no namespace.
type Namespace<'v> = Result<Option<Object<'v>>, String>;

pub fn namespace<'v>(request: &Request<'v>, inputs: Inputs) -> Namespace<'v> {
    if !inputs.has(Input::Namespace) {
        return Ok(None);
    }
    let name = request.namespace();
    if name.is_empty() || (request.group(), request.kind()) == ("", "Namespace") {
        return Ok(None);
    }
    match request.lookup("Namespace").get_confirmed(name) {
        Lookup::Found(namespace) => Ok(Some(namespace)),
        Lookup::Absent => Err(format!("there is no Namespace {name:?}")),
        Lookup::Unknown(reason) => Err(format!(
            "the Namespace {name:?} could not be looked up ({})",
            reason.as_str()
        )),
    }
}

pub struct Bindings<'v> {
    context: Context<'v, 'v>,
    /// Names that have no value, and why. That matters only to an expression that gets to one.
    failed: Vec<(&'v str, String)>,
}

impl<'v> Bindings<'v> {
    pub fn new(program: &'v Program, request: &'v Request, namespace: &'v Namespace) -> Self {
        let mut bindings = Self {
            context: Context::with_env(Arc::clone(&program.env)),
            failed: Vec::new(),
        };
        for (input, name, _) in INPUTS {
            if program.inputs.has(input) {
                bindings.bind(name, node(input, request, namespace).map(optional_value));
            }
        }
        for variable in &program.variables {
            let value = (bindings.evaluate(&variable.expression))
                .map(CowVal::into_owned)
                .map_err(|cause| format!("{}: {cause}", variable.name));
            bindings.bind(&variable.name, value);
        }
        bindings
    }

    fn bind(&mut self, name: &'v str, value: Result<Box<dyn Val + 'v>, String>) {
        match value {
            Ok(value) => self.context.add_variable_as_val(name, value),
            Err(cause) => self.failed.push((name, cause)),
        }
    }

    pub fn evaluate<'e>(&'e self, expression: &'e Expression) -> Result<CowVal<'e, 'v>, String> {
        resolve(&expression.tree, &self.context).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &ExecutionError) -> String {
        match error {
            ExecutionError::NoSuchKey(key) => {
                format!("no such key: {key} (use `has()` or `.?` for what may be absent)")
            }
            ExecutionError::UndeclaredReference(name) => (self.failed.iter())
                .find(|(failed, _)| *failed == name.as_str())
                .map_or_else(|| error.to_string(), |(_, cause)| cause.clone()),
            _ => error.to_string(),
        }
    }
}

/// The crate would inline its whole interpreter at each call.
#[inline(never)]
pub fn resolve<'e, 'v>(
    tree: &'e IdedExpr,
    context: &'e Context<'_, 'v>,
) -> Result<CowVal<'e, 'v>, ExecutionError> {
    cel_lang::Value::resolve_val(tree, context)
}

fn node<'v>(
    input: Input,
    request: &'v Request,
    namespace: &'v Namespace,
) -> Result<Option<Node<'v>>, String> {
    Ok(match input {
        Input::Object => Some(request.object()),
        Input::OldObject => request.old_object(),
        Input::Request => Some(request.context()),
        Input::Namespace => namespace.as_ref()?.as_ref().map(Object::node),
        Input::PodSpec => (request.workload().or(request.old_workload())).map(Workload::pod_spec),
    })
}

fn optional_value<'v>(node: Option<Node<'v>>) -> Box<dyn Val + 'v> {
    node.map_or_else(|| Box::new(CelNull) as _, value)
}

/// A null member is left out: Kubernetes writes null for some absent fields.
fn value<'v>(node: Node<'v>) -> Box<dyn Val + 'v> {
    if let Some(text) = node.as_str() {
        Box::new(CelString::from(text))
    } else if node.is_object() {
        let members = (node.declared_entries())
            .filter(|(_, member)| member.exists())
            .map(|(key, member)| (CelMapKey::String(key.into()), value(member)));
        Box::new(CelMap::from(members.collect::<HashMap<_, _>>()))
    } else if node.is_array() {
        let items = node.declared_items().map(optional_value);
        Box::new(CelList::from(items.collect::<Vec<_>>()))
    } else if let Some(flag) = node.as_bool() {
        Box::new(CelBool::from(flag))
    } else if let Some(integer) = node.as_i64() {
        Box::new(CelInt::from(integer))
    } else if let Some(number) = node.as_f64() {
        Box::new(CelDouble::from(number))
    } else {
        Box::new(CelNull)
    }
}
