//! A validation's `fieldPath`.

use usher_sdk::{Node, Workload, pointer};

/// Where a finding points.
pub struct Field {
    root: Root,
    pointer: String,
}

#[derive(Clone, Copy)]
enum Root {
    Object,
    PodSpec,
    Container,
}

impl Field {
    /// Reads a JSON Pointer, or a chain of fields such as `.metadata.labels['a/b']`.
    /// For a validation of each container, it starts at the container.
    pub fn parse(text: &str, is_per_container: bool) -> Result<Self, String> {
        let pointer = if pointer::is_valid(text) {
            Some(text.to_owned())
        } else {
            usher_cel::field_pointer(text.strip_prefix('.').unwrap_or(text))
        };
        let pointer = pointer.ok_or_else(|| {
            format!("fieldPath: {text:?} is not a path such as `spec.replicas` or `metadata.labels['a/b']`")
        })?;
        let below = |root: &str| {
            pointer::is_within(&pointer, root).then(|| pointer[root.len()..].to_owned())
        };
        let (root, pointer) = match (below("/podSpec"), below("/object")) {
            (None, None) if is_per_container => {
                (Root::Container, below("/container").unwrap_or(pointer))
            }
            _ if is_per_container => {
                return Err(format!(
                    "fieldPath: {text:?} is not in the container; write one such as `container.image`"
                ));
            }
            (Some(pointer), _) => (Root::PodSpec, pointer),
            (None, in_object) => (Root::Object, in_object.unwrap_or(pointer)),
        };
        Ok(Self { root, pointer })
    }

    pub fn path(&self, workload: Option<Workload>, container: Option<Node>) -> String {
        match (self.root, workload, container) {
            (Root::Object, ..) => self.pointer.clone(),
            (Root::PodSpec, Some(workload), _) => {
                [workload.template_path(), "/spec", &self.pointer].concat()
            }
            (Root::Container, _, Some(container)) => container.path() + &self.pointer,
            _ => String::new(),
        }
    }
}
