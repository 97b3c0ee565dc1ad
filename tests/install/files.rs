//! Mounted certificates.

use std::os::unix::fs::symlink;

use usher_testkit::Certificate;

use super::*;

/// Updates a volume as the kubelet does.
fn mount(volume: &Scratch, version: &str, certificate: &str, key: &str) {
    for (name, text) in [("crt", certificate), ("ca", certificate), ("key", key)] {
        volume.write(&format!("{version}/{name}"), text);
        let link = volume.path().join(name);
        if !link.is_symlink() {
            symlink(format!("..data/{name}"), link).expect("a link");
        }
    }
    let fresh = volume.path().join("..data_tmp");
    symlink(version, &fresh).expect("a link");
    std::fs::rename(fresh, volume.path().join("..data")).expect("a swap");
}

#[test]
fn a_swapped_volume_is_served_and_registered_unless_it_is_bad() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let (site, volume) = (
        Site::new(plane, "install-files").with_urls(),
        Scratch::new(),
    );
    let [first, second] = [(); 2].map(|()| Certificate::generate());
    mount(&volume, "1", &first.pem, &first.key_pem);
    let arguments = [("cert", "crt"), ("key", "key"), ("ca", "ca")]
        .map(|(flag, file)| format!("--tls-{flag}={}", volume.path().join(file).display()));
    let arguments = arguments.each_ref().map(String::as_str);
    let replica = site.replica(&site.port, &[images(&["Pod"])], &arguments);
    eventually("a denial", || site.denies_pod());

    mount(&volume, "2", &second.pem[..200], &second.key_pem);
    replica.wait_for_log("cannot reload the certificate");
    assert_eq!(site.ca_bundle(), first.pem);
    mount(&volume, "3", &second.pem, &first.key_pem);
    replica.wait_for_log("does not belong");
    assert!(is_trusted(site.port.address(), &first.pem));

    mount(&volume, "4", &second.pem, &second.key_pem);
    eventually("the new pair", || {
        is_trusted(site.port.address(), &second.pem) && site.ca_bundle() == second.pem
    });
    eventually("a denial", || site.denies_pod());

    // Without --tls-ca the bundle is an injector's.
    drop(replica);
    let mut injected = site.stored("Validating");
    injected["webhooks"][0]["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(&first.pem).into();
    (plane.api().put(&site.path("Validating"), &injected)).success();
    let replica = site.replica(&site.port, &[images(&["Pod"])], &arguments[..2]);
    replica.wait_until_registered();
    assert_eq!(site.ca_bundle(), first.pem);
}
