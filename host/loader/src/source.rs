//! Finds the bytes that a Policy's `module` names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use usher_pipeline::{ModuleRef, PolicySpec};
use usher_sandbox::Module;

use crate::oci;

const MAX_MODULE_BYTES: u64 = 128 << 20;

/// Why a module could not be read.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("there is no such bundled policy; there are {}", bundled_names())]
    UnknownBuiltin,
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("{0} is larger than 128 MiB")]
    TooLarge(PathBuf),
    #[error("only `usher serve` with a cluster reads ConfigMaps; name the .wasm file instead")]
    ConfigMap,
    #[error("cannot read the public key {0}: {1}")]
    Key(PathBuf, io::Error),
    #[error(transparent)]
    Registry(#[from] usher_registry::Error),
}

fn bundled_names() -> String {
    let names: Vec<_> = usher_bundled::MODULES
        .iter()
        .map(|(name, _)| *name)
        .collect();
    names.join(", ")
}

/// A policy's module, if it has the signature that the policy requires.
pub fn read_policy_module(spec: &PolicySpec, folder: &Path) -> Result<Module, SourceError> {
    match &spec.signature {
        Some(signature) => oci::pull(
            &spec.module.to_string(),
            Some(&oci::public_key(signature, folder)?),
        ),
        None => read(&spec.module, folder),
    }
}

/// The module for `builtin:NAME` or `oci://…`, or for a path relative to a folder.
pub fn read_module(reference: &str, folder: &Path) -> Result<Module, SourceError> {
    read(&reference.into(), folder)
}

fn read(module: &ModuleRef, folder: &Path) -> Result<Module, SourceError> {
    match module {
        ModuleRef::Builtin(name) => {
            (usher_bundled::module(name).map(Module::new)).ok_or(SourceError::UnknownBuiltin)
        }
        ModuleRef::Oci(_) => oci::pull(&module.to_string(), None),
        ModuleRef::ConfigMap(_) => Err(SourceError::ConfigMap),
        ModuleRef::File(path) => read_file(folder.join(path)),
    }
}

fn read_file(path: PathBuf) -> Result<Module, SourceError> {
    let mut bytes = Vec::new();
    match File::open(&path).and_then(|file| file.take(MAX_MODULE_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(size) if size as u64 > MAX_MODULE_BYTES => Err(SourceError::TooLarge(path)),
        Ok(_) => Ok(Module::new(bytes)),
        Err(error) => Err(SourceError::Read(path, error)),
    }
}
