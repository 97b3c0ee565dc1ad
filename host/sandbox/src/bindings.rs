//! Types and traits generated from `wit/`.

#![allow(unsafe_code, clippy::all, reason = "generated bindings")]

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "policy",
    imports: { "usher:policy/lookup": async | trappable },
    exports: { default: async },
    ownership: Borrowing { duplicate_if_necessary: true },
});

pub(crate) mod access {
    wasmtime::component::bindgen!({
        path: "../../wit/access",
        world: "access",
        imports: { default: async | trappable },
    });
}

pub(crate) mod registry {
    wasmtime::component::bindgen!({
        path: "../../wit/registry",
        world: "registry",
        imports: { default: trappable },
    });
}
