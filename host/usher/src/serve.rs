//! `usher serve`.

mod install;
mod limits;
mod logging;
mod memory;
mod shutdown;
mod source;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use usher_loader::{Config, Loader, Purpose, default_cache_dir};
use usher_pipeline::{NoLookups, Pipeline};
use usher_server::Server;

use self::shutdown::{Signals, Stop};
use crate::cli::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// The webhook's TLS address: HOST:PORT, or :PORT for every interface
    #[arg(long, value_name = "ADDR", default_value = ":8443")]
    listen: String,

    /// The plain-HTTP address of /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = ":8080")]
    admin_listen: String,

    #[command(flatten)]
    install: install::InstallOptions,

    /// The policies [default: those of `usher config default`]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Also run the cluster's Policy objects, and write their status
    #[arg(long, conflicts_with = "state")]
    watch_policies: bool,

    #[command(flatten)]
    source: source::SourceOptions,

    /// How long to keep serving after SIGTERM, while the API server stops calling
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    shutdown_delay: u64,

    /// Name the policies that changed an object in its annotation usher.dev/defaulted-by
    #[arg(long)]
    annotate: bool,

    #[command(flatten)]
    limits: limits::LimitOptions,

    #[command(flatten)]
    log: logging::LogOptions,
}

pub fn run(options: Options) -> Outcome {
    options.log.install();
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.spawn(memory::give_back());
    let outcome = runtime.block_on(serve(options));
    // A policy that is still compiling must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(options: Options) -> Outcome {
    let mut signals = Signals::catch()?;
    let installation = options.install.open()?;
    let config = Config::read(options.config.as_deref())?;
    let source = options.source.open().await?;
    let loader = Loader::new(Purpose::Serving, default_cache_dir())?;

    // Listening comes first, so that the probes answer while policies compile.
    let server = Server::start(
        &options.listen,
        &options.admin_listen,
        installation.identity(),
        options.limits.for_server(options.annotate),
    )
    .await?;
    let handle = Arc::clone(server.handle());
    installation.start(source.cluster(), &options.source, &handle)?;
    tokio::spawn(async move {
        source.feed(load(&loader, &config).await, &handle).await;
        tracing::info!(policies = config.policies.len(), "ready");
    });

    let delay = match signals.next().await {
        Stop::Terminate => Duration::from_secs(options.shutdown_delay),
        Stop::Interrupt => Duration::ZERO,
    };
    signals.shut_down(server, delay).await;
    Ok(ExitCode::SUCCESS)
}

/// Every policy, with a stand-in for each that does not load.
async fn load(loader: &Loader, config: &Config) -> Pipeline {
    let mut policies = Vec::new();
    for (result, document) in loader
        .load_each(config)
        .await
        .into_iter()
        .zip(&config.policies)
    {
        let (policy, module) = (&document.name, &document.spec.module);
        policies.push(match result {
            Ok(loaded) => {
                tracing::info!(policy, module, digest = loaded.digest, "policy loaded");
                loaded.policy
            }
            Err(failure) => {
                let error = failure.cause.to_string();
                tracing::error!(
                    policy,
                    module,
                    error,
                    "policy not loaded, so its onError decides"
                );
                failure.stand_in(document)
            }
        });
    }
    Pipeline::new(policies, Arc::new(NoLookups))
}
