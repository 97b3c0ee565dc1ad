//! `usher policies`: the bundled policies, in their own words.

pub mod manual;
mod settings;

use std::process::ExitCode;

use serde_json::{Value, json};
use usher_contract::Descriptor;
use usher_loader::{Loader, Purpose, default_cache_dir};
use usher_sandbox::{LoadError, Module};

use crate::cli::{self, Outcome};
use crate::style::{BOLD, Colour, Palette, escape};

#[derive(clap::Args)]
pub struct Args {
    /// The policy whose manual to print; with none, all are listed
    name: Option<String>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,

    #[command(flatten)]
    colour: Colour,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("there is no bundled policy {0:?}; there are {known}", known = names().join(", "))]
    Unknown(String),
    #[error("bundled policy {0}: {1}")]
    Load(String, LoadError),
}

pub fn run(args: &Args) -> Outcome {
    args.colour.apply();
    let palette = Palette::of(&std::io::stdout());
    // The sandbox blocks on a runtime, whose worker keeps its timers going.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let _entered = runtime.enter();
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let text = if let Some(name) = &args.name {
        let descriptor = describe(&loader, name.strip_prefix("builtin:").unwrap_or(name))?;
        match args.output {
            Format::Text => manual::render(&descriptor, palette),
            Format::Json => format!("{:#}\n", entry(&descriptor)),
        }
    } else {
        let all = names().into_iter().map(|name| describe(&loader, name));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        match args.output {
            Format::Text => table(&all, palette),
            Format::Json => format!(
                "{:#}\n",
                json!({"policies": Value::from_iter(all.iter().map(entry))})
            ),
        }
    };
    cli::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn names() -> Vec<&'static str> {
    usher_bundled::MODULES
        .iter()
        .map(|(name, _)| *name)
        .collect()
}

fn describe(loader: &Loader, name: &str) -> Result<Descriptor, Error> {
    let bytes = usher_bundled::module(name).ok_or_else(|| Error::Unknown(name.to_owned()))?;
    match loader.sandbox().inspect(&Module::new(bytes)) {
        Ok(inspection) => Ok(inspection.descriptor),
        Err(error) => Err(Error::Load(name.to_owned(), error)),
    }
}

fn entry(descriptor: &Descriptor) -> Value {
    let mut entry = json!(descriptor);
    entry["summary"] = manual::summary(descriptor).into();
    entry
}

fn table(all: &[Descriptor], palette: Palette) -> String {
    let width = all.iter().map(|one| one.name.len()).max().unwrap_or(0);
    let row =
        |name: &str, phase: &str, summary: &str| format!("{name:width$}  {phase:8}  {summary}");
    let mut lines = vec![palette.paint(BOLD, row("NAME", "PHASE", "SUMMARY"))];
    lines.extend(
        all.iter()
            .map(|one| escape(row(&one.name, one.phase.as_str(), &manual::summary(one)))),
    );
    lines.join("\n") + "\n"
}
