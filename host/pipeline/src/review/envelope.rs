//! Reads a review's fields in one pass. The API server writes `kind` and
//! `operation` before `object`, so by then it is known how much of it to build.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use usher_contract::{Operation, PathSet};

use super::Needed;
use super::part::{Key, Part, repeated};
use crate::{GroupVersionKind, Request};

static WHOLE: PathSet = PathSet::whole();

#[derive(Default)]
pub(super) struct Review {
    pub api_version: String,
    pub kind: String,
    /// The request, without its object.
    pub request: Option<Request>,
    pub object: Option<Value>,
    /// Whether the object was built only in part.
    pub is_cut: bool,
}

/// Reads a [`Review`], cutting a new object to these paths.
pub(super) struct ReadReview<'a>(pub Option<Needed<'a>>);

struct ReadRequest<'a> {
    needed: Option<Needed<'a>>,
    review: &'a mut Review,
}

fn or_default<'de, T, A>(fields: &mut A) -> Result<T, A::Error>
where
    T: Default + DeserializeOwned,
    A: MapAccess<'de>,
{
    Ok(fields.next_value::<Option<T>>()?.unwrap_or_default())
}

/// The next field's name, unless an earlier field had it.
fn next_field<'de, A: MapAccess<'de>>(
    fields: &mut A,
    seen: &mut BTreeSet<Cow<'de, str>>,
) -> Result<Option<Cow<'de, str>>, A::Error> {
    match fields.next_key()? {
        Some(Key(key)) if !seen.insert(key.clone()) => Err(repeated(&key)),
        key => Ok(key.map(|Key(key)| key)),
    }
}

impl<'de> Visitor<'de> for ReadReview<'_> {
    type Value = Review;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Review, A::Error> {
        let mut review = Review::default();
        let mut seen = BTreeSet::new();
        while let Some(key) = next_field(&mut fields, &mut seen)? {
            match &*key {
                "apiVersion" => review.api_version = or_default(&mut fields)?,
                "kind" => review.kind = or_default(&mut fields)?,
                "request" => {
                    let read = ReadRequest {
                        needed: self.0,
                        review: &mut review,
                    };
                    review.request = fields.next_value_seed(read)?;
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(review)
    }
}

impl<'de> DeserializeSeed<'de> for ReadRequest<'_> {
    type Value = Option<Request>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ReadRequest<'_> {
    type Value = Option<Request>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let mut request = Request::blank();
        let (mut kind, mut operation) = (None::<GroupVersionKind>, None);
        let object = |fields: &mut A, paths: &PathSet| {
            let object = fields.next_value_seed(Part::new(paths))?;
            Ok(Some(object).filter(|object| !object.is_null()))
        };
        let mut seen = BTreeSet::new();
        while let Some(key) = next_field(&mut fields, &mut seen)? {
            match &*key {
                "kind" => kind = Some(fields.next_value()?),
                "operation" => operation = Some(fields.next_value()?),
                "uid" => request.uid = or_default(&mut fields)?,
                "resource" => request.resource = or_default(&mut fields)?,
                "requestKind" => request.request_kind = fields.next_value()?,
                "requestResource" => request.request_resource = fields.next_value()?,
                "subResource" => request.sub_resource = or_default(&mut fields)?,
                "namespace" => request.namespace = or_default(&mut fields)?,
                "name" => request.name = or_default(&mut fields)?,
                "userInfo" => request.user_info = or_default(&mut fields)?,
                "dryRun" => request.dry_run = or_default(&mut fields)?,
                "options" => request.options = fields.next_value()?,
                "oldObject" => request.old_object = object(&mut fields, &WHOLE)?,
                "object" => {
                    let paths = match (self.needed, &kind, operation) {
                        (Some(needed), Some(kind), Some(Operation::Create)) => {
                            let workload = needed.workloads.find(&kind.group, &kind.kind);
                            needed
                                .paths
                                .of(workload.as_ref().map(|it| it.template_path()))
                        }
                        _ => Cow::Borrowed(&WHOLE),
                    };
                    self.review.is_cut = !paths.is_whole();
                    self.review.object = object(&mut fields, &paths)?;
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        request.kind = kind.ok_or_else(|| Error::missing_field("kind"))?;
        request.operation = operation.ok_or_else(|| Error::missing_field("operation"))?;
        Ok(Some(request))
    }
}
