//! `usher config`.

use std::process::ExitCode;

use crate::cli::{self, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the policies that run when there is no --config, to start your own from
    Default,
    /// Print the CustomResourceDefinition of Policy objects
    Crd,
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Default => cli::print(usher_loader::DEFAULT_CONFIG)?,
        Command::Crd => cli::print(&usher_manifest::to_yaml(&usher_reload::crd()))?,
    }
    Ok(ExitCode::SUCCESS)
}
