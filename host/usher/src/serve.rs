//! `usher serve`.

mod audit;
mod election;
mod install;
mod limits;
mod logging;
mod memory;
mod release;
mod services;
mod shutdown;
mod source;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use usher_cluster::Cluster;
use usher_controllers::Installation;
use usher_controllers::reload::{Inputs, LastGood, Reloader, object_check};
use usher_controllers::replicas::Heartbeat;
use usher_loader::{Loader, Purpose, default_cache_dir};
use usher_server::Server;

pub use self::install::{DEFAULT_NAME, duration};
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

    /// The policies: a file, a folder or builtin:default; may be repeated [default: builtin:default]
    #[arg(long, value_name = "PATH")]
    config: Vec<PathBuf>,

    /// Also run the cluster's Policy objects, and write their status
    #[arg(long, conflicts_with = "state")]
    watch_policies: bool,

    #[command(flatten)]
    importing: usher_controllers::reload::Importing,

    #[command(flatten)]
    source: source::SourceOptions,

    #[command(flatten)]
    services: services::ServiceOptions,

    #[command(flatten)]
    election: election::Election,

    /// How long to keep serving after SIGTERM, while the API server stops calling
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    shutdown_delay: u64,

    #[command(flatten)]
    audit: audit::AuditOptions,

    /// Name the policies that changed an object in its annotation usher.dev/defaulted-by
    #[arg(long)]
    annotate: bool,

    #[command(flatten)]
    limits: limits::LimitOptions,

    #[command(flatten)]
    log: logging::LogOptions,
}

impl Options {
    /// The Usher that this server is a replica of, unless it only reads the cluster.
    fn installation(&self, cluster: &Cluster) -> Option<Installation> {
        let watching = self.watch_policies.then_some(Installation::UNREGISTERED);
        Some(Installation {
            name: self.install.register.as_deref().or(watching)?.to_owned(),
            namespace: self.source.namespace(cluster),
        })
    }
}

pub fn run(options: Options) -> Outcome {
    let runtime = memory::frugal_runtime()?;
    options.log.install();
    let outcome = runtime.block_on(serve(options));
    // A policy that is still compiling must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(options: Options) -> Outcome {
    let mut signals = Signals::catch()?;
    let tls = options.install.open()?;
    let source = options.source.open().await?;
    let installed = source
        .cluster()
        .and_then(|cluster| Some((cluster.clone(), options.installation(cluster)?)));
    let last_good =
        (installed.clone()).map(|(cluster, installation)| LastGood::new(cluster, installation));
    let mut inputs = Inputs::open(&options.config, last_good.as_ref()).await?;
    if let Some(cluster) = source.cluster() {
        release::follow(cluster.clone());
        inputs.read_config_maps(cluster, options.source.namespace(cluster));
    }
    if options.watch_policies {
        inputs.watch_policies(source.cluster().ok_or(source::Error::NoCluster)?);
    }
    if options.importing.is_on() {
        let cluster = source.cluster().ok_or(source::Error::NothingToImport)?;
        inputs.import(cluster, options.importing.clone());
    }
    let loader = Loader::new(Purpose::Serving, default_cache_dir())?;

    // Listening comes first, so that the probes answer while policies compile.
    let server = Server::start(
        &options.listen,
        &options.admin_listen,
        tls.identity(),
        options.limits.for_server(options.annotate),
    )
    .await?;
    let handle = Arc::clone(server.handle());
    let threads = tokio::runtime::Handle::current().metrics().num_workers();
    loader.sandbox().work_within(handle.memory(), threads);
    let election = &options.election;
    (options.audit).start(source.cluster(), &options.source, election, &handle)?;
    if let Some((cluster, installation)) = installed.as_ref().filter(|_| options.watch_policies) {
        handle.check_own_objects(object_check(cluster, installation, &loader));
    }
    let cluster = source.cluster().cloned();
    let mut reloader = Reloader::new(inputs, source, loader, Arc::clone(&handle));
    if let Some(last_good) = last_good {
        reloader.join(last_good);
    }
    let report = reloader.own_report();
    tls.start(cluster.as_ref(), &options.source, &handle, &report)?;
    (options.services).start(cluster.as_ref(), &options.source, &options.election)?;
    tokio::spawn(reloader.run());
    let heartbeat = installed
        .map(|(cluster, installation)| Heartbeat::start(cluster, installation, handle, report));

    let delay = match signals.next().await {
        Stop::Terminate => Duration::from_secs(options.shutdown_delay),
        Stop::Interrupt => Duration::ZERO,
    };
    tokio::join!(options.election.leave(), signals.shut_down(server, delay));
    if let Some(heartbeat) = heartbeat {
        heartbeat.stop().await;
    }
    Ok(ExitCode::SUCCESS)
}
