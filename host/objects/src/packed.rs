//! Objects at rest. As text, one takes a tenth of the memory of its tree.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Clone)]
pub enum Packed {
    Text(Arc<str>),
    /// What the parser would not give back, such as very deep nesting.
    Tree(Box<Value>),
}

impl Packed {
    pub fn unpack(&self) -> Value {
        match self {
            Self::Text(text) => {
                serde_json::from_str(text).expect("it was parsed when it was packed")
            }
            Self::Tree(value) => Value::clone(value),
        }
    }
}

impl From<Value> for Packed {
    fn from(value: Value) -> Self {
        let text = value.to_string();
        if serde_json::from_str::<Value>(&text).is_ok_and(|parsed| parsed == value) {
            Self::Text(text.as_str().into())
        } else {
            Self::Tree(value.into())
        }
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(serializer)
    }
}
