//! Compiles the bundled policies to WebAssembly, and that to native code.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use usher_sandbox::{Module, Options, Precompiled, Sandbox};

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let built = usher_guest_build::embed("policies")?;
    let (out, target) = (PathBuf::from(env::var("OUT_DIR")?), env::var("TARGET")?);
    let mut entries = String::new();
    // A build for another kind of machine cannot run the code, so that machine compiles it.
    if target == env::var("HOST")? {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_time()
            .build()?;
        let _entered = runtime.enter();
        let cache_dir = Some(built.folder.join("native"));
        let sandbox = Sandbox::new(Options {
            cache_dir,
            instances: 2,
            snapshot: true,
            precompiled: Precompiled::default(),
        })?;
        for file in &built.modules {
            entries += &precompile(&sandbox, file, &target)
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
    }
    Ok(fs::write(out.join("native.rs"), format!("[\n{entries}]"))?)
}

fn precompile(sandbox: &Sandbox, file: &Path, target: &str) -> Result<String, Box<dyn Error>> {
    let mut lines = String::new();
    for (at, entry) in sandbox
        .precompile(&Module::new(fs::read(file)?), target)?
        .iter()
        .enumerate()
    {
        let path = file.with_extension(format!("{at}.native"));
        fs::write(&path, entry)?;
        lines += &format!("include_bytes!({path:?}),\n");
    }
    Ok(lines)
}
