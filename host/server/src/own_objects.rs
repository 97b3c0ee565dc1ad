//! `/policies/TOKEN`, which checks a Policy or WorkloadKind as it is applied.
//!
//! A check pulls and compiles whatever module the object names. So the path holds a
//! token from the webhook configuration, which a Pod that can reach the port does not know.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use usher_pipeline::{Pipeline, Request, ReviewError};

use crate::rejection::Rejection;
use crate::{Handle, reply, warnings};

/// The route, without its token.
pub const OWN_OBJECTS_PATH: &str = "/policies";

/// An object that is being applied.
pub struct Applied {
    pub object: Value,
    /// The stored object, or null.
    pub old_object: Value,
    pub in_force: Arc<Pipeline>,
    pub deadline: Instant,
}

/// What to tell whoever applied it.
#[derive(Debug, Default)]
pub struct Judgement {
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
}

/// Judges Usher's own objects. It must answer by the deadline.
pub type ObjectCheck =
    Box<dyn Fn(Applied) -> Pin<Box<dyn Future<Output = Judgement> + Send>> + Send + Sync>;

/// The check, if this path has the right token.
pub(crate) fn check_at<'a>(handle: &'a Handle, path: &str) -> Option<&'a ObjectCheck> {
    let given = path.strip_prefix(OWN_OBJECTS_PATH)?.strip_prefix('/')?;
    let token = handle.object_check_token.load_full()?;
    handle.object_check.get().filter(|_| *token == given)
}

pub(crate) async fn judge(
    handle: &Handle,
    check: &ObjectCheck,
    body: &[u8],
    deadline: Instant,
) -> Result<Vec<u8>, Rejection> {
    let mut review: Value = serde_json::from_slice(body).map_err(ReviewError::from)?;
    let request = Request::from_review(&review)?;
    let applied = Applied {
        object: review["request"]["object"].take(),
        old_object: request.old_object.unwrap_or_default(),
        in_force: handle.pipeline().ok_or(Rejection::Loading)?,
        deadline,
    };
    let Judgement { refusal, warnings } = check(applied).await;
    Ok(reply::plain(
        &request.uid,
        refusal,
        warnings::fit_lines(warnings),
    ))
}
