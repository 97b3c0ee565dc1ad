//! One request and its Namespace, as selectors and expressions see them.

use std::cell::{Cell, OnceCell};

use usher_cel::{Dialect, Host, Input, Outcome, RequestHost, Value};
use usher_sdk::{Lookup, Node, Object, Reply, Request, Unknown};

use crate::selector::{Selector, label};

/// The API server puts this label on every Namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub struct Facts<'a> {
    pub request: &'a Request<'a>,
    namespace: OnceCell<Result<Option<Object<'a>>, String>>,
    /// The Namespace was needed, and only its name was known.
    is_guessed: Cell<bool>,
    /// Converted once, however many bindings there are.
    object: OnceCell<Value>,
}

impl<'a> Facts<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            namespace: OnceCell::new(),
            is_guessed: Cell::new(false),
            object: OnceCell::new(),
        }
    }

    /// The object or, in a deletion, the stored one.
    pub fn any_object(&self) -> Node<'a> {
        let object = self.request.object();
        object
            .present()
            .or(self.request.old_object())
            .unwrap_or(object)
    }

    pub fn is_namespace(&self) -> bool {
        (self.request.group(), self.request.kind()) == ("", "Namespace")
    }

    pub fn is_namespaced(&self) -> bool {
        !self.request.namespace().is_empty() && !self.is_namespace()
    }

    /// None if only its name is known.
    fn namespace(&self) -> Result<Option<Node<'_>>, String> {
        let name = self.request.namespace();
        let found = self.namespace.get_or_init(|| {
            match self.request.lookup("Namespace").get_confirmed(name) {
                Lookup::Found(namespace) => Ok(Some(namespace)),
                Lookup::Absent | Lookup::Unknown(Unknown::NoSource) => {
                    self.is_guessed.set(true);
                    Ok(None)
                }
                Lookup::Unknown(reason) => {
                    Err(format!("cannot look up the Namespace {name:?}: {reason}"))
                }
            }
        });
        Ok(found.as_ref()?.as_ref().map(Object::node))
    }

    /// A Namespace goes by its own labels, and what is in none is always selected.
    pub fn is_in_selected_namespace(&self, selector: &Selector) -> Result<bool, String> {
        let (name, namespace) = match self.request.namespace() {
            _ if self.is_namespace() => (self.request.name(), Some(self.any_object())),
            "" => return Ok(true),
            name if selector.keys().all(|key| key == NAME_LABEL) => (name, None),
            name => (name, self.namespace()?),
        };
        Ok(selector.matches(|key| match key {
            NAME_LABEL => Some(name),
            _ => label(namespace?, key),
        }))
    }

    /// What the policy declared of the Namespace, if the request is in one.
    pub fn namespace_json(&self) -> Result<Option<serde_json::Value>, String> {
        let json = self
            .namespace_object()
            .and_then(|it| it.to_json())
            .map_err(|error| error.0)?;
        Ok(Some(json).filter(|it| !it.is_null()))
    }

    fn namespace_object(&self) -> Outcome {
        if !self.is_namespaced() {
            return Ok(Value::Null);
        }
        if let Some(namespace) = self.namespace()? {
            return Ok(Value::of_node(namespace, true));
        }
        Ok(self.of_request().bare_namespace())
    }

    /// Says so if the verdict rests on a guess.
    pub fn report(&self, reply: &mut Reply) {
        if self.is_guessed.get() {
            self.of_request().report_bare_namespace(reply);
        }
    }

    fn of_request(&self) -> RequestHost<'a> {
        RequestHost {
            request: self.request,
            dialect: Dialect::Kubernetes,
        }
    }
}

impl Host for Facts<'_> {
    fn input(&self, input: Input) -> Outcome {
        match input {
            Input::Namespace => self.namespace_object(),
            Input::Object => Ok(self
                .object
                .get_or_init(|| Value::of_node(self.request.object(), true))
                .clone()),
            _ => self.of_request().input(input),
        }
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Outcome {
        self.of_request().call(function, arguments)
    }
}
