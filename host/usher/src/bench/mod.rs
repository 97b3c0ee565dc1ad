//! `usher bench`: what a policy costs, prepared as the server prepares it.

mod measure;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Map, Value, json};

use crate::cli::{self, Outcome};
use crate::inspect::Format;
use crate::style::escape;
use crate::test::case::{self, Suite};
use crate::test::target::{Limits, Target};
use crate::test::{Error, project};
use measure::{Report, measure};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, builtin:NAME or oci://REFERENCE [default: the project's NAME.wasm]
    module: Option<String>,

    /// Files or folders of cases [default: the project's, or else sample workloads]
    #[arg(value_name = "FILE|DIR")]
    cases: Vec<PathBuf>,

    /// Settings, as YAML or JSON, for the cases that have none
    #[arg(long, value_name = "YAML", value_parser = settings)]
    settings: Option<Map<String, Value>>,

    /// How many calls to time for each case
    #[arg(short = 'n', long, value_name = "COUNT", default_value = "1000")]
    calls: NonZero<usize>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,

    #[command(flatten)]
    limits: Limits,
}

fn settings(text: &str) -> Result<Map<String, Value>, String> {
    match usher_manifest::parse(text).as_deref() {
        Ok([Value::Object(settings)]) => Ok(settings.clone()),
        Ok(_) => Err("give one map, such as '{level: restricted}'".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

pub fn run(args: &Args) -> Outcome {
    let runtime = tokio::runtime::Runtime::new()?;
    let report = runtime.block_on(bench(args)).map_err(escape)?;
    if report.cases.is_empty() {
        return Err("the policy ran on none of the cases; give it cases of its own kinds".into());
    }
    cli::print(&match args.output {
        Format::Text => table(&report),
        Format::Json => format!("{:#}\n", json!(report)),
    })?;
    let failed = report.cases.iter().any(|row| row.error.is_some());
    Ok(ExitCode::from(u8::from(failed)))
}

async fn bench(args: &Args) -> Result<Report, Error> {
    let names_cases = |first: &&str| {
        Path::new(first).is_dir() || first.ends_with(".yaml") || first.ends_with(".yml")
    };
    let first = args.module.as_deref();
    let module = first.filter(|first| !names_cases(first));
    let mut paths = Vec::from_iter(first.filter(names_cases).map(PathBuf::from));
    paths.extend_from_slice(&args.cases);
    let target = Target::find(module, &[], &paths, args.limits)?;
    let suites = suites(module, paths)?;
    let cases = suites.iter().flat_map(|suite| &suite.cases);
    measure(&target, cases, args.settings.as_ref(), args.calls).await
}

/// The cases that were named, those beside the module, or the samples.
fn suites(module: Option<&str>, mut paths: Vec<PathBuf>) -> Result<Vec<Suite>, Error> {
    let folder = match module.map(Path::new) {
        Some(file) => file.parent().filter(|_| file.is_file()),
        None => Some(Path::new("")),
    };
    if paths.is_empty() {
        let tests = folder.map(|folder| folder.join(project::TESTS));
        paths.extend(tests.filter(|tests| project::has_cases(tests)));
    }
    if paths.is_empty() {
        let samples = include_str!("sample.yaml").to_owned();
        return Ok(vec![case::parse("the samples".into(), samples)?]);
    }
    case::read_all(&paths, &[]).map(|(own, _)| own)
}

fn table(report: &Report) -> String {
    let line = |[p50, p99, memory, outcome, name]: [&str; 5]| {
        format!(
            "{p50:>11}  {p99:>11}  {memory:>10}  {outcome:8}  {}",
            escape(name)
        )
    };
    let mut lines = vec![
        format!(
            "load: {:.1} ms, or {:.1} ms from the cache",
            report.load_ms, report.cached_load_ms
        ),
        String::new(),
        line(["p50", "p99", "memory", "outcome", "case"]),
    ];
    for row in &report.cases {
        let [p50, p99] = [row.p50_us, row.p99_us].map(|time| format!("{time:.1} µs"));
        let memory = format!("{} KiB", row.memory_bytes >> 10);
        lines.push(line([&p50, &p99, &memory, row.outcome, &row.name]));
        lines.extend((row.error.iter()).map(|error| format!("    failed: {}", escape(error))));
    }
    lines.extend((report.skipped.iter()).map(|name| line(["-", "-", "-", "skipped", name])));
    lines.join("\n") + "\n"
}
