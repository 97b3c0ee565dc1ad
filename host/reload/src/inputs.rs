//! Everything that decides which policies should run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::Cluster;
use usher_loader::{CONFIG_MAP_SCHEME, Config, ConfigError, OCI_SCHEME, SourceError, read_key};
use usher_pipeline::{PolicySpec, Signature};
use usher_server::ReloadMetrics;

use crate::config_maps::ConfigMaps;
use crate::files::{WatchedFile, read_aside};
use crate::objects::{self, Objects};
use crate::wanted::{Failure, Id, Layer, Origin, Wanted};
use crate::writer::Writer;

/// The configuration, Policy objects, and the modules that they name.
pub struct Inputs {
    config: Config,
    config_file: Option<WatchedFile>,
    /// Why `config` is not what the file now says.
    config_error: Option<String>,
    /// Modules and public keys.
    modules: BTreeMap<PathBuf, WatchedFile>,
    config_maps: Option<ConfigMaps>,
    objects: Option<Objects>,
    pub(crate) writer: Option<Writer>,
    changed: bool,
}

impl Inputs {
    /// Reads a configuration file or, given none, the default configuration.
    pub async fn open(file: Option<&Path>) -> Result<Self, ConfigError> {
        let config_file = match file {
            Some(file) => Some(WatchedFile::new(file.to_owned()).await),
            None => None,
        };
        Ok(Self {
            config: Config::read(file.map(Path::to_owned).as_slice())?,
            config_file,
            config_error: None,
            modules: BTreeMap::new(),
            config_maps: None,
            objects: None,
            writer: None,
            changed: true,
        })
    }

    /// Lets modules come from the ConfigMaps of a namespace.
    pub fn read_config_maps(&mut self, cluster: &Arc<Cluster>, namespace: String) {
        self.config_maps = Some(ConfigMaps::new(Arc::clone(cluster), namespace));
    }

    /// Adds the cluster's Policy objects, and writes their status.
    pub fn watch_policies(&mut self, cluster: &Arc<Cluster>) {
        let objects = Objects::watch(cluster);
        self.writer = Some(Writer::start(cluster.client(), objects.feed.clone()));
        self.objects = Some(objects);
    }

    /// Whether the Policy objects, if any are wanted, have been listed.
    pub(crate) fn is_complete(&self) -> bool {
        (self.objects.as_ref()).is_none_or(|objects| objects.known.is_some())
    }

    pub(crate) fn config_is_stale(&self) -> bool {
        self.config_error.is_some()
    }

    /// What should run, if that may have changed.
    pub(crate) async fn poll(&mut self, metrics: &ReloadMetrics) -> Option<BTreeMap<Id, Wanted>> {
        self.refresh_config(metrics).await;
        for module in self.modules.values_mut() {
            self.changed |= module.changed().await;
        }
        self.changed |= self.objects.as_mut().is_some_and(Objects::refresh);
        self.changed |= (self.config_maps.as_ref()).is_some_and(ConfigMaps::has_changed);
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        self.watch_modules().await;
        Some(self.wanted().await)
    }

    async fn refresh_config(&mut self, metrics: &ReloadMetrics) {
        let Some(file) = &mut self.config_file else {
            return;
        };
        if !file.changed().await {
            return;
        }
        self.changed = true;
        let path = file.path.clone();
        match read_aside(move || Config::read(&[path])).await {
            Ok(config) => {
                tracing::info!(file = %file.path.display(), "configuration read again");
                (self.config, self.config_error) = (config, None);
            }
            Err(error) => {
                metrics.count(false);
                tracing::error!(error, "bad configuration, so the last good one stays");
                self.config_error = Some(error);
            }
        }
    }

    async fn watch_modules(&mut self) {
        let mut before = std::mem::take(&mut self.modules);
        for policy in &self.config.policies {
            let module = &policy.spec.module;
            // Only a module that is no file has a key.
            let key = policy.spec.signature.as_ref().and_then(Signature::key_file);
            let path = policy.source.folder().join(key.unwrap_or(module));
            if (key.is_some() || is_file(module)) && !self.modules.contains_key(&path) {
                let file = match before.remove(&path) {
                    Some(file) => file,
                    None => WatchedFile::new(path.clone()).await,
                };
                self.modules.insert(path, file);
            }
        }
    }

    async fn wanted(&mut self) -> BTreeMap<Id, Wanted> {
        let mut all = BTreeMap::new();
        for mut policy in self.config.policies.clone() {
            let origin = match inline_key(&mut policy.spec, policy.source.folder()).await {
                Ok(()) => self.origin(&policy.spec.module, policy.source.folder()),
                Err(cause) => Origin::Failed(Failure::load(&policy.spec.module, cause)),
            };
            let wanted = Wanted {
                origin,
                spec: Some(policy.spec),
                generation: 0,
            };
            let (name, layer) = (policy.name, Layer::Configured);
            all.insert(Id { name, layer }, wanted);
        }
        let known = self.objects.as_ref().and_then(|all| all.known.clone());
        for object in known.unwrap_or_default() {
            all.insert(objects::id(&object), self.wanted_by(&object));
        }
        if let Some(config_maps) = &mut self.config_maps {
            config_maps.sweep();
        }
        all
    }

    fn wanted_by(&mut self, object: &Value) -> Wanted {
        let (origin, spec) = match objects::spec(object) {
            Ok(spec) => (self.origin(&spec.module, Path::new("")), Some(spec)),
            Err(failure) => (Origin::Failed(failure), objects::salvage(object)),
        };
        Wanted {
            spec,
            origin,
            generation: objects::generation(object),
        }
    }

    fn origin(&mut self, module: &str, folder: &Path) -> Origin {
        if is_file(module) {
            let folder = folder.to_owned();
            let file = self.modules.get(&folder.join(module));
            let stamp = file.and_then(|file| file.stamp);
            return Origin::File { folder, stamp };
        }
        match (module.starts_with(CONFIG_MAP_SCHEME), &mut self.config_maps) {
            (false, _) => Origin::Named,
            (true, Some(config_maps)) => config_maps.origin(module),
            (true, None) => Origin::Failed(Failure::load(module, SourceError::ConfigMap)),
        }
    }
}

/// Puts a key's text in place of its path, so that a new key is a new spec.
async fn inline_key(spec: &mut PolicySpec, folder: &Path) -> Result<(), String> {
    if let Some(signature) = &mut spec.signature
        && let Some(file) = signature.key_file().map(|file| folder.join(file))
    {
        // With a line's end, whatever the file holds is not taken for a path.
        signature.public_key = read_aside(move || read_key(&file)).await? + "\n";
    }
    Ok(())
}

fn is_file(module: &str) -> bool {
    let schemes = ["builtin:", OCI_SCHEME, CONFIG_MAP_SCHEME];
    !schemes.iter().any(|scheme| module.starts_with(scheme))
}
