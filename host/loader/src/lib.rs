//! Turns Policy documents into running policies.

mod config;
mod loader;
mod source;

pub use config::{API_VERSION, Config, ConfigError, DEFAULT_CONFIG, PolicyDocument};
pub use loader::{Cause, Loaded, Loader, PolicyLoadError, Purpose, default_cache_dir};
pub use source::{CONFIG_MAP_SCHEME, SourceError, read_module};
