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
pub type Namespace<'v> = Result<Option<Object<'v>>, String>;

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

/// One of a pod spec's lists of containers, by name.
pub type List<'a, 'v> = (&'static str, &'a [Node<'v>]);

pub struct Bindings<'p, 'v> {
    context: Context<'p, 'v>,
    /// Names that have no value, and why. That matters only to an expression that gets to one.
    failed: Vec<(&'v str, String)>,
}

impl<'v> Bindings<'_, 'v> {
    /// The `lists` stand in the place of the Pod's own.
    pub fn new(
        program: &'v Program,
        request: &'v Request,
        namespace: &'v Namespace,
        lists: &[List<'_, 'v>],
    ) -> Self {
        let mut bindings = Self {
            context: Context::with_env(Arc::clone(&program.env)),
            failed: Vec::new(),
        };
        for (input, name, _) in INPUTS {
            if program.inputs.has(input) {
                let convert = |node| match (input, node) {
                    (Input::Object, Some(pod)) if !lists.is_empty() => {
                        map(pod, |key, member| match key {
                            "spec" => replaced(member, lists),
                            _ => value(member),
                        })
                    }
                    (Input::PodSpec, Some(spec)) => replaced(spec, lists),
                    _ => optional_value(node),
                };
                bindings.bind(name, node(input, request, namespace).map(convert));
            }
        }
        bindings.bind_variables(program, false);
        bindings
    }

    /// These, and the values that depend on one container.
    pub fn for_container(
        &self,
        program: &'v Program,
        container_type: &'v str,
        container: Node<'v>,
    ) -> Bindings<'_, 'v> {
        let mut bindings = Bindings {
            context: self.context.new_inner_scope(),
            failed: self.failed.clone(),
        };
        bindings.bind("container", Ok(value(container)));
        bindings.bind(
            "containerType",
            Ok(Box::new(CelString::from(container_type))),
        );
        bindings.bind_variables(program, true);
        bindings
    }

    fn bind_variables(&mut self, program: &'v Program, per_container: bool) {
        let variables = program.variables.iter();
        for variable in
            variables.filter(|it| it.expression.inputs.is_per_container() == per_container)
        {
            let value = (self.evaluate(&variable.expression))
                .map(CowVal::into_owned)
                .map_err(|cause| format!("{}: {cause}", variable.name));
            self.bind(&variable.name, value);
        }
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
        Input::Container | Input::ContainerType => None,
    })
}

fn optional_value<'v>(node: Option<Node<'v>>) -> Box<dyn Val + 'v> {
    node.map_or_else(|| Box::new(CelNull) as _, value)
}

fn replaced<'v>(pod_spec: Node<'v>, lists: &[List<'_, 'v>]) -> Box<dyn Val + 'v> {
    map(pod_spec, |key, member| {
        match lists.iter().find(|(name, _)| *name == key) {
            Some((_, items)) => Box::new(CelList::from(Vec::from_iter(
                items.iter().copied().map(value),
            ))),
            None => value(member),
        }
    })
}

/// A null member is left out: Kubernetes writes null for some absent fields.
fn map<'v>(
    node: Node<'v>,
    convert: impl Fn(&str, Node<'v>) -> Box<dyn Val + 'v>,
) -> Box<dyn Val + 'v> {
    let members = (node.declared_entries())
        .filter(|(_, member)| member.exists())
        .map(|(key, member)| (CelMapKey::String(key.into()), convert(key, member)));
    Box::new(CelMap::from(members.collect::<HashMap<_, _>>()))
}

fn value<'v>(node: Node<'v>) -> Box<dyn Val + 'v> {
    if let Some(text) = node.as_str() {
        Box::new(CelString::from(text))
    } else if node.is_object() {
        map(node, |_, member| value(member))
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
