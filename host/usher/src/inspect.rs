//! `usher inspect`: what a module is, without running it on anything.

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use usher_loader::{Cause, Loader, Purpose, default_cache_dir, read_module};
use usher_sandbox::{Inspection, Module};

use crate::cli::{self, Outcome};
use crate::policies::manual;
use crate::style::{BOLD, Colour, Palette, escape};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, builtin:NAME or oci://REFERENCE
    module: String,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,

    #[command(flatten)]
    colour: Colour,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: &Args) -> Outcome {
    args.colour.apply();
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let reference = args.module.clone();
    let task = runtime.spawn_blocking(move || -> Result<_, Cause> {
        let module = read_module(&reference, Path::new(""))?;
        Ok((loader.sandbox().inspect(&module)?, module))
    });
    let (inspection, module) =
        (runtime.block_on(task)?).map_err(|cause| escape(format!("{}: {cause}", args.module)))?;
    cli::print(&match args.output {
        Format::Text => text(&inspection, &module),
        Format::Json => {
            let report = json!({
                "module": args.module,
                "digest": module.digest(),
                "size": module.bytes().len(),
                "imports": inspection.imports,
                "descriptor": inspection.descriptor,
            });
            format!("{report:#}\n")
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn text(inspection: &Inspection, module: &Module) -> String {
    let palette = Palette::of(&std::io::stdout());
    let imports = match inspection.imports.as_slice() {
        [] => "none".to_owned(),
        imports => (imports.iter().map(escape).collect::<Vec<_>>()).join("\n           "),
    };
    format!(
        "{}\n{}\n  size     {} bytes\n  digest   {}\n  imports  {imports}\n",
        manual::render(&inspection.descriptor, palette),
        palette.paint(BOLD, "Module"),
        module.bytes().len(),
        module.digest(),
    )
}
