//! `usher config`.

use std::process::ExitCode;

use crate::cli::{self, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the policies that run when there is no --config, to start your own from
    Default,
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Default => cli::print(usher_loader::DEFAULT_CONFIG)?,
    }
    Ok(ExitCode::SUCCESS)
}
