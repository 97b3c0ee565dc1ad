//! The glue between [`Policy`] and the WIT world. Only [`export!`] uses it.

use std::cell::RefCell;

use usher_contract::{
    AccessDecision, AccessQuery, ImageAnswer, ImageQuery, Query, Severity, Unknown,
};

use self::bindings::exports::usher::policy::admission as wit;
use self::bindings::usher::policy::lookup;
use crate::lookup::Source;
use crate::policy::Configured;
use crate::reply::RawEdit;
use crate::{Lookup, Policy};

#[allow(missing_docs, unsafe_code, clippy::all, reason = "generated bindings")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "policy",
        pub_export_macro: true,
        export_macro_name: "export_bindings",
        default_bindings_module: "usher_sdk::guest::bindings",
    });
}

#[allow(missing_docs, unsafe_code, clippy::all, reason = "generated bindings")]
mod access {
    wit_bindgen::generate!({ path: "../../wit/access", world: "access" });
}

#[allow(missing_docs, unsafe_code, clippy::all, reason = "generated bindings")]
mod registry {
    wit_bindgen::generate!({ path: "../../wit/registry", world: "registry" });
}

pub(crate) fn inspect_images(query: &ImageQuery) -> Vec<ImageAnswer> {
    let answers = registry::usher::registry::images::inspect(&to_json(query));
    serde_json::from_str(&answers).expect("the host answers in JSON")
}

/// Asks the host. Only a policy that gets here imports the interface.
pub(crate) fn check_access(query: &AccessQuery) -> Result<AccessDecision, Unknown> {
    let answer = access::usher::access::review::check(&to_json(query));
    let decision = answer.map_err(|word| Unknown::from_word(&word))?;
    serde_json::from_str(&decision).or(Err(Unknown::Unavailable))
}

/// Makes a [`Policy`] the crate's exported policy, with the crate's name and
/// version.
#[macro_export]
macro_rules! export {
    ($policy:ty) => {
        const _: () = {
            use $crate::guest::bindings::exports::usher::policy::admission as wit;

            struct Export;

            // Nothing is exported natively, where the policy would be dead code.
            let _ = (Export, $crate::guest::configure::<$policy>);

            impl wit::Guest for Export {
                fn describe() -> String {
                    $crate::guest::describe::<$policy>(
                        env!("CARGO_PKG_NAME"),
                        env!("CARGO_PKG_VERSION"),
                    )
                }

                fn configure(settings: String) -> ::core::result::Result<String, String> {
                    $crate::guest::configure::<$policy>(&settings)
                }

                fn evaluate(request: wit::Request) -> ::core::result::Result<wit::Outcome, String> {
                    $crate::guest::evaluate(request)
                }
            }

            #[cfg(target_arch = "wasm32")]
    $crate::guest::bindings::export_bindings!(Export with_types_in $crate::guest::bindings);
        };
    };
}

thread_local! {
    static CONFIGURED: RefCell<Option<Configured>> = const { RefCell::new(None) };
}

/// Heap that is claimed before the snapshot, so that an ordinary evaluation
/// does not pay a system call to grow its memory.
const WARM_HEAP: usize = 96 << 10;

fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        crate::log::error(match panic.location() {
            Some(location) => format!("panicked at {location}: {message}"),
            None => format!("panicked: {message}"),
        });
    }));
}

pub fn describe<P: Policy>(name: &str, version: &str) -> String {
    report_panics();
    to_json(&crate::policy::describe::<P>(name, version))
}

pub fn configure<P: Policy>(settings: &str) -> Result<String, String> {
    report_panics();
    let configured = Configured::new::<P>(settings)?;
    let needs = to_json(&configured.needs);
    CONFIGURED.set(Some(configured));
    drop(std::hint::black_box(Vec::<u8>::with_capacity(WARM_HEAP)));
    Ok(needs)
}

pub fn evaluate(request: wit::Request) -> Result<wit::Outcome, String> {
    let reply = CONFIGURED.with_borrow(|configured| {
        let configured = configured.as_ref().ok_or("configure was not called")?;
        configured.evaluate(request.context, request.object, request.old_object, &Host)
    })?;
    let edits = reply.edits.into_iter().map(|edit| match edit {
        RawEdit::Set(path, value) => wit::Edit::Set(wit::Assignment { path, value }),
        RawEdit::Append(path, value) => wit::Edit::Append(wit::Assignment { path, value }),
        RawEdit::Remove(path) => wit::Edit::Remove(path),
    });
    let findings = reply.findings.into_iter().map(|finding| wit::Finding {
        rule: finding.rule,
        severity: match finding.severity {
            Severity::Violation => wit::Severity::Violation,
            Severity::Advice => wit::Severity::Advice,
        },
        path: finding.path,
        message: finding.message,
    });
    Ok(wit::Outcome {
        edits: edits.collect(),
        findings: findings.collect(),
        extensions: (reply.extensions != Default::default()).then(|| to_json(&reply.extensions)),
    })
}

fn to_json(document: &impl serde::Serialize) -> String {
    serde_json::to_string(document).expect("contract documents have string keys")
}

struct Host;

impl Source for Host {
    fn ask(&self, query: &Query) -> Lookup<String> {
        let answer = match query.name {
            Some(_) => lookup::get(&to_json(query)),
            None => lookup::list(&to_json(query)),
        };
        match answer {
            lookup::Answer::Found(text) => Lookup::Found(text),
            lookup::Answer::Absent => Lookup::Absent,
            lookup::Answer::Unknown(word) => Lookup::Unknown(Unknown::from_word(&word)),
        }
    }
}
