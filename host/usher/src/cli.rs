//! The command line, and how a command's result becomes an exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::style::escape_lines;
use crate::{check, completions, config, policies};

/// The exit code when Usher could not do the job.
pub const FAILED: u8 = 2;

pub type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What a command returns. An error is printed, and exits with [`FAILED`].
pub type Outcome = Fallible<ExitCode>;

/// Fills in what Kubernetes workloads left out and refuses what is wrong, with
/// WebAssembly policies that give the same answer here as in the cluster.
#[derive(Parser)]
#[command(name = "usher", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    registry: usher_registry::Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(Box<crate::serve::Options>),
    /// Say whether the Usher in a cluster is working
    Status(crate::status::Args),
    /// Show what the policies would change and refuse in manifests
    Check(check::Args),
    /// List the workloads of a cluster or a dump, or show one
    Workloads(crate::workloads::Args),
    /// Judge what is running, or preview what a change of policy would do to it
    Audit(crate::audit::Args),
    /// Run YAML test cases against a policy or a configuration
    Test(crate::test::Args),
    /// Compare manifests with what one or more clusters hold
    Drift(crate::drift::Args),
    /// Show a module's descriptor, imports, size and digest
    Inspect(crate::inspect::Args),
    /// Measure a policy's load time, and its time and memory per call
    Bench(crate::bench::Args),
    /// Check a module and publish it to an OCI registry
    Push(crate::distribute::PushArgs),
    /// Fetch a module from an OCI registry, and verify it
    Pull(crate::distribute::PullArgs),
    /// Print or check configuration
    #[command(subcommand)]
    Config(config::Command),
    /// List the bundled policies, or print one's manual
    Policies(policies::Args),
    /// Start a policy project
    New(crate::new::Args),
    /// Compile a policy project to NAME.wasm
    Build(crate::build::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> ExitCode {
        usher_loader::set_registry_options(
            self.registry.options(usher_loader::default_cache_dir()),
        );
        let outcome = match self.command {
            Command::Serve(options) => crate::serve::run(*options),
            Command::Status(args) => crate::status::run(&args),
            Command::Check(args) => check::run(&args),
            Command::Workloads(args) => crate::workloads::run(&args),
            Command::Audit(args) => crate::audit::run(&args),
            Command::Test(args) => crate::test::run(&args),
            Command::Drift(args) => crate::drift::run(&args),
            Command::Inspect(args) => crate::inspect::run(&args),
            Command::Bench(args) => crate::bench::run(&args),
            Command::Push(args) => crate::distribute::push(&args),
            Command::Pull(args) => crate::distribute::pull(&args),
            Command::Config(command) => config::run(command),
            Command::Policies(args) => policies::run(&args),
            Command::New(args) => crate::new::run(&args),
            Command::Build(args) => crate::build::run(&args),
            Command::Completions(args) => completions::run(&args),
        };
        outcome.unwrap_or_else(|error| {
            // With stderr closed too, the exit code is all that is left to say.
            writeln!(io::stderr(), "error: {}", escape_lines(&error.to_string())).ok();
            ExitCode::from(FAILED)
        })
    }
}

/// Writes to standard output. A reader that has had enough is not an error.
pub fn print(text: &str) -> io::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Does a command's work on this thread.
pub fn block_on<T>(work: impl Future<Output = Fallible<T>>) -> Fallible<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(work)
}
