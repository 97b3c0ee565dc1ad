//! Compiles the bundled policies to WebAssembly, and that to native code.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};
use usher_guest_build::Built;
use usher_sandbox::{Entries, Module, Precompiler};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let built = usher_guest_build::embed("policies")?;
    let (out, target) = (PathBuf::from(env::var("OUT_DIR")?), env::var("TARGET")?);
    // A build for another kind of machine cannot run the code, so that machine compiles it.
    let entries = match target == env::var("HOST")? {
        true => precompile(&built, &target)?,
        false => Entries::default(),
    };
    for (name, entries) in [("code", entries.code), ("notes", entries.notes)] {
        let mut list = String::new();
        for (at, (key, bytes)) in entries.iter().enumerate() {
            let path = out.join(format!("{name}.{at}"));
            fs::write(&path, bytes)?;
            list += &format!("({key:?}, include_bytes!({path:?})),\n");
        }
        fs::write(out.join(format!("{name}.rs")), format!("[\n{list}]"))?;
    }
    Ok(())
}

fn precompile(built: &Built, target: &str) -> Result<Entries> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_time()
        .build()?;
    let _entered = runtime.enter();
    let defaults = usher_manifest::parse(include_str!("src/default.yaml"))?;
    let mut precompiler = Precompiler::new(built.folder.join("native"), target)?;
    for (name, file) in &built.modules {
        let module = Module::new(fs::read(file)?);
        let failed = |error| format!("{}: {error}", file.display());
        precompiler.add(&module).map_err(failed)?;
        let is_own = |it: &&Value| it["spec"]["module"] == format!("builtin:{name}");
        for policy in defaults.iter().filter(is_own) {
            let settings = policy["spec"].get("settings").cloned().unwrap_or(json!({}));
            precompiler
                .add_configured(&module, &settings)
                .map_err(failed)?;
        }
    }
    Ok(precompiler.entries)
}
