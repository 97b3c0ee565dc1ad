//! A policy without the SDK's manners, for testing the host.
//!
//! Its settings are an `id`, the `needs` to declare, and `steps` to take while
//! configuring. For each request it takes the steps in `options.<id>`, or else
//! those in the setting `always`. A step is an array: a verb and its arguments.
#![cfg(target_arch = "wasm32")]

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use exports::usher::policy::admission::{
    Assignment, Edit, Finding, Guest, Outcome, Request, Severity,
};
use serde_json::{Value, json};
use usher::policy::{log, lookup};

wit_bindgen::generate!({ path: "../../../wit", world: "policy" });

static SETTINGS: OnceLock<Value> = OnceLock::new();
static CALLS: AtomicU32 = AtomicU32::new(0);

struct Rogue;

impl Guest for Rogue {
    fn describe() -> String {
        let phase = if env!("CARGO_PKG_NAME") == "rogue" {
            "mutate"
        } else {
            "validate"
        };
        json!({"name": env!("CARGO_PKG_NAME"), "version": "1", "phase": phase}).to_string()
    }

    fn configure(settings: String) -> Result<String, String> {
        let settings = SETTINGS.get_or_init(|| parse(Some(&settings)));
        run(&settings["steps"], &Value::Null)?;
        Ok(settings["needs"].to_string())
    }

    fn evaluate(request: Request) -> Result<Outcome, String> {
        let seen = json!({
            "context": parse(Some(&request.context)),
            "object": parse(request.object.as_deref()),
            "oldObject": parse(request.old_object.as_deref()),
        });
        let settings = SETTINGS.get().ok_or("not configured")?;
        let steps = seen["context"]["options"].get(text(&settings["id"]));
        run(steps.unwrap_or(&settings["always"]), &seen)
    }
}

fn parse(json: Option<&str>) -> Value {
    serde_json::from_str(json.unwrap_or("null")).expect("the host sends JSON")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn finding(severity: Severity, path: Option<String>, message: impl ToString) -> Finding {
    Finding {
        rule: "rule".to_owned(),
        severity,
        path,
        message: message.to_string(),
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX {
        0
    } else {
        black_box(recurse(depth + 1)) + 1
    }
}

fn run(steps: &Value, seen: &Value) -> Result<Outcome, String> {
    let (mut edits, mut findings) = (Vec::new(), Vec::new());
    for step in steps.as_array().into_iter().flatten() {
        let argument = text(&step[1]);
        let assignment = || Assignment {
            path: argument.clone(),
            value: step[2].to_string(),
        };
        let advice = |message: String| finding(Severity::Advice, None, message);
        let is_there = || seen["object"].pointer(&argument).is_some();
        match text(&step[0]).as_str() {
            "set" => edits.push(Edit::Set(assignment())),
            "append" => edits.push(Edit::Append(assignment())),
            "remove" => edits.push(Edit::Remove(argument)),
            "garble" => edits.push(Edit::Set(Assignment {
                path: argument,
                value: "{".to_owned(),
            })),
            "deny" => findings.push(finding(Severity::Violation, None, argument)),
            "forbid" if is_there() => {
                findings.push(finding(Severity::Violation, Some(argument), "forbidden"))
            }
            "forbid-vaguely" if is_there() => {
                findings.push(finding(Severity::Violation, None, "forbidden"))
            }
            "forbid-updates" if !seen["oldObject"].is_null() => {
                findings.push(finding(Severity::Violation, None, "locked"))
            }
            "forbid" | "forbid-vaguely" | "forbid-updates" => {}
            "tell" => findings.push(advice(
                seen.pointer(&argument).unwrap_or(&Value::Null).to_string(),
            )),
            "count" => findings.push(advice(CALLS.fetch_add(1, Ordering::Relaxed).to_string())),
            "get" => findings.push(advice(answer(lookup::get(&step[1].to_string())))),
            "list" => findings.push(advice(answer(lookup::list(&step[1].to_string())))),
            "fail" => return Err(argument),
            "spin" => loop {
                black_box(());
            },
            "hog" => loop {
                std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
            },
            "trap" => core::arch::wasm32::unreachable(),
            "recurse" => findings.push(advice(recurse(0).to_string())),
            "shout" => findings.push(advice("x".repeat(2 << 20))),
            "nag" => findings.extend((0..10_001).map(|_| advice(String::new()))),
            "chatter" => {
                (0..2000).for_each(|_| log::write(log::Level::Warn, &"chatter ".repeat(100)))
            }
            verb => return Err(format!("no such step: {verb}")),
        }
    }
    Ok(Outcome {
        edits,
        findings,
        extensions: None,
    })
}

fn answer(answer: lookup::Answer) -> String {
    match answer {
        lookup::Answer::Found(json) => json,
        lookup::Answer::Absent => json!("absent").to_string(),
        lookup::Answer::Unknown(reason) => json!(reason).to_string(),
    }
}

export!(Rogue);
