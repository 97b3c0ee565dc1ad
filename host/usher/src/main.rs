//! The `usher` command.

mod audit;
mod bench;
mod build;
mod check;
mod cli;
mod completions;
mod config;
mod distribute;
mod drift;
mod inputs;
mod inspect;
mod junit;
mod new;
mod policies;
mod replace;
mod scratch;
mod serve;
mod set;
mod sources;
mod status;
mod style;
mod survey;
mod test;
mod workloads;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::Cli::parse().run()
}
