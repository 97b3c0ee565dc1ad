//! Gathers the copy of the SDK that `usher new` puts in a Rust project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value, value};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// Each file's path in the project, and its text.
type Files = Vec<(String, String)>;

/// The SDK reads `../../wit`, so its copy must be two folders deep as well.
const CRATES: [(&str, &str); 2] = [
    ("policies/contract", "sdk/usher-contract"),
    ("policies/sdk", "sdk/usher-sdk"),
];

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let workspace: DocumentMut = read(&root.join("Cargo.toml"))?.parse()?;
    let mut files = vec![
        ("Cargo.lock".into(), lock(&read(&root.join("Cargo.lock"))?)?),
        ("sdk/LICENSE".into(), read(&root.join("LICENSE"))?),
    ];
    for (from, to) in CRATES {
        let manifest = read(&root.join(from).join("Cargo.toml"))?;
        let manifest = standalone(&manifest, &workspace["workspace"])?;
        files.push((format!("{to}/Cargo.toml"), manifest));
        let sources = root.join(from).join("src");
        gather(&sources, &format!("{to}/src"), &mut files)?;
    }
    files.sort();
    let out = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(out.join("sdk.rs"), format!("{files:?}"))?)
}

fn read(path: &Path) -> Result<String> {
    println!("cargo::rerun-if-changed={}", path.display());
    fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()).into())
}

fn gather(from: &Path, to: &str, files: &mut Files) -> Result<()> {
    println!("cargo::rerun-if-changed={}", from.display());
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (path, to) = (
            entry.path(),
            format!("{to}/{}", entry.file_name().display()),
        );
        if path.is_dir() {
            gather(&path, &to, files)?;
        } else if path.extension().is_some_and(|e| e == "rs" || e == "md") {
            files.push((to, read(&path)?));
        }
    }
    Ok(())
}

/// A manifest with what it inherits written out, and nothing that only its tests need.
fn standalone(manifest: &str, workspace: &Item) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    for table in ["lints", "dev-dependencies"] {
        manifest.remove(table);
    }
    for table in ["package", "dependencies"] {
        let entries = manifest[table].as_table_mut().ok_or("not a table")?;
        for (key, entry) in entries.iter_mut() {
            if entry.get("workspace").is_some() {
                let shared = &workspace[table][key.get()];
                *entry = match table {
                    "package" => shared.clone(),
                    _ => value(dependency(key.get(), entry, shared)),
                };
            }
        }
        entries.fmt();
    }
    Ok(manifest.to_string())
}

fn dependency(name: &str, own: &Item, shared: &Item) -> InlineTable {
    let mut merged = (shared.as_inline_table().cloned()).unwrap_or_else(|| {
        shared
            .as_str()
            .map(|v| ("version", v))
            .into_iter()
            .collect()
    });
    if merged.contains_key("path") {
        merged.insert("path", format!("../{name}").into());
    }
    if let Some(optional) = own.get("optional").and_then(Item::as_bool) {
        merged.insert("optional", optional.into());
    }
    let features: Array = (strings(shared.get("features")))
        .chain(strings(own.get("features")))
        .collect();
    if !features.is_empty() {
        merged.insert("features", features.into());
    }
    merged.fmt();
    merged
}

fn strings(list: Option<&Item>) -> impl Iterator<Item = &str> {
    let items = list.and_then(Item::as_array).into_iter().flatten();
    items.filter_map(Value::as_str)
}

/// The part of the lock file that the SDK can reach, so that a project starts
/// on the versions that Usher was tested with.
fn lock(text: &str) -> Result<String> {
    let mut lock: DocumentMut = text.parse()?;
    let packages = (lock["package"].as_array_of_tables_mut()).ok_or("no locked packages")?;
    let name = |package: &Table| package["name"].as_str().unwrap_or_default().to_owned();
    let (mut reached, mut next) = (BTreeSet::new(), vec!["usher-sdk".to_owned()]);
    while let Some(wanted) = next.pop() {
        if reached.insert(wanted.clone()) {
            let found = packages.iter().filter(|package| name(package) == wanted);
            let needed = found.flat_map(|package| strings(package.get("dependencies")));
            next.extend(needed.filter_map(|id| id.split(' ').next().map(str::to_owned)));
        }
    }
    packages.retain(|package| reached.contains(&name(package)));
    Ok(lock.to_string())
}
