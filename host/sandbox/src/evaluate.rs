//! One evaluation, in an instance of its own.

use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use futures::future::BoxFuture;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout_at;
use usher_pipeline::{Call, Evaluation, Guest, Limits, Outcome, PolicyError, halfway_to};
use wasmtime::Store;
use wasmtime::component::ComponentExportIndex;

use crate::bindings::exports::usher::policy::admission::{self as wit, Request};
use crate::bindings::{Policy, PolicyPre};
use crate::code::Code;
use crate::component::EXPORT;
use crate::instance::{Host, new_store, reported};
use crate::limits::{MemoryCap, TimeCap};
use crate::session::LOAD_TIMEOUT;
use crate::{LoadError, Sandbox, WIT_VERSION, reply};

type Reply = Result<wit::Outcome, String>;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// A linked component with its settings.
pub(crate) struct WasmGuest {
    sandbox: Sandbox,
    /// Held so that other policies of the module share it.
    _code: Code,
    linked: PolicyPre<Host>,
    evaluate: ComponentExportIndex,
    /// What `configure` is given on each call. None if the component is a snapshot.
    settings: Option<String>,
    limits: Limits,
    /// The module can sleep in a WASI call, where the epoch tick cannot interrupt it.
    pub may_sleep: bool,
    /// The module makes lookups, so it may wait for the API server until the request's deadline.
    pub may_look_up: bool,
    /// This policy's share of the pool, so that it cannot take all of it.
    slots: Semaphore,
    slow_lane: Arc<Semaphore>,
    grown: Arc<AtomicU64>,
}

async fn acquire(slots: &Semaphore, deadline: Instant) -> Option<SemaphorePermit<'_>> {
    match slots.try_acquire() {
        Ok(permit) => Some(permit),
        Err(_) => timeout_at(halfway_to(deadline).into(), slots.acquire())
            .await
            .ok()?
            .ok(),
    }
}

impl WasmGuest {
    pub fn new(
        sandbox: Sandbox,
        code: Code,
        linked: PolicyPre<Host>,
        settings: Option<String>,
        limits: Limits,
    ) -> Result<Self, LoadError> {
        let component = linked.instance_pre().component();
        let interface = component.get_export_index(None, format!("{EXPORT}{WIT_VERSION}"));
        let evaluate = (component.get_export_index(interface.as_ref(), "evaluate"))
            .ok_or_else(|| LoadError::WrongWorld("it has no `evaluate`".to_owned()))?;
        Ok(Self {
            evaluate,
            slots: Semaphore::new((sandbox.0.options.instances as usize / 8).max(1)),
            slow_lane: Arc::new(Semaphore::new(*CORES)),
            grown: Arc::default(),
            sandbox,
            _code: code,
            linked,
            settings,
            limits,
            may_sleep: false,
            may_look_up: false,
        })
    }

    async fn run(&self, call: Call<'_>) -> Option<Evaluation> {
        let deadline = Some(call.deadline).filter(|deadline| Instant::now() < *deadline)?;
        let slots = async {
            let own = acquire(&self.slots, deadline).await?;
            Some((own, acquire(&self.sandbox.0.slots, deadline).await?))
        };
        let Some(_slots) = slots.await else {
            return Some(PolicyError::Queued.into());
        };
        let time = TimeCap::new(self.limits.timeout, deadline, Arc::clone(&self.slow_lane));
        let wake_by = match self.may_look_up {
            true => deadline,
            false => deadline.min(time.expires + self.limits.timeout.0),
        };
        let memory = MemoryCap::new(self.limits.memory, Arc::clone(&self.grown));
        let mut store = new_store(&self.sandbox.0, memory, time);

        let running = self.call(&mut store, call);
        let result = if self.may_sleep {
            let overslept = |_| Err(PolicyError::Timeout(self.limits.timeout).into());
            timeout_at(wake_by.into(), running)
                .await
                .unwrap_or_else(overslept)
        } else {
            running.await
        };
        let host = store.data_mut();
        Some(Evaluation {
            result: result.map_err(|error| host.explain(&error)),
            logs: host.take_logs(),
            lookups: host
                .lookups
                .take()
                .map(|scope| scope.into_records())
                .unwrap_or_default(),
            memory: host.memory.used,
        })
    }

    async fn call(&self, store: &mut Store<Host>, call: Call<'_>) -> wasmtime::Result<Outcome> {
        let instance = self
            .linked
            .instance_pre()
            .instantiate_async(&mut *store)
            .await?;
        if let Some(settings) = &self.settings {
            // `configure` does not count against the time limit, so the limit is the same as
            // for a snapshot.
            store.data_mut().time.restart(LOAD_TIMEOUT);
            let policy = Policy::new(&mut *store, &instance)?;
            let guest = policy.usher_policy_admission();
            (guest.call_configure(&mut *store, settings).await?).map_err(reported)?;
            let host = store.data_mut();
            host.time.restart(self.limits.timeout);
            host.take_logs();
        }
        store.data_mut().lookups = Some(call.lookups);
        let request = Request {
            context: call.context,
            object: call.object,
            old_object: call.old_object,
        };
        // The generated bindings would check the types of all three functions.
        let evaluate =
            instance.get_typed_func::<(Request,), (Reply,)>(&mut *store, self.evaluate)?;
        let (outcome,) = evaluate.call_async(&mut *store, (request,)).await?;
        Ok(reply::read(outcome.map_err(reported)?)?)
    }
}

impl Guest for WasmGuest {
    fn evaluate<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Evaluation> {
        Box::pin(async {
            self.run(call)
                .await
                .unwrap_or_else(|| PolicyError::Deadline.into())
        })
    }
}
