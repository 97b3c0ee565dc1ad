//! Keeps a server's policies in step with files and Policy objects.
//!
//! `inputs` says what should run, `slot` loads one policy and keeps its last
//! good version, `set` chooses among those of one name, and `reloader` swaps
//! the result in once `lookups` can answer for it.

mod config_maps;
mod crd;
mod effective;
mod files;
mod inputs;
mod load;
mod lookups;
mod objects;
mod reloader;
mod set;
mod slot;
mod state;
mod status;
mod status_writer;
mod wanted;
mod workload_kinds;

pub use crd::crds;
pub use inputs::Inputs;
pub use lookups::Source;
pub use reloader::Reloader;
pub use state::{StateError, StateFiles};
