//! The Exception objects, and what each is doing.

use std::time::{Duration, Instant};

use serde::Serialize;
use usher_contract::EVERY_NAMESPACE;
use usher_pipeline::delegation::{self, ExceptionSpec};
use usher_pipeline::{Lookups, Pipeline};

use crate::Row;

const SOON: Duration = Duration::from_hours(7 * 24);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionUse {
    /// `NAMESPACE/NAME`.
    pub id: String,
    pub policy: String,
    pub reason: String,
    pub expires: String,
    /// How many of the audit's findings it lets through.
    pub uses: usize,
    /// It ends within seven days.
    pub expires_soon: bool,
    /// Why it excepts nothing.
    pub fault: Option<String>,
}

/// Those of a namespace or of all, the first to end first. There are none if no policy delegates.
pub async fn exceptions_in(
    lookups: &dyn Lookups,
    policies: &Pipeline,
    namespace: Option<&str>,
    rows: &[Row],
) -> Vec<ExceptionUse> {
    if policies
        .policies()
        .iter()
        .all(|it| it.spec().delegation.is_none())
    {
        return Vec::new();
    }
    let (kind, deadline) = (delegation::kind(), Instant::now() + Duration::from_secs(30));
    // A kind that could not be listed is among the audit's gaps.
    let objects = lookups
        .list(&kind, namespace.unwrap_or(EVERY_NAMESPACE), None, deadline)
        .await
        .unwrap_or_default();
    let mut all = Vec::new();
    for object in objects {
        let text = |path| {
            object
                .pointer(path)
                .and_then(|it| it.as_str())
                .unwrap_or_default()
                .to_owned()
        };
        let id = format!("{}/{}", text("/metadata/namespace"), text("/metadata/name"));
        all.push(ExceptionUse {
            uses: rows
                .iter()
                .filter(|it| it.exception.as_ref() == Some(&id))
                .count(),
            id,
            policy: text("/spec/policy"),
            reason: text("/spec/reason"),
            expires: text("/spec/expires"),
            expires_soon: ExceptionSpec::of(&object)
                .is_ok_and(|it| it.expires.left().is_some_and(|left| left <= SOON)),
            fault: policies.exception_fault(&object),
        });
    }
    all.sort_by(|one, other| (&one.expires, &one.id).cmp(&(&other.expires, &other.id)));
    all
}
