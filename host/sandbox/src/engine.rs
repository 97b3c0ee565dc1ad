//! The engine, and what all policies share of it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::Semaphore;
use usher_pipeline::Budget;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, OptLevel, PoolingAllocationConfig};

use crate::artifact::Compiled;
use crate::bindings::Policy;
use crate::bindings::access::Access;
use crate::bindings::registry::Registry;
use crate::cache::Cache;
use crate::clock::Clock;
use crate::error::one_line;
use crate::in_use::InUse;
use crate::instance::Host;
use crate::load::Capturable;
use crate::memory::Room;
use crate::{EngineError, Precompiled};

const MEMORIES_PER_POLICY: u32 = 2;
const TABLES_PER_POLICY: u32 = 4;
const CORE_INSTANCES_PER_POLICY: u32 = 64;

/// How a sandbox is set up.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where compiled code is kept between runs.
    pub cache_dir: Option<PathBuf>,
    /// How many evaluations can be under way at once.
    pub instances: u32,
    /// Whether to capture each policy's state after `configure`, and optimise it.
    /// That more than doubles its first compilation, and makes every call cheaper.
    pub snapshot: bool,
    pub precompiled: Precompiled,
}

/// Compiles and runs policies. Clones share everything.
#[derive(Clone)]
pub struct Sandbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub engine: Engine,
    /// The configuration for compiling code for `engine`. It reserves no instance pool.
    pub compiler: Config,
    pub cache: Cache,
    pub in_use: InUse<Compiled>,
    /// None for a module of which no snapshot can be taken.
    pub capturable: InUse<Option<Arc<Capturable>>>,
    pub clock: Clock,
    /// One permit for each instance that the pool holds.
    pub slots: Semaphore,
    pub options: Options,
    pub compiling: Mutex<()>,
    room: OnceLock<Arc<Room>>,
    plain: Linker<Host>,
    with_wasi: OnceLock<Result<Linker<Host>, String>>,
}

impl Sandbox {
    /// Starts an engine, with pooled instances unless address space is capped.
    pub fn new(options: Options) -> Result<Self, EngineError> {
        Self::compiling_for(None, options)
    }

    /// With no `target` triple, it compiles for this very processor.
    pub(crate) fn compiling_for(
        target: Option<&str>,
        options: Options,
    ) -> Result<Self, EngineError> {
        let failed = |error| EngineError(one_line(error));
        let (engine, mut compiler) = match Engine::new(&pooled(&options)) {
            Ok(engine) => (engine, base(&options)),
            Err(error) => {
                tracing::info!(error = one_line(error), "allocating instances on demand");
                let config = on_demand(&options);
                (Engine::new(&config).map_err(failed)?, config)
            }
        };
        if let Some(target) = target {
            compiler.target(target).map_err(failed)?;
        }
        let mut plain = Linker::new(&engine);
        Policy::add_to_linker::<_, HasSelf<_>>(&mut plain, |host| host).map_err(failed)?;
        Access::add_to_linker::<_, HasSelf<_>>(&mut plain, |host| host).map_err(failed)?;
        Registry::add_to_linker::<_, HasSelf<_>>(&mut plain, |host| host).map_err(failed)?;
        Ok(Self(Arc::new(Shared {
            cache: Cache::new(options.cache_dir.clone(), &engine),
            in_use: InUse::new(),
            capturable: InUse::new(),
            clock: Clock::start(engine.clone()).map_err(|error| EngineError(error.to_string()))?,
            slots: Semaphore::new(options.instances as usize),
            engine,
            compiler,
            options,
            plain,
            compiling: Mutex::default(),
            room: OnceLock::new(),
            with_wasi: OnceLock::new(),
        })))
    }

    /// Makes guests and compilation share this memory with the requests, on this many
    /// threads. It must come before any load. Without it there is no bound on their sum.
    pub fn work_within(&self, memory: Arc<Budget>, threads: usize) {
        self.0.room.get_or_init(|| Room::new(memory, threads));
    }
}

impl Shared {
    pub fn room(&self) -> &Arc<Room> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.room
            .get_or_init(|| Room::new(Budget::new(usize::MAX), cores()))
    }

    pub fn linker(&self, wasi: bool) -> Result<&Linker<Host>, &str> {
        if !wasi {
            return Ok(&self.plain);
        }
        let linker = self.with_wasi.get_or_init(|| {
            let mut linker = self.plain.clone();
            wasmtime_wasi::p2::add_to_linker_async(&mut linker).map_err(one_line)?;
            Ok(linker)
        });
        linker.as_ref().map_err(String::as_str)
    }
}

fn base(options: &Options) -> Config {
    let mut config = Config::new();
    config
        // For a few calls, optimising takes far longer than it saves.
        .cranelift_opt_level(if options.snapshot {
            OptLevel::Speed
        } else {
            OptLevel::None
        })
        .epoch_interruption(true)
        // The same policy must give the same answer on every processor.
        .relaxed_simd_deterministic(true)
        .wasm_memory64(false)
        // A guest reports its own panic, so native tables for tracing it are dead weight.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

fn pooled(options: &Options) -> Config {
    let instances = options.instances;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .max_core_instances_per_component(CORE_INSTANCES_PER_POLICY)
        .total_core_instances(instances * CORE_INSTANCES_PER_POLICY)
        .max_memories_per_module(MEMORIES_PER_POLICY)
        .max_memories_per_component(MEMORIES_PER_POLICY)
        .total_memories(instances * MEMORIES_PER_POLICY)
        .max_tables_per_module(TABLES_PER_POLICY)
        .max_tables_per_component(TABLES_PER_POLICY)
        .total_tables(instances * TABLES_PER_POLICY)
        .table_elements(100_000)
        .max_unused_warm_slots(instances)
        // Restoring dirtied pages by copying is cheaper than faulting them in again.
        .linear_memory_keep_resident(512 << 10)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    let mut config = base(options);
    config.allocation_strategy(pool);
    config
}

/// Reserves no address space ahead of need, at the price of explicit bounds checks.
fn on_demand(options: &Options) -> Config {
    let mut config = base(options);
    config
        .memory_reservation(0)
        .memory_reservation_for_growth(16 << 20)
        .memory_guard_size(64 << 10);
    config
}
