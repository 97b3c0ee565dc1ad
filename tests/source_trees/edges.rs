//! Trees whose files are easy to skip, to blame wrongly or to pair wrongly.

use usher_testkit::{Command, program};

use super::{Tree, WEB};

const BAD_SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 70000}]}}";

#[test]
fn what_cannot_be_judged_is_named_and_what_is_named_is_judged() {
    let Some(tree) = Tree::new(&[
        ("typo/kustomization.yaml", "resources: [web.yaml]"),
        ("typo/web.yaml", &WEB.replace("apiVersion", "apiversion")),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: a, version: 1.0.0}",
        ),
        ("chart/extra.yaml", BAD_SERVICE),
        ("apps/kustomization.yaml", "resources: [secret.yaml]"),
        (
            "apps/secret.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: 'ENC[x]'}, sops: {mac: 'ENC[y]'}}",
        ),
        ("apps/shop/service.yaml", BAD_SERVICE),
        (
            "slip.yaml",
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: Rolebinding, metadata: {name: a}}",
        ),
    ]) else {
        return;
    };
    tree.usher("check typo")
        .run()
        .expect_code(2)
        .failure("typo/web.yaml:1:1: not a Kubernetes object: `apiVersion`");
    for (arguments, note) in [
        ("chart", "in a chart's folder"),
        ("apps -q", "encrypted with SOPS"),
    ] {
        let said = tree
            .usher(&format!("check {arguments}"))
            .run()
            .success()
            .stderr;
        assert!(said.contains(note), "{said}");
    }
    assert_eq!(
        tree.places("chart chart/extra.yaml"),
        ["object-spec/service chart/extra.yaml:1"]
    );
    assert_eq!(
        tree.places("apps apps/shop"),
        ["object-spec/service apps/shop/service.yaml:1"]
    );
    tree.files.write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, envFrom: [{secretRef: {name: a}}]}]}}");
    let said = tree
        .usher("check apps pod.yaml --state slip.yaml")
        .run()
        .success()
        .stdout;
    assert!(!said.contains("there is no Secret"), "{said}");
    let said = tree.usher("check slip.yaml").run().expect_code(1).stdout;
    assert!(said.contains("did you mean `RoleBinding`?"), "{said}");
}

#[test]
fn the_objects_are_those_that_kustomize_gives_by_itself() {
    let copy = "{source: {kind: Deployment, fieldPath: metadata.annotations}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations], options: {create: true}}]}";
    let Some(tree) = Tree::new(&[
        (
            "web.yaml",
            &WEB.replace("  labels: {app: web}\nspec", "  annotations: {a: b}\nspec"),
        ),
        (
            "kustomization.yaml",
            &format!(
                "{{resources: [web.yaml], buildMetadata: [managedByLabel], replacements: [{copy}]}}"
            ),
        ),
    ]) else {
        return;
    };
    let result = tree.usher("check . -o json").run().success().json()["results"][0].take();
    assert_eq!(result["source"]["file"], "./web.yaml");
    let rendered = tree.usher("check . -o yaml").run().success().stdout;
    let own = Command::new(program("kustomize").unwrap())
        .arg("build")
        .arg(tree.files.path())
        .run()
        .success()
        .stdout;
    assert!(own.contains("managed-by"), "{own}");
    assert_eq!(
        usher_manifest::parse(&rendered).unwrap(),
        usher_manifest::parse(&own).unwrap()
    );
}

#[test]
fn a_patch_is_blamed_for_what_it_adds_to_its_own_target() {
    let Some(tree) = Tree::with_overlays(WEB) else {
        return;
    };
    tree.files.write("prod/port.yaml", "- op: add\n  path: /spec/template/spec/containers/0/ports/-\n  value:\n    name: b\n    containerPort: 70000\n");
    tree.files.write("prod/kustomization.yaml", "{resources: [../base], patches: [{path: port.yaml, target: {name: web}}, {path: ../prod/port.yaml, target: {kind: Deployment, name: other}}]}");
    tree.files.write("test/kustomization.yaml", "resources: [../base]\npatchesJson6902:\n- target: {group: apps, version: v1, kind: Deployment, name: web}\n  patch: '- {op: add, path: /spec/template/spec/containers/0/livenessProbe, value: {periodSeconds: 1, timeoutSeconds: 1}}'\n");
    assert_eq!(
        tree.places("."),
        [
            "workload-spec/port-number prod/port.yaml:5",
            "workload-spec/probe test/kustomization.yaml:4"
        ]
    );

    tree.files.write(
        "base/web.yaml",
        WEB.replace("spec:\n  sel", "spec:\n  replicas: -1\n  sel"),
    );
    tree.files.write("test/kustomization.yaml", "{resources: [../base], patches: [{target: {kind: Deployment, name: other}, patch: '- {op: add, path: /spec/replicas, value: -1}'}]}");
    assert_eq!(
        tree.places("base test"),
        ["workload-spec/count base/web.yaml:7"]
    );
}

#[test]
fn a_finding_has_the_path_that_git_tracks_and_any_spelling_excludes_it() {
    let Some(tree) = Tree::new(&[
        ("real/service.yaml", BAD_SERVICE),
        (
            "shop/Chart.yaml",
            "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, alias: store}]}",
        ),
        (
            "shop/charts/vendored/Chart.yaml",
            "{apiVersion: v2, name: db, version: 1.0.0}",
        ),
        ("shop/charts/vendored/templates/service.yaml", BAD_SERVICE),
    ]) else {
        return;
    };
    std::os::unix::fs::symlink("real", tree.files.path().join("link")).unwrap();
    let template = "object-spec/service shop/charts/vendored/templates/service.yaml:1";
    assert_eq!(
        tree.places("."),
        ["object-spec/service real/service.yaml:1", template]
    );
    let whole = tree.files.path().canonicalize().unwrap().join("real");
    assert_eq!(
        tree.places(&format!(". --exclude link --exclude {}", whole.display())),
        [template]
    );
    assert_eq!(tree.places("real --exclude ../real").len(), 1);
    assert_eq!(tree.places(". --exclude /* --exclude !/real").len(), 1);
    std::os::unix::fs::symlink(
        "shop/charts/vendored/templates/service.yaml",
        tree.files.path().join("example.yaml"),
    )
    .unwrap();
    assert_eq!(tree.places(".").len(), 2);
    let below =
        tree.usher("check .. --exclude ../real --exclude ../link --exclude **/templates/**");
    below
        .current_dir(tree.files.path().join("real"))
        .run()
        .success();
}

#[test]
fn state_is_rendered_and_an_old_object_is_replaced_by_its_own_successor() {
    let Some(tree) = Tree::new(&[
        (
            "infra/kustomization.yaml",
            "{namespace: shop, configMapGenerator: [{name: settings, options: {disableNameSuffixHash: true}}]}",
        ),
        (
            "pod.yaml",
            "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: settings}}]}]}}",
        ),
    ]) else {
        return;
    };
    assert_eq!(tree.places("pod.yaml --state infra"), [""; 0]);
    let unrendered = tree
        .usher("check pod.yaml --state infra")
        .env("PATH", "")
        .run()
        .success();
    assert!(
        unrendered.stderr.contains("read as plain files"),
        "{}",
        unrendered.stderr
    );
    tree.files.write("infra/.gitignore", "dump.yaml");
    tree.files.write(
        "infra/dump.yaml",
        WEB.replace("spec:\n  sel", "spec:\n  replicas: -1\n  sel"),
    );
    let audit = tree
        .usher("audit --state infra")
        .run()
        .expect_code(1)
        .stdout;
    assert!(audit.contains("workload-spec"), "{audit}");

    for folder in ["old/dev", "old/prod", "new/dev", "new/prod", "new/stage"] {
        tree.files.write(
            &format!("{folder}/web.yaml"),
            WEB.replace("app: web", &format!("app: {}", &folder[4..])),
        );
    }
    assert_eq!(tree.places("new --old old"), [""; 0]);
    assert_eq!(
        tree.places("new/stage --old old/dev"),
        ["workload-spec/immutable new/stage/web.yaml:8"]
    );
    tree.files
        .write("new/stage/renamed.yaml", tree.read("new/stage/web.yaml"));
    tree.files.write("new/dev/.live.yaml", WEB);
    assert_eq!(
        tree.places("new/dev new/prod --old new/dev/.live.yaml")
            .len(),
        2
    );
    tree.files.write("dump/web.yaml", WEB);
    assert_eq!(
        tree.places("new/dev new/stage/renamed.yaml --old dump")
            .len(),
        2
    );
}

#[test]
fn drift_finds_a_namespace_and_expects_no_helm_hook() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let Some(tree) = Tree::new(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("templates/namespace.yaml", namespace),
        (
            "templates/test.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: test}}}",
        ),
        (".dump.yaml", namespace),
    ]) else {
        return;
    };
    let output = tree
        .usher("drift . --release-name a --state .dump.yaml -o json")
        .run()
        .success();
    assert_eq!(
        output.json()["clusters"][0]["results"][0]["status"],
        "equivalent"
    );
}
