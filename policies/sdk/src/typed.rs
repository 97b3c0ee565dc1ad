//! Editing through a Rust type without losing what the type does not know.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use usher_contract::pointer;

use crate::{Node, Reply};

impl Reply {
    /// Reads a node as a `T`, lets you change it, and makes only those edits.
    ///
    /// Fields that `T` does not have are kept, also in list items that move. An
    /// item is recognised by its value, its `name`, or else its place. The node
    /// must be declared whole, and one that is not a `T` [fails](Self::fail) the
    /// evaluation.
    ///
    /// `T` may be your own type or, with the feature `k8s-openapi`, one from
    /// `usher_sdk::k8s_openapi`. Those make a module several times as large.
    ///
    /// ```
    /// use usher_sdk::prelude::*;
    ///
    /// #[derive(Deserialize, serde::Serialize)]
    /// struct Container {
    ///     tty: Option<bool>,
    /// }
    ///
    /// #[derive(Deserialize, JsonSchema)]
    /// struct Terminals {}
    ///
    /// impl Policy for Terminals {
    ///     const PHASE: Phase = Phase::Mutate;
    ///
    ///     fn configure(&mut self) -> Result<Needs, String> {
    ///         Ok(Needs::workloads().writes(["template:/spec"]))
    ///     }
    ///
    ///     fn evaluate(&self, request: &Request, reply: &mut Reply) {
    ///         for container in request.containers() {
    ///             reply.edit(container, |container: &mut Container| container.tty = Some(true));
    ///         }
    ///     }
    /// }
    ///
    /// let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a"}]}});
    /// let outcome = usher_sdk::testing::Case::create(pod).run::<Terminals>();
    /// assert_eq!(outcome.object["spec"]["containers"], json!([{"name": "a", "tty": true}]));
    /// ```
    pub fn edit<T: DeserializeOwned + Serialize>(
        &mut self,
        node: Node<'_>,
        change: impl FnOnce(&mut T),
    ) {
        let versions = node.parse::<T>().and_then(|mut typed| {
            let before = serde_json::to_value(&typed)?;
            change(&mut typed);
            Ok((before, serde_json::to_value(&typed)?))
        });
        match versions {
            Ok((before, after)) => {
                let raw = node.to_value();
                self.write_changes(node.path(), &raw, &merge(&raw, &before, &after));
            }
            Err(error) => self.fail(format!("{} does not fit its type: {error}", node.path())),
        }
    }

    fn write_changes(&mut self, path: String, old: &Value, new: &Value) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(_) | Value::Null, Value::Object(members))
                if old.is_object() || !members.is_empty() =>
            {
                let old_keys = old.as_object().into_iter().flat_map(|map| map.keys());
                for key in members
                    .keys()
                    .chain(old_keys.filter(|key| !members.contains_key(*key)))
                {
                    self.write_changes(pointer::join(&path, key), &old[key], &new[key]);
                }
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.write_changes(format!("{path}/{index}"), old, new);
                }
            }
            (_, Value::Null) => self.remove(path),
            _ => self.set(path, new),
        }
    }
}

/// `raw`, changed as `before`, which is the type's view of it, was into `after`.
fn merge(raw: &Value, before: &Value, after: &Value) -> Value {
    match (raw, before, after) {
        _ if before == after => raw.clone(),
        (Value::Object(members), Value::Object(known), Value::Object(wanted)) => {
            let mut merged = members.clone();
            merged.retain(|key, _| wanted.contains_key(key) || !known.contains_key(key));
            for (key, value) in wanted.iter().filter(|(key, value)| before[*key] != **value) {
                merged.insert(key.clone(), merge(&raw[key], &before[key], value));
            }
            merged.into()
        }
        (Value::Array(_), Value::Array(known), Value::Array(wanted)) => {
            let items = wanted.iter().zip(origins(known, wanted));
            let item = |(value, origin): (&Value, Option<usize>)| match origin {
                Some(index) => merge(&raw[index], &before[index], value),
                None => value.clone(),
            };
            items.map(item).collect()
        }
        _ => after.clone(),
    }
}

/// For each item of `after`, the index of the item of `before` that it was.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut origins = vec![None; after.len()];
    let mut free: Vec<usize> = (0..before.len()).collect();
    let likenesses: [fn(&Value, &Value) -> bool; 3] = [
        |old, new| old == new,
        |old, new| old["name"].is_string() && old["name"] == new["name"],
        |_, _| true,
    ];
    for is_like in likenesses {
        for (origin, item) in origins
            .iter_mut()
            .zip(after)
            .filter(|(origin, _)| origin.is_none())
        {
            let found = free.iter().position(|index| is_like(&before[*index], item));
            *origin = found.map(|at| free.remove(at));
        }
    }
    origins
}

#[cfg(all(test, feature = "k8s-openapi"))]
mod tests {
    use k8s_openapi::api::core::v1::{Container, PodSpec};

    use crate::prelude::*;
    use crate::testing::Case;

    #[derive(Deserialize, JsonSchema)]
    struct Rearrange {}

    impl Policy for Rearrange {
        const PHASE: Phase = Phase::Mutate;

        fn configure(&mut self) -> Result<Needs, String> {
            Ok(Needs::workloads()
                .reads(["/spec"])
                .writes(["/spec/containers", "/spec/hostname"]))
        }

        fn evaluate(&self, request: &Request, reply: &mut Reply) {
            reply.edit(request.object().get("spec"), |spec: &mut PodSpec| {
                spec.hostname = None;
                spec.containers.swap(0, 1);
                spec.containers[0].tty = Some(true);
                let name = "proxy".to_owned();
                spec.containers.insert(
                    0,
                    Container {
                        name,
                        ..Container::default()
                    },
                );
            });
        }
    }

    fn pod(spec: Value) -> Case {
        Case::create(json!({"apiVersion": "v1", "kind": "Pod", "spec": spec}))
    }

    #[test]
    fn unknown_fields_stay_with_their_items() {
        let (a, b) = (
            json!({"name": "a", "new": 1}),
            json!({"name": "b", "new": u64::MAX}),
        );
        let outcome = pod(json!({"hostname": "h", "new": {"x": []}, "containers": [a, b]}))
            .run::<Rearrange>();
        let containers = json!([{"name": "proxy"}, {"name": "b", "new": u64::MAX, "tty": true}, a]);
        assert_eq!(
            outcome.object["spec"],
            json!({"new": {"x": []}, "containers": containers})
        );
    }

    #[test]
    fn a_value_of_another_type_fails_the_evaluation() {
        let error = pod(json!({"containers": 1}))
            .try_run::<Rearrange>()
            .unwrap_err();
        assert!(error.starts_with("/spec does not fit its type"), "{error}");
    }
}
