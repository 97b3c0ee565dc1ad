//! Messages for the policy's author and operator. Clients never see them.
//!
//! Do not log whole objects: they can hold credentials.

use crate::guest::bindings::usher::policy::log::{Level, write};

fn emit(level: Level, message: &str) {
    if cfg!(target_arch = "wasm32") {
        write(level, message);
    } else {
        eprintln!("{level:?}: {message}");
    }
}

/// Logs detail for the author.
pub fn debug(message: impl AsRef<str>) {
    emit(Level::Debug, message.as_ref());
}

/// Logs a routine event.
pub fn info(message: impl AsRef<str>) {
    emit(Level::Info, message.as_ref());
}

/// Logs something that the operator should look at.
pub fn warn(message: impl AsRef<str>) {
    emit(Level::Warn, message.as_ref());
}

/// Logs a failure.
pub fn error(message: impl AsRef<str>) {
    emit(Level::Error, message.as_ref());
}
