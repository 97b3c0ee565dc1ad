//! Checks a module's imports and exports against the contract, and makes it a component.

use std::borrow::Cow;

use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::LoadError;
use crate::error::one_line;

/// The newest version of `usher:policy` that this host implements.
pub const WIT_VERSION: &str = "1.0.0";

const PACKAGE: &str = "usher:policy/";
pub(crate) const EXPORT: &str = "usher:policy/admission@";
/// The WASI interfaces that a module may import. It is given no file or socket to open.
const WASI_PACKAGES: [&str; 6] = ["cli", "io", "clocks", "random", "filesystem", "sockets"];

/// What a module or component imports and exports.
#[derive(Debug, Default)]
pub(crate) struct Surface {
    pub imports: Vec<String>,
    exports: Vec<String>,
}

impl Surface {
    /// Reads the surface, and refuses one that the host cannot link.
    pub fn check(bytes: &[u8]) -> Result<Self, LoadError> {
        if !b"\0asm".starts_with(&bytes[..bytes.len().min(4)]) {
            return Err(LoadError::NotWasm);
        }
        let surface = Self::read(bytes).map_err(|error| match error.message() {
            message if message.contains("unexpected end") => LoadError::Truncated(bytes.len()),
            _ => LoadError::Invalid(error.to_string()),
        })?;
        let names = surface.imports.iter().chain(&surface.exports);
        if let Some(version) = names
            .filter_map(|name| contract_version(name))
            .find(|v| is_newer(v))
        {
            return Err(LoadError::NewerContract(version.to_owned()));
        }
        if !surface.exports.iter().any(|name| name.starts_with(EXPORT)) {
            let cause = format!("it does not export {EXPORT}{WIT_VERSION}");
            return Err(LoadError::WrongWorld(cause));
        }
        match surface.imports.iter().find(|name| !is_allowed(name)) {
            Some(name) => Err(LoadError::ForbiddenImport(name.clone())),
            None => Ok(surface),
        }
    }

    fn read(bytes: &[u8]) -> Result<Self, BinaryReaderError> {
        let mut surface = Self::default();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        surface.imports.push(import?.module.to_owned());
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        surface.exports.push(export?.name.to_owned());
                    }
                }
                Payload::ComponentImportSection(section) => {
                    for import in section {
                        surface.imports.push(import?.name.name.to_owned());
                    }
                }
                Payload::ComponentExportSection(section) => {
                    for export in section {
                        surface.exports.push(export?.name.name.to_owned());
                    }
                }
                _ => {}
            }
        }
        surface.imports.sort();
        surface.imports.dedup();
        Ok(surface)
    }

    pub fn uses_wasi(&self) -> bool {
        self.imports.iter().any(|name| name.starts_with("wasi:"))
    }
}

/// The version in `usher:policy/log@1.0.0` or `usher:policy/admission@1.0.0#describe`.
fn contract_version(name: &str) -> Option<&str> {
    let (_, version) = name.strip_prefix(PACKAGE)?.split_once('@')?;
    version.split('#').next()
}

fn is_newer(version: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version
            .split('.')
            .take(2)
            .filter_map(|part| part.parse().ok())
            .collect()
    };
    numbers(version) > numbers(WIT_VERSION)
}

fn is_allowed(import: &str) -> bool {
    let (name, version) = import.split_once('@').unwrap_or((import, ""));
    match name
        .strip_prefix("wasi:")
        .and_then(|name| name.split_once('/'))
    {
        Some((package, _)) => WASI_PACKAGES.contains(&package) && version.starts_with("0.2."),
        None if matches!(name, "usher:access/review" | "usher:registry/images") => {
            version.starts_with("1.0.")
        }
        None => matches!(name.strip_prefix(PACKAGE), Some("log" | "lookup")),
    }
}

/// The bytes as a component. A core module is wrapped by its wit-bindgen type section.
pub(crate) fn wrap(bytes: &[u8]) -> Result<Cow<'_, [u8]>, LoadError> {
    if Parser::is_component(bytes) {
        return Ok(Cow::Borrowed(bytes));
    }
    let encoded = wit_component::ComponentEncoder::default()
        .module(bytes)
        .and_then(|mut encoder| encoder.encode());
    encoded
        .map(Cow::Owned)
        .map_err(|error| LoadError::WrongWorld(one_line(error)))
}
