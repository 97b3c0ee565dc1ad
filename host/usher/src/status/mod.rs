//! `usher status`.

mod render;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use usher_cluster::Cluster;
use usher_controllers::Installation;
use usher_controllers::health::{Health, HealthError, Reachability};

use crate::cli::{self, Outcome};
use crate::survey::Format;

const RECHECK: Duration = Duration::from_secs(2);
/// Ample time for a ready replica to be added to its Service. After that, waiting will not help.
const UNREACHABLE_FOR_GOOD: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 it is working, 1 something is wrong, 2 the cluster could not be read."
)]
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
    let installation = Installation {
        namespace: args.namespace.clone().unwrap_or("usher-system".to_owned()),
        name: args.name.clone().unwrap_or("usher".to_owned()),
    };
    let health = settled(&cluster, &installation, args.wait.unwrap_or_default()).await?;
    let is_working = health.findings.problems.is_empty();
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
    Ok(u8::from(!is_working).into())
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
        if health.findings.problems.is_empty() || is_hopeless || started.elapsed() >= wait {
            return Ok(health);
        }
        tokio::time::sleep(RECHECK).await;
    }
}
