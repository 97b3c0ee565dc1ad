//! The set of policies that a command runs: those of `--config` and, if asked, the cluster's.

mod args;
mod listing;
mod loaded;
mod problems;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::Cluster;
use usher_cluster_policies::{ClusterPolicies, LeftOut, Member, SeveralInstallations, Version};
use usher_kubernetes::workloads::WorkloadTypes;
use usher_lint::Catalog;
use usher_loader::{Config, ConfigError, Loader, Purpose, default_cache_dir};

use crate::style::escape;
pub use args::ClusterArgs;
pub use listing::{Listed, Listing, print_notices};
pub use loaded::{LoadedSet, namespaces_of};
pub use problems::{Located, catalog, locate, warn};

/// How many objects it takes to be worth snapshotting each policy.
const MANY_OBJECTS: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("--config has no Policy documents; add builtin:default to run the default ones")]
    NoPolicies,
    #[error(
        "--config has nothing to run; a ConstraintTemplate needs a constraint, and an exception its policy"
    )]
    OnlyParts,
    #[error("--cluster-policies found no policy to run{}", .0.iter().map(|why| format!("\n  {}", escape(why))).collect::<String>())]
    NoClusterPolicies(Vec<String>),
    #[error(transparent)]
    Engine(#[from] usher_sandbox::EngineError),
    #[error("{}", .0.iter().map(escape).collect::<Vec<_>>().join("\nerror: "))]
    Policies(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error(transparent)]
    Installations(#[from] SeveralInstallations),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// A set whose documents have been read, and whose modules have not.
#[derive(Clone)]
pub struct Set {
    paths: Vec<PathBuf>,
    config: Config,
    /// With `--cluster-policies`, what `config` adds to and overrides.
    cluster: Option<Arc<ClusterPolicies>>,
}

impl Set {
    /// Reads files, folders and `builtin:default`. Given none, it reads the last.
    pub fn read(paths: &[PathBuf]) -> Result<Self, ConfigError> {
        Self::read_for(paths, &ClusterArgs::default())
    }

    /// The same, but with `--cluster-policies` the default set runs only if it is named.
    pub fn read_for(paths: &[PathBuf], args: &ClusterArgs) -> Result<Self, ConfigError> {
        let config = match args.cluster_policies {
            true if paths.is_empty() => Config::default(),
            true => Config::read_unlinked(paths)?,
            false => Config::read(paths)?,
        };
        Ok(Self {
            paths: paths.to_vec(),
            config,
            cluster: None,
        })
    }

    /// Adds the cluster's policies if they were asked for. If not, it starts to find out
    /// whether there are any.
    pub async fn join(
        &mut self,
        cluster: Option<&Arc<Cluster>>,
        args: &ClusterArgs,
    ) -> Result<Hint, JoinError> {
        if let Some(cluster) = cluster
            && let Ok(release) = cluster.release().await
        {
            release.choose();
        }
        let Some(cluster) = cluster.filter(|_| args.cluster_policies) else {
            return Ok(Hint(cluster.map(LeftOut::ask)));
        };
        let policies = ClusterPolicies::read(cluster, args.installation.as_ref()).await?;
        self.config.link(&policies.imports())?;
        self.cluster = Some(Arc::new(policies));
        Ok(Hint(None))
    }

    /// The same documents, with the cluster's policies that another set has joined.
    pub fn in_cluster_of(mut self, other: &Self) -> Result<Self, ConfigError> {
        self.cluster.clone_from(&other.cluster);
        if let Some(cluster) = &self.cluster {
            self.config.link(&cluster.imports())?;
        }
        Ok(self)
    }

    /// The documents of `--config` alone.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn workload_types(&self) -> WorkloadTypes {
        match &self.cluster {
            Some(cluster) => {
                let all = cluster.workload_kinds(&self.config).into_iter();
                all.map(|it| it.declared).collect()
            }
            None => self.config.workload_types(),
        }
    }

    /// Loads it to judge about this many objects.
    pub async fn load_quietly(&self, objects: usize) -> Result<LoadedSet, LoadError> {
        let purpose = match objects < MANY_OBJECTS {
            true => Purpose::FewObjects,
            false => Purpose::ManyObjects,
        };
        let loader = Loader::new(purpose, default_cache_dir())?;
        let Some(cluster) = &self.cluster else {
            let members = load_files(&loader, &self.config).await?;
            return Ok(LoadedSet::new(self, loader, members, Vec::new()));
        };
        let in_force = cluster.load(&loader, &self.config).await;
        let in_force = in_force.map_err(LoadError::Policies)?;
        let notices = [cluster.notices.clone(), in_force.notices].concat();
        Ok(LoadedSet::new(self, loader, in_force.members, notices))
    }

    /// The same, for a command that gives verdicts. It refuses a set with no
    /// policies, and warns of rules that cannot do what they say.
    pub async fn load(&self, objects: usize, catalog: &Catalog) -> Result<LoadedSet, LoadError> {
        if self.cluster.is_none() && self.config.policies.is_empty() {
            return Err(match self.config.imports.is_empty() {
                true => LoadError::NoPolicies,
                false => LoadError::OnlyParts,
            });
        }
        let loaded = self.load_quietly(objects).await?;
        loaded.require_policies()?;
        loaded.warn(catalog);
        Ok(loaded)
    }
}

async fn load_files(loader: &Loader, config: &Config) -> Result<Vec<Member>, LoadError> {
    let (mut members, mut failures) = (Vec::new(), Vec::new());
    for (document, result) in config.policies.iter().zip(loader.load_each(config).await) {
        match result {
            Ok(loaded) => members.push(Member {
                name: document.name.clone(),
                source: document.source.clone(),
                version: Version::Current(loaded.policy),
            }),
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    failures.extend(
        loader
            .check_spare(config)
            .await
            .iter()
            .map(ToString::to_string),
    );
    match failures.is_empty() {
        true => Ok(members),
        false => Err(LoadError::Policies(failures)),
    }
}

/// The note that names `--cluster-policies`, if the cluster turns out to have policies.
#[must_use]
pub struct Hint(Option<LeftOut>);

impl Hint {
    /// `prefix` tells one cluster from another.
    pub async fn print(self, prefix: &str) {
        if let Some(question) = self.0
            && let Some(sentence) = question.describe().await
        {
            let text = escape(format!("note: {prefix}{sentence}"));
            writeln!(io::stderr(), "{text}").ok();
        }
    }
}
