//! `usher check` on kustomizations and charts, with the real tools.

mod edges;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use usher_testkit::{Command, Scratch, Signal, program};

use crate::support::usher;

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web  # the site
        image: web:1
        ports:
        - {containerPort: 80, name: http}
";

const PATCH: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: side
        image: side:1
        imagePullPolicy: Sometimes
";

struct Tree {
    files: Scratch,
    path: OsString,
}

impl Tree {
    fn new(files: &[(&str, &str)]) -> Option<Self> {
        let folders = [program("kustomize")?, program("helm")?].map(|it| it.with_file_name(""));
        let tree = Self {
            files: Scratch::new(),
            path: std::env::join_paths(folders).expect("plain paths"),
        };
        for (name, text) in files {
            tree.files.write(name, text);
        }
        Some(tree)
    }

    /// A base, and the overlays `prod` and `test`.
    fn with_overlays(base: &str) -> Option<Self> {
        Self::new(&[
            ("base/kustomization.yaml", "resources: [web.yaml]"),
            ("base/web.yaml", base),
            (
                "prod/kustomization.yaml",
                "{namespace: prod, namePrefix: big-, resources: [../base]}",
            ),
            (
                "test/kustomization.yaml",
                "{namespace: test, resources: [../base]}",
            ),
        ])
    }

    fn usher(&self, arguments: &str) -> Command {
        usher()
            .command()
            .args(arguments.split(' '))
            .current_dir(self.files.path())
            .env("PATH", &self.path)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.files.path().join(name)).expect("a file")
    }

    /// Each result of the SARIF, as `rule file:line`.
    fn places(&self, arguments: &str) -> Vec<String> {
        let sarif = self
            .usher(&format!("check -o sarif {arguments}"))
            .run()
            .json();
        let place = |result: &Value| {
            let place = &result["locations"][0]["physicalLocation"];
            format!(
                "{} {}:{}",
                result["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"]
            )
            .replace('"', "")
        };
        sarif["runs"][0]["results"]
            .as_array()
            .expect("results")
            .iter()
            .map(place)
            .collect()
    }
}

#[test]
fn a_fault_is_shown_once_at_its_line_in_the_base_or_patch() {
    let Some(tree) = Tree::with_overlays(&WEB.replace("name: http", "name: Http")) else {
        return;
    };
    tree.files.write("prod/side.yaml", PATCH);
    tree.files.write(
        "prod/kustomization.yaml",
        "{namePrefix: big-, resources: [../base], patches: [{path: side.yaml}]}",
    );
    tree.files.write(
        "test/count.yaml",
        "- op: add\n  path: /spec/replicas\n  value: -1\n",
    );
    tree.files.write(
        "test/kustomization.yaml",
        "{resources: [../base], patches: [{path: count.yaml, target: {kind: Deployment}}]}",
    );
    let mut places = tree.places(".");
    places.sort();
    assert_eq!(
        places,
        [
            "workload-spec/container prod/side.yaml:10",
            "workload-spec/count test/count.yaml:3",
            "workload-spec/port-name base/web.yaml:17"
        ]
    );
    let text = tree
        .usher("check base prod test --quiet")
        .run()
        .expect_code(1)
        .stdout;
    for part in [
        "Deployment default/big-web (in prod): denied",
        "also in test",
        "imagePullPolicy: Sometimes",
    ] {
        assert!(text.contains(part), "{text}");
    }
    tree.usher("check prod/side.yaml")
        .run()
        .expect_code(2)
        .failure("it is a Kustomize patch");
}

#[test]
fn what_nothing_would_apply_is_not_judged() {
    let Some(tree) = Tree::with_overlays(WEB) else {
        return;
    };
    for (name, text) in [
        (
            "extra/kustomization.yaml",
            "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: side.yaml}]}",
        ),
        ("extra/side.yaml", PATCH),
        ("prod/unused.yaml", PATCH),
        (
            "lib/Chart.yaml",
            "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
        ),
        (".gitignore", "out/\n"),
        ("out/old.yaml", PATCH),
        ("fixtures/bad.yaml", PATCH),
    ] {
        tree.files.write(name, text);
    }
    let output = tree.usher("check . --exclude fixtures").run().success();
    assert!(
        output.stdout.contains("2 objects checked"),
        "{}",
        output.stdout
    );
    for note in [
        "includes this Component",
        "does not use it",
        "a library chart",
    ] {
        assert!(output.stderr.contains(note), "{}", output.stderr);
    }
    let quiet = tree
        .usher("check . --exclude **/bad.yaml -q")
        .run()
        .success();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
}

#[test]
fn a_tool_that_is_missing_or_fails_is_an_error_and_no_plugin_runs() {
    let Some(tree) = Tree::with_overlays(WEB) else {
        return;
    };
    tree.usher("check prod")
        .env("PATH", "")
        .run()
        .expect_code(2)
        .failure("it needs kustomize or kubectl");
    let only_kubectl = program("kubectl").unwrap().with_file_name("");
    tree.usher("check prod")
        .env("PATH", only_kubectl)
        .run()
        .success();

    let script = tree.files.write("test/run.sh", "#!/bin/sh\n: > ran\n");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    tree.files.write("test/run.yaml", "{apiVersion: a.example/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./run.sh}'}}}");
    tree.files
        .write("test/kustomization.yaml", "generators: [run.yaml]");
    let output = tree
        .usher("check . -o sarif")
        .run()
        .expect_code(2)
        .failure("test/kustomization.yaml: kustomize failed");
    assert_eq!(
        output.json()["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
    assert!(!tree.files.path().join("test/ran").exists());

    let stopped = tree
        .usher("check . -o sarif --config none.yaml")
        .run()
        .expect_code(2)
        .json();
    assert_eq!(
        stopped["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn a_chart_is_rendered_with_its_values_and_never_edited() {
    let template = WEB
        .replace("  name: web\n", "  name: {{ .Release.Name }}\n")
        .replace(
            "spec:\n  sel",
            "spec:\n  replicas: {{ .Values.count }}\n  sel",
        )
        .replace(", name: http", "");
    let Some(tree) = Tree::new(&[
        (
            "shop/Chart.yaml",
            "{apiVersion: v2, name: other, version: 1.0.0}",
        ),
        ("shop/values.yaml", "count: 1"),
        ("shop/templates/web.yaml", &template),
        ("bad.yml", "count: -1"),
    ]) else {
        return;
    };
    let result = tree.usher("check shop -n a -o json").run().success().json()["results"][0].take();
    assert_eq!(
        json!([result["name"], result["namespace"], result["renderedBy"]]),
        json!(["shop", "a", "shop"])
    );
    assert_eq!(
        tree.places("shop --values bad.yml"),
        ["workload-spec/count shop/templates/web.yaml:7"]
    );
    let output = tree
        .usher("check shop --release-name blue --write")
        .run()
        .success();
    assert!(
        output.stderr.contains("default/blue was not written")
            && output.stderr.contains("ports[0].name: "),
        "{}",
        output.stderr
    );
    assert_eq!(tree.read("shop/templates/web.yaml"), template);
    tree.usher("check shop/templates")
        .run()
        .expect_code(2)
        .failure("it is a Helm template");
}

#[test]
fn a_base_is_edited_only_if_every_overlay_then_renders_right() {
    let Some(tree) = Tree::with_overlays(&WEB.replace(", name: http", "")) else {
        return;
    };
    let before = tree.read("base/web.yaml");
    let output = tree.usher("check prod --write").run().success();
    assert!(
        output.stderr.contains("put this in a patch in prod"),
        "{}",
        output.stderr
    );
    assert_eq!(tree.read("base/web.yaml"), before);

    tree.usher("check . --write").run().success();
    let after = tree.read("base/web.yaml");
    assert!(
        after.contains("{containerPort: 80, name: ") && after.contains("# the site"),
        "{after}"
    );
    assert!(
        tree.usher("check .")
            .run()
            .success()
            .stdout
            .contains("0 changed")
    );

    // A generated selector holds the namespace, which differs between the overlays.
    let bare = WEB.replace("  selector:\n    matchLabels: {app: web}\n", "");
    tree.files.write("base/web.yaml", &bare);
    let output = tree.usher("check . --write").run().success();
    assert_eq!(
        output.stderr.matches("was not written").count(),
        2,
        "{}",
        output.stderr
    );
    assert_eq!(tree.read("base/web.yaml"), bare);
}

#[test]
fn an_interrupted_render_leaves_no_temporary_file() {
    let Some(tree) = Tree::with_overlays(WEB) else {
        return;
    };
    let (tools, temporary) = (Scratch::new(), Scratch::new());
    let slow = tools.write("kustomize", "#!/bin/sh\n: > started\nexec /bin/sleep 5\n");
    fs::set_permissions(slow, fs::Permissions::from_mode(0o755)).unwrap();
    let running = tree
        .usher("check . --write")
        .env("PATH", tools.path())
        .env("TMPDIR", temporary.path())
        .spawn(&tools.path().join("log"));
    running.wait_until("the render", || tree.files.path().join("started").exists());
    assert_ne!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    running.signal(Signal::INT);
    assert_eq!(running.wait().code(), Some(130));
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn drift_compares_what_an_overlay_renders_to() {
    let Some(tree) = Tree::with_overlays(WEB) else {
        return;
    };
    tree.files.write(
        ".dump.yaml",
        WEB.replace("  name: web\n", "  name: big-web\n  namespace: prod\n"),
    );
    let report = tree
        .usher("drift . --state .dump.yaml -o json")
        .run()
        .expect_code(1)
        .json();
    let results = report["clusters"][0]["results"].as_array().unwrap().iter();
    let statuses = Value::from_iter(results.map(|it| json!([it["renderedBy"], it["status"]])));
    assert_eq!(
        statuses,
        json!([["./prod", "equivalent"], ["./test", "missing"]])
    );
}

#[test]
fn what_is_excluded_or_may_be_a_patch_is_not_changed() {
    let base = WEB.replace(", name: http", "");
    let Some(tree) = Tree::with_overlays(&base) else {
        return;
    };
    let patch =
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}";
    tree.files.write("shared/count.yaml", patch);
    tree.files.write(
        "prod/kustomization.yaml",
        "{resources: [../base], patches: [{path: ../shared/count.yaml}]}",
    );
    tree.usher("check . --exclude prod --write").run().success();
    tree.usher("check shared/count.yaml --write")
        .run()
        .expect_code(2)
        .failure("it may be a patch");
    assert_eq!(
        [tree.read("base/web.yaml"), tree.read("shared/count.yaml")],
        [&base, patch]
    );
}

#[test]
fn each_overlay_has_its_own_old_objects_and_crds() {
    let crd = |most| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: caps.a.example}}, spec: {{group: a.example, names: {{kind: Cap}}, versions: [{{name: v1, served: true, schema: {{openAPIV3Schema: {{type: object, properties: {{size: {{type: integer, maximum: {most}}}}}}}}}}}]}}}}"
        )
    };
    let Some(tree) = Tree::new(&[]) else { return };
    for (overlay, most) in [("a", 5), ("b", 10)] {
        let web = WEB.replace("app: web", &format!("app: {overlay}"));
        let cap = "{apiVersion: a.example/v1, kind: Cap, metadata: {name: a}, size: 7}";
        for (root, all) in [
            ("old", web.clone()),
            ("new", format!("{web}---\n{cap}\n---\n{}", crd(most))),
        ] {
            tree.files.write(
                &format!("{root}/{overlay}/kustomization.yaml"),
                "resources: [all.yaml]",
            );
            tree.files.write(&format!("{root}/{overlay}/all.yaml"), all);
        }
    }
    assert_eq!(
        tree.places("new --old old"),
        ["custom-resource/schema new/a/all.yaml:19"]
    );
}

#[test]
fn a_finding_follows_a_renamed_object_and_an_inline_patch() {
    let service = |name, port| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{ports: [{{port: {port}}}]}}}}\n"
        )
    };
    let Some(tree) = Tree::new(&[
        (
            "all.yaml",
            &[
                service("api", 70_000),
                service("api-v2, labels: {odd: a}", 80),
            ]
            .join("---\n"),
        ),
        (
            "kustomization.yaml",
            "nameSuffix: -v2\nresources: [all.yaml]\npatches:\n- target: {labelSelector: odd}\n  patch: '- {op: add, path: /spec/type, value: Odd}'\n",
        ),
    ]) else {
        return;
    };
    let mut places = tree.places(".");
    places.sort();
    assert_eq!(
        places,
        [
            "object-spec/service all.yaml:1",
            "object-spec/service kustomization.yaml:5"
        ]
    );
}
