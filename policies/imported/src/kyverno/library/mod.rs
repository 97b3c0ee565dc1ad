//! The functions that Kyverno has besides the API server's.

mod certificate;
mod image;
mod math;
mod resource;
mod text;

use std::cell::Cell;

use sha2::{Digest, Sha256};
use usher_cel::library::{Library, Overload, Time, no_overload};
use usher_cel::{Compiler, Host, Input, Map, Outcome, Value};
use usher_expressions::pattern;
use usher_sdk::{Needs, Request};

use crate::facts::Facts;
use crate::mutation;

pub const FOR_MUTATIONS: &[Library] = &[
    mutation::LIBRARY,
    OF_HOST,
    image::LIBRARY,
    math::LIBRARY,
    resource::LIBRARY,
    text::LIBRARY,
];
pub const FOR_VALIDATIONS: &[Library] = FOR_MUTATIONS.split_at(1).1;

const OF_HOST: Library = &[
    Overload::of_host("random", 0),
    Overload::of_host("random", 1),
    Overload::of_host("time.now", 0),
    Overload::of_host("x509.decode", 1),
    Overload::of_host("resource.Get", 3),
    Overload::of_host("resource.Get", 4),
    Overload::of_host("resource.List", 2),
    Overload::of_host("resource.List", 3),
    Overload::of_host("resource.List", 4),
    // These are known only so that they are refused by name.
    Overload::of_host("resource.Post", 3),
    Overload::of_host("resource.Post", 4),
    Overload::of_host("image.GetMetadata", 1),
    Overload::of_host("globalContext.Get", 1),
    Overload::of_host("globalContext.Get", 2),
    Overload::of_host("http.Get", 1),
    Overload::of_host("http.Get", 2),
    Overload::of_host("http.Post", 2),
    Overload::of_host("http.Post", 3),
    Overload::of_host("http.Client", 1),
];

/// Adds what the functions in a compiler's expressions need, or refuses one.
pub fn declare(mut needs: Needs, compiler: &Compiler) -> Result<Needs, String> {
    for call in &compiler.calls {
        let (name, paths) = (call.function, compiler.reads.under(&call.origin));
        let refused = |cause: String| format!("`{name}` is not supported: {cause}");
        match name {
            "random" => {}
            "time.now" => needs.reads_clock = true,
            "x509.decode" => certificate::check(&paths).map_err(refused)?,
            "resource.Get" | "resource.List" => {
                needs = resource::declare(needs, call, paths).map_err(refused)?
            }
            "globalContext.Get" => {
                return Err(refused(
                    "use resource.Get or resource.List, which are cached too".to_owned(),
                ));
            }
            _ => {
                return Err(refused(
                    "a policy makes no calls over the network".to_owned(),
                ));
            }
        }
    }
    Ok(needs)
}

/// One request, as Kyverno's expressions see it.
pub struct World<'a> {
    pub facts: Facts<'a>,
    /// How many random numbers have been used.
    draws: Cell<u32>,
}

impl<'a> World<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self {
            facts: Facts::new(request),
            draws: Cell::new(0),
        }
    }

    /// A guest has no source of chance but the request's uid.
    fn random(&self, pattern: &str) -> Outcome {
        let mut pick = |count: u32| {
            let draw = self.draws.replace(self.draws.get() + 1);
            let hash = Sha256::digest(format!("{} {draw}", self.facts.request.uid()));
            u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]) % count
        };
        Ok(pattern::example(pattern, &mut pick)?.into())
    }
}

impl Host for World<'_> {
    fn input(&self, input: Input) -> Outcome {
        Ok(match (input, self.facts.input(input)?) {
            // Kyverno has an empty object where the API server has null.
            (Input::Object | Input::OldObject, Value::Null) => Map::default().into(),
            (_, value) => value,
        })
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Outcome {
        let request = self.facts.request;
        match (function, arguments) {
            ("random", []) => self.random("[0-9a-z]{8}"),
            ("random", [Value::Str(pattern)]) => self.random(pattern),
            ("time.now", []) => {
                Ok(Time::at(request.now().ok_or("there is no clock")?.into(), 0)?.into())
            }
            ("x509.decode", [Value::Str(pem)]) => certificate::decode(pem),
            ("resource.Get" | "resource.List", _) => resource::call(request, function, arguments),
            _ => Err(no_overload(function, arguments)),
        }
    }
}
