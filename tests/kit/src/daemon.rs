//! Child processes that cannot outlive the test process.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdin, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process};

use crate::wait::eventually_ok;

/// Leaves a watcher on a pipe from the test process, then becomes the program.
/// However the test process ends, the pipe closes and the watcher kills its own
/// process group, which holds only the program and what that started.
const TETHER: &str = r#"exec 3<&0
(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
input=$1; shift
exec "$@" <"$input" 3<&-"#;

/// A running program, killed on drop or when the test process dies.
pub struct Daemon {
    child: Mutex<Child>,
    name: String,
    log: PathBuf,
    _tether: ChildStdin,
}

impl Daemon {
    /// Starts `command`. Its standard output goes to `output`, or to the log.
    pub(crate) fn start(
        command: &process::Command,
        input: &Path,
        output: Option<&Path>,
        log: &Path,
    ) -> Self {
        let append = |path| File::options().create(true).append(true).open(path);
        let mut shell = process::Command::new("/bin/sh");
        (shell.args(["-c", TETHER, "sh"]).arg(input))
            .arg(command.get_program())
            .args(command.get_args())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(append(output.unwrap_or(log)).expect("an output file"))
            .stderr(append(log).expect("a log file"));
        for (key, value) in command.get_envs() {
            match value {
                Some(value) => shell.env(key, value),
                None => shell.env_remove(key),
            };
        }
        if let Some(folder) = command.get_current_dir() {
            shell.current_dir(folder);
        }
        let mut child = shell.spawn().expect("a child process");
        Self {
            _tether: child.stdin.take().expect("a piped standard input"),
            child: Mutex::new(child),
            name: command.get_program().display().to_string(),
            log: log.to_owned(),
        }
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child().id()
    }

    /// Everything that it has logged so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub(crate) fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    /// Sends it a signal, unless it has already exited.
    pub fn signal(&self, signal: Signal) {
        let mut child = self.child();
        if matches!(child.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&child), signal).expect("a signal to our own child");
        }
    }

    /// How it exited, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        self.child().try_wait().expect("the child's status")
    }

    /// Waits for it to exit.
    #[track_caller]
    pub fn wait(&self) -> ExitStatus {
        self.wait_within(crate::PATIENCE)
    }

    #[track_caller]
    pub(crate) fn wait_within(&self, patience: std::time::Duration) -> ExitStatus {
        let what = format!("{} to exit", self.name);
        crate::wait::poll(patience, &what, || {
            self.status().ok_or_else(|| self.log_tail())
        })
    }

    /// Polls until `ready` holds, and fails at once if the program exits first.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut ready: impl FnMut() -> bool) {
        let exited = eventually_ok(what, || match self.status() {
            None if !ready() => Err(self.log_tail()),
            status => Ok(status),
        });
        if let Some(status) = exited {
            let (name, log) = (&self.name, self.log_tail());
            panic!("while waiting for {what}, {name} ended ({status}):\n{log}");
        }
    }

    /// Kills it and waits until it has gone.
    pub fn kill(&self) {
        let mut child = self.child();
        // Either call fails only if it has gone already.
        let _ = child.kill();
        let _ = child.wait();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}
