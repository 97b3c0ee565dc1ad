//! Compiles policies for `wasm32-unknown-unknown` from a build script.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const TARGET: &str = "wasm32-unknown-unknown";
/// Names a cargo, with its rustc beside it, to use for guests in place of the outer one.
const GUEST_CARGO: &str = "USHER_GUEST_CARGO";
/// A stack of a quarter of the usual size leaves less memory to reset after each call.
const RUSTFLAGS: [&str; 1] = ["-Clink-arg=-zstack-size=262144"];

/// Why the guests were not built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(
        "the {TARGET} target is not installed. Run `rustup target add {TARGET}`, or use `make build`, \
         which sets it up, or set {GUEST_CARGO} to a cargo that has it"
    )]
    MissingTarget,
    #[error("the policies did not compile; see the errors above")]
    Compile,
    #[error("cannot use {0}: {1}")]
    Io(PathBuf, io::Error),
}

fn io_error(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> BuildError {
    move |error| BuildError::Io(path.as_ref().to_owned(), error)
}

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_default().into()
}

/// What [`embed`] made.
pub struct Built {
    /// Each name and file.
    pub modules: Vec<(String, PathBuf)>,
    /// Where the guests' builds are kept between runs, for all profiles.
    pub folder: PathBuf,
}

/// Builds every `cdylib` crate in a folder of the workspace. Each crate must be
/// named after its own folder.
///
/// It writes `guests.rs` to `OUT_DIR`: an array of each name and its bytes.
pub fn embed(folder: &str) -> Result<Built, BuildError> {
    let root = variable("CARGO_MANIFEST_DIR").join("../..");
    let out = variable("OUT_DIR");
    let names = guest_crates(&root.join(folder))?;
    // The outer build holds the lock on its own target directory. This one is
    // beside the profiles, so that they all share it.
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("guests");

    println!("cargo::rerun-if-env-changed={GUEST_CARGO}");
    println!("cargo::rerun-if-changed={}", root.join(folder).display());
    for input in [
        "wit",
        "policies/sdk",
        "policies/contract",
        "host/kubernetes",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    if !names.is_empty() {
        compile(&root, &target_dir, &names)?;
    }
    let (mut entries, mut modules) = (String::new(), Vec::new());
    for name in names {
        let file = format!("{}.wasm", name.replace('-', "_"));
        let built = target_dir.join(TARGET).join("guest").join(&file);
        fs::copy(&built, out.join(&file)).map_err(io_error(&built))?;
        entries += &format!("({name:?}, include_bytes!({:?})),\n", out.join(&file));
        modules.push((name, out.join(file)));
    }
    let list = out.join("guests.rs");
    fs::write(&list, format!("[\n{entries}]")).map_err(io_error(&list))?;
    Ok(Built {
        modules,
        folder: target_dir,
    })
}

fn guest_crates(folder: &Path) -> Result<Vec<String>, BuildError> {
    let is_guest = |entry: &fs::DirEntry| {
        let manifest = fs::read_to_string(entry.path().join("Cargo.toml"));
        manifest.is_ok_and(|text| text.contains("\"cdylib\""))
    };
    let entries = fs::read_dir(folder).map_err(io_error(folder))?.flatten();
    let mut names: Vec<_> = (entries.filter(is_guest))
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    Ok(names)
}

fn compile(root: &Path, target_dir: &Path, names: &[String]) -> Result<(), BuildError> {
    let (cargo, rustc) = match variable(GUEST_CARGO) {
        cargo if cargo.as_os_str().is_empty() => (variable("CARGO"), variable("RUSTC")),
        cargo => (cargo.clone(), cargo.with_file_name("rustc")),
    };
    require_target(&rustc)?;

    let mut command = Command::new(&cargo);
    for (name, _) in env::vars_os().filter(|(name, _)| is_outer_setting(name)) {
        command.env_remove(name);
    }
    let status = command
        .current_dir(root)
        .env("RUSTC", rustc)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags(root))
        // Empty, these also override a wrapper in the user's cargo configuration.
        .env("RUSTC_WRAPPER", "")
        .env("RUSTC_WORKSPACE_WRAPPER", "")
        .args([
            "build",
            "--quiet",
            "--locked",
            "--profile=guest",
            "--target",
            TARGET,
        ])
        .arg("--target-dir")
        .arg(target_dir)
        .args(
            names
                .iter()
                .map(|name| format!("--package={name}@{}", env!("CARGO_PKG_VERSION"))),
        )
        .status()
        .map_err(io_error(cargo))?;
    status.success().then_some(()).ok_or(BuildError::Compile)
}

/// Panic messages name source files, and should not name the builder's home.
fn rustflags(root: &Path) -> String {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let remaps = [
        Some(root.to_owned()),
        cargo_home.map(|home| home.join("registry/src")),
    ];
    let remaps = (remaps.into_iter().flatten())
        .filter_map(|path| path.canonicalize().ok())
        .map(|path| format!("--remap-path-prefix={}/=", path.display()));
    let flags: Vec<_> = RUSTFLAGS
        .map(str::to_owned)
        .into_iter()
        .chain(remaps)
        .collect();
    flags.join("\x1f")
}

/// Whether a variable was meant for the host's build. The user's own settings
/// for finding and fetching crates are not among them.
fn is_outer_setting(name: &OsString) -> bool {
    const PREFIXES: [&str; 9] = [
        "CARGO_BUILD_",
        "CARGO_CFG_",
        "CARGO_FEATURE_",
        "CARGO_INCREMENTAL",
        "CARGO_PKG_",
        "CARGO_PROFILE_",
        "CARGO_TARGET_",
        "CLIPPY_",
        "RUSTFLAGS",
    ];
    let name = name.to_string_lossy();
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn require_target(rustc: &Path) -> Result<(), BuildError> {
    let output = Command::new(rustc)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .map_err(io_error(rustc))?;
    let library = String::from_utf8_lossy(&output.stdout);
    Path::new(library.trim())
        .is_dir()
        .then_some(())
        .ok_or(BuildError::MissingTarget)
}
