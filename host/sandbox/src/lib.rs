//! Runs policies as WebAssembly components.
//!
//! Every evaluation gets a new instance, a deadline and a memory cap. Nothing
//! that a guest does can outlast its call or reach the next one.

mod artifact;
mod bindings;
mod cache;
mod clock;
mod code;
mod component;
mod cpu;
mod engine;
mod error;
mod evaluate;
mod in_use;
mod instance;
mod load;
mod memory;
mod precompiled;
mod reply;
mod session;
mod settings;
mod snapshot;
mod split;
mod state;
mod time;

pub use component::WIT_VERSION;
pub use cpu::process_cpu_time;
pub use engine::{Options, Sandbox};
pub use error::{EngineError, LoadError};
pub use load::{Configured, Inspection, Module};
pub use precompiled::{Entries, Precompiled, Precompiler};
