//! An admission request, as the inputs of expressions.

use usher_sdk::rule::UNKNOWN_NAMESPACE_RULE;
use usher_sdk::{Lookup, Node, Reply, Request, Unknown};

use crate::library::authorizer;
use crate::{Dialect, Host, Input, Map, Outcome, Value};

/// What Usher adds to the AdmissionRequest for its guests.
const NOT_IN_THE_REQUEST: [&str; 4] = ["kubernetesMinor", "now", "podTemplate", "recheck"];

/// Gives the inputs that every policy has. The others are null until they are [set](crate::Activation::set).
pub struct RequestHost<'a> {
    pub request: &'a Request<'a>,
    pub dialect: Dialect,
}

impl RequestHost<'_> {
    pub fn value(&self, node: Node) -> Value {
        Value::of_node(node, self.dialect != Dialect::Usher)
    }

    fn optional(&self, node: Option<Node>) -> Value {
        node.map_or(Value::Null, |node| self.value(node))
    }

    /// The AdmissionRequest as the API server shows it to CEL, which has no empty strings.
    fn admission_request(&self) -> Map {
        let context = self.request.context();
        let is_shown = |(key, member): &(&str, Node)| {
            member.as_str() != Some("") && !NOT_IN_THE_REQUEST.contains(key)
        };
        // These are sent only if the request was converted from another version.
        let as_sent = [
            ("requestKind", "kind"),
            ("requestResource", "resource"),
            ("requestSubResource", "subResource"),
        ];
        let as_sent = as_sent.map(|(key, same)| (key, context.get(same)));
        let members = as_sent
            .into_iter()
            .chain(context.entries())
            .filter(is_shown);
        members
            .map(|(key, member)| (key, self.value(member)))
            .collect()
    }

    /// Null for an object that is in no namespace. None if only its name is known.
    pub fn namespace(&self) -> Outcome<Option<Value>> {
        let (request, name) = (self.request, self.request.namespace());
        if name.is_empty() || (request.group(), request.kind()) == ("", "Namespace") {
            return Ok(Some(Value::Null));
        }
        match request.lookup("Namespace").get_confirmed(name) {
            Lookup::Found(namespace) => Ok(Some(self.value(namespace.node()))),
            Lookup::Absent | Lookup::Unknown(Unknown::NoSource) => Ok(None),
            Lookup::Unknown(reason) => Err(format!(
                "the Namespace {name:?} could not be looked up ({})",
                reason.as_str()
            )
            .into()),
        }
    }

    /// What is true of the request's Namespace whatever it is like.
    pub fn bare_namespace(&self) -> Value {
        let name = Value::from(self.request.namespace());
        let labels = Map::from_iter([("kubernetes.io/metadata.name", name.clone())]);
        let metadata = Map::from_iter([("name", name), ("labels", labels.into())]);
        Map::from_iter([("metadata", metadata.into())]).into()
    }

    /// Says that a verdict rests on the [bare Namespace](Self::bare_namespace).
    pub fn report_bare_namespace(&self, reply: &mut Reply) {
        let message = format!(
            "the Namespace {:?} is not known, so the policy saw only its name; supply it with --state or a cluster",
            self.request.namespace()
        );
        reply.advise(UNKNOWN_NAMESPACE_RULE, "", message);
    }
}

impl Host for RequestHost<'_> {
    fn input(&self, input: Input) -> Outcome {
        let request = self.request;
        Ok(match input {
            Input::Object => self.value(request.object()),
            Input::OldObject => self.optional(request.old_object()),
            Input::Request => self.admission_request().into(),
            Input::Namespace => self.namespace()?.unwrap_or_else(|| self.bare_namespace()),
            Input::Authorizer => authorizer::of(request),
            Input::PodSpec => self.optional(
                request
                    .workload()
                    .or(request.old_workload())
                    .map(|it| it.pod_spec()),
            ),
            Input::Own
            | Input::OldOwn
            | Input::Params
            | Input::Exceptions
            | Input::Container
            | Input::ContainerType => Value::Null,
        })
    }

    fn call(&self, _function: &str, arguments: &[Value]) -> Outcome {
        authorizer::check(self.request, arguments)
    }
}
