//! The policies that are in force in a cluster, read once so that a command can run them.
//!
//! [`ClusterPolicies::read`] finds the installed Usher and reads its documents.
//! [`ClusterPolicies::load`] chooses a version of each policy as the server does,
//! and [`Webhooks`] says in which namespaces they apply. Whatever could not be read
//! or run becomes a [`Notice`]. [`LeftOut`] is for a command that runs none of them.

mod candidate;
mod choose;
mod documents;
mod installation;
mod left_out;
mod load;
mod member;
mod modules;
mod notice;
mod other_tools;
mod resources;
mod webhooks;

pub use documents::ClusterPolicies;
pub use installation::{SeveralInstallations, all as installations};
pub use left_out::LeftOut;
pub use load::InForce;
pub use member::{Member, Version};
pub use notice::Notice;
pub use webhooks::{Uncovered, Webhooks};

/// The items of a JSON list that may be absent.
fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

/// A field of an object's metadata, or an empty text.
fn metadata<'a>(object: &'a serde_json::Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}
