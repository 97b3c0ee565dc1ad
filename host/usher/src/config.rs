//! `usher config`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;
use usher_cluster::Cluster;
use usher_lint::{Survey, assess};

use crate::cli::{self, Outcome};
use crate::set::{self, Listing, Located, Set};
use crate::style::escape;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the policies that run when there is no --config, to start your own from
    Default,
    /// Print the CustomResourceDefinitions of Policy, WorkloadKind and Exception objects
    Crd,
    /// Report each rule in a set of policies that cannot do what it says
    Check(CheckArgs),
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the set is sound, 1 something is reported, 2 it could not be checked."
)]
pub struct CheckArgs {
    /// The set: files, folders or builtin:default
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Objects among which are the CustomResourceDefinitions of the kinds that it names
    #[arg(long, value_name = "FILE|DIR")]
    state: Vec<PathBuf>,

    /// Ask a cluster for its kinds, their schemas, and what RBAC allows
    #[arg(long)]
    live: bool,

    /// The kubeconfig for --live, in place of kubectl's
    #[arg(long, value_name = "FILE", requires = "live")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context for --live
    #[arg(long, value_name = "NAME", requires = "live")]
    context: Option<String>,

    /// Whose RBAC to check lookups against, such as system:serviceaccount:usher-system:usher [default: your own]
    #[arg(long = "as", value_name = "USER", requires = "live")]
    user: Option<String>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Default => cli::print(usher_loader::DEFAULT_CONFIG)?,
        Command::Crd => {
            let all = usher_controllers::reload::crds().map(|it| usher_manifest::to_yaml(&it));
            cli::print(&all.join("---\n"))?;
        }
        Command::Check(args) => return cli::block_on(check(&args)),
    }
    Ok(ExitCode::SUCCESS)
}

async fn check(args: &CheckArgs) -> Outcome {
    let set = Set::read(&args.paths)?;
    let config = set.config();
    let dump = crate::sources::read_state(&args.state, "default", &config.workload_types())?;
    let loaded = set.load_quietly(0).await?;
    let (pipeline, listing) = (&loaded.pipeline, Listing::unused(&set));
    let (policies, mut catalog) = (pipeline.policies(), set::catalog(&[], Some(&dump)));
    (usher_controllers::reload::crds().iter()).for_each(|own| catalog.define(own));
    if args.live {
        let cluster = Cluster::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
        cluster.probe().await?;
        let mut survey = Survey::default();
        survey.add_kinds(&cluster, policies, &mut catalog).await?;
        (survey.add_access(&cluster, args.user.as_deref(), policies, &mut catalog)).await?;
    }
    let assessment = assess(policies, &catalog);
    let problems = set::locate(config, assessment.problems, &catalog);
    let unchecked = assessment.unchecked.iter();
    cli::print(&match args.output {
        Format::Text => text(&problems, &assessment.unchecked, &listing),
        Format::Json => {
            let unchecked = unchecked.map(|(policy, kind)| json!({"policy": policy, "kind": kind}));
            format!(
                "{:#}\n",
                json!({"problems": problems, "unchecked": Vec::from_iter(unchecked), "policies": listing.policies})
            )
        }
    })?;
    Ok(u8::from(!problems.is_empty()).into())
}

fn text(problems: &[Located], unchecked: &[(Arc<str>, String)], listing: &Listing) -> String {
    let mut lines: Vec<_> = problems.iter().map(Located::to_string).collect();
    lines.extend(unchecked.iter().map(|(policy, kind)| {
        escape(format!(
            "note: policy {policy}: {kind} was not checked; give its CustomResourceDefinition with --state, or use --live"
        ))
    }));
    lines.push(listing.sources());
    let counted = |count, one, many| format!("{count} {}", if count == 1 { one } else { many });
    let (policies, problems) = (
        counted(listing.policies.len(), "policy", "policies"),
        counted(problems.len(), "problem", "problems"),
    );
    lines.push(format!("{policies} checked, {problems}\n"));
    lines.join("\n")
}
