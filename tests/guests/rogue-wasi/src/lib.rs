//! Reports what WASI gives it. For an object named `sleep` it sleeps for an
//! hour, and for one named `crash` it writes to stderr and traps.
#![cfg(target_arch = "wasm32")]

use exports::usher::policy::admission::{Finding, Guest, Outcome, Request, Severity};

wit_bindgen::generate!({
    path: ["../../../wit", "wit"],
    world: "usher:test/with-wasi",
    generate_all,
});

struct Probe;

impl Guest for Probe {
    fn describe() -> String {
        r#"{"name": "rogue-wasi", "version": "1", "phase": "validate"}"#.to_owned()
    }

    fn configure(_: String) -> Result<String, String> {
        Ok(r#"{"kinds": ["*"]}"#.to_owned())
    }

    fn evaluate(request: Request) -> Result<Outcome, String> {
        if request.context.contains(r#""name":"sleep""#) {
            wasi::clocks::monotonic_clock::subscribe_duration(3_600_000_000_000).block();
        }
        if request.context.contains(r#""name":"crash""#) {
            wasi::cli::stderr::get_stderr()
                .blocking_write_and_flush(b"last words\n")
                .ok();
            core::arch::wasm32::unreachable();
        }
        let message = format!(
            "{} variables, {} folders, {} random bytes",
            wasi::cli::environment::get_environment().len(),
            wasi::filesystem::preopens::get_directories().len(),
            wasi::random::random::get_random_bytes(8).len(),
        );
        let finding = Finding {
            rule: "wasi".to_owned(),
            severity: Severity::Advice,
            path: None,
            message,
        };
        Ok(Outcome {
            edits: Vec::new(),
            findings: vec![finding],
            extensions: None,
        })
    }
}

export!(Probe);
