//! The files of a Rust project.

use super::File;

/// The file that the author edits.
pub const SOURCE: &str = "src/lib.rs";

/// The SDK and a lock file, which `build.rs` gathers.
const SDK: &[File] = &include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../../templates/rust/", $path))
    };
}

pub fn files(mutating: bool) -> Vec<File> {
    let (source, cases) = if mutating {
        (
            template!("mutating/lib.rs"),
            template!("mutating/cases.yaml"),
        )
    } else {
        (
            template!("validating/lib.rs"),
            template!("validating/cases.yaml"),
        )
    };
    let own = [
        (SOURCE, source),
        ("tests/cases.yaml", cases),
        ("Cargo.toml", template!("Cargo.toml.in")),
        (".cargo/config.toml", template!("config.toml")),
        (".gitignore", template!("gitignore")),
    ];
    [&own, SDK].concat()
}
