//! One instance's store, and the imports that it can call.

use usher_pipeline::{Answer, LogLevel, LogLine, LookupScope, PolicyError};
use wasmtime::component::ResourceTable;
use wasmtime::{Store, Trap};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::bindings::access::usher::access::review;
use crate::bindings::registry::usher::registry::images;
use crate::bindings::usher::policy::{log, lookup};
use crate::clock::Ticking;
use crate::engine::Shared;
use crate::error::one_line;
use crate::memory::MemoryCap;
use crate::time::TimeCap;

const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_LOG_BYTES: usize = 16 << 10;
/// How much of a guest's own text is quoted in an error.
const MAX_CAUSE_BYTES: usize = 1024;

pub(crate) struct Host {
    pub memory: MemoryCap,
    pub time: TimeCap,
    /// Only while `evaluate` runs.
    pub lookups: Option<LookupScope>,
    logs: Vec<LogLine>,
    logged_bytes: usize,
    /// The latest log line, if it was an error.
    last_error: Option<String>,
    wasi: Option<Box<Wasi>>,
    _ticking: Ticking,
}

pub(crate) fn new_store(sandbox: &Shared, memory: MemoryCap, time: TimeCap) -> Store<Host> {
    let host = Host {
        memory,
        time,
        lookups: None,
        logs: Vec::new(),
        logged_bytes: 0,
        last_error: None,
        wasi: None,
        _ticking: sandbox.clock.tick(),
    };
    let mut store = Store::new(&sandbox.engine, host);
    store.limiter(|host| &mut host.memory);
    store.set_hostcall_fuel(MAX_REPLY_BYTES);
    // Set before instantiation, since a start function runs then.
    store.set_epoch_deadline(TimeCap::FIRST_TICKS);
    store.epoch_deadline_callback(|mut store| store.data_mut().time.next_slice());
    store
}

/// At most this many bytes of the text, cut between characters.
pub(crate) fn clip(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}

pub(crate) fn reported(message: String) -> PolicyError {
    PolicyError::Reported(clip(message, MAX_CAUSE_BYTES))
}

fn outside() -> PolicyError {
    PolicyError::BadLookup("lookups work only in `evaluate`".to_owned())
}

impl Host {
    /// Names the cause of a failed call.
    pub fn explain(&mut self, error: &wasmtime::Error) -> PolicyError {
        if let Some(error) = error.downcast_ref::<PolicyError>() {
            return error.clone();
        }
        let cause = match error.downcast_ref::<Trap>() {
            Some(trap) => trap.to_string(),
            None => one_line(error),
        };
        // wasmtime does not export this error's type.
        if cause.contains("too much data is being copied") {
            return PolicyError::ReplyTooLarge("over 1 MiB".to_owned());
        }
        let stderr = || self.stderr()?.lines().next_back().map(str::to_owned);
        let last_words = self.last_error.clone().or_else(stderr);
        PolicyError::Trap(clip(last_words.unwrap_or(cause), MAX_CAUSE_BYTES))
    }

    fn stderr(&self) -> Option<String> {
        let written = self.wasi.as_ref()?.stderr.contents();
        let text = String::from_utf8_lossy(&written).trim_end().to_owned();
        (!text.is_empty()).then_some(text)
    }

    pub fn take_logs(&mut self) -> Vec<LogLine> {
        let stderr = self.stderr().map(|message| LogLine {
            level: LogLevel::Warn,
            message,
        });
        self.logs.extend(stderr);
        std::mem::take(&mut self.logs)
    }

    /// Waits for the cluster, which does not count against the policy's time.
    async fn ask<T>(
        &mut self,
        question: impl AsyncFnOnce(&mut LookupScope) -> Result<T, PolicyError>,
    ) -> Result<T, PolicyError> {
        let scope = self.lookups.as_mut().ok_or_else(outside)?;
        self.time.pause();
        let answer = question(scope).await;
        self.time.resume();
        answer
    }

    async fn look_up(&mut self, query: String, single: bool) -> wasmtime::Result<lookup::Answer> {
        let answer = self.ask(async move |scope| match single {
            true => scope.get(&query).await,
            false => scope.list(&query).await,
        });
        Ok(match answer.await? {
            Answer::Found(text) => lookup::Answer::Found(text),
            Answer::Absent => lookup::Answer::Absent,
            Answer::Unknown(reason) => lookup::Answer::Unknown(reason.as_str().to_owned()),
        })
    }
}

impl lookup::Host for Host {
    async fn get(&mut self, query: String) -> wasmtime::Result<lookup::Answer> {
        self.look_up(query, true).await
    }

    async fn list(&mut self, query: String) -> wasmtime::Result<lookup::Answer> {
        self.look_up(query, false).await
    }
}

impl review::Host for Host {
    async fn check(&mut self, query: String) -> wasmtime::Result<Result<String, String>> {
        let answer = self.ask(async move |scope| scope.check_access(&query).await);
        Ok(answer.await?.map_err(|reason| reason.as_str().to_owned()))
    }
}

impl images::Host for Host {
    fn inspect(&mut self, query: String) -> wasmtime::Result<String> {
        Ok(self
            .lookups
            .as_ref()
            .ok_or_else(outside)?
            .inspect_images(query)?)
    }
}

impl log::Host for Host {
    fn write(&mut self, level: log::Level, message: String) {
        let level = match level {
            log::Level::Debug => LogLevel::Debug,
            log::Level::Info => LogLevel::Info,
            log::Level::Warn => LogLevel::Warn,
            log::Level::Error => LogLevel::Error,
        };
        self.last_error = (level == LogLevel::Error).then(|| message.clone());
        let room = MAX_LOG_BYTES.saturating_sub(self.logged_bytes);
        if room > 0 {
            // An empty line also counts against the log budget, so that their number is bounded.
            self.logged_bytes += message.len().max(64);
            let mut message = clip(message, room);
            message.shrink_to_fit();
            self.logs.push(LogLine { level, message });
        }
    }
}

/// Clocks, random numbers and a captured stderr. No files, network or environment.
struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    stderr: MemoryOutputPipe,
}

impl Wasi {
    fn new() -> Box<Self> {
        let stderr = MemoryOutputPipe::new(MAX_LOG_BYTES);
        let context = WasiCtx::builder()
            .stderr(stderr.clone())
            .max_random_size(64 << 10)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(1024);
        Box::new(Self {
            context,
            table,
            stderr,
        })
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(Wasi::new);
        WasiCtxView {
            ctx: &mut wasi.context,
            table: &mut wasi.table,
        }
    }
}
