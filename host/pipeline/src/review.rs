//! Reads an AdmissionReview, building no more of its objects than is needed.

mod envelope;
mod part;

use serde::Deserializer as _;
use serde_json::{Deserializer, Value};
use usher_contract::{Operation, Projection};
use usher_kubernetes::workloads::WorkloadTypes;

use self::envelope::{ReadReview, Review};
use crate::Request;
use crate::request::Object;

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

impl Request {
    /// Reads the request of an AdmissionReview that is already parsed.
    pub fn from_review(review: &Value) -> Result<Self, ReviewError> {
        read(review.to_string().as_bytes(), None)
    }
}

/// What a pipeline reads of a new object.
#[derive(Clone, Copy)]
pub(crate) struct Needed<'a> {
    pub paths: &'a Projection,
    pub workloads: &'a WorkloadTypes,
}

/// The object of a review that has been read before.
pub(crate) fn whole_object(review: &[u8]) -> Option<Value> {
    parse(review, None).ok()?.object
}

/// Of a new object, builds only the `needed` paths. The guards on an update
/// compare whole objects, so those are built whole.
pub(crate) fn read(body: &[u8], needed: Option<Needed<'_>>) -> Result<Request, ReviewError> {
    let review = parse(body, needed)?;
    if review.api_version != "admission.k8s.io/v1" || review.kind != "AdmissionReview" {
        return Err(ReviewError::WrongType);
    }
    let mut request = review.request.ok_or(ReviewError::Missing("request"))?;
    if request.uid.is_empty() {
        return Err(ReviewError::Missing("request.uid"));
    }
    request.request_kind.take_if(|sent| *sent == request.kind);
    request
        .request_resource
        .take_if(|sent| *sent == request.resource);
    let stores = matches!(request.operation, Operation::Create | Operation::Update);
    match (&review.object, &request.old_object) {
        (None, _) if stores => return Err(ReviewError::Missing("request.object")),
        (Some(new), _) if !new.is_object() => {
            return Err(ReviewError::NotAnObject("request.object"));
        }
        (_, Some(old)) if !old.is_object() => {
            return Err(ReviewError::NotAnObject("request.oldObject"));
        }
        (_, Some(_)) if review.is_cut => {
            // The request has been granted memory for one reading.
            drop((request, review.object));
            return read(body, None);
        }
        _ => {}
    }
    request.object = review.object.map(|object| match review.is_cut {
        true => Object::Pruned {
            part: object,
            review: body.into(),
        },
        false => Object::Whole(object),
    });
    Ok(request)
}

fn parse(body: &[u8], needed: Option<Needed<'_>>) -> serde_json::Result<Review> {
    // Checking the encoding once spares checking each string.
    let text = std::str::from_utf8(body).map_err(serde::de::Error::custom)?;
    let mut json = Deserializer::from_str(text);
    let review = json.deserialize_map(ReadReview(needed))?;
    json.end().map(|()| review)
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
            read(
                review.to_string().as_bytes(),
                Some(Needed {
                    paths: &needed,
                    workloads: &WorkloadTypes::default(),
                }),
            )
            .unwrap()
        };
        let created = read(Value::Null);
        assert_eq!(
            created.needed_part(),
            Some(&json!(needed.of(None).prune(&object)))
        );
        assert_eq!(created.object().as_deref(), Some(&object));
        assert_eq!(read(json!({})).needed_part(), Some(&object));
    }

    #[test]
    fn the_order_of_fields_never_hides_what_is_needed() {
        let needed = Projection::new(&["template:/spec/a"]).unwrap();
        let read = |fields: &[&str]| {
            let review = format!(
                r#"{{"request": {{"uid": "1", {}}}, "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}}"#,
                fields.join(",")
            );
            read(
                review.as_bytes(),
                Some(Needed {
                    paths: &needed,
                    workloads: &WorkloadTypes::default(),
                }),
            )
        };
        let (pod, other) = (r#""kind": {"kind": "Pod"}"#, r#""kind": {"kind": "A"}"#);
        let (create, object) = (
            r#""operation": "CREATE""#,
            r#""object": {"spec": {"a": 1}}"#,
        );
        for fields in [
            [pod, create, object],
            [object, pod, create],
            [create, object, pod],
        ] {
            assert_eq!(
                read(&fields).unwrap().needed_part(),
                Some(&json!({"spec": {"a": 1}}))
            );
        }
        let refusal = |fields| read(fields).unwrap_err().to_string();
        let (twice, neither) = ([other, create, object, pod], [create, object]);
        assert!(refusal(&twice[..]).contains("duplicate field `kind`"));
        let (again, within) = (
            [pod, create, object, object],
            [pod, create, r#""object": {"spec": {"a": 1, "a": 2}}"#],
        );
        assert!(refusal(&again[..]).contains("duplicate field `object`"));
        assert!(refusal(&within[..]).contains("duplicate field `a`"));
        assert!(refusal(&neither[..]).contains("missing field `kind`"));
    }
}
