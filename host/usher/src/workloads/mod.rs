//! `usher workloads`: what is running, as one list or one at a time.

mod findings;
mod row;
mod show;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use usher_inventory::{Id, Inventory, Source};

use crate::cli::{Outcome, print};
use crate::set::{ClusterArgs, Listing, Set, print_notices};
use crate::style::escape;
use crate::survey::partial::Partial;
use crate::survey::{Format, Progress, SourceArgs, Table};
use row::Row;

#[derive(clap::Args)]
pub struct Args {
    /// Show one workload, given as kind:namespace:name. A Pod stands for its top owner
    id: Option<String>,

    /// After the list, print each change to it
    #[arg(short, long, conflicts_with_all = ["id", "state"])]
    watch: bool,

    /// The custom workload kinds, and the policies that give a workload's findings
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    config: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    source: SourceArgs,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
struct List<'a> {
    workloads: Vec<Row<'a>>,
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    partial: Partial,
}

pub fn run(args: &Args) -> Outcome {
    crate::cli::block_on(survey(args))
}

async fn survey(args: &Args) -> Outcome {
    let mut set = Set::read_for(&args.config, &args.cluster)?;
    let cluster = args.source.connect().await?;
    let hint = set.join(cluster.as_ref(), &args.cluster).await?;
    let types = set.workload_types();
    let id = args
        .id
        .as_deref()
        .map(|id| Id::parse(id, &types))
        .transpose()?;
    let namespace = args.source.namespace.as_deref();
    if let (Some(id), Some(namespace)) = (&id, namespace)
        && id.namespace != namespace
    {
        return Err(escape(format!(
            "{id} is not in the namespace given by -n, {namespace}"
        ))
        .into());
    }
    let source = args.source.open(cluster, &types)?;
    if let Some(id) = id {
        let outcome = show::run(&source, &id, &set, args.output).await;
        hint.print("").await;
        return outcome;
    }
    let listing = Listing::unused(&set);
    print_notices(&listing.notices, "");
    if args.output == Format::Table && (args.cluster.cluster_policies || !args.config.is_empty()) {
        let sources = listing.sources();
        writeln!(
            io::stderr(),
            "note: {sources}; none ran, since only `usher workloads ID` has findings"
        )
        .ok();
    }
    if let Some(cluster) = source.cluster().filter(|_| args.watch) {
        let watching = watch::run(cluster, &types, namespace, args.output);
        return tokio::join!(watching, hint.print("")).0;
    }
    let outcome = list(&source, namespace, listing, args.output).await;
    hint.print("").await;
    outcome
}

async fn list(
    source: &Source,
    namespace: Option<&str>,
    listing: Listing,
    format: Format,
) -> Outcome {
    let (mut inventory, mut progress) = (
        Inventory::new(source.workloads()),
        Progress::new("objects read"),
    );
    for kind in source.workloads().all() {
        let keep = |object| {
            inventory.insert(&object);
            progress.tick();
        };
        source.each(&kind.pattern(), namespace, keep).await?;
    }
    drop(progress);
    let list = List {
        workloads: inventory.tops().map(Row::new).collect(),
        partial: Partial::new(source.gaps()).lacking_policies(listing.has_unread()),
        listing,
    };
    list.partial.warn();
    print(&match format {
        Format::Json => serde_json::to_string_pretty(&list)? + "\n",
        Format::Table => table(&list.workloads) + &list.partial.footer(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn table(rows: &[Row]) -> String {
    if rows.is_empty() {
        return "No workloads found.\n".to_owned();
    }
    let mut table = Table::new(&row::HEADER);
    rows.iter().for_each(|row| table.row(row.cells()));
    table.render()
}
