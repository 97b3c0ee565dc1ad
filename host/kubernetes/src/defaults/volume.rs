//! Defaults of volumes and claims.

use serde_json::Value;

use super::Fields;

pub(super) fn apply(volume: &mut Value) {
    let mut fields = volume.as_object().into_iter().flatten();
    if fields.all(|(key, value)| key == "name" || value.is_null()) {
        volume.ensure("emptyDir");
    }
    for source in ["configMap", "secret", "downwardAPI", "projected"] {
        volume.each(source, &mut |source| source.fill("defaultMode", 0o644));
    }
    volume.each("downwardAPI/items/*", &mut field_source);
    volume.each("projected/sources/*", &mut |source| {
        source.each("downwardAPI/items/*", &mut field_source);
        source.each("serviceAccountToken", &mut |token| {
            token.fill("expirationSeconds", 3600)
        });
    });
    volume.each("hostPath", &mut |path| path.fill("type", ""));
    volume.each("ephemeral/volumeClaimTemplate", &mut claim);
    storage_drivers(volume);
}

fn storage_drivers(volume: &mut Value) {
    volume.each("iscsi", &mut |iscsi| {
        iscsi.fill_zero("iscsiInterface", "default")
    });
    volume.each("rbd", &mut |rbd| {
        rbd.fill_zero("pool", "rbd");
        rbd.fill_zero("user", "admin");
        rbd.fill_zero("keyring", "/etc/ceph/keyring");
    });
    volume.each("azureDisk", &mut |disk| {
        disk.fill("cachingMode", "ReadWrite");
        disk.fill("fsType", "ext4");
        disk.fill("readOnly", false);
        disk.fill("kind", "Shared");
    });
    volume.each("scaleIO", &mut |scale_io| {
        scale_io.fill_zero("storageMode", "ThinProvisioned");
        scale_io.fill_zero("fsType", "xfs");
    });
}

/// A claim that is an object of its own, or a StatefulSet's template for one.
pub(super) fn stored_claim(object: &mut Value) {
    claim(object);
    if let Some(status) = object.ensure("status") {
        status.fill_zero("phase", "Pending");
    }
}

fn claim(claim: &mut Value) {
    claim.ensure("metadata");
    if let Some(spec) = claim.ensure("spec") {
        spec.ensure("resources");
        spec.fill("volumeMode", "Filesystem");
    }
}

/// A downward API item, in a volume or an environment variable.
pub(super) fn field_source(source: &mut Value) {
    source.each("fieldRef", &mut |field| field.fill_zero("apiVersion", "v1"));
    source.each("resourceFieldRef", &mut |field| field.fill("divisor", "0"));
}
