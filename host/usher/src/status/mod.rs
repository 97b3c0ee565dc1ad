//! `usher status`.

mod render;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use usher_cluster::{Cluster, Retries};
use usher_cluster_policies::installations;
use usher_controllers::Installation;
use usher_controllers::health::{self, Health, HealthError, Reachability};

use crate::cli::{self, Fallible, Outcome};
use crate::serve::DEFAULT_NAME;
use crate::survey::Format;

const RECHECK: Duration = Duration::from_secs(2);
/// Ample time for a ready replica to be added to its Service. After that, waiting will not help.
const UNREACHABLE_FOR_GOOD: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 it is working, 1 something is wrong, 2 it could not tell.")]
pub struct Args {
    /// Usher's namespace [default: that of the only installation]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,

    /// The name of its webhook configurations [default: that of the only installation]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,

    /// Wait this long, such as 5m, for nothing to be wrong
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,

    /// The kubeconfig, in place of kubectl's
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    crate::serve::duration(text).ok_or("it is not a duration, such as 90s or 5m")
}

pub fn run(args: &Args) -> Outcome {
    cli::block_on(status(args))
}

async fn status(args: &Args) -> Outcome {
    let cluster = match Cluster::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await
    {
        // The chart runs this command in a Pod.
        Err(error) if args.kubeconfig.is_none() && args.context.is_none() => {
            Cluster::in_cluster()?.ok_or(error)?
        }
        connected => connected?,
    };
    cluster.probe().await?;
    let installation = find(&cluster, args).await?;
    let health = settled(&cluster, &installation, args.wait.unwrap_or_default()).await?;
    let is_working = health.is_working();
    cli::print(&match args.output {
        Format::Table => render::text(&installation, &health),
        Format::Json => {
            let mut json = json!({"namespace": installation.namespace, "name": installation.name, "working": is_working});
            for (key, value) in json!(health).as_object().into_iter().flatten() {
                json[key] = value.clone();
            }
            format!("{json:#}\n")
        }
    })?;
    Ok(is_working.map_or(cli::FAILED, |it| u8::from(!it)).into())
}

/// The one installation that the flags leave. If none is found, the usual place is looked at.
async fn find(cluster: &Cluster, args: &Args) -> Fallible<Installation> {
    let usual = Installation {
        namespace: args
            .namespace
            .as_deref()
            .unwrap_or("usher-system")
            .to_owned(),
        name: args.name.as_deref().unwrap_or(DEFAULT_NAME).to_owned(),
    };
    if args.namespace.is_some() && args.name.is_some() {
        return Ok(usual);
    }
    // A user who may not search the cluster may still read that place.
    let mut found = health::registered(cluster).await.unwrap_or_default();
    found.extend(
        installations(cluster, Retries::Usual)
            .await
            .unwrap_or_default(),
    );
    let fits = |flag: &Option<String>, own: &String| flag.as_ref().is_none_or(|flag| flag == own);
    found.retain(|it| fits(&args.namespace, &it.namespace) && fits(&args.name, &it.name));
    if found.len() > 1 {
        let names = Vec::from_iter(found.iter().map(ToString::to_string)).join(", ");
        return Err(format!(
            "Usher is installed more than once: {names}; choose one with -n or --name"
        )
        .into());
    }
    Ok(found.pop_first().unwrap_or(usual))
}

/// The installation's state once nothing is wrong, or once waiting is over.
async fn settled(
    cluster: &Cluster,
    installation: &Installation,
    wait: Duration,
) -> Result<Health, HealthError> {
    let (started, mut unreachable_since) = (Instant::now(), None);
    loop {
        let health = Health::of(cluster, installation).await?;
        let is_cut_off = matches!(health.reachability, Reachability::Unreachable(_))
            && health.ready_replicas() > 0;
        unreachable_since = is_cut_off.then(|| unreachable_since.unwrap_or_else(Instant::now));
        let is_hopeless =
            unreachable_since.is_some_and(|since| since.elapsed() >= UNREACHABLE_FOR_GOOD);
        if health.is_working() == Some(true) || is_hopeless || started.elapsed() >= wait {
            return Ok(health);
        }
        tokio::time::sleep(RECHECK).await;
    }
}
