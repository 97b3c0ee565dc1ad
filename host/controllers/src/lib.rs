//! The loops that `usher serve` runs to keep itself and its cluster in step.
//!
//! Every replica runs [`reload`], [`install`] and [`replicas`]. Only the [`Leader`] runs
//! [`services`] and [`reports`]. [`health`] reads back what they have done.

pub mod health;
pub mod install;
mod installation;
mod last_error;
mod leader;
pub mod reload;
pub mod replicas;
pub mod reports;
pub mod services;
#[cfg(test)]
mod testing;

pub use installation::Installation;
pub use leader::Leader;

/// The items of a JSON list that may be absent.
fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

/// A JSON string, or an empty one if it is absent.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
