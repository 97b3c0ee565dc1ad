//! The Secrets that a workload could pull its images with.

use usher_sdk::image::{Image, RegistryKey};
use usher_sdk::prelude::*;

const SECRET: &str = "core/Secret";
const SERVICE_ACCOUNT: &str = "core/ServiceAccount";
const HOSTS: &str = "/registryHosts/*";
/// Declares what this module reads.
pub fn declare(needs: Needs) -> Needs {
    needs
        .reads_containers(["image"])
        .reads([
            "template:/spec/volumes/*/image/reference",
            "template:/spec/serviceAccountName",
            "template:/spec/serviceAccount",
        ])
        .looks_up(
            LookupNeed::kind(SECRET)
                .reads(["/registries"])
                .indexes([HOSTS]),
        )
        .looks_up(LookupNeed::kind(SERVICE_ACCOUNT).reads(["/imagePullSecrets"]))
}

/// The names in a list of `imagePullSecrets`. An entry with none gives `""`.
pub fn names(list: Node<'_>) -> impl Iterator<Item = &str> + Clone {
    list.items().map(|entry| entry.get("name").text())
}

/// The namespace's Secrets that match an image, sorted by name.
pub fn matching(request: &Request, workload: Workload) -> Result<Vec<String>, Unknown> {
    let volumes = workload.pod_spec().get("volumes").items();
    let images = (workload
        .all_containers()
        .map(|container| container.get("image")))
    .chain(volumes.map(|volume| volume.at("image/reference")))
    .filter_map(|reference| Image::parse(reference.text()));
    let images = Vec::from_iter(images);
    let mut secrets = Vec::new();
    for host in std::collections::BTreeSet::from_iter(images.iter().flat_map(Image::key_hosts)) {
        match request.lookup(SECRET).list_where(HOSTS, host) {
            Ok(found) => secrets.extend(found),
            Err(Unknown::NoSource) => {}
            Err(reason) => return Err(reason),
        }
    }
    // A malformed Secret, which would fail every pull, has no `registries`.
    let mut keyring = Vec::new();
    for secret in &secrets {
        let keys = secret.node().get("registries").items();
        keyring.extend(keys.map(|key| (RegistryKey::parse(key.text()), secret.name())));
    }

    let mut matches: Vec<_> = images
        .iter()
        .flat_map(|image| image.credentials(&keyring))
        .collect();
    matches.sort_unstable();
    matches.dedup();
    Ok(matches.into_iter().map(|name| (*name).to_owned()).collect())
}

/// The Secrets that the workload's ServiceAccount lists.
pub fn of_account(request: &Request, workload: Workload) -> Result<Vec<String>, Unknown> {
    let written =
        ["serviceAccountName", "serviceAccount"].map(|key| workload.pod_spec().get(key).text());
    let name = written.into_iter().find(|name| !name.is_empty());
    match request
        .lookup(SERVICE_ACCOUNT)
        .get_confirmed(name.unwrap_or("default"))
    {
        Lookup::Found(account) => Ok(names(account.node().get("imagePullSecrets"))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect()),
        Lookup::Absent | Lookup::Unknown(Unknown::NoSource) => Ok(Vec::new()),
        Lookup::Unknown(reason) => Err(reason),
    }
}
