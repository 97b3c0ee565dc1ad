//! Running a program.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;
use std::{fmt, fs, process};

use serde_json::Value;

use crate::{Daemon, PATIENCE, Scratch};

/// A program to run. It inherits no way to find a cluster.
#[must_use]
pub struct Command {
    inner: process::Command,
    input: Vec<u8>,
}

impl Command {
    /// Starts a command line.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut inner = process::Command::new(program);
        for variable in ["KUBECONFIG", "KUBERNETES_SERVICE_HOST"] {
            inner.env_remove(variable);
        }
        for variable in ["NO_PROXY", "no_proxy"] {
            inner.env(variable, "127.0.0.1,localhost");
        }
        Self {
            inner,
            input: Vec::new(),
        }
    }

    /// Adds an argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.inner.arg(argument);
        self
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.inner.args(arguments);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(key, value);
        self
    }

    /// Unsets an environment variable.
    pub fn env_remove(mut self, key: &str) -> Self {
        self.inner.env_remove(key);
        self
    }

    /// Sets the working folder.
    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.inner.current_dir(folder);
        self
    }

    /// Sets the standard input of [`run`](Self::run), which is otherwise empty.
    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.input = input.as_ref().to_owned();
        self
    }

    /// Runs it to the end.
    #[track_caller]
    pub fn run(self) -> Output {
        self.run_within(PATIENCE)
    }

    /// Runs it to the end, when that may take longer than [`PATIENCE`].
    #[track_caller]
    pub fn run_within(self, patience: Duration) -> Output {
        let files = Scratch::new();
        let (input, output) = (files.write("in", &self.input), files.write("out", ""));
        let child = Daemon::start(&self.inner, &input, Some(&output), &files.write("log", ""));
        let status = child.wait_within(patience);
        let stdout = fs::read(output).expect("the program's output");
        Output {
            code: status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: child.log(),
        }
    }

    /// Starts it in the background, appending both output streams to `log`.
    pub fn spawn(&self, log: &Path) -> Daemon {
        Daemon::start(&self.inner, Path::new("/dev/null"), None, log)
    }
}

/// What a finished program left. `Display` shows all of it.
#[derive(Debug)]
pub struct Output {
    /// The exit code, or -1 if a signal ended it.
    pub code: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Output {
    /// Asserts the exit code.
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}, got {self}");
        self
    }

    /// Asserts that it exited with 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.expect_code(0)
    }

    /// Asserts that it failed, with `reason` on standard error.
    #[track_caller]
    pub fn failure(self, reason: &str) -> Self {
        let failed = self.code != 0 && self.stderr.contains(reason);
        assert!(failed, "expected a failure with {reason:?}, got {self}");
        self
    }

    /// Standard output, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("the output is not JSON ({error}): {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, stdout, stderr) = (self.code, &self.stdout, &self.stderr);
        write!(
            f,
            "exit code {code}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        )
    }
}
