//! What a reload keeps and frees, seen from inside the process.

use std::sync::Arc;

use usher_controllers::reload::{Inputs, Reloader, Source};
use usher_loader::{Loader, Purpose};
use usher_server::{Handle, Options};
use usher_testkit::{PATIENCE, Scratch, eventually, eventually_ok, guest};

use super::{denying, document};

#[test]
fn a_new_mode_reuses_the_code_and_a_replaced_version_is_freed() {
    let files = Scratch::new();
    files.write("p.wasm", guest("rogue-validator"));
    let write = |spec| files.write("config.yaml", document("p", spec).to_string());
    let config = write(denying("./p.wasm", "one"));
    let options = Options {
        connections: 1,
        requests: 1,
        bytes: 1,
        client_timeout: PATIENCE,
        idle_timeout: PATIENCE,
        annotate: false,
    };
    let (cache, server) = (files.path().join("cache"), Arc::new(Handle::new(options)));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let inputs = Inputs::open(std::slice::from_ref(&config), None)
            .await
            .unwrap();
        let loader = Loader::new(Purpose::FewObjects, Some(cache.clone())).unwrap();
        tokio::spawn(Reloader::new(inputs, Source::Nowhere, loader, server.clone()).run());
    });
    let running = || Some(Arc::downgrade(&server.pipeline()?.policies()[0]));
    let first = eventually_ok("a pipeline", || running().ok_or("none"));

    std::fs::remove_dir_all(&cache).unwrap();
    let mut warning = denying("./p.wasm", "one");
    warning["mode"] = "warn".into();
    write(warning);
    eventually("the first to be freed", || first.strong_count() == 0);
    assert!(!cache.exists(), "it was loaded again");

    let second = running().unwrap();
    write(denying("./p.wasm", "two"));
    eventually("the second to be freed", || second.strong_count() == 0);
    assert!(cache.exists());
}
