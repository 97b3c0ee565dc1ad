//! `lookup.get`, `lookup.list` and `lookup.where`: other objects, in expressions.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use usher_cel::library::{Library, Overload, no_overload};
use usher_cel::{Compiler, Dialect, HostCall, Input, Outcome, RequestHost, Value};
use usher_sdk::prelude::{Lookup, LookupNeed, Needs, Node, Reply, Request, Unknown};
use usher_sdk::{Object, pointer};

pub const UNKNOWN_RULE: &str = "unknown-lookup";

/// After the kind, each may have a namespace.
pub const LIBRARY: Library = &[
    Overload::of_host("lookup.get", 2),
    Overload::of_host("lookup.get", 3),
    Overload::of_host("lookup.list", 1),
    Overload::of_host("lookup.list", 2),
    Overload::of_host("lookup.where", 3),
    Overload::of_host("lookup.where", 4),
];

/// The arguments after the kind: the namespace if there is one, and the rest.
fn split<'a, T>(function: &str, arguments: &'a [T]) -> (Option<&'a T>, &'a [T]) {
    let own = match function {
        "lookup.get" => 1,
        "lookup.where" => 2,
        _ => 0,
    };
    let (namespace, rest) = arguments[1..].split_at(arguments.len() - 1 - own);
    (namespace.first(), rest)
}

/// The index for a field such as `spec.rules[*].host`.
fn index(field: &str) -> Option<String> {
    match field.starts_with('/') {
        true => Some(field.to_owned()),
        false => usher_cel::field_pointer(&field.replace("[*]", "['*']")),
    }
}

fn need(call: &HostCall, mut paths: Vec<String>) -> Result<LookupNeed, String> {
    let written = |argument: &Option<Value>| Some(argument.as_ref()?.as_str()?.to_owned());
    let kind = written(&call.arguments[0])
        .ok_or("its kind must be written out, so that Usher knows what to cache")?;
    let (namespace, rest) = split(call.function, &call.arguments);
    if call.function != "lookup.get" {
        let in_item = |path: &String| {
            pointer::segments(path)
                .skip(1)
                .fold(String::new(), |all, key| pointer::join(&all, &key))
        };
        paths.retain(|path| path != "/-");
        paths = paths.iter().map(in_item).collect();
    }
    let mut need = LookupNeed::kind(&kind)
        .reads(["/metadata/name"])
        .reads(paths);
    if call.function == "lookup.where" {
        let path = written(&rest[0]).and_then(|it| index(&it));
        need.indexes
            .push(path.ok_or("its field must be written out, as in 'spec.rules[*].host'")?);
    }
    // With no grant, a list of Namespaces would hold only the request's own.
    need.other_namespaces = namespace.and_then(written).is_some_and(|it| !it.is_empty())
        || call.function != "lookup.get" && kind.rsplit('/').next() == Some("Namespace");
    let is_shown = |path: &&String| {
        [
            "/-",
            "/keys",
            "/metadata/-",
            "/metadata/name",
            "/metadata/namespace",
            "/registries",
            "/type",
        ]
        .iter()
        .any(|it| pointer::is_within(path, it))
    };
    match need
        .reads
        .iter()
        .chain(&need.indexes)
        .find(|it| kind.rsplit('/').next() == Some("Secret") && !it.is_empty() && !is_shown(it))
    {
        Some(_) => Err("a Secret has only its name, `type`, `keys` and `registries`".to_owned()),
        None => Ok(need),
    }
}

/// Adds the lookups of a compiler's expressions.
pub fn declare(mut needs: Needs, compiler: &Compiler) -> Result<Needs, String> {
    for call in compiler
        .calls
        .iter()
        .filter(|it| it.function.starts_with("lookup."))
    {
        let need = need(call, compiler.reads.under(&call.origin))
            .map_err(|cause| format!("`{}`: {cause}", call.function))?;
        if needs.rules.iter().all(|it| it.id != UNKNOWN_RULE) {
            needs = needs.rules([UNKNOWN_RULE]);
        }
        match needs.lookups.iter_mut().find(|it| it.kind == need.kind) {
            Some(known) => {
                known.reads.extend(need.reads);
                known.indexes.extend(need.indexes);
                known.other_namespaces |= need.other_namespaces;
            }
            None => needs.lookups.push(need),
        }
    }
    Ok(needs)
}

/// A request and the objects around it, as expressions see them.
pub struct Host<'a> {
    pub request: &'a Request<'a>,
    /// The kinds that were taken to have no such object, for want of anywhere to look.
    guessed: RefCell<BTreeSet<String>>,
    is_namespace_guessed: Cell<bool>,
}

impl<'a> Host<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            guessed: RefCell::default(),
            is_namespace_guessed: Cell::new(false),
        }
    }

    fn of_request(&self) -> RequestHost<'a> {
        RequestHost {
            request: self.request,
            dialect: Dialect::Usher,
        }
    }

    pub fn value(&self, node: Node) -> Value {
        self.of_request().value(node)
    }

    fn look_up(&self, function: &str, arguments: &[&str]) -> Outcome {
        let (kind, (namespace, rest)) = (arguments[0], split(function, arguments));
        let lookups = self.request.lookup(kind);
        let lookups = namespace.map_or(lookups, |it| lookups.in_namespace(it));
        let list = |all: Vec<Object>| Value::from_iter(all.iter().map(|it| self.value(it.node())));
        let (answer, nothing) = match *rest {
            [_] if namespace == Some(&"*") => return Err("`lookup.get` takes one namespace; to search all, use `lookup.where` with 'metadata.name'".into()),
            [name] => match lookups.get_confirmed(name) {
                Lookup::Unknown(reason) => (Err(reason), Value::Null),
                answer => {
                    return Ok(answer
                        .found()
                        .map_or(Value::Null, |it| self.value(it.node())));
                }
            },
            [field, equals] => (
                lookups.list_where(&index(field).unwrap_or_default(), equals),
                list(Vec::new()),
            ),
            _ => (lookups.list(), list(Vec::new())),
        };
        match answer {
            Ok(all) => Ok(list(all)),
            Err(Unknown::NoSource) => {
                self.guessed.borrow_mut().insert(kind.to_owned());
                Ok(nothing)
            }
            Err(reason) => Err(format!("cannot look up {kind}: {reason}").into()),
        }
    }

    /// Says so if the verdict rests on a guess.
    pub fn report(&self, reply: &mut Reply) {
        if self.is_namespace_guessed.get() {
            self.of_request().report_bare_namespace(reply);
        }
        for kind in self.guessed.borrow().iter() {
            let message = format!(
                "it looked for a {kind} among the inputs alone, and found none; supply the others with --state or a cluster"
            );
            reply.advise(UNKNOWN_RULE, "", message);
        }
    }
}

impl usher_cel::Host for Host<'_> {
    fn input(&self, input: Input) -> Outcome {
        let host = self.of_request();
        if input != Input::Namespace {
            return host.input(input);
        }
        let known = host.namespace()?;
        self.is_namespace_guessed.set(known.is_none());
        Ok(known.unwrap_or_else(|| host.bare_namespace()))
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Outcome {
        if !function.starts_with("lookup.") {
            return self.of_request().call(function, arguments);
        }
        let texts: Option<Vec<_>> = arguments.iter().map(Value::as_str).collect();
        self.look_up(
            function,
            &texts.ok_or_else(|| no_overload(function, arguments))?,
        )
    }
}
