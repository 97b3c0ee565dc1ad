//! What cases run against: one module, or a whole configuration.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use usher_lint::Catalog;
use usher_loader::{Config, Loader, PolicyDocument};
use usher_pipeline::{ByteSize, Pipeline, PolicySpec, Timeout};

use super::{Error, project};
use crate::set::Listing;

/// Cases are about answers, and must pass on a busy machine.
const TIMEOUT: Timeout = Timeout(Duration::from_secs(10));

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Limits {
    /// The time that one call may take [default: 10s, or the configuration's]
    #[arg(long, value_name = "DURATION", value_parser = unit::<Timeout>)]
    timeout: Option<Timeout>,

    /// The memory that one call may use [default: 64Mi, or the configuration's]
    #[arg(long, value_name = "SIZE", value_parser = unit::<ByteSize>)]
    memory: Option<ByteSize>,
}

impl Limits {
    /// For policies that have no limits of their own.
    pub fn or_patient(self) -> Self {
        Self {
            timeout: self.timeout.or(Some(TIMEOUT)),
            ..self
        }
    }

    pub fn apply(self, config: &mut Config) {
        for policy in &mut config.policies {
            let own = &mut policy.spec.limits;
            own.timeout = self.timeout.unwrap_or(own.timeout);
            own.memory = self.memory.unwrap_or(own.memory);
        }
    }
}

fn unit<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}

pub struct Target {
    config: Config,
    /// Whether it is a whole configuration, whose policies have their own settings.
    is_configured: bool,
}

impl Target {
    /// What the options name, or else the module of the cases' project.
    pub fn find(
        module: Option<&str>,
        config: &[PathBuf],
        cases: &[PathBuf],
        limits: Limits,
    ) -> Result<Self, Error> {
        let mut target = match (config, module) {
            ([], Some(module)) => Self::module(module),
            ([], None) => Self::module(&project::module(cases)?.to_string_lossy()),
            (paths, _) => Self {
                config: Config::read(paths)?,
                is_configured: true,
            },
        };
        limits.apply(&mut target.config);
        Ok(target)
    }

    /// A Policy that is named after its module and has every default but the timeout.
    pub fn module(reference: &str) -> Self {
        let last = reference.rsplit('/').next().unwrap_or(reference);
        let name = last.trim_start_matches("builtin:");
        let name = name.split([':', '@']).next().unwrap_or(name);
        let mut policy = PolicyDocument {
            name: name.trim_end_matches(".wasm").to_owned(),
            spec: PolicySpec::new(reference),
            source: Default::default(),
        };
        policy.spec.limits.timeout = TIMEOUT;
        // A case's `state` is all there to be looked up.
        policy.spec.lookups.namespaces = vec!["*".to_owned()];
        Self {
            config: Config {
                policies: vec![policy],
                ..Config::default()
            },
            is_configured: false,
        }
    }

    /// Its policies and where they came from, if it is a whole configuration.
    pub fn listing(&self, paths: &[PathBuf]) -> Option<Listing> {
        (self.is_configured).then(|| Listing::of_files(paths, &self.config))
    }

    pub async fn load(
        &self,
        loader: &Loader,
        settings: Option<&Map<String, Value>>,
    ) -> Result<Pipeline, Error> {
        let mut config = self.config.clone();
        if let Some(settings) = settings {
            if self.is_configured {
                return Err(Error::SettingsWithConfig);
            }
            config.policies[0].spec.settings.clone_from(settings);
        }
        let pipeline = loader.load_all(&config).await.map_err(Error::Policies)?;
        if self.is_configured {
            crate::set::warn(&config, &pipeline, &Catalog::built_in());
        }
        Ok(pipeline)
    }

    /// Whether a case's own settings, and not the module or file, caused this.
    pub fn blames_settings(&self, error: &Error) -> bool {
        use usher_loader::Cause::Module;
        use usher_sandbox::LoadError::Settings;
        match error {
            Error::SettingsWithConfig => true,
            Error::Policies(failures) if !self.is_configured => {
                (failures.iter()).all(|failure| matches!(failure.cause, Module(Settings(_))))
            }
            _ => false,
        }
    }
}
