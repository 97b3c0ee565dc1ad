//! Loads one version of a policy, with its module from wherever the server has it.

use usher_contract::Needs;
use usher_controllers::reload::{self, fetch_config_map_module};
use usher_loader::{Cause, Loaded, Loader, PolicyDocument, PolicyLoadError, SourceError};
use usher_pipeline::{ModuleRef, PolicySpec, Signature};
use usher_sandbox::{LoadError, Module};

use crate::ClusterPolicies;

/// Why a version did not load.
pub(crate) enum Failure {
    /// It does not load in the cluster either.
    Broken(String),
    /// The same, and its last good version, which asked for these requests, was not
    /// verified with the signing key that is now required.
    Retired(String, Box<Needs>),
    /// The server may well have it, but this user or this machine cannot get it.
    Unavailable(String),
}

impl Failure {
    pub fn into_cause(self) -> String {
        let (Self::Broken(cause) | Self::Retired(cause, _) | Self::Unavailable(cause)) = self;
        cause
    }
}

impl From<PolicyLoadError> for Failure {
    fn from(PolicyLoadError { module, cause, .. }: PolicyLoadError) -> Self {
        let message = format!("module {module}: {cause}");
        match cause {
            Cause::Source(SourceError::Registry(_))
            | Cause::Module(LoadError::Call { .. })
            | Cause::Interrupted(_) => Self::Unavailable(message),
            _ => Self::Broken(message),
        }
    }
}

/// Whether a spec names a file. In the configured set, that is a file in Usher's Pods.
pub(crate) fn names_a_file(spec: &PolicySpec) -> bool {
    let key_file = spec.signature.as_ref().and_then(Signature::key_file);
    matches!(spec.module, ModuleRef::File(_)) || key_file.is_some()
}

impl ClusterPolicies {
    /// Loads a document of the cluster's, which may never name a file on this machine.
    pub(crate) async fn load_remote(
        &self,
        loader: &Loader,
        document: &PolicyDocument,
        module: Option<Module>,
    ) -> Result<Loaded, Failure> {
        match module {
            Some(module) => Ok(loader.load_with(document, || Ok(module)).await?),
            None if names_a_file(&document.spec) => Err(Failure::Unavailable(format!(
                "module {}: it or its public key is a file in Usher's Pods",
                document.spec.module
            ))),
            None => self.load_local(loader, document).await,
        }
    }

    /// Loads a document of the user's, whose module may also be in one of Usher's ConfigMaps.
    pub(crate) async fn load_local(
        &self,
        loader: &Loader,
        document: &PolicyDocument,
    ) -> Result<Loaded, Failure> {
        let reference @ ModuleRef::ConfigMap(_) = &document.spec.module else {
            return Ok(loader.load(document).await?);
        };
        let namespace = self.home().namespace;
        match fetch_config_map_module(&self.cluster, &namespace, reference).await {
            Ok(module) => Ok(loader.load_with(document, || Ok(module)).await?),
            // With no installation, the namespace is only a guess.
            Err(failure)
                if failure.reason == reload::Failure::UNREADABLE || !self.is_installed() =>
            {
                Err(Failure::Unavailable(failure.message))
            }
            Err(failure) => Err(Failure::Broken(failure.message)),
        }
    }
}
