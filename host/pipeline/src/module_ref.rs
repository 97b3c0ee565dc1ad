//! Where a policy's module comes from.

use std::fmt;

use serde::{Deserialize, Serialize};

const BUILTIN: &str = "builtin:";
const OCI: &str = "oci://";
const CONFIG_MAP: &str = "configmap://";

/// A Policy's `module`. Each variant holds what follows its prefix. Any text is
/// a reference: what is wrong with it is reported when the module is read.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "String", into = "String")]
pub enum ModuleRef {
    /// `builtin:NAME`.
    Builtin(String),
    /// `oci://HOST/REPOSITORY`, with a tag or a digest.
    Oci(String),
    /// `configmap://NAME/KEY`.
    ConfigMap(String),
    /// A path, relative to the file that names it.
    File(String),
}

impl From<&str> for ModuleRef {
    fn from(text: &str) -> Self {
        let after = |prefix| text.strip_prefix(prefix).map(str::to_owned);
        (after(BUILTIN).map(Self::Builtin))
            .or_else(|| after(OCI).map(Self::Oci))
            .or_else(|| after(CONFIG_MAP).map(Self::ConfigMap))
            .unwrap_or_else(|| Self::File(text.to_owned()))
    }
}

impl From<String> for ModuleRef {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<ModuleRef> for String {
    fn from(module: ModuleRef) -> Self {
        module.to_string()
    }
}

impl fmt::Display for ModuleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "{BUILTIN}{name}"),
            Self::Oci(reference) => write!(f, "{OCI}{reference}"),
            Self::ConfigMap(name_and_key) => write!(f, "{CONFIG_MAP}{name_and_key}"),
            Self::File(path) => f.write_str(path),
        }
    }
}
