//! `usher config`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;
use usher_cluster::Cluster;
use usher_lint::{Assessment, Catalog, Problem, Survey, assess};
use usher_loader::{Config, Loader, Purpose, default_cache_dir};
use usher_pipeline::Policy;

use crate::check::input::Input;
use crate::check::{self, lookups};
use crate::cli::{self, Outcome};
use crate::style::escape;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the policies that run when there is no --config, to start your own from
    Default,
    /// Print the CustomResourceDefinition of Policy objects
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

    /// Whose RBAC to check lookups against, such as system:serviceaccount:usher:usher [default: your own]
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
        Command::Crd => cli::print(&usher_manifest::to_yaml(&usher_controllers::reload::crd()))?,
        Command::Check(args) => {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            return runtime.enable_all().build()?.block_on(check(&args));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn check(args: &CheckArgs) -> Outcome {
    let config = Config::read(&args.paths)?;
    let state = lookups::read_all("--state", &args.state, &mut Vec::new())?;
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let policies = loader
        .load_all(&config)
        .await
        .map_err(check::Error::Policies)?;
    let mut catalog = catalog(state.iter());
    if args.live {
        let cluster = Cluster::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
        cluster.probe().await?;
        let mut survey = Survey::default();
        survey.add_kinds(&cluster, &policies, &mut catalog).await?;
        (survey.add_access(&cluster, args.user.as_deref(), &policies, &mut catalog)).await?;
    }
    let assessment = assess(&policies, &catalog);
    cli::print(&match args.output {
        Format::Text => text(&config, &assessment),
        Format::Json => json(&config, &assessment)?,
    })?;
    Ok(u8::from(!assessment.problems.is_empty()).into())
}

/// Kubernetes' own kinds, and those that are defined among these objects.
pub fn catalog<'a>(objects: impl Iterator<Item = &'a Input>) -> Catalog {
    let mut catalog = Catalog::built_in();
    for crd in objects.filter(|it| it.kind.kind == "CustomResourceDefinition") {
        catalog.define(&crd.value.unpack());
    }
    catalog
}

/// Prints, as warnings, what `usher config check` would report.
pub fn warn(config: &Config, policies: &[Arc<Policy>], catalog: Catalog) {
    for problem in assess(policies, &catalog).problems {
        writeln!(io::stderr(), "warning: {}", line(config, &problem)).ok();
    }
}

fn place(config: &Config, problem: &Problem) -> (String, u32) {
    let source = config.find(&problem.policy).map(|policy| &policy.source);
    source.map_or_else(Default::default, |it| {
        (it.file.display().to_string(), it.line(&problem.path))
    })
}

fn line(config: &Config, problem: &Problem) -> String {
    let (
        (file, line),
        Problem {
            policy, message, ..
        },
    ) = (place(config, problem), problem);
    escape(format!("{file}:{line}: policy {policy}: {message}"))
}

fn text(config: &Config, assessment: &Assessment) -> String {
    let mut lines: Vec<_> = assessment
        .problems
        .iter()
        .map(|it| line(config, it))
        .collect();
    lines.extend(assessment.unchecked.iter().map(|(policy, kind)| {
        escape(format!(
            "note: policy {policy}: {kind} was not checked; give its CustomResourceDefinition with --state, or use --live"
        ))
    }));
    let counted = |count, one, many| format!("{count} {}", if count == 1 { one } else { many });
    let policies = counted(config.policies.len(), "policy", "policies");
    let problems = counted(assessment.problems.len(), "problem", "problems");
    lines.push(format!("{policies} checked, {problems}\n"));
    lines.join("\n")
}

fn json(config: &Config, assessment: &Assessment) -> serde_json::Result<String> {
    let problems = assessment.problems.iter().map(|problem| {
        let (mut entry, (file, line)) = (json!(problem), place(config, problem));
        entry["source"] = json!({"file": file, "line": line});
        entry
    });
    let unchecked = assessment.unchecked.iter();
    let output = json!({
        "problems": Vec::from_iter(problems),
        "unchecked": Vec::from_iter(unchecked.map(|(policy, kind)| json!({"policy": policy, "kind": kind}))),
    });
    Ok(serde_json::to_string_pretty(&output)? + "\n")
}
