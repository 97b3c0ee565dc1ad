//! `usher completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{self, Cli, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run(args: &Args) -> Outcome {
    // The generator panics when a write fails, so it does not get the real output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "usher", &mut script);
    cli::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
