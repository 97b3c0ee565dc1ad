//! `usher audit`: what the policies say of what exists, or would after a change.

mod render;
mod reviews;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use usher_audit::{Coverage, Judge, Objects, Preview, lookups_in, on_every_core};
use usher_contract::Phase;
use usher_inventory::{Gap, Source};
use usher_lint::Catalog;
use usher_loader::Config;
use usher_pipeline::{Action, Lookups, NoLookups, Pipeline};

use self::render::{Results, Scope};
use crate::cli::{FAILED, Fallible, Outcome, print};
use crate::set;
use crate::style::escape;
use crate::survey::partial::Partial;
use crate::survey::{Format, Progress, SourceArgs};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 nothing is denied (with --baseline: nothing more), \
                        1 something is, 2 the audit could not be done."
)]
pub struct Args {
    /// The policies [default: those of `usher config default`]
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    config: Vec<PathBuf>,

    /// Show only what would change if --config replaced these policies
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Compare over these recorded AdmissionReviews, in place of what exists
    #[arg(long, value_name = "FILE|DIR|-", requires = "baseline")]
    reviews: Vec<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

/// The policies, before they have anywhere to look.
struct Sets {
    new: Pipeline,
    old: Option<Pipeline>,
    /// Both together, for what they judge and look up.
    all: Pipeline,
}

impl Sets {
    async fn load(args: &Args) -> Fallible<Self> {
        let config = Config::read(&args.config)?;
        let new = set::load(&config, usize::MAX, &Catalog::built_in()).await?;
        let Some(baseline) = &args.baseline else {
            let new = new.only(Phase::Validate);
            let (all, old) = (new.clone(), None);
            return Ok(Self { new, old, all });
        };
        let old =
            set::load_quietly(&Config::read(std::slice::from_ref(baseline))?, usize::MAX).await?;
        let types = [&new, &old]
            .into_iter()
            .flat_map(|it| it.workloads().custom().cloned())
            .collect();
        let both = [new.policies(), old.policies()].concat();
        let all = Pipeline::new(both, Arc::new(NoLookups)).with_workloads(&types);
        let old = Some(old);
        Ok(Self { new, old, all })
    }

    fn preview(&self, lookups: &Arc<dyn Lookups>) -> Option<Preview> {
        Some(Preview {
            old: Judge::new(self.old.as_ref()?, Arc::clone(lookups)),
            new: Judge::new(&self.new, Arc::clone(lookups)),
        })
    }
}

/// All that was read from the cluster or the dump.
struct Snapshot {
    objects: Arc<Objects>,
    lookups: Arc<dyn Lookups>,
    gaps: Vec<Gap>,
}

impl Snapshot {
    async fn read(args: &Args, sets: &Sets, coverage: &Coverage) -> Fallible<Self> {
        let from = &args.source;
        let is_named =
            !from.state.is_empty() || from.kubeconfig.is_some() || from.context.is_some();
        if !args.reviews.is_empty() && !is_named {
            return Ok(Self {
                objects: Arc::default(),
                lookups: Arc::new(NoLookups),
                gaps: Vec::new(),
            });
        }
        let (source, namespace): (Source, _) = (
            from.open(sets.all.workloads()).await?,
            from.namespace.as_deref(),
        );
        let mut progress = Progress::new("objects read");
        let objects = Objects::read(&source, coverage, namespace, || progress.tick()).await?;
        let objects = Arc::new(objects);
        Ok(Self {
            lookups: lookups_in(&source, &sets.all, namespace, Arc::clone(&objects)).await?,
            objects,
            gaps: source.gaps(),
        })
    }
}

pub fn run(args: &Args) -> Outcome {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    let sets = runtime.block_on(Sets::load(args))?;
    let coverage = Coverage::of(&sets.all);
    let snapshot = runtime.block_on(Snapshot::read(args, &sets, &coverage))?;

    let mut errors = Vec::new();
    let (scope, results) = match sets.preview(&snapshot.lookups) {
        Some(preview) if !args.reviews.is_empty() => replay(args, &preview, &mut errors)?,
        preview => {
            let families = snapshot.objects.families();
            let judge = Judge::new(&sets.new, snapshot.lookups);
            let results = match preview {
                Some(preview) => {
                    Results::Changes(each(&families, async |f| preview.of_family(f).await)?)
                }
                None => Results::Findings(each(&families, async |f| judge.audit(f).await)?),
            };
            (Scope::objects(snapshot.objects.count(), coverage), results)
        }
    };

    let partial = Partial::new(snapshot.gaps);
    partial.warn();
    let notes = scope.notes.iter().map(|note| ("note", note));
    for (level, text) in notes.chain(errors.iter().map(|error| ("error", error))) {
        writeln!(io::stderr(), "{level}: {}", escape(text)).ok();
    }
    print(&match args.output {
        Format::Table => render::table(&scope, &results, &partial),
        Format::Json => render::json(&scope, &results, &partial)?,
    })?;
    let denies = match &results {
        _ if !errors.is_empty() => return Ok(ExitCode::from(FAILED)),
        Results::Findings(rows) => rows.iter().any(|row| row.action == Action::Deny),
        Results::Changes(changes) => changes.iter().any(|change| change.effect.breaks()),
    };
    Ok(u8::from(denies).into())
}

fn replay(args: &Args, preview: &Preview, errors: &mut Vec<String>) -> Fallible<(Scope, Results)> {
    let mut recorded = reviews::read(&args.reviews, errors);
    if recorded.is_empty() && errors.is_empty() {
        return Err("--reviews holds no AdmissionReview".into());
    }
    if let Some(namespace) = &args.source.namespace {
        recorded.retain(|review| review.subject.request.namespace == *namespace);
    }
    let compare = async |review: &reviews::Recorded| {
        preview.of_request(&review.source, &review.subject).await
    };
    let changes = each(&recorded, compare)?;
    Ok((Scope::reviews(recorded.len()), Results::Changes(changes)))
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
