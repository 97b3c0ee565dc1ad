//! An instance that is being loaded: described, configured and captured.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};
use usher_contract::{Descriptor, Needs};
use usher_pipeline::{ByteSize, PolicyError, Timeout};
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::bindings::{Policy, PolicyPre};
use crate::error::one_line;
use crate::instance::{Host, clip, new_store};
use crate::memory::MemoryCap;
use crate::snapshot::Instrumented;
use crate::time::TimeCap;
use crate::{LoadError, Sandbox};

/// Processor time for starting, describing and configuring a policy, which no request waits for.
pub(crate) const LOAD_TIMEOUT: Timeout = Timeout(Duration::from_secs(5));

pub(crate) struct Session<'a> {
    store: Store<Host>,
    instance: Instance,
    policy: Policy,
    _slot: Option<SemaphorePermit<'a>>,
}

/// Runs a call to its end, unless it sleeps for too long in all. [`TimeCap`] limits how long it runs.
fn wait<T>(call: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    Handle::current().block_on(async {
        let mut sleep_left = LOAD_TIMEOUT.0 * 2;
        let (mut call, mut alarm) = (pin!(call), pin!(sleep(sleep_left)));
        let mut asleep_since: Option<Instant> = None;
        poll_fn(|context| {
            let slept = asleep_since.map_or(Duration::ZERO, |since| since.elapsed());
            sleep_left = sleep_left.saturating_sub(slept);
            if let Poll::Ready(result) = call.as_mut().poll(context) {
                return Poll::Ready(result);
            }
            (alarm.as_mut()).reset(*asleep_since.insert(Instant::now()) + sleep_left);
            let overslept = |()| Err(PolicyError::Timeout(LOAD_TIMEOUT).into());
            alarm.as_mut().poll(context).map(overslept)
        })
        .await
    })
}

fn failure(store: &mut Store<Host>, function: &'static str, error: &wasmtime::Error) -> LoadError {
    let cause = store.data_mut().explain(error);
    LoadError::Call { function, cause }
}

fn parse<T: DeserializeOwned>(function: &'static str, text: &str) -> Result<T, LoadError> {
    serde_json::from_str(text).map_err(|cause| LoadError::Document { function, cause })
}

impl<'a> Session<'a> {
    pub fn start(
        sandbox: &'a Sandbox,
        linked: &PolicyPre<Host>,
        memory: ByteSize,
    ) -> Result<Self, LoadError> {
        let slot = Handle::current().block_on(sandbox.0.slots.acquire()).ok();
        let time = TimeCap::new(LOAD_TIMEOUT, None);
        let mut store = new_store(&sandbox.0, MemoryCap::new(memory, None), time);
        let instance = wait(linked.instance_pre().instantiate_async(&mut store))
            .map_err(|error| failure(&mut store, "start", &error))?;
        let policy = Policy::new(&mut store, &instance)
            .map_err(|error| LoadError::WrongWorld(one_line(error)))?;
        Ok(Self {
            store,
            instance,
            policy,
            _slot: slot,
        })
    }

    pub fn describe(mut self) -> Result<Descriptor, LoadError> {
        let text = wait(
            self.policy
                .usher_policy_admission()
                .call_describe(&mut self.store),
        )
        .map_err(|error| failure(&mut self.store, "describe", &error))?;
        parse("describe", &text)
    }

    pub fn configure(&mut self, settings: &Value) -> Result<Needs, LoadError> {
        let guest = self.policy.usher_policy_admission();
        let answer = wait(guest.call_configure(&mut self.store, &settings.to_string()))
            .map_err(|error| failure(&mut self.store, "configure", &error))?;
        parse(
            "configure",
            &answer.map_err(|why| LoadError::Settings(clip(why, 4096)))?,
        )
    }

    pub fn capture(mut self, instrumented: &Instrumented) -> Result<Vec<u8>, LoadError> {
        self.store.data_mut().time = TimeCap::new(LOAD_TIMEOUT, None);
        let capture = instrumented.capture(&mut self.store, self.instance);
        (Handle::current().block_on(capture)).map_err(|e| failure(&mut self.store, "configure", &e))
    }
}
