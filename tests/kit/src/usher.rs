//! The binary under test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{Command, Output, ServerBuilder};

/// The `usher` binary, with a home folder and a compile cache of its own.
#[derive(Clone)]
pub struct Usher {
    binary: PathBuf,
    folder: PathBuf,
}

impl Usher {
    /// `folder` is shared by all tests, so that each policy compiles once.
    pub fn new(binary: impl AsRef<Path>, folder: impl AsRef<Path>) -> Self {
        Self {
            binary: binary.as_ref().to_owned(),
            folder: folder.as_ref().to_owned(),
        }
    }

    /// A command line with no arguments yet.
    pub fn command(&self) -> Command {
        Command::new(&self.binary)
            .env("USHER_CACHE_DIR", self.folder.join("usher-cache"))
            // Or `--live` would find the developer's own ~/.kube/config.
            .env("HOME", self.folder.join("home"))
    }

    /// Runs it to the end.
    #[track_caller]
    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        self.command().args(arguments).run()
    }

    /// Prepares `usher serve`.
    pub fn serve(&self) -> ServerBuilder {
        ServerBuilder::new(self.command().arg("serve"))
    }
}
