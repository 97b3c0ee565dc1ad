//! The `spec` of a Policy, in a file or in the cluster.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::delegation::Delegation;
use crate::{ByteSize, Exception, Match, ModuleRef, Timeout};

/// Which module runs, on what, and with what consequence.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PolicySpec {
    /// `builtin:NAME`, `oci://HOST/REPOSITORY@DIGEST` (or `:TAG`), `configmap://NAME/KEY` or, in a file, the path of a `.wasm` file.
    #[schemars(with = "String")]
    pub module: ModuleRef,
    /// Requires a cosign signature of an `oci://` module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// What the policy's edits and violations do.
    #[serde(default)]
    pub mode: Mode,
    /// What happens to a request when the policy fails on it.
    #[serde(default)]
    pub on_error: OnError,
    /// Whether an update may keep a violation that the object already had.
    #[serde(default)]
    pub existing: Existing,
    /// Lower runs first. Ties go by name.
    #[serde(default = "default_priority")]
    pub priority: i32,
    /// Narrows the requests that the module asks for.
    #[serde(default, rename = "match", deserialize_with = "null_as_default")]
    pub matches: Match,
    /// Violations that are let through.
    #[serde(default, deserialize_with = "null_as_default")]
    pub exceptions: Vec<Exception>,
    /// Lets teams make exceptions in their own namespaces, with Exception objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    /// Subresources that are meant to go round the policy's rules, so that
    /// `usher config check` does not report them.
    #[serde(default, deserialize_with = "null_as_default")]
    pub intended_gaps: Vec<Gap>,
    /// The users whose Pods, Jobs and ReplicaSets keep their owners' exceptions
    /// and old violations. By default, those of kube-controller-manager.
    #[serde(default = "default_controllers")]
    pub controllers: Vec<String>,
    /// What one evaluation may use.
    #[serde(default, deserialize_with = "null_as_default")]
    pub limits: Limits,
    /// Where the policy may look up other objects.
    #[serde(default, deserialize_with = "null_as_default")]
    pub lookups: Grants,
    /// The module's own settings.
    #[serde(default, deserialize_with = "null_as_default")]
    pub settings: Map<String, Value>,
}

fn default_priority() -> i32 {
    100
}

fn default_controllers() -> Vec<String> {
    let accounts = [
        "cronjob",
        "daemon-set",
        "deployment",
        "job",
        "replicaset",
        "replication",
        "statefulset",
    ]
    .map(|name| format!("system:serviceaccount:kube-system:{name}-controller"));
    accounts
        .into_iter()
        .chain(["system:kube-controller-manager".to_owned()])
        .collect()
}

/// In YAML, a key whose contents are commented out is null.
pub(crate) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl PolicySpec {
    /// The module, with every other field at its default.
    pub fn new(module: impl Into<String>) -> Self {
        Self {
            module: ModuleRef::from(module.into()),
            signature: None,
            mode: Mode::default(),
            on_error: OnError::default(),
            existing: Existing::default(),
            priority: default_priority(),
            matches: Match::default(),
            exceptions: Vec::new(),
            delegation: None,
            intended_gaps: Vec::new(),
            controllers: default_controllers(),
            limits: Limits::default(),
            lookups: Grants::default(),
            settings: Map::new(),
        }
    }

    /// Its own `match`, and that of each exception.
    pub(crate) fn all_matches(&self) -> impl Iterator<Item = &Match> {
        let excepted = self.exceptions.iter().map(|exception| &exception.matches);
        excepted.chain([&self.matches])
    }

    /// The first fault that the types cannot rule out, as `field: cause`.
    pub fn fault(&self) -> Option<String> {
        if self.signature.is_some() && !matches!(self.module, ModuleRef::Oci(_)) {
            return Some("signature: only an oci:// module can be signed".to_owned());
        }
        if self
            .delegation
            .as_ref()
            .is_some_and(|it| it.rules.is_empty())
        {
            return Some(
                "delegation.rules: name the rules that teams may except, or `*`".to_owned(),
            );
        }
        let is_host = |it: &&String| {
            !it.is_empty() && !it.contains(|c: char| c == '/' || c.is_ascii_uppercase())
        };
        if let Some(entry) = self.lookups.registries.iter().find(|it| !is_host(it)) {
            return Some(format!(
                "lookups.registries: {entry:?} is not a host in lower case, such as registry.example.com"
            ));
        }
        let mut exceptions = self.exceptions.iter().enumerate();
        (self.matches.fault().map(|fault| format!("match.{fault}"))).or_else(|| {
            exceptions.find_map(|(at, e)| Some(format!("exceptions[{at}].{}", e.fault()?)))
        })
    }
}

/// A subresource that changes what a rule reads without an ordinary update.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    Scale,
    EphemeralContainers,
    Resize,
}

impl Gap {
    pub fn subresource(self) -> &'static str {
        match self {
            Self::Scale => "scale",
            Self::EphemeralContainers => "ephemeralcontainers",
            Self::Resize => "resize",
        }
    }
}

/// Who must have signed a module.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Signature {
    /// The text of `cosign.pub` or, in a file, its path.
    pub public_key: String,
}

impl Signature {
    /// The key's path, unless the key is written in place.
    pub fn key_file(&self) -> Option<&str> {
        Some(self.public_key.as_str())
            .filter(|text| !text.contains("-----") && !text.contains('\n'))
    }
}

/// `enforce` patches and denies, `warn` only tells the client, `audit` only records.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Audit,
}

/// `deny` refuses the request, `allow` goes on without the policy.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    #[default]
    Deny,
    Allow,
}

/// `tolerate` lets any update keep an old violation, `deny` only one that changes nothing outside `metadata` and `status`, and `strict` none.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Existing {
    #[default]
    Tolerate,
    Deny,
    Strict,
}

/// What one evaluation may use.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// A call's own running time. Waiting for a turn or for a lookup does not count.
    pub timeout: Timeout,
    /// All of the instance's memories and tables together.
    pub memory: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Timeout(Duration::from_millis(250)),
            memory: ByteSize(64 << 20),
        }
    }
}

/// Where a policy may look besides the request's namespace.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// Namespace names, in which `*` matches any run of characters.
    pub namespaces: Vec<String>,
    /// The registries that may be asked about images, each `HOST[:PORT]`. Here too `*` matches any run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<String>,
}
