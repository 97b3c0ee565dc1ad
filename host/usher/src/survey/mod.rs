//! What the commands that read a whole cluster have in common.

mod args;
pub mod partial;
mod progress;
mod table;
pub mod width;

pub use args::{Format, SourceArgs};
pub use progress::Progress;
pub use table::Table;
