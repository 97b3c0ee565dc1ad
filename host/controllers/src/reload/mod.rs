//! Keeps a server's policies in step with files and Policy objects.
//!
//! `inputs` says what should run, `slot` loads one policy and keeps its last
//! good version, `set` chooses among those of one name, and `reloader` swaps
//! the result in once `lookups` can answer for it. `last_good` keeps those
//! versions in the cluster, and `succession` holds back a replica that lacks one.

pub(crate) mod config_maps;
pub(crate) mod crd;
mod effective;
mod files;
mod imported;
mod inputs;
mod last_good;
mod last_good_writer;
mod load;
mod lookups;
mod object_check;
mod objects;
mod pace;
mod reloader;
mod set;
mod slot;
mod state;
mod status;
mod status_writer;
mod succession;
mod wanted;
mod workload_kinds;

pub use config_maps::fetch as fetch_config_map_module;
pub use crd::crds;
pub use imported::Importing;
pub use inputs::Inputs;
pub use last_good::{LastGood, Version};
pub use lookups::Source;
pub use object_check::object_check;
pub use objects::{salvage as salvage_spec, spec as object_spec};
pub use reloader::Reloader;
pub use state::{StateError, StateFiles};
pub use wanted::Failure;
