//! The inputs that only `builtin:cel` has.

use usher_cel::{Activation, Input, Map, Outcome, Value};
use usher_sdk::prelude::*;

use crate::Program;
use crate::lookups::Host;

/// One of a pod spec's lists of containers, by name.
pub type List<'a> = (&'static str, &'a [Node<'a>]);

pub fn set_container(
    activation: &mut Activation,
    host: &Host,
    container_type: &str,
    container: Node,
) {
    activation.set(Input::Container, host.value(container));
    activation.set(Input::ContainerType, container_type.into());
}

/// A request for a Pod, with these `lists` in the place of those of its own that are read.
pub fn with_lists<'a>(program: &'a Program, host: &'a Host, lists: &[List]) -> Activation<'a> {
    let replaced = |spec: &Map| {
        let present = lists.iter().filter(|(name, _)| spec.field(name).is_some());
        let list = |(name, items): &List| {
            (
                *name,
                Value::from_iter(items.iter().map(|it| host.value(*it))),
            )
        };
        Value::from(spec.with(present.map(list)))
    };
    let mut activation = Activation::new(host, &program.variables);
    let used = |activation: &Activation, input| -> Outcome {
        match program.inputs.has(input) {
            true => activation.input(input),
            false => Ok(Value::Null),
        }
    };
    if let Ok(Value::Map(spec)) = used(&activation, Input::PodSpec) {
        activation.set(Input::PodSpec, replaced(&spec));
    }
    if let Ok(Value::Map(pod)) = used(&activation, Input::Object)
        && let Some(Value::Map(spec)) = pod.field("spec")
    {
        activation.set(Input::Object, pod.with([("spec", replaced(spec))]).into());
    }
    activation
}
