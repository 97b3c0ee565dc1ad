//! The last good version of each policy, kept in ConfigMaps in Usher's namespace
//! so that a new replica can run it.

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usher_cluster::{ApiError, Cluster, ObjectApi};
use usher_contract::Needs;
use usher_loader::{Config, PolicyDocument, document};
use usher_pipeline::{ModuleRef, PolicySpec, requests_of};
use usher_sandbox::Module;

use crate::Installation;
use crate::install::decode;
use crate::reload::config_maps;
use crate::reload::wanted::Id;

/// Marks each of an installation's ConfigMaps.
pub(crate) const LABEL: &str = "usher.dev/last-good";
/// The API server's limit on the values of one ConfigMap, less room for `asked.json`.
const MAX_BYTES: usize = (1 << 20) - 4096;

/// Reads an installation's last good versions.
#[derive(Clone)]
pub struct LastGood {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) installation: Installation,
}

/// A version of a policy that has loaded.
pub struct Version {
    pub spec: PolicySpec,
    /// None if the module is to be had where the spec says: it is bundled, too
    /// large to be kept, or signed, and so has to be verified again.
    pub module: Option<Module>,
    /// The kinds, operations and subresources that its module asked for.
    pub asked: Needs,
    pub(crate) contents: Contents,
}

impl Version {
    /// Whether it was verified with the signing key, if any, that a later spec requires.
    pub fn may_replace(&self, failed: Option<&PolicySpec>) -> bool {
        let required = failed.and_then(|spec| spec.signature.as_ref());
        required.is_none() || required == self.spec.signature.as_ref()
    }
}

/// What one ConfigMap should hold.
#[derive(Clone)]
pub(crate) struct Contents {
    pub data: Value,
    pub binary_data: Value,
}

impl LastGood {
    pub fn new(cluster: Arc<Cluster>, installation: Installation) -> Self {
        Self {
            cluster,
            installation,
        }
    }

    /// The last version to have loaded of the Policy object with this uid or,
    /// given none, of the configured policy.
    pub async fn stored(&self, name: &str, uid: Option<&str>) -> Result<Option<Version>, ApiError> {
        let stored = self.read(&self.policy_name(name, uid)).await?;
        Ok(stored.as_ref().and_then(version))
    }

    /// That version, if it [may run](Version::may_replace) in place of a spec that does not load.
    pub async fn policy(
        &self,
        name: &str,
        uid: Option<&str>,
        failed: Option<&PolicySpec>,
    ) -> Result<Option<Version>, ApiError> {
        Ok((self.stored(name, uid).await?).filter(|version| version.may_replace(failed)))
    }

    /// The last configuration that could be read, as though it were in `file`.
    pub async fn config(&self, file: &Path) -> Result<Option<Config>, ApiError> {
        let stored = self.read(&self.config_name()).await?.unwrap_or_default();
        let mut config = Config::default();
        let text = stored["data"]["config.json"].as_str();
        Ok(text
            .and_then(|text| config.add(text, file).ok())
            .map(|()| config))
    }

    async fn read(&self, name: &str) -> Result<Option<Value>, ApiError> {
        let (resource, namespace) = (config_maps::resource(), &self.installation.namespace);
        let object = self.cluster.object_with_retries(&resource, namespace, name);
        object.get().await
    }

    pub(crate) fn object(&self, name: &str) -> ObjectApi {
        (self.cluster).object(&config_maps::resource(), &self.installation.namespace, name)
    }

    pub(crate) fn name_of(&self, id: &Id) -> String {
        self.policy_name(&id.name, id.uid())
    }

    /// A hash, since a policy's name can be as long as a ConfigMap's may be.
    fn policy_name(&self, name: &str, uid: Option<&str>) -> String {
        let hash = Sha256::digest(format!("{name}/{}", uid.unwrap_or_default()));
        (self.installation).name_with(&format!("last-good-{hash:.16x}"))
    }

    pub(crate) fn config_name(&self) -> String {
        self.installation.name_with("last-good-config")
    }
}

fn version(stored: &Value) -> Option<Version> {
    let document = serde_json::from_str(stored["data"]["policy.json"].as_str()?).ok()?;
    let bytes = decode(&stored["binaryData"]["module.wasm"]);
    Some(Version {
        spec: PolicyDocument::from_value(&document).ok()?.spec,
        module: (!bytes.is_empty()).then(|| Module::new(bytes)),
        contents: Contents {
            data: stored["data"].clone(),
            binary_data: stored["binaryData"].clone(),
        },
        asked: serde_json::from_str(stored["data"]["asked.json"].as_str()?).ok()?,
    })
}

impl Contents {
    pub fn of_policy(id: &Id, generation: i64, spec: &PolicySpec, module: &Module) -> Self {
        let mut policy = document("Policy", &id.name, json!(spec));
        if let Some(uid) = id.uid() {
            policy["metadata"]["uid"] = uid.into();
            policy["metadata"]["generation"] = generation.into();
        }
        let text = policy.to_string();
        let keeps_module = !matches!(spec.module, ModuleRef::Builtin(_))
            && spec.signature.is_none()
            && text.len() + module.bytes().len() <= MAX_BYTES;
        let binary_data = || json!({"module.wasm": BASE64_STANDARD.encode(module.bytes())});
        Self {
            data: json!({"policy.json": text}),
            binary_data: keeps_module.then(binary_data).unwrap_or_default(),
        }
    }

    /// Adds the requests that the policy's module asked for.
    pub fn asking(mut self, needs: &Needs) -> Self {
        self.data["asked.json"] = json!(requests_of(needs)).to_string().into();
        self
    }

    pub fn of_config(config: &Config) -> Self {
        Self {
            data: json!({"config.json": config.to_text()}),
            binary_data: Value::Null,
        }
    }

    /// Whether a ConfigMap lacks these, and holds no later generation. A replica
    /// that is behind must not undo the work of one that is ahead.
    pub fn should_replace(&self, stored: &Value) -> bool {
        (stored["data"] != self.data || stored["binaryData"] != self.binary_data)
            && generation(&stored["data"]) <= generation(&self.data)
    }
}

/// Only a Policy object's version has a generation.
pub(crate) fn is_of_an_object(stored: &Value) -> bool {
    generation(&stored["data"]) > 0
}

fn generation(data: &Value) -> i64 {
    let text = data["policy.json"].as_str().unwrap_or_default();
    let policy: Value = serde_json::from_str(text).unwrap_or_default();
    i64::deserialize(&policy["metadata"]["generation"]).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reload::wanted::Layer;
    use crate::testing::spec;

    fn stored(generation: i64, spec: &PolicySpec, bytes: usize) -> (Contents, Value) {
        let (name, uid) = ("p".to_owned(), "1".to_owned());
        let id = Id {
            name,
            layer: Layer::Object { uid },
        };
        let contents = Contents::of_policy(&id, generation, spec, &Module::new(vec![0; bytes]));
        let contents = contents.asking(&Needs::kinds(["Pod"]));
        let stored = json!({"data": contents.data, "binaryData": contents.binary_data});
        (contents, stored)
    }

    #[test]
    fn a_spec_comes_back_whole_and_its_module_if_that_is_small_and_unsigned() {
        let full = spec(json!({
            "mode": "warn", "limits": {"timeout": "1500ms", "memory": "65Mi"},
            "match": {"kinds": ["core/v1/Pod", "apps/*"], "objectSelector": {}},
            "exceptions": [{"match": {}, "rules": ["a"], "reason": "b", "expires": "2030-01-02"}],
            "intendedGaps": ["scale"], "lookups": {"namespaces": ["x"]}, "settings": {"a": [1]},
        }));
        let signed = spec(json!({"signature": {"publicKey": "-----"}}));
        for (spec, bytes, is_kept) in [
            (&full, 9, true),
            (&full, MAX_BYTES, false),
            (&signed, 9, false),
        ] {
            let version = version(&stored(1, spec, bytes).1).expect("a version");
            assert_eq!((&version.spec, version.module.is_some()), (spec, is_kept));
        }
    }

    #[test]
    fn only_a_change_that_is_not_older_is_written() {
        let spec = spec(json!({}));
        let (_, second) = stored(2, &spec, 9);
        for (generation, bytes, expected) in
            [(1, 9, false), (2, 9, false), (2, 8, true), (3, 9, true)]
        {
            let (contents, _) = stored(generation, &spec, bytes);
            assert_eq!(contents.should_replace(&second), expected);
        }
    }
}
