//! Ways to fill a value that do nothing when it has the wrong type.

use serde_json::{Map, Value};

pub(crate) trait Fields {
    /// Sets a field that is absent or null.
    fn fill(&mut self, key: &str, default: impl Into<Value>);

    /// Sets a field that is absent, null or empty: Go cannot tell those apart
    /// unless the field is a pointer.
    fn fill_zero(&mut self, key: &str, default: impl Into<Value>);

    /// Gives the map in a field those members of `defaults` that it lacks.
    fn fill_members(&mut self, key: &str, defaults: &Value);

    /// The map in a field, made if it is absent.
    fn ensure(&mut self, key: &str) -> Option<&mut Value>;

    /// Takes a field out, keeping the order of the others.
    fn remove(&mut self, key: &str) -> Option<Value>;

    /// Visits the maps at a path such as `env/*/valueFrom`.
    fn each(&mut self, path: &str, visit: &mut dyn FnMut(&mut Value));
}

impl Fields for Value {
    fn remove(&mut self, key: &str) -> Option<Value> {
        let members = self.as_object_mut()?;
        let value = members.get_mut(key)?.take();
        members.retain(|own, _| own != key);
        Some(value)
    }

    fn fill(&mut self, key: &str, default: impl Into<Value>) {
        if self.is_object() && self.get(key).is_none_or(Value::is_null) {
            self[key] = default.into();
        }
    }

    fn fill_zero(&mut self, key: &str, default: impl Into<Value>) {
        let default = default.into();
        let zero = match default {
            Value::String(_) => Value::from(""),
            Value::Number(_) => Value::from(0),
            _ => Map::new().into(),
        };
        if self.get(key) == Some(&zero) {
            self[key] = default;
        } else {
            self.fill(key, default);
        }
    }

    fn fill_members(&mut self, key: &str, defaults: &Value) {
        for (name, default) in defaults.as_object().into_iter().flatten() {
            if let Some(map) = self.ensure(key) {
                map.fill(name, default.clone());
            }
        }
    }

    fn ensure(&mut self, key: &str) -> Option<&mut Value> {
        self.fill(key, Map::new());
        self.get_mut(key).filter(|value| value.is_object())
    }

    fn each(&mut self, path: &str, visit: &mut dyn FnMut(&mut Value)) {
        match (path.split_once('/').unwrap_or((path, "")), self) {
            (("", _), map @ Value::Object(_)) => visit(map),
            (("*", rest), Value::Array(items)) => {
                items.iter_mut().for_each(|item| item.each(rest, visit))
            }
            ((key, rest), Value::Object(map)) if key != "*" => {
                if let Some(child) = map.get_mut(key) {
                    child.each(rest, visit);
                }
            }
            _ => {}
        }
    }
}
