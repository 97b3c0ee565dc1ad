//! Write Usher admission policies in Rust.
//!
//! A policy is a struct of settings that implements [`Policy`]. Its doc
//! comment is its manual, and its fields are its settings schema.
//!
//! ```
//! use usher_sdk::prelude::*;
//!
//! /// Refuses containers that do not name their image's registry.
//! #[derive(Deserialize, JsonSchema)]
//! struct Registry {
//!     /// The prefix that every image must have.
//!     prefix: String,
//! }
//!
//! impl Policy for Registry {
//!     fn configure(&mut self) -> Result<Needs, String> {
//!         Ok(Needs::workloads().reads_containers(["image"]))
//!     }
//!
//!     fn evaluate(&self, request: &Request, reply: &mut Reply) {
//!         for image in request.containers().map(|c| c.get("image")) {
//!             if !image.text().starts_with(&self.prefix) {
//!                 reply.deny("registry", image, format!("use an image from {}", self.prefix));
//!             }
//!         }
//!     }
//! }
//!
//! export!(Registry);
//!
//! // The same code runs natively, for unit tests.
//! let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "nginx"}]}});
//! let outcome = usher_sdk::testing::Case::create(pod)
//!     .settings(json!({"prefix": "registry.example.com/"}))
//!     .run::<Registry>();
//! assert_eq!(outcome.violations(), ["registry"]);
//! ```

#![deny(missing_docs)]

pub mod defaults;
mod document;
#[doc(hidden)]
pub mod guest;
pub mod image;
pub mod label;
pub mod log;
mod lookup;
mod node;
mod policy;
pub mod quantity;
mod reply;
mod request;
pub mod testing;
mod typed;
mod workload;

/// Kubernetes 1.34's types, for [`Node::parse`] and [`Reply::edit`].
#[cfg(feature = "k8s-openapi")]
pub use k8s_openapi;
pub use lookup::{Lookup, Lookups, Object};
pub use node::Node;
pub use policy::Policy;
pub use reply::{Place, Reply};
pub use request::Request;
pub use usher_contract::{
    AccessDecision, AccessQuery, Declined, Finding, LookupNeed, Needs, Operation, Phase,
    RegistryNeed, Rule, ScaleView, Severity, Unknown, WorkloadKind, pointer, resource, rule,
};
pub use workload::Workload;

/// What nearly every policy imports.
pub mod prelude {
    pub use crate::{
        Declined, Lookup, LookupNeed, Needs, Node, Operation, Phase, Policy, Reply, Request,
        Unknown, Workload, WorkloadKind, export,
    };
    pub use schemars::JsonSchema;
    pub use serde::Deserialize;
    pub use serde_json::{Value, json};
}
