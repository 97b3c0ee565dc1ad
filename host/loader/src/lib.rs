//! Turns Policy documents into running policies.

mod config;
mod imports;
mod loader;
mod oci;
mod place;
mod source;
mod threads;
mod workload_kind;

pub use config::{
    API_VERSION, Config, ConfigError, DEFAULT_CONFIG, PolicyDocument, WorkloadDocument, document,
};
pub use imports::{Imports, is_admission_policy};
pub use loader::{Cause, Loaded, Loader, PolicyLoadError, Purpose, default_cache_dir};
pub use oci::{read_key, registry_options, set_registry_options};
pub use place::DocumentSource;
pub use source::{SourceError, read_module, read_policy_module};
pub use threads::{loads_at_once, threads};
pub use workload_kind::WorkloadKindSpec;
