//! The one path that every request takes: match, mutate, guard, validate.
//!
//! This crate knows nothing of HTTP, Kubernetes clients, YAML or WebAssembly.
//! Policies reach it as [`Guest`]s and other objects as [`Lookups`].

mod access;
mod admission;
mod budget;
pub mod delegation;
mod exception;
mod guards;
mod guest;
mod images;
mod load;
mod lookups;
mod matching;
mod memo;
mod module_ref;
pub mod patch;
mod pipeline;
mod policy;
mod request;
mod review;
mod spec;
mod units;
mod unloaded;
mod verdict;
mod versions;

pub use budget::{Budget, Claim};
pub use exception::{Exception, Expiry};
pub use guards::exempt::controller_of;
pub use guards::secrets::without_secret_values;
pub use guest::{Call, Evaluation, Guest, LogLevel, LogLine, Outcome, PolicyError, halfway_to};
pub use images::{PullSecret, Registries};
pub use load::{Capacity, Load, Share};
pub use lookups::{Answer, CacheStatus, LookupRecord, LookupScope, Lookups, NoLookups};
pub use matching::{LabelSelector, Match, Requirement, SelectorOperator, Skip, any_glob};
pub use memo::{Expiring, Memo};
pub use module_ref::ModuleRef;
pub use pipeline::Pipeline;
pub use policy::{InvalidNeeds, Policy};
pub use request::{GroupVersionKind, GroupVersionResource, Request, UserInfo};
pub use review::ReviewError;
pub use spec::{Existing, Gap, Grants, Limits, Mode, OnError, PolicySpec, Signature};
pub use units::{ByteSize, Timeout};
pub use unloaded::requests_of;
pub use usher_contract::rule::ERROR_RULE;
pub use verdict::{Action, FieldChange, Finding, HOST_RULES, Run, RunOutcome, Urgency, Verdict};
