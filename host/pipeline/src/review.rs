//! Reads an AdmissionReview, building no more of its objects than is needed.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use usher_contract::{Operation, PathSet, Projection, WorkloadKind};

use crate::Request;

static WHOLE: PathSet = PathSet::whole();

/// A body that is not a usable AdmissionReview.
#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error("the body is not an AdmissionReview: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("apiVersion must be admission.k8s.io/v1 and kind must be AdmissionReview")]
    WrongType,
    #[error("the AdmissionReview has no {0}")]
    Missing(&'static str),
    /// Serde's own message would quote the value, which may hold a credential.
    #[error("the body is not an AdmissionReview: expected a JSON object for {0}")]
    NotAnObject(&'static str),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Review<'a> {
    api_version: Option<String>,
    kind: Option<String>,
    #[serde(borrow)]
    request: Option<Request<&'a RawValue>>,
}

impl Request {
    /// Reads the request of an AdmissionReview.
    pub fn from_review(body: &[u8]) -> Result<Self, ReviewError> {
        read(body, None)
    }

    /// Reads the request of an AdmissionReview that is already parsed.
    pub fn from_review_value(review: &Value) -> Result<Self, ReviewError> {
        read(review.to_string().as_bytes(), None)
    }

    /// The object with whatever was left unread.
    pub(crate) fn whole_object(&self) -> Option<Value> {
        parse(self.unread.as_deref()?, &WHOLE, "request.object").ok()
    }
}

/// Of a new object, builds only the `needed` paths. The guards on an update
/// compare whole objects, so those are built whole.
pub(crate) fn read(body: &[u8], needed: Option<&Projection>) -> Result<Request, ReviewError> {
    // Checking the encoding once spares checking each string.
    let review: Review = match std::str::from_utf8(body) {
        Ok(text) => serde_json::from_str(text)?,
        Err(_) => serde_json::from_slice(body)?,
    };
    if review.api_version.as_deref() != Some("admission.k8s.io/v1")
        || review.kind.as_deref() != Some("AdmissionReview")
    {
        return Err(ReviewError::WrongType);
    }
    let sent = review.request.ok_or(ReviewError::Missing("request"))?;
    if sent.uid.is_empty() {
        return Err(ReviewError::Missing("request.uid"));
    }
    if matches!(sent.operation, Operation::Create | Operation::Update) && sent.object.is_none() {
        return Err(ReviewError::Missing("request.object"));
    }
    let paths = (needed.filter(|_| sent.old_object.is_none())).map_or(&WHOLE, |needed| {
        needed.of(WorkloadKind::find(&sent.kind.group, &sent.kind.kind))
    });
    let build =
        |raw: Option<&RawValue>, field| raw.map(|raw| parse(raw.get(), paths, field)).transpose();
    Ok(Request {
        object: build(sent.object, "request.object")?,
        old_object: build(sent.old_object, "request.oldObject")?,
        unread: (sent.object.filter(|_| !paths.is_whole())).map(|raw| raw.get().into()),
        uid: sent.uid,
        kind: sent.kind,
        resource: sent.resource,
        sub_resource: sent.sub_resource,
        namespace: sent.namespace,
        name: sent.name,
        operation: sent.operation,
        user_info: sent.user_info,
        dry_run: sent.dry_run,
        options: sent.options,
    })
}

fn parse(text: &str, paths: &PathSet, field: &'static str) -> Result<Value, ReviewError> {
    if !text.starts_with('{') {
        return Err(ReviewError::NotAnObject(field));
    }
    let object = Part {
        paths,
        place: Place::Root,
    };
    Ok(object.deserialize(&mut serde_json::Deserializer::from_str(text))?)
}

/// Reads a value cut to some paths, as [`PathSet::prune`] would leave it, and
/// without `managedFields`, which no policy gets.
#[derive(Clone, Copy)]
struct Part<'a> {
    paths: &'a PathSet,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Metadata,
    Elsewhere,
}

/// A key, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Part<'_> {
    fn member(self, key: &str) -> Option<Self> {
        let place = match (self.place, key) {
            (Place::Metadata, "managedFields") => return None,
            (Place::Root, "metadata") => Place::Metadata,
            _ => Place::Elsewhere,
        };
        self.paths.child(key).map(|paths| Self { paths, place })
    }
}

impl<'de> DeserializeSeed<'de> for Part<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Part<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        loop {
            let item = match self.paths.item(list.len()) {
                Some(paths) => items.next_element_seed(Self {
                    paths,
                    place: Place::Elsewhere,
                })?,
                None => items.next_element::<IgnoredAny>()?.map(|_| Value::Null),
            };
            match item {
                Some(item) => list.push(item),
                None => return Ok(list.into()),
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(Key(key)) = members.next_key()? {
            match self.member(&key) {
                Some(part) => drop(map.insert(key.into_owned(), members.next_value_seed(part)?)),
                None => drop(members.next_value::<IgnoredAny>()?),
            }
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_object_is_read_as_it_would_be_cut_and_an_update_whole() {
        let object = json!({"metadata": {"name": "a"}, "list": [{"a": 1.5, "b\n": -1}, {"a": [true]}], "c": "d"});
        let needed = Projection::new(&["/list/1/a", "/c/deeper", "/metadata"]).unwrap();
        let read = |old: Value| {
            let mut sent = object.clone();
            sent["metadata"]["managedFields"] = json!([{}]);
            let request = json!({"uid": "1", "kind": {"kind": "A"}, "operation": "CREATE", "object": sent, "oldObject": old});
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
            read(review.to_string().as_bytes(), Some(&needed)).unwrap()
        };
        let created = read(Value::Null);
        assert_eq!(created.object, Some(json!(needed.of(None).prune(&object))));
        assert_eq!(created.whole_object().as_ref(), Some(&object));
        assert_eq!(read(json!({})).object, Some(object.clone()));
    }
}
