//! `make bench`: Usher beside its peers, with the server on one core and the
//! load on another. It needs Linux, for `/proc` and `taskset`.

mod api_server;
mod audit;
mod check;
mod comparison;
mod configs;
mod everyday;
mod gatekeeper;
mod large_cluster;
mod load;
mod measure;
mod peers;
mod process;
mod scaling;
mod scenarios;
mod start_up;

use std::error::Error;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use url::Url;

use process::Cores;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Measures Usher, and prints each result as a Markdown table.
#[derive(Parser)]
struct Options {
    /// What to measure; by default, everything.
    parts: Vec<Part>,
    /// How long to time each row.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// How many connections to keep busy.
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
    /// A further validating webhook to compare. It must refuse privileged Pods.
    #[arg(long, value_name = "URL")]
    peer: Vec<Url>,
    /// The certificate that signed those of the `https` peers, as an absolute path.
    #[arg(long, value_name = "FILE", requires = "peer")]
    peer_ca: Option<PathBuf>,
    /// A clone of open-policy-agent/gatekeeper-library, for the part `gatekeeper`, as an absolute path.
    #[arg(long, value_name = "FOLDER")]
    gatekeeper_library: Option<PathBuf>,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The webhook beside OPA and each `--peer`.
    Peers,
    /// Gatekeeper's library, beside OPA on the same Rego.
    Gatekeeper,
    /// More policies, and larger requests.
    Scaling,
    /// `fill` and a cached signature check, each beside a small policy.
    Everyday,
    /// What admission adds to a create through a real API server.
    ApiServer,
    /// `usher check` of one file, beside `opa eval`.
    StartUp,
    /// `usher check` of 1,000 to 10,000 manifests.
    Check,
    /// `usher audit` of 1,000 to 10,000 workloads.
    Audit,
    /// The webhook in a cluster with 10,000 Secrets and ConfigMaps.
    Large,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if !options.bench {
        println!("The benchmark is not a test: run `make bench`.");
        return Ok(());
    }
    let cores = Cores::permitted()?;
    println!("{}, cores {}", process::cpu_model(), cores.all);
    if cfg!(debug_assertions) {
        println!("This is an unoptimised build, so the figures say nothing about a release.");
    }
    let chosen = |part: &&Part| options.parts.is_empty() || options.parts.contains(part);
    for part in Part::value_variants().iter().filter(chosen) {
        match part {
            Part::Peers => comparison::run(&cores, &options),
            Part::Gatekeeper => gatekeeper::run(&cores, &options),
            Part::Scaling => scaling::run(&cores, &options),
            Part::Everyday => everyday::run(&cores, &options),
            Part::ApiServer => api_server::run(),
            Part::StartUp => start_up::run(),
            Part::Check => check::run(),
            Part::Audit => audit::run(),
            Part::Large => large_cluster::run(&cores, &options),
        }?;
    }
    Ok(())
}
