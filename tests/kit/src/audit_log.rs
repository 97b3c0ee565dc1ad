//! The API server's own record of what ServiceAccounts asked of it.

use std::fs;

use serde_json::{Value, json};

use crate::{ControlPlaneBuilder, Scratch};

/// An audit log, for a private control plane to write.
#[derive(Default)]
pub struct AuditLog(Scratch);

impl AuditLog {
    /// Makes the control plane write this log.
    pub fn attach(&self, plane: ControlPlaneBuilder) -> ControlPlaneBuilder {
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
        });
        let policy = self.0.write("policy.json", policy.to_string());
        let log = self.0.write("audit.log", "");
        plane
            .api_server_arg(&format!("--audit-policy-file={}", policy.display()))
            .api_server_arg(&format!("--audit-log-path={}", log.display()))
    }

    /// The status, and the verb with its URL, of each call by `user` so far.
    pub fn calls(&self, user: &str) -> Vec<(u64, String)> {
        let log = fs::read_to_string(self.0.path().join("audit.log")).expect("the audit log");
        // The last line may be half written.
        let events = (log.lines()).filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let call = |event: Value| {
            let status = event["responseStatus"]["code"].as_u64().unwrap_or_default();
            (status, format!("{} {}", event["verb"], event["requestURI"]))
        };
        let events = events.filter(|event| event["user"]["username"] == user);
        events.map(call).collect()
    }

    /// Asserts that `user` made calls, and that none was forbidden.
    #[track_caller]
    pub fn expect_nothing_forbidden(&self, user: &str) {
        let mut calls = self.calls(user);
        assert!(!calls.is_empty(), "the audit log has no call by {user}");
        calls.retain(|(status, _)| *status == 403);
        assert!(calls.is_empty(), "forbidden to {user}: {calls:#?}");
    }
}
