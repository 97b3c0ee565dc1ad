//! The files of a Python project.

use super::File;

/// The file that the author edits.
pub const SOURCE: &str = "policy.py";

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../../templates/python/", $path))
    };
}

pub fn files(mutating: bool) -> Vec<File> {
    let (source, cases) = if mutating {
        (
            template!("mutating/policy.py"),
            template!("mutating/cases.yaml"),
        )
    } else {
        (
            template!("validating/policy.py"),
            template!("validating/cases.yaml"),
        )
    };
    vec![
        (SOURCE, source),
        ("tests/cases.yaml", cases),
        ("usher.py", template!("usher.py")),
        ("pyproject.toml", template!("pyproject.toml.in")),
        (".gitignore", template!("gitignore")),
    ]
}
