//! The `usher` command.

mod build;
mod check;
mod cli;
mod completions;
mod config;
mod junit;
mod new;
mod policies;
mod serve;
mod style;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::Cli::parse().run()
}
