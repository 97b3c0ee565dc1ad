//! The policies in `policies/`, compiled by this crate's build.

/// Each bundled policy's name and module, sorted by name.
pub static MODULES: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/guests.rs"));

/// The module of `builtin:NAME`.
pub fn module(name: &str) -> Option<&'static [u8]> {
    let found = MODULES.iter().find(|(own, _)| *own == name);
    found.map(|(_, bytes)| *bytes)
}
