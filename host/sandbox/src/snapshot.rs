//! Captures an instance's state after `configure`, as a new component.

use wasmtime::Store;
use wasmtime::component::{Instance, Lift, WasmList};
use wasmtime_wizer::{ComponentContext, ComponentInstanceState, Wizer};

use crate::instance::Host;

self_cell::self_cell!(
    /// A component, and where its state is.
    pub(crate) struct Instrumented {
        owner: Vec<u8>,
        #[covariant]
        dependent: ComponentContext,
    }
);

impl Instrumented {
    /// Also gives the component with exports added, through which its state can be read.
    /// Fails for one that keeps state where it cannot be read, such as in a table.
    pub fn of(component: Vec<u8>) -> wasmtime::Result<(Self, Vec<u8>)> {
        let mut readable = Vec::new();
        let instrumented = Self::try_new(component, |component| {
            let context;
            (context, readable) = Wizer::new().instrument_component(component)?;
            wasmtime::Result::<_>::Ok(context)
        })?;
        Ok((instrumented, readable))
    }

    pub fn original(&self) -> &[u8] {
        self.borrow_owner()
    }

    /// The original component, starting in the state that this instance is in.
    pub async fn capture(
        &self,
        store: &mut Store<Host>,
        instance: Instance,
    ) -> wasmtime::Result<Vec<u8>> {
        // The memory cap already bounds what is read out here.
        store.set_hostcall_fuel(usize::MAX);
        let mut reader = Reader {
            store,
            instance,
            error: None,
        };
        let bytes = Wizer::new()
            .snapshot_component(self.borrow_dependent(), &mut reader)
            .await;
        reader.error.map_or(bytes, Err)
    }
}

/// The trait that this implements cannot fail, so the first error is kept aside.
struct Reader<'a> {
    store: &'a mut Store<Host>,
    instance: Instance,
    error: Option<wasmtime::Error>,
}

impl Reader<'_> {
    async fn call<R: Lift + Send + Sync + 'static>(
        &mut self,
        interface: &str,
        name: &str,
    ) -> Option<R> {
        let (store, instance) = (&mut *self.store, self.instance);
        let result = async {
            let interface = instance.get_export_index(&mut *store, None, interface);
            let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
            let index = index.ok_or_else(|| wasmtime::format_err!("no accessor {name}"))?;
            let function = instance.get_typed_func::<(), (R,)>(&mut *store, index)?;
            function.call_async(&mut *store, ()).await
        };
        match result.await {
            Ok((value,)) => Some(value),
            Err(error) => {
                self.error.get_or_insert(error);
                None
            }
        }
    }
}

impl ComponentInstanceState for Reader<'_> {
    async fn call_func_ret_list_u8(
        &mut self,
        interface: &str,
        name: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        match self.call::<WasmList<u8>>(interface, name).await {
            Some(list) => contents(list.as_le_slice(&*self.store)),
            None => contents(&[]),
        }
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.call(interface, name).await.unwrap_or_default()
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.call(interface, name).await.unwrap_or_default()
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.call(interface, name).await.map_or(0, f32::to_bits)
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.call(interface, name).await.map_or(0, f64::to_bits)
    }
}
