mod formats;
mod keywords;
mod rules;
mod typed;
mod walk;

use usher_sdk::prelude::*;

/// Refuses a custom resource that the schema of its CRD refuses.
///
/// `usher check` runs it by itself for each kind whose CRD it has, once it has
/// pruned and defaulted the object. A cluster has no need of it.
///
/// | Rule | Requires |
/// |---|---|
/// | `schema` | Types, required fields, enums, bounds, patterns, formats, `oneOf` and the like, and no repeats in a set or a keyed list. |
/// | `validation` | Each rule of `x-kubernetes-validations`. One that names `oldSelf` runs on updates. |
/// | `unchecked-rule` | Nothing: it warns of a rule or pattern that could not be compiled. |
///
/// As in Kubernetes, an update may keep an invalid value that it does not change.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct CustomResource {
    /// The kinds that have this schema, such as `example.com/Backup`.
    kinds: Vec<String>,
    /// The CRD's `openAPIV3Schema`.
    schema: Value,
}

const SCHEMA: &str = "schema";
const VALIDATION: &str = "validation";
const UNCHECKED: &str = "unchecked-rule";

impl Policy for CustomResource {
    fn configure(&mut self) -> Result<Needs, String> {
        if self.kinds.is_empty() || !self.schema.is_object() {
            return Err("give the `kinds` and their `schema`".to_owned());
        }
        Ok(Needs::kinds(&self.kinds)
            .rules([SCHEMA, VALIDATION, UNCHECKED])
            .reads([""]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (object, old) = (
            request.object().to_value(),
            request.old_object().map(Node::to_value),
        );
        let root = walk::Site {
            schema: &self.schema,
            value: &object,
            old: old.as_ref(),
            is_unchanged: false,
            path: String::new(),
        };
        let mut found = keywords::Found::default();
        keywords::check(&root, &mut found);
        // A rule would only trip over the same fault.
        if !found.is_malformed {
            rules::Rules::default().check(&root, reply);
        }
        for (path, message) in found.faults {
            reply.deny(SCHEMA, path, message);
        }
        for (path, message) in found.unchecked {
            reply.advise(UNCHECKED, path, message);
        }
    }
}

export!(CustomResource);
