//! `usher new`: writes a policy project that builds and passes its tests.

mod python;
mod rust;

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use crate::cli::{self, Outcome};

/// A file's path in the project, and its text, where `{{name}}`,
/// `{{snake_name}}` and `{{rust-version}}` are still to be filled in.
type File = (&'static str, &'static str);

/// What a project has in every language.
const COMMON: [File; 4] = [
    (
        "policy.yaml",
        include_str!("../../../../templates/common/policy.yaml"),
    ),
    (
        "wit/access/access.wit",
        include_str!("../../../../wit/access/access.wit"),
    ),
    (
        "wit/registry/registry.wit",
        include_str!("../../../../wit/registry/registry.wit"),
    ),
    ("wit/policy.wit", include_str!("../../../../wit/policy.wit")),
];

#[derive(clap::Args)]
pub struct Args {
    /// The name of the policy and of its new folder, such as pinned-images
    #[arg(value_parser = name)]
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
    /// Start from a policy that changes objects, rather than one that refuses them
    #[arg(long)]
    mutating: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    Python,
}

#[derive(Debug, thiserror::Error)]
enum NewError {
    #[error("{0} already exists and is not an empty folder; choose another name")]
    Occupied(String),
    #[error("cannot write {0}: {1}")]
    Write(String, io::Error),
}

pub fn run(args: &Args) -> Outcome {
    let name = &args.name;
    let (source, files) = match args.lang {
        Language::Rust => (rust::SOURCE, rust::files(args.mutating)),
        Language::Python => (python::SOURCE, python::files(args.mutating)),
    };
    if is_occupied(Path::new(name)) {
        return Err(NewError::Occupied(name.clone()).into());
    }
    for (path, text) in COMMON.into_iter().chain(files) {
        let path = Path::new(name).join(fill(path, name));
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&path, fill(text, name)))
            .map_err(|error| NewError::Write(path.display().to_string(), error))?;
    }
    cli::print(&format!(
        "Created {name}. The policy is {source}, and its cases are in tests/cases.yaml. Next:\n\n  \
         cd {name}\n  usher build\n  usher test\n  usher check --config policy.yaml MANIFEST\n"
    ))?;
    Ok(ExitCode::SUCCESS)
}

/// A name that suits a folder, a package, a Policy and an OCI repository.
fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !text.starts_with(|c: char| c.is_ascii_lowercase())
        || !text.chars().all(is_plain)
        || text.ends_with('-')
        || text.len() > 63
    {
        return Err(
            "a name is up to 63 lower-case letters, digits and hyphens, \
                    starts with a letter and does not end with a hyphen",
        );
    }
    if matches!(text, "usher-sdk" | "usher-contract") {
        return Err("the SDK has that name");
    }
    Ok(text.to_owned())
}

fn is_occupied(path: &Path) -> bool {
    let is_empty = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    path.symlink_metadata().is_ok() && !is_empty
}

fn fill(template: &str, name: &str) -> String {
    template
        .replace("{{name}}", name)
        .replace("{{snake_name}}", &name.replace('-', "_"))
        .replace("{{rust-version}}", env!("CARGO_PKG_RUST_VERSION"))
}
