//! A template in Rego.

use usher_expressions::reads::{INVENTORY, NAMESPACE, REQUEST};
use usher_rego::{Program, Shape, Value, Version};
use usher_sdk::pointer;
use usher_sdk::prelude::{Deserialize, Reply, json};

use super::inventory::Inventory;
use super::synced::Copies;
use super::template::Engine;
use super::{Bound, Code, Constraint, Gator};
use crate::Compiled;
use crate::facts::Facts;
use crate::reading::{self, Hidden};

const RULE: &str = "violation";
const NAMESPACE_FIELD: &str = "namespaceObject";

/// The members of `input.review`, besides its objects.
const REQUEST_FIELDS: [&str; 12] = [
    "dryRun",
    "kind",
    "name",
    "namespace",
    "operation",
    "options",
    "requestKind",
    "requestResource",
    "resource",
    "subResource",
    "uid",
    "userInfo",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    rego: String,
    #[serde(default)]
    libs: Vec<String>,
    #[serde(default)]
    version: String,
}

struct Rego {
    program: Program,
    parameters: Value,
    copies: Copies,
    /// Those of the request that it reads.
    fields: Vec<&'static str>,
    reads_namespace: bool,
    /// What it reads in the object.
    paths: Vec<String>,
    gator: Option<Gator>,
}

impl Source {
    fn compile(&self, field: &str) -> Result<Program, String> {
        let version = match self.version.as_str() {
            "" | "v0" => Version::V0,
            "v1" => Version::V1,
            _ => return Err(format!("{field}.version: it must be v0 or v1")),
        };
        let modules = Vec::from_iter(
            [&self.rego]
                .into_iter()
                .chain(&self.libs)
                .map(String::as_str),
        );
        usher_rego::compile(&modules, version, RULE).map_err(|error| {
            let module = error
                .module
                .checked_sub(1)
                .map_or("rego".to_owned(), |at| format!("libs[{at}]"));
            format!("{field}.{module}: line {}: {}", error.line, error.cause)
        })
    }
}

pub fn compile(documents: &[serde_json::Value], gator: Option<Gator>) -> Compiled {
    let (constraint, needs) = Constraint::read(documents, gator)?;
    let (source, field): (Source, _) = constraint.template.source(Engine::Rego)?;
    let program = source.compile(field)?;
    let parameters = Value::of_json(&constraint.parameters.clone().unwrap_or(json!({})));

    // A template that takes its input whole does not need the Namespace on that account.
    let names_namespace =
        (source.libs.iter().chain([&source.rego])).any(|it| it.contains(NAMESPACE_FIELD));
    let objects = [("object", ""), ("oldObject", "")]
        .into_iter()
        .chain(names_namespace.then_some((NAMESPACE_FIELD, NAMESPACE)));
    let review =
        Shape::object(objects.map(|(key, path)| (key, Shape::at(path)))).or(&Shape::at(REQUEST));
    let reads = program.reads(&Shape::object([
        ("review", review),
        ("parameters", Shape::constant(parameters.clone())),
    ]));
    let of_request = reads.under(REQUEST);
    let is_read = |field: &&str| {
        (of_request.iter()).any(|path| {
            pointer::segments(path)
                .next()
                .is_none_or(|it| it == *field || it == "*")
        })
    };

    let mut needs = reading::declare(needs, &reads).rules([RULE]);
    needs.reads_clock = program.reads_clock;
    let in_rego = |cause| format!("{field}.rego: {cause}");
    let copies = Copies::new(&reads.under(INVENTORY), program.lists_namespaces, documents)
        .map_err(in_rego)?;
    let needs = copies.declare(needs).map_err(in_rego)?;
    let bound = Bound {
        matching: constraint.matching,
        hidden: Hidden::of_reads(&reads, &needs)?,
        code: Rego {
            program,
            parameters,
            copies,
            fields: REQUEST_FIELDS.into_iter().filter(is_read).collect(),
            reads_namespace: !reads.under(NAMESPACE).is_empty(),
            paths: reading::in_object(&reads),
            gator,
        },
    };
    Ok((Box::new(bound), needs))
}

impl Rego {
    /// None if Gatekeeper would leave it out.
    fn request_field(&self, facts: &Facts, field: &str) -> Option<Value> {
        let context = facts.request.context();
        let is_bare = self.gator == Some(Gator::Object);
        match field {
            "operation" if is_bare => Some("".into()),
            "userInfo" if is_bare => Some(Value::of_json(&json!({}))),
            "dryRun" | "requestKind" | "requestResource" if is_bare => None,
            "requestKind" => Some(Value::of_node(
                context.get(field).present().unwrap_or(context.get("kind")),
            )),
            "requestResource" => Some(Value::of_node(
                context
                    .get(field)
                    .present()
                    .unwrap_or(context.get("resource")),
            )),
            "name" | "namespace" | "subResource" if context.get(field).text().is_empty() => None,
            _ => Some(Value::of_node(context.get(field))),
        }
    }

    fn input(&self, facts: &Facts) -> Result<Value, String> {
        let fields = self
            .fields
            .iter()
            .filter_map(|field| Some((*field, self.request_field(facts, field)?)));
        let mut review = Vec::from_iter(fields);
        // In a deletion, Gatekeeper gives the stored object as both.
        review.push(("object", Value::of_node(facts.any_object())));
        review.push((
            "oldObject",
            facts
                .request
                .old_object()
                .map_or(Value::Null, Value::of_node),
        ));
        if self.reads_namespace {
            review.extend(
                facts
                    .namespace_json()?
                    .map(|it| (NAMESPACE_FIELD, Value::of_json(&it))),
            );
        }
        Ok(Value::object([
            ("parameters", self.parameters.clone()),
            ("review", Value::object(review)),
        ]))
    }
}

impl Code for Rego {
    fn judge(&self, facts: &Facts, reply: &mut Reply) -> Result<(), String> {
        let inventory = Inventory::new(&self.copies, facts.request);
        let results = self
            .program
            .evaluate(self.input(facts)?, &inventory)?
            .unwrap_or_default();
        inventory.report(reply);
        let mut place = None;
        // Gatekeeper asks for `violation[r]`, which gives an object's keys.
        for (result, _) in results.entries().filter(|it| *it.1 != Value::Bool(false)) {
            let message = result.get(&"msg".into()).and_then(Value::as_str);
            let message = message.ok_or("a result of `violation` has no `msg` that is a string")?;
            let place =
                place.get_or_insert_with(|| reading::place(&self.paths, facts.any_object()));
            reply.deny(RULE, place.as_str(), message);
        }
        Ok(())
    }
}
