//! The two kinds of mutation, and the object as they leave it.

mod json;

use std::borrow::Cow;
use std::cell::OnceCell;

use json_patch::PatchOperation;
use usher_cel::{Activation, Compiler, Error, Expression, Input, Outcome};
use usher_kubernetes::schema::{self, Fault};
use usher_kubernetes::{defaults, kinds};
use usher_sdk::pointer;
use usher_sdk::prelude::*;

use crate::Tool;
use crate::document::{SPEC, each};
use crate::reading::{is_secret, look_up};

pub use json::LIBRARY;

const CRD: &str = "apiextensions.k8s.io/CustomResourceDefinition";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WrittenMutation {
    patch_type: PatchType,
    pub apply_configuration: Option<Source>,
    json_patch: Option<Source>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub expression: String,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Reinvocation {
    #[default]
    Never,
    IfNeeded,
}

pub struct Mutation {
    patch_type: PatchType,
    expression: Expression,
}

impl Mutation {
    pub fn compile_all(
        compiler: &mut Compiler,
        all: &[WrittenMutation],
    ) -> Result<Vec<Self>, String> {
        each(&format!("{SPEC}.mutations"), all, |written| {
            let (field, source) = match written.patch_type {
                PatchType::ApplyConfiguration => {
                    ("applyConfiguration", &written.apply_configuration)
                }
                PatchType::JsonPatch => ("jsonPatch", &written.json_patch),
            };
            let source = source
                .as_ref()
                .ok_or(format!("patchType: it needs `{field}`"))?;
            Ok(Self {
                patch_type: written.patch_type,
                expression: compiler
                    .compile_whole(&format!("{field}.expression"), &source.expression)?,
            })
        })
    }

    /// A patch may go anywhere, and must be checked against the whole object.
    pub fn declare(all: &[Self], needs: Needs) -> Needs {
        let is_custom = |kind: &String| kind.contains("resource:") || kind.ends_with('*');
        let needs = needs.writes([""]);
        match needs.kinds.iter().any(is_custom)
            && all
                .iter()
                .any(|it| it.patch_type == PatchType::ApplyConfiguration)
        {
            true => look_up(
                needs,
                LookupNeed::kind(CRD).reads(["/spec/versions/*/name", "/spec/versions/*/schema"]),
            ),
            false => needs,
        }
    }
}

/// The request's object, with the mutations so far.
pub struct Draft<'a> {
    request: &'a Request<'a>,
    sent: OnceCell<Value>,
    changed: Option<Value>,
    tool: Tool,
    schema: OnceCell<Option<Value>>,
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a Request<'a>, tool: Tool) -> Self {
        Self {
            request,
            sent: OnceCell::new(),
            changed: None,
            tool,
            schema: OnceCell::new(),
        }
    }

    fn sent(&self) -> &Value {
        self.sent.get_or_init(|| self.request.object().to_value())
    }

    fn seen(&self) -> Cow<'_, Value> {
        let mut object = Cow::Borrowed(self.changed.as_ref().unwrap_or_else(|| self.sent()));
        // There, each mutation sees the defaults of what the last one added.
        if self.tool == Tool::ApiServer {
            defaults::apply(object.to_mut());
        }
        object
    }

    /// Gives expressions the object as it now is. Variables that were worked out keep their values.
    pub fn show(&self, activation: &mut Activation) {
        activation.replace(Input::Object, usher_cel::Value::of_json(&self.seen()));
    }

    pub fn apply(
        &mut self,
        at: usize,
        mutation: &Mutation,
        activation: &Activation,
    ) -> Result<(), String> {
        let before = self.seen();
        let after = self.mutated(&before, mutation, activation);
        let after = after
            .map_err(|Error(cause)| format!("mutations[{at}] could not be applied: {cause}"))?;
        if after != *before {
            self.changed = Some(after);
        }
        Ok(())
    }

    fn mutated(
        &self,
        before: &Value,
        mutation: &Mutation,
        activation: &Activation,
    ) -> Outcome<Value> {
        let patch = activation.evaluate(&mutation.expression)?;
        let after = match (mutation.patch_type, &patch) {
            (PatchType::JsonPatch, _) => json::apply(before, &patch, is_secret(self.request))?,
            (_, usher_cel::Value::Record(record)) if &*record.type_name == "Object" => {
                check_type_names(&patch, "Object")?;
                let members = patch.to_json()?.as_object().cloned().unwrap_or_default();
                schema::apply_configuration(before, &members, self.custom_schema())?
            }
            (_, other) => {
                return Err(format!("it gave {}, not an Object", other.type_name()).into());
            }
        };
        if (self.tool, mutation.patch_type) == (Tool::Kyverno, PatchType::JsonPatch) {
            return Ok(after);
        }
        let mut faults = schema::inspect(&after);
        if !faults.is_empty() {
            // A newer API server may have sent fields that are not known here.
            let known = Vec::from_iter(schema::inspect(before).into_iter().map(|it| it.message));
            faults.retain(|fault| !known.contains(&fault.message));
        }
        match faults.first() {
            Some(Fault { path, message, .. }) => {
                Err(format!("{}: {message}", pointer::to_field(path)).into())
            }
            None => Ok(after),
        }
    }

    fn custom_schema(&self) -> Option<&Value> {
        let find = || {
            let resource = self.request.context().get("resource");
            let [name, group, version] =
                ["resource", "group", "version"].map(|key| resource.get(key).text());
            if kinds::is_built_in_group(group) {
                return None;
            }
            let crd = self
                .request
                .lookup(CRD)
                .get_confirmed(&format!("{name}.{group}"))
                .found()?;
            let own = crd
                .node()
                .at("spec/versions")
                .items()
                .find(|it| it.get("name").text() == version)?;
            Some(own.at("schema/openAPIV3Schema").to_value())
        };
        self.schema.get_or_init(find).as_ref()
    }

    pub fn report(self, reply: &mut Reply) {
        let Some(changed) = &self.changed else {
            return;
        };
        for operation in json_patch::diff(self.sent(), changed).0 {
            let path = operation.path().as_str().to_owned();
            let parent = path.rsplit_once('/').unwrap_or_default().0;
            match operation {
                // The library adds to a list only at its end.
                PatchOperation::Add(it) if changed.pointer(parent).is_some_and(Value::is_array) => {
                    reply.append(parent, it.value)
                }
                PatchOperation::Add(it) => reply.set(path, it.value),
                PatchOperation::Replace(it) => reply.set(path, it.value),
                _ => reply.remove(path),
            }
        }
    }
}

/// In `Object{spec: Object.spec{…}}`, each type must be named after its place.
fn check_type_names(value: &usher_cel::Value, expected: &str) -> Outcome<()> {
    use usher_cel::Value::{List, Map, Record};
    let members = match value {
        Record(it) if *it.type_name != *expected => {
            return Err(format!("{} stands where {expected} belongs", it.type_name).into());
        }
        Record(record) => &record.fields,
        Map(map) => map,
        List(items) => {
            return items
                .iter()
                .try_for_each(|it| check_type_names(it, expected));
        }
        _ => return Ok(()),
    };
    let below = |key: &usher_cel::Value| format!("{expected}.{}", key.as_str().unwrap_or_default());
    members
        .iter()
        .try_for_each(|(key, member)| check_type_names(member, &below(key)))
}
