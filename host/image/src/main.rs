//! `make image`: writes the archive, and pushes the image if asked to.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use usher_image::usher_image;
use usher_registry::{Reference, SCHEME, push_artifact};

/// The chart's default tag.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packs the usher binary as a container image. Prints the archive's path, or the digest if it pushes.
#[derive(Parser)]
struct Arguments {
    /// The usher binary
    binary: PathBuf,
    /// The OCI archive to write
    archive: PathBuf,
    /// Also push it. The tag is by default Usher's version
    #[arg(long, value_name = "HOST/REPOSITORY[:TAG]", value_parser = destination)]
    push: Option<Reference>,
    #[command(flatten)]
    registry: usher_registry::Flags,
}

fn destination(text: &str) -> Result<Reference, String> {
    let parse = |text: &str| {
        text.parse().map_err(|error| match error {
            usher_registry::Error::Reference(cause) => cause.to_owned(),
            other => other.to_string(),
        })
    };
    match text.rsplit_once('/') {
        _ if text.contains('@') => Err("a push needs a tag and no digest".to_owned()),
        Some((_, name)) if !name.contains(':') => parse(&format!("{text}:{VERSION}")),
        _ => parse(text),
    }
}

/// As a Pod names an image.
fn image_name(reference: &Reference) -> String {
    reference.to_string().replacen(SCHEME, "", 1)
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let image = usher_image(&arguments.binary)?;
    let archive = arguments.archive.display();
    fs::write(&arguments.archive, image.archive("usher", VERSION)?)
        .map_err(|error| format!("cannot write {archive}: {error}"))?;
    let Some(to) = &arguments.push else {
        return Ok(writeln!(io::stdout(), "{archive}")?);
    };
    let pinned = push_artifact(&image.artifact, to, &arguments.registry.options(None))
        .map_err(|error| format!("cannot push to {}: {error}", image_name(to)))?;
    eprintln!("Wrote {archive} and pushed {}", image_name(to));
    Ok(writeln!(io::stdout(), "{}", image_name(&pinned))?)
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
