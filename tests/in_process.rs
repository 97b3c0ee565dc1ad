//! The compiled policies in this process, with no server or files between.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tokio::runtime::Runtime;
use usher_dry_run::Subject;
use usher_kubernetes::defaults;
use usher_loader::{Config, Imports, Loader, PolicyDocument, Purpose};
use usher_objects::State;
use usher_pipeline::{Lookups, NoLookups, Pipeline, Request, Verdict};

const NAMESPACE: &str = "default";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));

static LOADER: LazyLock<Loader> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("in-process-cache");
    Loader::new(Purpose::FewObjects, Some(cache)).expect("a sandbox")
});

fn load_config(mut config: Config) -> Result<Pipeline, String> {
    // These tests are about answers, and must pass on a busy machine.
    for policy in &mut config.policies {
        policy.spec.limits.timeout = serde_json::from_value("10s".into()).expect("a timeout");
    }
    match RUNTIME.block_on(LOADER.load_all(&config)) {
        Ok(pipeline) => Ok(pipeline),
        Err(failures) => Err(failures.iter().map(|e| format!("{e}\n")).collect()),
    }
}

/// The pipeline of one Policy document.
pub fn load(policy: &Value) -> Result<Pipeline, String> {
    load_config(Config {
        policies: vec![PolicyDocument::from_value(policy)?],
        ..Config::default()
    })
}

/// The pipeline of a file's documents.
pub fn load_text(text: &str) -> Result<Pipeline, String> {
    let mut config = Config::default();
    let added = config.add(text, Path::new("policies.yaml"));
    (added.and_then(|()| config.link(&Imports::default()))).map_err(|error| error.to_string())?;
    load_config(config)
}

/// The policies that run when there is no configuration.
pub fn default_set() -> Pipeline {
    let config = Config::read(&[]).expect("the default configuration");
    load_config(config).expect("the default policies")
}

/// The same policies, whose lookups find these objects or, given none, answer unknown.
pub fn with_state(pipeline: &Pipeline, objects: Option<Vec<Value>>) -> Pipeline {
    let lookups: Arc<dyn Lookups> = match objects {
        Some(objects) => Arc::new(State::new(objects, NAMESPACE)),
        None => Arc::new(NoLookups),
    };
    pipeline.clone().with_lookups(lookups)
}

/// The request that the API server would send, after its own defaults.
pub fn request(uid: &str, object: &Value, old: Option<&Value>) -> Request {
    let defaulted = |object: &Value| {
        let mut object = object.clone();
        defaults::apply(&mut object);
        object
    };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .filter(|name| !name.is_empty());
    Request::for_object(
        uid.to_owned(),
        namespace.unwrap_or(NAMESPACE),
        defaulted(object),
        old.map(defaulted),
    )
}

/// Runs the mutators.
pub fn mutate(pipeline: &Pipeline, request: &Request) -> Verdict {
    RUNTIME.block_on(Subject::of_request(request.clone()).mutate(pipeline))
}

/// Runs the mutators, then the validators.
pub fn admit(pipeline: &Pipeline, request: &Request) -> Verdict {
    RUNTIME.block_on(Subject::of_request(request.clone()).admit(pipeline))
}
