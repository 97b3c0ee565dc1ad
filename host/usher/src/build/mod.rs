//! `usher build`: compiles a project, and checks the result against the contract.

mod python;
mod rust;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use usher_loader::{Loader, Purpose, default_cache_dir};
use usher_sandbox::{LoadError, Module};

use crate::cli::{self, Outcome};
use crate::style::escape;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

/// What a language's compiler made.
struct Compiled {
    /// The project's name, which the `.wasm` file takes.
    name: String,
    /// A component, or a core module with wit-bindgen's type section.
    bytes: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
enum BuildError {
    #[error("cannot open {}: {}", escape(.0.display()), .1)]
    Folder(PathBuf, io::Error),
    #[error("{} is not a policy project; `usher new NAME` makes one", escape(.0.display()))]
    NoProject(PathBuf),
    #[error("{} was not written: {}", escape(.0.display()), escape(.1))]
    Contract(PathBuf, LoadError),
    #[error("cannot write {}: {}", escape(.0.display()), .1)]
    Write(PathBuf, io::Error),
}

pub fn run(args: &Args) -> Outcome {
    let project =
        (args.dir.canonicalize()).map_err(|error| BuildError::Folder(args.dir.clone(), error))?;
    let compiled = if rust::is_project(&project) {
        rust::compile(&project)?
    } else if python::is_project(&project) {
        python::compile(&project)?
    } else {
        return Err(BuildError::NoProject(project).into());
    };
    let path = args.dir.join(format!("{}.wasm", compiled.name));

    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let broken = |error| BuildError::Contract(path.clone(), error);
    let module = Module::new(compiled.bytes);
    let module = Module::new(module.to_component().map_err(broken)?.into_owned());
    let inspection = loader.sandbox().inspect(&module).map_err(broken)?;

    replace(&project, &path, module.bytes())
        .map_err(|error| BuildError::Write(path.clone(), error))?;
    cli::print(&format!(
        "Built {} ({}, {} KiB, {})\n",
        escape(path.display()),
        inspection.descriptor.phase.as_str(),
        module.bytes().len().div_ceil(1024),
        module.digest(),
    ))?;
    Ok(ExitCode::SUCCESS)
}

/// In one step, since a server may be watching the file.
fn replace(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Unlike a temporary file's, these permissions let a server's user read it.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
