//! The policies in `policies/`, compiled by this crate's build.

use usher_sandbox::Precompiled;

/// Each bundled policy's name and module, sorted by name.
pub static MODULES: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/guests.rs"));

/// The Policy documents of `builtin:default`.
pub const DEFAULT_CONFIG: &str = include_str!("default.yaml");

/// The modules' native code, and the default set as it is once configured.
#[allow(unsafe_code, reason = "wasmtime cannot check native code")]
// SAFETY: the build script wrote each entry as `Precompiler` returned it.
pub static PRECOMPILED: Precompiled = unsafe {
    Precompiled::new(
        &include!(concat!(env!("OUT_DIR"), "/code.rs")),
        &include!(concat!(env!("OUT_DIR"), "/notes.rs")),
    )
};

/// The module of `builtin:NAME`.
pub fn module(name: &str) -> Option<&'static [u8]> {
    let found = MODULES.iter().find(|(own, _)| *own == name);
    found.map(|(_, bytes)| *bytes)
}
