//! Compiles a Rust project with cargo.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde_json::Value;

use super::Compiled;
use crate::style::escape;

const TARGET: &str = "wasm32-unknown-unknown";
const RUST: &str = env!("CARGO_PKG_RUST_VERSION");
const CONDA: &str = "or take both Rust and the target from conda-forge:\n  \
    micromamba create -n usher-rust -c conda-forge rust rust-std-wasm32-unknown-unknown\n  \
    micromamba activate usher-rust\n\
    To use a cargo that is not on PATH, set USHER_GUEST_CARGO to it.";

#[derive(Debug, thiserror::Error)]
pub enum RustError {
    #[error(
        "cannot run {}: {}\nInstall Rust {RUST} or later with rustup (https://rustup.rs):\n  \
         rustup toolchain install stable --target {TARGET}\n{CONDA}",
        escape(.0.display()), .1
    )]
    MissingTool(PathBuf, io::Error),
    #[error("the {TARGET} target is not installed. Add it:\n  rustup target add {TARGET}\n{CONDA}")]
    MissingTarget,
    #[error("`{}` failed; see its errors above", escape(.0))]
    Failed(String),
    #[error(
        "the project did not compile, and there is no `cc` on PATH to link its macros. \
         Install one:\n  apt-get install gcc     # Debian\n  xcode-select --install  # macOS"
    )]
    MissingLinker,
    #[error(
        "{} has no policy to build: it needs a [package], and crate-type = [\"cdylib\"] under [lib]",
        escape(.0.display())
    )]
    NoModule(PathBuf),
    #[error("cannot read {}: {}", escape(.0.display()), .1)]
    Read(PathBuf, io::Error),
}

pub fn is_project(folder: &Path) -> bool {
    folder.join("Cargo.toml").is_file()
}

/// `project` is a canonical path, which is how cargo will report it.
pub fn compile(project: &Path) -> Result<Compiled, RustError> {
    let mut tools = Toolchain::find(project);
    let manifest = project.join("Cargo.toml");
    let is_ours = |item: &&Value| item["manifest_path"].as_str() == manifest.to_str();
    let no_module = || RustError::NoModule(manifest.clone());

    tools.run(&tools.cargo, &["--version"])?;
    tools.require_target()?;
    let metadata = tools.cargo(&[
        "metadata",
        "--filter-platform",
        TARGET,
        "--format-version=1",
    ])?;
    let packages = || metadata.iter().flat_map(|m| items(&m["packages"]));
    let name = packages()
        .find(is_ours)
        .and_then(|package| package["name"].as_str())
        .ok_or_else(no_module)?;

    tools.remaps = tools.remaps(packages())?;
    let format = "--message-format=json-render-diagnostics";
    let messages = (tools.cargo(&["build", "--release", "--lib", "--target", TARGET, format]))
        .map_err(blame_linker)?;
    let module = (messages.iter().filter(is_ours))
        .flat_map(|artifact| items(&artifact["filenames"]))
        .filter_map(Value::as_str)
        .find(|file| file.ends_with(".wasm"))
        .ok_or_else(no_module)?;
    Ok(Compiled {
        name: name.to_owned(),
        bytes: fs::read(module).map_err(|error| RustError::Read(module.into(), error))?,
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn blame_linker(error: RustError) -> RustError {
    let path = env::var_os("PATH").unwrap_or_default();
    // conda-forge names its own compiler in `CC`.
    let has_linker = variable("CC").is_some()
        || env::split_paths(&path).any(|folder| folder.join("cc").is_file());
    if has_linker {
        error
    } else {
        RustError::MissingLinker
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Tools run in the project's folder, but a relative path was meant from the user's.
fn anchored(path: PathBuf) -> PathBuf {
    path::absolute(&path).unwrap_or(path)
}

struct Toolchain<'a> {
    cargo: PathBuf,
    rustc: PathBuf,
    project: &'a Path,
    /// Flags for rustc that keep this machine's paths out of the module.
    remaps: Vec<String>,
}

impl<'a> Toolchain<'a> {
    fn find(project: &'a Path) -> Self {
        let program = |path: PathBuf| match path.components().count() {
            1 => path,
            _ => anchored(path),
        };
        let guest_cargo = variable("USHER_GUEST_CARGO").map(program);
        let rustc = match &guest_cargo {
            Some(cargo) => cargo.with_file_name("rustc"),
            None => variable("RUSTC").map_or_else(|| "rustc".into(), program),
        };
        let cargo = guest_cargo.unwrap_or_else(|| "cargo".into());
        Self {
            cargo,
            rustc,
            project,
            remaps: Vec::new(),
        }
    }

    /// Runs cargo, and gives the JSON documents that it prints.
    fn cargo(&self, arguments: &[&str]) -> Result<Vec<Value>, RustError> {
        let output = self.run(&self.cargo, arguments)?;
        let documents = output.lines().map(serde_json::from_str);
        Ok(documents.filter_map(Result::ok).collect())
    }

    /// Panic messages name source files. cargo gives the project's own by relative
    /// paths, but not those of dependencies or of the standard library.
    fn remaps<'p>(
        &self,
        packages: impl Iterator<Item = &'p Value>,
    ) -> Result<Vec<String>, RustError> {
        let folders =
            packages.filter_map(|it| Path::new(it["manifest_path"].as_str()?).ancestors().nth(2));
        let folders: BTreeSet<_> = folders
            .filter(|it| !it.starts_with(self.project) && !self.project.starts_with(it))
            .collect();
        let mut remaps: Vec<_> = folders
            .iter()
            .map(|it| format!("{}=deps", it.display()))
            .collect();
        let sysroot = self.run(&self.rustc, &["--print=sysroot"])?;
        let version = self.run(&self.rustc, &["-vV"])?;
        // With `rust-src` installed, rustc puts that folder in the place of this name.
        let commit = version
            .lines()
            .find_map(|line| line.strip_prefix("commit-hash: "));
        remaps.extend(
            commit.map(|commit| format!("{}/lib/rustlib/src/rust=/rustc/{commit}", sysroot.trim())),
        );
        Ok(remaps
            .iter()
            .map(|remap| format!("--remap-path-prefix={remap}"))
            .collect())
    }

    /// Adds the remaps to whichever source of flags cargo will use: it takes only the first that is set.
    fn add_remaps(&self, command: &mut Command) {
        let encoded = env::var("CARGO_ENCODED_RUSTFLAGS");
        let plain = |flags: String| Vec::from_iter(flags.split_whitespace()).join("\x1f");
        match encoded.or_else(|_| env::var("RUSTFLAGS").map(plain)) {
            _ if self.remaps.is_empty() => command,
            Ok(own) => {
                let flags = [own]
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .chain(self.remaps.clone());
                command.env(
                    "CARGO_ENCODED_RUSTFLAGS",
                    Vec::from_iter(flags).join("\x1f"),
                )
            }
            Err(_) => command.arg(format!(
                "--config=target.{TARGET}.rustflags={}",
                Value::from(self.remaps.clone())
            )),
        };
    }

    fn require_target(&self) -> Result<(), RustError> {
        let library = self.run(&self.rustc, &["--print=target-libdir", "--target", TARGET])?;
        let is_installed = Path::new(library.trim()).is_dir();
        is_installed.then_some(()).ok_or(RustError::MissingTarget)
    }

    /// Gives a tool's standard output. Its progress and errors go straight to the user.
    fn run(&self, program: &Path, arguments: &[&str]) -> Result<String, RustError> {
        let target_dir = variable("CARGO_TARGET_DIR").map(anchored);
        let mut command = Command::new(program);
        self.add_remaps(command.args(arguments));
        let output = command
            .current_dir(self.project)
            .env("RUSTC", &self.rustc)
            .envs(target_dir.map(|folder| ("CARGO_TARGET_DIR", folder)))
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| RustError::MissingTool(program.to_owned(), error))?;
        if !output.status.success() {
            let command = format!("{} {}", program.display(), arguments[0]);
            return Err(RustError::Failed(command));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
