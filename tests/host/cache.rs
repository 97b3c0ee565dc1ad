//! The compile cache never changes a result.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde_json::json;
use usher_testkit::{Scratch, guest, review};

use super::{check_in, folder_with, mutator, pod, server_with, with};

fn entries(cache: &Path, extension: &str) -> Vec<PathBuf> {
    let listing = fs::read_dir(cache).expect("a cache folder").flatten();
    let paths = listing.map(|entry| entry.path());
    (paths.filter(|path| path.extension().is_some_and(|own| own == extension))).collect()
}

#[test]
fn a_sound_entry_is_reused_and_any_other_is_replaced() {
    let folder = folder_with(&[mutator("m", &["/spec"], json!({}))]);
    let cache = folder.path().join("cache");
    let check = || check_in(&folder).env("USHER_CACHE_DIR", &cache).run();
    check().success();
    let [[code], [note]] = ["compiled", "configured"]
        .map(|kind| <[_; 1]>::try_from(entries(&cache, kind)).expect("one entry"));
    for (entry, other) in [(&code, &note), (&note, &code)] {
        let is_replaced_after = |damage: &dyn Fn()| {
            damage();
            let inode = fs::metadata(entry).unwrap().ino();
            check().success();
            fs::metadata(entry).unwrap().ino() != inode
        };
        assert!(!is_replaced_after(&|| {}));
        assert!(is_replaced_after(&|| {
            let mut bytes = fs::read(entry).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(entry, bytes).unwrap();
        }));
        assert!(is_replaced_after(&|| fs::write(entry, "short").unwrap()));
        assert!(is_replaced_after(&|| fs::write(
            entry,
            fs::read(other).unwrap()
        )
        .unwrap()));
        let writable = || fs::Permissions::from_mode(0o666);
        assert!(is_replaced_after(&|| fs::set_permissions(
            entry,
            writable()
        )
        .unwrap()));
    }

    // Another module at the same path must not get the first one's code.
    folder.write("rogue.wasm", guest("rogue-validator"));
    check().failure("its phase is validate");
}

#[test]
fn policies_of_one_module_share_its_code_and_keep_their_own_settings() {
    let cache = Scratch::new();
    let labels_from = |names: &[&str]| {
        let labelling = |name: &&str| {
            let path = format!("/metadata/labels/{name}");
            // The padding leaves each with a memory of another size.
            let settings =
                json!({"always": [["set", path, name]], "padding": "x".repeat(name.len() << 16)});
            mutator(name, &[&path], json!({"settings": settings}))
        };
        let server = server_with(&names.iter().map(labelling).collect::<Vec<_>>());
        let server = server.env("USHER_CACHE_DIR", cache.path());
        let server = server.arg("--log-level=debug").start();
        assert!(!server.log().contains("snapshot"), "{}", server.log());
        let mut answer = server.mutate(&review::create(&pod())).expect_allowed();
        answer.object["metadata"]["labels"].take()
    };
    assert_eq!(labels_from(&["a"]), json!({"a": "a"}));
    let code = entries(cache.path(), "compiled");
    let all = json!({"a": "a", "bb": "bb", "ccc": "ccc"});
    assert_eq!(labels_from(&["a", "bb", "ccc"]), all);
    // Each new policy adds its memory, and no code.
    assert_eq!(entries(cache.path(), "compiled").len(), code.len() + 2);
    assert_eq!(entries(cache.path(), "configured").len(), 3);

    code.iter()
        .for_each(|entry| fs::remove_file(entry).unwrap());
    assert_eq!(labels_from(&["a", "bb", "ccc"]), all);
}

#[test]
fn policies_of_one_engine_share_the_memory_that_they_leave_unchanged() {
    let cache = Scratch::new();
    let cached_with = |count: usize| {
        let rule = |at| {
            let rule = json!({"expression": format!("object.metadata.name != 'p{at}'")});
            let spec = json!({"module": "builtin:cel", "settings": {"kinds": ["Pod"], "validations": [rule]}});
            usher_loader::document("Policy", &format!("rule-{at}"), spec)
        };
        let server = server_with(&Vec::from_iter((0..count).map(rule)));
        let server = server.env("USHER_CACHE_DIR", cache.path()).start();
        for at in 0..count {
            let named = with(&pod(), "/metadata/name", format!("p{at}").into());
            (server.validate(&review::create(&named))).expect_denied(&format!("rule-{at}"));
        }
        server.validate(&review::create(&pod())).expect_allowed();
        let sizes = entries(cache.path(), "compiled").into_iter();
        sizes.map(|it| fs::metadata(it).unwrap().len()).sum::<u64>()
    };
    let (one, five) = (cached_with(1), cached_with(5));
    assert!(five - one < 4 * (100 << 10), "{one} bytes, then {five}");
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let folder = folder_with(&[mutator("m", &[], json!({}))]);
    let below_a_file = folder.path().join("pod.json/cache");
    check_in(&folder)
        .env("USHER_CACHE_DIR", below_a_file)
        .run()
        .success();
}

/// A note is written only when a module has to be configured.
#[test]
fn the_default_set_is_served_as_it_was_built_in() {
    let cache = Scratch::new();
    let server = crate::support::usher().serve();
    let server = server.env("USHER_CACHE_DIR", cache.path()).start();
    let pod = with(&pod(), "/spec/hostPID", true.into());
    let answer = server.validate(&review::create(&pod)).expect_allowed();
    assert!(
        answer.response["warnings"]
            .to_string()
            .contains("host-namespaces")
    );
    assert_eq!(entries(cache.path(), "configured"), [] as [PathBuf; 0]);
}

/// Code that is compiled here differs with the processor and the purpose. What was built in does not.
#[test]
fn bundled_policies_are_not_compiled_again() {
    let (folder, usher) = (Scratch::new(), crate::support::usher());
    let [checked, served] = ["check", "serve"].map(|name| folder.path().join(name));
    // Under other limits, the default set has to be configured.
    let set =
        usher_loader::DEFAULT_CONFIG.replace("\nspec:\n", "\nspec:\n  limits: {memory: 65Mi}\n");
    let config = folder.write("set.yaml", &set);
    (usher.command().args(["check", "--config"]).arg(&config))
        .env("USHER_CACHE_DIR", &checked)
        .stdin(pod().to_string())
        .run();
    let server = usher.serve().config(&set);
    drop(server.env("USHER_CACHE_DIR", &served).start());
    let code = |cache: &Path| {
        Vec::from_iter(
            entries(cache, "compiled")
                .iter()
                .map(|it| fs::read(it).unwrap().split_off(4)),
        )
    };
    let (checked, served) = (code(&checked), code(&served));
    assert!(!checked.is_empty() && checked.iter().all(|it| served.contains(it)));
}
