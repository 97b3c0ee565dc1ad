//! `usher audit`: what the policies say of what exists, or would after a change.

mod render;
mod reviews;
mod sets;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use usher_audit::{Coverage, Judge, Objects, exceptions_in, lookups_in, on_every_core};
use usher_cluster::Cluster;
use usher_inventory::Gap;
use usher_pipeline::{Action, Lookups, NoLookups, Pipeline};

use self::render::{Results, Scope};
use self::reviews::Recorded;
use self::sets::Sets;
use crate::cli::{FAILED, Fallible, Outcome, block_on, print};
use crate::set::{ClusterArgs, print_notices};
use crate::style::escape;
use crate::survey::partial::Partial;
use crate::survey::{Format, Progress, SourceArgs};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 nothing is denied (with --baseline: nothing more), \
                        1 something is, 2 the audit could not be done, or lacked some of the cluster's policies."
)]
pub struct Args {
    /// The policies [default: those of `usher config default`]
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    config: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    /// Show only what would change if --config replaced these policies [with no value: the cluster's]
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    baseline: Option<Option<PathBuf>>,

    /// Compare over these recorded AdmissionReviews, in place of what exists
    #[arg(long, value_name = "FILE|DIR|-", requires = "baseline")]
    reviews: Vec<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

impl Args {
    /// Recorded requests need no cluster, so for them one is read only if it is named.
    fn reads_objects(&self) -> bool {
        let from = &self.source;
        self.reviews.is_empty()
            || self.cluster.cluster_policies
            || !from.state.is_empty()
            || from.kubeconfig.is_some()
            || from.context.is_some()
    }
}

/// All that was read from the cluster or the dump.
struct Snapshot {
    objects: Arc<Objects>,
    lookups: Arc<dyn Lookups>,
    gaps: Vec<Gap>,
}

impl Snapshot {
    async fn read(
        args: &Args,
        cluster: Option<Arc<Cluster>>,
        policies: &Pipeline,
        coverage: &Coverage,
    ) -> Fallible<Self> {
        if !args.reads_objects() {
            return Ok(Self {
                objects: Arc::default(),
                lookups: Arc::new(NoLookups),
                gaps: Vec::new(),
            });
        }
        let source = args.source.open(cluster, policies.workloads())?;
        let namespace = args.source.namespace.as_deref();
        let mut progress = Progress::new("objects read");
        let objects = Objects::read(&source, coverage, namespace, || progress.tick()).await?;
        let objects = Arc::new(objects);
        Ok(Self {
            lookups: lookups_in(&source, policies, namespace, Arc::clone(&objects)).await?,
            objects,
            gaps: source.gaps(),
        })
    }
}

pub fn run(args: &Args) -> Outcome {
    block_on(audit(args))
}

async fn audit(args: &Args) -> Outcome {
    let (mut sets, cluster, hint) = Sets::load(args).await?;
    let all = sets.all();
    let coverage = Coverage::of(&all);
    let snapshot = Snapshot::read(args, cluster, &all, &coverage).await?;
    hint.print("").await;

    let mut errors = Vec::new();
    let recorded = recorded(args, &mut errors)?;
    let namespaces: Vec<&str> = match &recorded {
        Some(all) => all
            .iter()
            .map(|it| &*it.subject.request.namespace)
            .collect(),
        None => snapshot.objects.namespaces().collect(),
    };
    let uncovered = sets.keep_to_covered(&namespaces).await;
    let results = judge(&sets, &snapshot, recorded.as_deref())?;
    let mut scope = match &recorded {
        Some(all) => Scope::reviews(all.len()),
        None => Scope::objects(snapshot.objects.count(), coverage),
    };
    if let Results::Findings(rows) = &results {
        scope.exceptions = exceptions_in(
            &*snapshot.lookups,
            &all,
            args.source.namespace.as_deref(),
            rows,
        )
        .await;
    }
    scope.uncovered = namespaces
        .iter()
        .filter(|it| uncovered.contains(it))
        .count();

    let listings = sets.listings();
    let partial = Partial::new(snapshot.gaps).lacking_policies(listings.is_incomplete());
    print_notices(&listings.new.notices, "");
    if let Some(baseline) = &listings.baseline {
        print_notices(&baseline.notices, "baseline: ");
    }
    partial.warn();
    let notes = scope.notes.iter().map(|note| ("note", note));
    for (level, text) in notes.chain(errors.iter().map(|error| ("error", error))) {
        writeln!(io::stderr(), "{level}: {}", escape(text)).ok();
    }
    print(&match args.output {
        Format::Table => render::table(&scope, &results, &listings, &partial),
        Format::Json => render::json(&scope, &results, &listings, &partial)?,
    })?;
    let denies = match &results {
        Results::Findings(rows) => rows.iter().any(|row| row.action == Action::Deny),
        Results::Changes(changes) => changes.iter().any(|change| change.effect.breaks()),
    };
    // Without all of its policies, an audit cannot say that nothing is denied.
    if !errors.is_empty() || (!denies && partial.lacks_policies()) {
        return Ok(ExitCode::from(FAILED));
    }
    Ok(u8::from(denies).into())
}

/// The requests of `--reviews`, if it was given.
fn recorded(args: &Args, errors: &mut Vec<String>) -> Fallible<Option<Vec<Recorded>>> {
    if args.reviews.is_empty() {
        return Ok(None);
    }
    let mut recorded = reviews::read(&args.reviews, errors);
    if recorded.is_empty() && errors.is_empty() {
        return Err("--reviews holds no AdmissionReview".into());
    }
    if let Some(namespace) = &args.source.namespace {
        recorded.retain(|review| review.subject.request.namespace == *namespace);
    }
    Ok(Some(recorded))
}

fn judge(sets: &Sets, snapshot: &Snapshot, recorded: Option<&[Recorded]>) -> io::Result<Results> {
    let families = || snapshot.objects.families();
    Ok(match (sets.preview(&snapshot.lookups), recorded) {
        (Some(preview), Some(recorded)) => {
            let compare = async |it: &Recorded| preview.of_request(&it.source, &it.subject).await;
            Results::Changes(each(recorded, compare)?)
        }
        (Some(preview), None) => {
            Results::Changes(each(&families(), async |f| preview.of_family(f).await)?)
        }
        (None, _) => {
            let judge = Judge::new(&sets.all(), Arc::clone(&snapshot.lookups));
            Results::Findings(each(&families(), async |f| judge.audit(f).await)?)
        }
    })
}

fn each<I: Sync, T: Send>(
    items: &[I],
    work: impl AsyncFn(&I) -> Vec<T> + Sync,
) -> io::Result<Vec<T>> {
    let progress = Mutex::new(Progress::new("judged"));
    on_every_core(items, async |item| {
        let results = work(item).await;
        (progress.lock().unwrap_or_else(PoisonError::into_inner)).tick();
        results
    })
}
