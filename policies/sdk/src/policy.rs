//! The trait that a policy implements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use usher_contract::{Descriptor, Needs, PathSet, Phase, Projection};

use crate::lookup::Source;
use crate::{Reply, Request};

/// A policy, implemented on its settings.
///
/// The struct's doc comment is the policy's manual. A setting that the struct
/// does not have is refused at load. Keep what you derive from the settings,
/// such as compiled patterns, in `#[serde(skip)]` fields.
pub trait Policy: DeserializeOwned + JsonSchema + 'static {
    /// Set this to [`Phase::Mutate`] to make edits.
    const PHASE: Phase = Phase::Validate;

    /// Checks and prepares the settings, and says what the policy needs. The
    /// host runs this at load and keeps the result for every request.
    fn configure(&mut self) -> Result<Needs, String>;

    /// Judges one request.
    fn evaluate(&self, request: &Request, reply: &mut Reply);
}

pub(crate) fn describe<P: Policy>(name: &str, version: &str) -> Descriptor {
    let mut schema = schemars::schema_for!(P);
    let mut take = |key| schema.remove(key)?.as_str().map(str::to_owned);
    take("title");
    let documentation = take("description").unwrap_or_default();
    // A misspelt setting would otherwise be ignored, and its rule left off.
    let composed = ["allOf", "anyOf", "oneOf"]
        .iter()
        .any(|key| schema.get(*key).is_some());
    if !composed && schema.get("additionalProperties").is_none() {
        schema.insert("additionalProperties".to_owned(), false.into());
    }
    Descriptor {
        name: name.to_owned(),
        version: version.to_owned(),
        documentation,
        phase: P::PHASE,
        settings: schema.to_value(),
    }
}

/// The paths that a policy may read, in the request and in each looked-up kind.
pub(crate) struct Declared {
    pub visible: Projection,
    pub lookups: Vec<(String, PathSet)>,
}

type Evaluate = dyn Fn(&Request, &mut Reply);

/// A policy with its settings applied.
pub(crate) struct Configured {
    evaluate: Box<Evaluate>,
    pub needs: Needs,
    pub declared: Declared,
}

impl Configured {
    pub fn new<P: Policy>(settings: &str) -> Result<Self, String> {
        let mut policy: P = serde_json::from_str(settings).map_err(|error| error.to_string())?;
        let needs = policy.configure()?;
        let lookups = (needs.lookups.iter())
            .map(|need| need.visible().map(|visible| (need.kind.clone(), visible)));
        let declared = Declared {
            visible: needs.visible().map_err(|error| error.to_string())?,
            lookups: (lookups.collect::<Result<_, _>>()).map_err(|error| error.to_string())?,
        };
        Ok(Self {
            evaluate: Box::new(move |request, reply| policy.evaluate(request, reply)),
            needs,
            declared,
        })
    }

    pub fn evaluate(
        &self,
        context: String,
        object: Option<String>,
        old_object: Option<String>,
        source: &dyn Source,
    ) -> Result<Reply, String> {
        let request = Request::parse(context, object, old_object, &self.declared, source)
            .map_err(|error| format!("the request is not JSON: {error}"))?;
        let mut reply = Reply {
            is_recheck: request.is_recheck(),
            ..Reply::default()
        };
        (self.evaluate)(&request, &mut reply);
        reply.error.take().map_or(Ok(reply), Err)
    }
}
