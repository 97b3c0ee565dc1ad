//! `usher push` and `usher pull`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use usher_loader::{Loader, Purpose, default_cache_dir, read_module};
use usher_registry::{Component, Options, PublicKey, Reference};

use crate::cli::{self, Outcome};

const EXPORTS: &[&str] = &["usher:policy/admission@1.0.0"];

#[derive(clap::Args)]
pub struct PushArgs {
    /// The .wasm file, or builtin:NAME
    file: String,
    /// Where to put it: oci://HOST/REPOSITORY:TAG
    reference: Reference,
}

#[derive(clap::Args)]
pub struct PullArgs {
    /// oci://HOST/REPOSITORY:TAG or oci://HOST/REPOSITORY@sha256:DIGEST
    reference: Reference,
    /// The file to write [default: the repository's last name, and .wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Require a cosign signature by this public key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

pub fn push(PushArgs { file, reference }: &PushArgs) -> Outcome {
    let module = read_module(file, Path::new(""))?;
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let unfit = |error| format!("{file}: {error}");
    // The sandbox runs guests on the current runtime.
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let inspection = loader.sandbox().inspect(&module).map_err(unfit)?;
    let component = Component {
        bytes: &module.to_component().map_err(unfit)?,
        imports: &inspection.imports,
        exports: EXPORTS,
    };
    let pinned = usher_registry::push(&component, reference, usher_loader::registry_options())
        .map_err(|error| format!("cannot push to {reference}: {error}"))?;
    cli::print(&format!("{pinned}\n"))?;
    Ok(ExitCode::SUCCESS)
}

pub fn pull(
    PullArgs {
        reference,
        output,
        key,
    }: &PullArgs,
) -> Outcome {
    let key = match key {
        Some(file) => {
            let key = PublicKey::from_pem(&usher_loader::read_key(file)?);
            Some(key.map_err(|error| format!("{}: {error}", file.display()))?)
        }
        None => None,
    };
    // Whoever asks for a pull wants to hear from the registry.
    let options = Options {
        cache_dir: None,
        ..usher_loader::registry_options().clone()
    };
    let pulled = usher_registry::pull(reference, key.as_ref(), &options)
        .map_err(|error| format!("cannot pull {reference}: {error}"))?;
    let file = (output.clone()).unwrap_or_else(|| format!("{}.wasm", reference.name()).into());
    std::fs::write(&file, &pulled.bytes)
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    let checked = if key.is_some() {
        "digest and signature"
    } else {
        "digest"
    };
    writeln!(
        io::stderr(),
        "Wrote {} ({checked} verified)",
        file.display()
    )
    .ok();
    cli::print(&format!("{}\n", pulled.pinned))?;
    Ok(ExitCode::SUCCESS)
}
