//! The dry run by which a replica, or `usher status`, proves that the API server can call Usher.

use usher_pipeline::Request;

use crate::reply;

/// The name of the ConfigMap that is sent, and of the webhook that matches it.
pub const CANARY_NAME: &str = "canary.usher.dev";
/// The warning that comes back.
pub const CANARY_ANSWER: &str = "the canary reached Usher";

/// The reply, if this is the canary. Nothing is stored, so no policy needs to see it.
pub(crate) fn answer(request: &Request) -> Option<Vec<u8>> {
    (request.dry_run && request.name == CANARY_NAME && request.kind.kind == "ConfigMap")
        .then(|| reply::plain(&request.uid, None, vec![CANARY_ANSWER.to_owned()]))
}
