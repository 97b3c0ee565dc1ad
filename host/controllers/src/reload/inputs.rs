//! Everything that decides which policies should run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::Cluster;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_loader::{Config, ConfigError, SourceError, read_key};
use usher_pipeline::{ModuleRef, PolicySpec};
use usher_server::ReloadMetrics;

use crate::reload::config_maps::ConfigMaps;
use crate::reload::files::{WatchedFile, any_changed, read_blocking};
use crate::reload::imported::{Imported, Importing};
use crate::reload::objects::{self, Objects};
use crate::reload::status_writer::StatusWriter;
use crate::reload::wanted::{Failure, Id, Layer, Origin, Wanted};
use crate::reload::{LastGood, crd, workload_kinds};

/// The configuration, Policy objects, and the modules that they name.
pub struct Inputs {
    config: Config,
    config_files: Vec<WatchedFile>,
    /// Why `config` is not what the file now says.
    pub(crate) config_error: Option<String>,
    /// Of what the file said when it was last read.
    pub(crate) config_digest: Option<String>,
    is_config_unsaved: bool,
    /// Modules and public keys.
    modules: BTreeMap<PathBuf, WatchedFile>,
    config_maps: Option<ConfigMaps>,
    objects: Option<Objects>,
    workload_kinds: Option<Objects>,
    imported: Option<Imported>,
    /// As of the last poll.
    pub(crate) workloads: WorkloadTypes,
    pub(crate) writer: Option<StatusWriter>,
    changed: bool,
}

impl Inputs {
    /// Reads the paths of a set or, given none, the default one. If they are
    /// unusable, the last good set stands in, as it does in a running server.
    pub async fn open(
        paths: &[PathBuf],
        last_good: Option<&LastGood>,
    ) -> Result<Self, ConfigError> {
        let mut config_files = Vec::new();
        for path in paths {
            config_files.push(WatchedFile::new(path.clone()).await);
        }
        let config_digest = digest_of(paths).await;
        let (config, config_error) = match Config::read(paths) {
            Ok(config) => (config, None),
            Err(error) => {
                let stored = match paths.first().zip(last_good) {
                    Some((file, last_good)) => last_good.config(file).await.unwrap_or_default(),
                    None => None,
                };
                let Some(config) = stored else {
                    return Err(error);
                };
                tracing::error!(%error, "bad configuration, so the last good one runs");
                (config, Some(error.to_string()))
            }
        };
        Ok(Self {
            is_config_unsaved: config_error.is_none() && !paths.is_empty(),
            config,
            config_files,
            config_error,
            config_digest,
            modules: BTreeMap::new(),
            config_maps: None,
            objects: None,
            workload_kinds: None,
            imported: None,
            workloads: WorkloadTypes::default(),
            writer: None,
            changed: true,
        })
    }

    /// Lets modules come from the ConfigMaps of a namespace.
    pub fn read_config_maps(&mut self, cluster: &Arc<Cluster>, namespace: String) {
        self.config_maps = Some(ConfigMaps::new(Arc::clone(cluster), namespace));
    }

    /// Adds the cluster's Policy and WorkloadKind objects, and writes each Policy's status.
    pub fn watch_policies(&mut self, cluster: &Arc<Cluster>) {
        let objects = Objects::watch(cluster, crd::resource());
        self.workload_kinds = Some(Objects::watch(cluster, crd::workload_kinds()));
        self.writer = Some(StatusWriter::start(
            Arc::clone(cluster),
            objects.store.clone(),
        ));
        self.objects = Some(objects);
    }

    /// Adds the policies that Kyverno and Gatekeeper have in the cluster.
    pub fn import(&mut self, cluster: &Arc<Cluster>, options: Importing) {
        self.imported = Some(Imported::watch(cluster, options));
    }

    fn imported_kinds(&self) -> impl Iterator<Item = &Objects> {
        self.imported.iter().flat_map(|it| it.kinds.values())
    }

    /// Whether the objects, if any are wanted, have been listed.
    pub(crate) fn is_complete(&self) -> bool {
        let mut watched =
            (self.objects.iter().chain(&self.workload_kinds)).chain(self.imported_kinds());
        watched.all(|objects| objects.known.is_some())
    }

    pub(crate) fn watches_policies(&self) -> bool {
        self.objects.is_some()
    }

    /// Whether RBAC keeps it from knowing the Policy objects, or another tool's.
    pub(crate) fn are_objects_refused(&self) -> bool {
        (self.objects.iter().chain(self.imported_kinds())).any(|all| all.is_refused)
    }

    /// The configuration, once after each time that its file was read.
    pub(crate) fn take_unsaved_config(&mut self) -> Option<&Config> {
        std::mem::take(&mut self.is_config_unsaved).then_some(&self.config)
    }

    /// What should run, if that may have changed.
    pub(crate) async fn poll(&mut self, metrics: &ReloadMetrics) -> Option<BTreeMap<Id, Wanted>> {
        self.refresh_config(metrics).await;
        self.changed |= any_changed(self.modules.values_mut()).await;
        for objects in self.objects.iter_mut().chain(&mut self.workload_kinds) {
            self.changed |= objects.refresh();
        }
        self.changed |= self.imported.as_mut().is_some_and(Imported::refresh);
        self.changed |= (self.config_maps.as_ref()).is_some_and(ConfigMaps::has_changed);
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        let objects = (self.workload_kinds.as_ref()).and_then(|all| all.known.as_deref());
        self.workloads = workload_kinds::declared(objects.unwrap_or_default(), &self.config);
        self.watch_modules().await;
        Some(self.wanted().await)
    }

    async fn refresh_config(&mut self, metrics: &ReloadMetrics) {
        if !any_changed(&mut self.config_files).await {
            return;
        }
        self.changed = true;
        let paths: Vec<_> = self.config_files.iter().map(|it| it.path.clone()).collect();
        self.config_digest = digest_of(&paths).await;
        match read_blocking(move || Config::read(&paths)).await {
            Ok(config) => {
                tracing::info!("configuration read again");
                (self.config, self.config_error) = (config, None);
                self.is_config_unsaved = true;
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
            let name = match (&policy.spec.module, &policy.spec.signature) {
                (ModuleRef::File(path), _) => Some(path.as_str()),
                (_, signature) => signature.as_ref().and_then(|it| it.key_file()),
            };
            if let Some(path) = name.map(|name| policy.source.folder().join(name))
                && !self.modules.contains_key(&path)
            {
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
        let imported = self.imported.as_ref().map(|it| it.policies(&self.config));
        for mut policy in [self.config.policies.clone(), imported.unwrap_or_default()].concat() {
            let origin = match inline_key(&mut policy.spec, policy.source.folder()).await {
                Ok(()) => self.origin(&policy.spec.module, policy.source.folder()),
                Err(cause) => Origin::Failed(Failure::load(&policy.spec.module, cause)),
            };
            let wanted = Wanted {
                origin,
                folder: policy.source.folder().to_owned(),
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
            folder: PathBuf::new(),
            generation: objects::generation(object),
        }
    }

    fn origin(&mut self, module: &ModuleRef, folder: &Path) -> Origin {
        match (module, &mut self.config_maps) {
            (ModuleRef::Builtin(_) | ModuleRef::Oci(_), _) => Origin::Named,
            (ModuleRef::File(path), _) => {
                let file = self.modules.get(&folder.join(path));
                Origin::File(file.and_then(|file| file.stamp))
            }
            (ModuleRef::ConfigMap(_), Some(config_maps)) => config_maps.origin(module),
            (ModuleRef::ConfigMap(_), None) => {
                Origin::Failed(Failure::load(module, SourceError::ConfigMap))
            }
        }
    }
}

/// None for a pipe, which can be read only once.
async fn digest_of(paths: &[PathBuf]) -> Option<String> {
    let [file] = paths else { return None };
    let file = Some(file.clone()).filter(|it| it.is_file())?;
    read_blocking(|| std::fs::read(file))
        .await
        .ok()
        .map(crate::replicas::digest)
}

/// Puts a key's text in place of its path, so that a new key is a new spec.
async fn inline_key(spec: &mut PolicySpec, folder: &Path) -> Result<(), String> {
    if let Some(signature) = &mut spec.signature
        && let Some(file) = signature.key_file().map(|file| folder.join(file))
    {
        // The newline keeps the text from being taken for a path, whatever the file holds.
        signature.public_key = read_blocking(move || read_key(&file)).await? + "\n";
    }
    Ok(())
}
