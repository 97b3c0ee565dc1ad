//! The JSON documents and path rules of `wit/policy.wit`, shared by the host
//! and the SDK so that the two cannot disagree.

mod access;
mod descriptor;
mod edit;
mod extensions;
pub mod image;
mod key;
mod kind;
mod lookup;
mod needs;
mod path_set;
pub mod pointer;
pub mod quantity;
mod registry;
pub mod resource;
pub mod rule;
mod workload;

pub use access::{AccessDecision, AccessQuery};
pub use descriptor::{Descriptor, Phase};
pub use edit::{Edit, EditError, Finding, Severity};
pub use extensions::{Declined, Extensions};
pub use key::same_key;
pub use kind::{InvalidKind, KindPattern};
pub use lookup::{EVERY_NAMESPACE, Filter, Query, Unknown};
pub use needs::{LookupNeed, Needs, Operation, ScaleView};
pub use path_set::{InvalidPath, PathSet, Projection, Pruned, TEMPLATE_PREFIX, resolve_path};
pub use registry::{ImageAnswer, ImageQuery, RegistryNeed};
pub use rule::{CONTAINER_PREFIX, Caution, EACH, PRESENCE, Rule};
pub use workload::WorkloadKind;
