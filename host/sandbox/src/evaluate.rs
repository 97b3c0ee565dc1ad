//! One evaluation, in an instance of its own.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{timeout, timeout_at};
use usher_pipeline::{
    Call, Evaluation, Guest, Limits, LookupScope, Outcome, PolicyError, halfway_to,
};
use wasmtime::Store;
use wasmtime::component::ComponentExportIndex;

use crate::bindings::exports::usher::policy::admission::{self as wit, Request};
use crate::bindings::{Policy, PolicyPre};
use crate::code::Code;
use crate::component::EXPORT;
use crate::instance::{Host, new_store, reported};
use crate::memory::{Deferred, MemoryCap};
use crate::session::LOAD_TIMEOUT;
use crate::time::{Activity, Queues, TimeCap};
use crate::{LoadError, Sandbox, WIT_VERSION, reply};

type Reply = Result<wit::Outcome, String>;

/// A linked component with its settings.
pub(crate) struct WasmGuest {
    sandbox: Sandbox,
    /// Held so that other policies of the module share it.
    _code: Vec<Code>,
    linked: PolicyPre<Host>,
    evaluate: ComponentExportIndex,
    /// What `configure` is given on each call. None if the component is a snapshot.
    settings: Option<String>,
    limits: Limits,
    /// The module can sleep in a WASI call, where the epoch tick cannot interrupt it.
    pub may_sleep: bool,
    /// This policy's share of the pool, so that it cannot take all of it.
    slots: Semaphore,
    queues: Arc<Queues>,
}

/// Waits for a permit, for half of the time that is left.
async fn in_time<T, E>(
    deadline: Instant,
    permit: impl Future<Output = Result<T, E>>,
) -> Result<T, PolicyError> {
    let permit = timeout_at(halfway_to(deadline).into(), permit).await;
    permit.ok().and_then(Result::ok).ok_or(PolicyError::Queued)
}

async fn acquire(slots: &Semaphore, deadline: Instant) -> Result<SemaphorePermit<'_>, PolicyError> {
    match slots.try_acquire() {
        Ok(permit) => Ok(permit),
        Err(_) => in_time(deadline, slots.acquire()).await,
    }
}

impl WasmGuest {
    pub fn new(
        sandbox: Sandbox,
        code: Vec<Code>,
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
            queues: Arc::new(Queues {
                seats: Arc::new(Semaphore::new(sandbox.0.room().threads.max(2))),
                lane: Arc::clone(&sandbox.0.room().slow_lane),
            }),
            sandbox,
            _code: code,
            linked,
            settings,
            limits,
            may_sleep: false,
        })
    }

    /// A call leaves nothing behind, so one that has to wait can be dropped and made again.
    async fn run(&self, call: Call<'_>) -> Result<Evaluation, PolicyError> {
        let (deadline, room) = (call.deadline, self.sandbox.0.room());
        let (mut seat, mut overdraft) = (None, None);
        loop {
            if Instant::now() >= deadline {
                return Err(PolicyError::Deadline);
            }
            // While its other calls are slow this one may well be, so it stays out of the quick ones' way.
            let mut turn = None;
            if seat.is_some() || self.queues.seats.available_permits() == 0 {
                turn =
                    Some(in_time(deadline, Arc::clone(&self.queues.lane).acquire_owned()).await?);
            }
            let slots = match (self.slots.try_acquire(), self.sandbox.0.slots.try_acquire()) {
                (Ok(own), Ok(shared)) => (own, shared),
                partial => {
                    // Those who hold the instances may need the lane to finish.
                    drop((partial, turn.take()));
                    (
                        acquire(&self.slots, deadline).await?,
                        acquire(&self.sandbox.0.slots, deadline).await?,
                    )
                }
            };
            let mut time = TimeCap::new(
                self.limits.timeout,
                Some((deadline, Arc::clone(&self.queues))),
            );
            time.seat = seat.take();
            turn.into_iter().for_each(|it| time.take_turn(it));
            let memory = MemoryCap::new(
                self.limits.memory,
                Some(room).filter(|_| overdraft.is_none()),
            );
            let mut store = new_store(&self.sandbox.0, memory, time);
            let result = self.call_until_asleep(&mut store, &call).await;
            let host = store.data_mut();
            let Some(&deferred) = result
                .as_ref()
                .err()
                .and_then(|it| it.downcast_ref::<Deferred>())
            else {
                return Ok(Evaluation {
                    result: result.map_err(|error| host.explain(&error)),
                    logs: host.take_logs(),
                    lookups: host
                        .lookups
                        .take()
                        .map(LookupScope::into_records)
                        .unwrap_or_default(),
                    memory: host.memory.used,
                });
            };
            seat = host.time.seat.take();
            drop((store, slots));
            // Always in this order, so that two calls never wait for each other.
            if seat.is_none() {
                seat =
                    Some(in_time(deadline, Arc::clone(&self.queues.seats).acquire_owned()).await?);
            }
            if deferred == Deferred::ForOverdraft {
                overdraft = Some(in_time(deadline, room.overdraft.acquire()).await?);
            }
        }
    }

    async fn call_until_asleep(
        &self,
        store: &mut Store<Host>,
        call: &Call<'_>,
    ) -> wasmtime::Result<Outcome> {
        if !self.may_sleep {
            return self.call(store, call).await;
        }
        let activity =
            Arc::<Activity>::clone(store.data_mut().time.activity.insert(Arc::default()));
        let mut running = pin!(self.call(store, call));
        loop {
            let left = call.deadline.saturating_duration_since(Instant::now());
            match timeout(left.min(self.limits.timeout.0), &mut running).await {
                Ok(result) => return result,
                Err(_) if activity.is_asleep() => {
                    return Err(PolicyError::Timeout(self.limits.timeout).into());
                }
                Err(_) if left.is_zero() => return Err(PolicyError::Deadline.into()),
                Err(_) => {}
            }
        }
    }

    async fn call(&self, store: &mut Store<Host>, call: &Call<'_>) -> wasmtime::Result<Outcome> {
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
        store.data_mut().lookups = Some(call.lookups.clone());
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
        Box::pin(async { self.run(call).await.unwrap_or_else(Evaluation::from) })
    }
}
