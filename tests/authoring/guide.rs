//! Runs the authoring guide's own commands, in order.

use std::fs;

use usher_testkit::{ControlPlane, Port, Registry, Scratch, program, repository};

use super::{run, shell};
use crate::support::usher;

const GUIDE: &str = include_str!("../../docs/authoring.md");

/// The text of every code block in this language.
fn blocks(page: &str, language: &str) -> String {
    let fenced = page.split("\n```").skip(1).step_by(2);
    let bodies = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    bodies.flat_map(|body| [body, "\n"]).collect()
}

#[test]
fn the_guide_leads_from_nothing_to_a_denial_by_a_signed_module() {
    let (Some(cosign), Some(kubectl)) = (program("cosign"), program("kubectl")) else {
        return;
    };
    let (on_a_laptop, in_a_cluster) = GUIDE.split_once("## Push and sign").unwrap();
    let folder = Scratch::new();
    let project = folder.path().join("pinned-images");
    run(shell(folder.path(), &[]), &blocks(on_a_laptop, "sh")).success();
    let source = fs::read_to_string(project.join("src/lib.rs")).unwrap();
    let (policy, _tests) = source.split_once("\n#[cfg(test)]").unwrap();
    assert_eq!(policy, blocks(GUIDE, "rust"));

    // The CRD is cluster-wide, so this needs a control plane of its own.
    let (Some(registry), Some(plane)) = (Registry::secured(), ControlPlane::private().start())
    else {
        return;
    };
    let crd = repository().join("deploy/helm/usher/crds/policies.yaml");
    (plane.kubectl().args(["apply", "-f"]).arg(&crd).run()).success();
    let established = ["wait", "--for=condition=Established", "--timeout=2m", "-f"];
    plane.kubectl().args(established).arg(crd).run().success();
    let namespace = plane.namespace("guide");
    let server = (usher().serve().kubeconfig(plane.kubeconfig()))
        .arg("--watch-policies")
        .arg("--registry-ca")
        .arg(registry.ca_file())
        .env("DOCKER_CONFIG", registry.docker_config())
        .start();
    let _webhooks = namespace.webhook(&server).register();

    let kubeconfig = folder.write("kubeconfig", fs::read(plane.kubeconfig()).unwrap());
    let choose = [
        "config",
        "set-context",
        "--current",
        "--namespace",
        namespace.name(),
    ];
    (plane
        .kubectl()
        .env("KUBECONFIG", &kubeconfig)
        .args(choose)
        .run())
    .success();
    // Nothing listens here, so the guide must do without any outside service.
    let proxy = Port::reserve();
    let author = shell(&project, &[&cosign, &kubectl])
        .env("HOME", folder.path())
        .env("HTTPS_PROXY", format!("http://{}", proxy.address()))
        .env("KUBECONFIG", kubeconfig)
        .env("REGISTRY", registry.host())
        .env("DOCKER_CONFIG", registry.docker_config())
        .env("SSL_CERT_FILE", registry.ca_file())
        .env("USHER_REGISTRY_CA", registry.ca_file())
        .env("COSIGN_PASSWORD", "");
    run(author, &blocks(in_a_cluster, "sh"))
        .failure("pinned-images condition met")
        .failure("denied the request")
        .failure(blocks(GUIDE, "text").trim());

    let pinned = ["run", "web", "--image=nginx:1.29"];
    namespace.kubectl().args(pinned).run().success();
}

#[test]
fn the_lookup_tutorial_builds_and_passes_its_case() {
    let (page, folder) = (include_str!("../../docs/lookups.md"), Scratch::new());
    let (start, rest) = page.split_once("Put this in `src/lib.rs`").unwrap();
    run(shell(folder.path(), &[]), &blocks(start, "sh")).success();
    folder.write("backends/src/lib.rs", blocks(rest, "rust"));
    folder.write("backends/tests/cases.yaml", blocks(rest, "yaml"));
    let output = run(
        shell(&folder.path().join("backends"), &[]),
        &blocks(rest, "sh"),
    )
    .success();
    assert!(output.stderr.contains("1 passed"), "{output}");
}
