//! ConstraintTemplate.

use serde::de::DeserializeOwned;
use usher_sdk::prelude::*;

use crate::document;
use crate::matching::Verb;

const TARGET: &str = "admission.k8s.gatekeeper.sh";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    crd: Value,
    targets: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Target {
    target: String,
    rego: String,
    libs: Vec<String>,
    code: Vec<Source>,
    operations: Vec<Verb>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    engine: Engine,
    source: Value,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
pub enum Engine {
    Rego,
    #[serde(rename = "K8sNativeValidation")]
    Cel,
}

pub struct Template {
    /// Which of the documents it is.
    pub at: usize,
    /// Of the parameters.
    pub schema: Value,
    pub operations: Vec<Verb>,
    /// Each program, with its field.
    code: Vec<(Engine, String, Value)>,
}

pub fn is_one(document: &Value) -> bool {
    document["kind"] == "ConstraintTemplate"
}

impl Template {
    pub fn read(documents: &[Value]) -> Result<Self, String> {
        let at =
            (documents.iter().position(is_one)).ok_or("documents: none is a ConstraintTemplate")?;
        let Spec { crd, targets } = document::spec(documents, at)?;
        let field = format!("documents[{at}].spec.targets");
        let Ok([target]) = <[Target; 1]>::try_from(targets) else {
            return Err(format!("{field}: there must be exactly one"));
        };
        if target.target != TARGET {
            return Err(format!("{field}[0].target: it must be {TARGET}"));
        }
        let mut code = Vec::new();
        // Where both are written, the older form is the one that Gatekeeper runs.
        if !target.rego.is_empty() {
            code.push((
                Engine::Rego,
                format!("{field}[0]"),
                json!({"rego": target.rego, "libs": target.libs}),
            ));
        }
        for (index, it) in target.code.into_iter().enumerate() {
            code.push((
                it.engine,
                format!("{field}[0].code[{index}].source"),
                it.source,
            ));
        }
        let schema = crd["spec"]["validation"]["openAPIV3Schema"].clone();
        Ok(Self {
            at,
            schema,
            operations: target.operations,
            code,
        })
    }

    /// Its program for an engine, and the field that has it.
    pub fn source<T: DeserializeOwned>(&self, engine: Engine) -> Result<(T, &str), String> {
        let missing = || {
            format!(
                "documents[{}].spec.targets[0]: it has neither `rego` nor `code`",
                self.at
            )
        };
        let (_, field, source) = self
            .code
            .iter()
            .find(|it| it.0 == engine)
            .ok_or_else(missing)?;
        Ok((document::read(field, source.clone())?, field))
    }
}
