//! The compile cache never changes a result.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde_json::json;
use usher_testkit::guest;

use super::{check_in, folder_with, mutator};

fn entries(cache: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(cache).expect("a cache folder");
    listing.flatten().map(|entry| entry.path()).collect()
}

#[test]
fn a_sound_entry_is_reused_and_any_other_is_replaced() {
    let folder = folder_with(&[mutator("m", &["/spec"], json!({}))]);
    let cache = folder.path().join("cache");
    let check = || check_in(&folder).env("USHER_CACHE_DIR", &cache).run();
    check().success();
    let [entry] = entries(&cache).try_into().expect("one entry");
    let is_replaced_after = |damage: &dyn Fn()| {
        damage();
        let inode = fs::metadata(&entry).unwrap().ino();
        check().success();
        fs::metadata(&entry).unwrap().ino() != inode
    };
    assert!(!is_replaced_after(&|| {}));
    assert!(is_replaced_after(&|| {
        let mut bytes = fs::read(&entry).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&entry, bytes).unwrap();
    }));
    assert!(is_replaced_after(&|| fs::write(&entry, "short").unwrap()));
    assert!(is_replaced_after(&|| fs::set_permissions(
        &entry,
        fs::Permissions::from_mode(0o666)
    )
    .unwrap()));

    // Another module at the same path must not get the first one's code.
    folder.write("rogue.wasm", guest("rogue-validator"));
    check().failure("its phase is validate");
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
