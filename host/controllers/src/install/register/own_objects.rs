//! The webhook that checks Policy and WorkloadKind objects as they are applied.
//!
//! It is a mutating one, though it changes nothing: those run before the CRD's
//! own validation, whose message could not name a misspelt field.

use serde_json::{Value, json};
use usher_server::OWN_OBJECTS_PATH;

use super::webhook;
use crate::text;

pub(crate) const NAME: &str = "check-policy.usher.dev";
/// Time to compile a module, within the API server's limit on the whole request.
const TIMEOUT_SECONDS: u32 = 20;

/// The last segment of its path, which only those who may read the configuration know.
pub(super) fn token(configuration: &Value) -> &str {
    text(&configuration["metadata"]["uid"])
}

/// Adds it to the mutating configuration, or brings it up to date.
pub(super) fn set(configuration: &mut Value) {
    let mut client_config = configuration["webhooks"][0]["clientConfig"].clone();
    let address = match client_config.get("service") {
        Some(_) => &mut client_config["service"]["path"],
        None => &mut client_config["url"],
    };
    let base = text(address).trim_end_matches("/mutate");
    *address = format!("{base}{OWN_OBJECTS_PATH}/{}", token(configuration)).into();

    let own = webhook::own(configuration, NAME, client_config);
    // Whoever needs to mend a Policy while Usher is down must be able to.
    own["failurePolicy"] = "Ignore".into();
    own["timeoutSeconds"] = TIMEOUT_SECONDS.into();
    own["rules"] = json!([{
        "apiGroups": ["usher.dev"], "apiVersions": ["v1alpha1"], "scope": "Cluster",
        "operations": ["CREATE", "UPDATE"], "resources": ["policies", "workloadkinds"],
    }, {
        "apiGroups": ["usher.dev"], "apiVersions": ["v1alpha1"], "scope": "Namespaced",
        "operations": ["CREATE", "UPDATE"], "resources": ["exceptions"],
    }]);
}
