//! `usher config check`, and the condition `Effective`.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Output, Scratch, eventually_ok, repository};

use crate::support::usher;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              colour: {type: string}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

/// A Policy whose spec, in block style, starts on line 5.
fn document(name: &str, spec: &str) -> String {
    let spec = spec.replace('\n', "\n  ");
    format!(
        "apiVersion: usher.dev/v1alpha1\nkind: Policy\nmetadata: {{name: {name}}}\nspec:\n  {spec}\n"
    )
}

/// A `cel` spec with its expression on the fourth line.
fn cel(expression: &str, settings: &str) -> String {
    format!(
        "module: builtin:cel\nsettings:\n  validations:\n  - expression: \"{expression}\"\n  {settings}"
    )
}

fn run(files: &Scratch, arguments: &[&str]) -> Output {
    usher()
        .command()
        .current_dir(files.path())
        .args(arguments)
        .run()
}

/// Checks a folder that has each spec in a file of its own.
fn check_each<'a>(specs: impl Iterator<Item = &'a str>) -> Output {
    let files = Scratch::new();
    for (at, spec) in specs.enumerate() {
        files.write(
            &format!("set/p{at}.yaml"),
            document(&format!("p{at}"), spec),
        );
    }
    files.write("crd.yaml", CRD);
    run(
        &files,
        &[
            "config", "check", "set", "--state", "crd.yaml", "-o", "json",
        ],
    )
}

#[test]
fn each_idle_rule_is_reported_with_its_line_and_the_likely_fix() {
    let security = |rest: &str| format!("module: builtin:pod-security\n{rest}");
    let mirrors = |second: &str| {
        format!(
            "module: builtin:image-mirrors\nsettings:\n  mirrors:\n  - {{from: quay.io, to: m.example/a}}\n  - {second}"
        )
    };
    let excepting = |rest: &str| {
        security(&format!(
            "exceptions:\n- match: {{}}\n  reason: a\n  {rest}"
        ))
    };
    #[rustfmt::skip]
    let cases = [
        (security("match: {kinds: [Deploymnet]}"), 6, "did you mean `Deployment`?"),
        (security("match: {kinds: [core/Deployment]}"), 6, "did you mean `apps/Deployment`?"),
        (security("match: {kinds: [Pods]}"), 6, "did you mean `Pod`?"),
        (security("match: {kinds: [apps/v2/Deployment]}"), 6, "did you mean `apps/v1/Deployment`?"),
        (security("match: {kinds: [argoproj.io/Rollout]}"), 6, "never judges argoproj.io/Rollout"),
        (security("match: {namespaces: [a], excludeNamespaces: ['*']}"), 6, "leaves out every one"),
        (security("match: {excludeNamespaces: ['*']}"), 6, "leaves out every namespace"),
        (cel("!has(podSpec.ephemeralContainers)", ""), 8, "`subresources: [ephemeralcontainers]`"),
        (cel("container.image != 'a'", "operations: [CREATE]"), 9, "debug containers come in an UPDATE"),
        (cel("oldObject == null", "operations: [CREATE]"), 9, "`oldObject` is null"),
        (cel("object.spec == oldObject.spec", "kinds: [Deployment]"), 8, "`subresources: [scale]`"),
        (cel("false", "subresources: [exec]"), 9, "add that to `operations`"),
        (cel("request.userInfo.usrname == 'a'", ""), 8, "has no field `usrname`"),
        (cel("object == oldObject", "kinds: [Secret]"), 8, "a Secret's values"),
        (security("settings: {version: v1.99}"), 6, "write v1.37"),
        (mirrors("{from: quay.io, to: m.example/b}"), 9, "an earlier mirror has the same"),
        (mirrors("{from: m.example/a/b, to: n.example}"), 9, "stays where it is"),
        ("module: builtin:fill\nsettings:\n  containers: {readinessProbe: {timeoutSeconds: 5}}".to_owned(), 7, "before any webhook"),
        (excepting("rules: [priviledged]"), 9, "did you mean `privileged`?"),
        (excepting("expires: 2020-01-01"), 9, "expired 2020-01-01"),
        (cel("!podSpec.?hostNetwrok.orValue(false)", ""), 8, "did you mean `hostNetwork`?"),
        (cel("!has(container.securityContext.priviledged)", ""), 8, "did you mean `privileged`?"),
        (cel("!has(object.metadata.lables)", ""), 8, "did you mean `labels`?"),
        (cel("!has(object.spec.color)", "kinds: [Widget]"), 8, "did you mean `colour`?"),
        (cel("!has(request.userinfo)", ""), 8, "`request` has no field `userinfo`"),
        (cel("!has(namespaceObject.metadata.lables)", ""), 6, "did you mean `labels`?"),
        (cel("true", "kinds: [Servcie]"), 9, "did you mean `Service`?"),
        (cel("true", "subresources: [ephemeralContainers]"), 9, "did you mean `ephemeralcontainers`?"),
        (cel("!has(podSpec.hostPID)", "kinds: [Service]"), 8, "none of the policy's kinds"),
        (cel("object.data.all(k, object.data[k] != 'eA==')", "kinds: [Secret]"), 8, "a Secret's values"),
        (cel("object.data.token != 'eA=='", "kinds: [Secret]"), 8, "a Secret's values"),
        (cel("object.spec.replicas <= 20", "kinds: [Deployment]"), 8, "`subresources: [scale]`"),
        (cel("podSpec.containers.all(c, c.image != 'a')", ""), 8, "`subresources: [ephemeralcontainers]`"),
        (cel("podSpec.containers.all(c, has(c.resources.limits))", "subresources: [scale]"), 8, "`subresources: [scale, resize]`"),
    ];
    let output = check_each(cases.iter().map(|(spec, ..)| spec.as_str()))
        .expect_code(1)
        .json();
    let problems = output["problems"].as_array().unwrap();
    for (at, (spec, line, fix)) in cases.iter().enumerate() {
        let own: Vec<_> = problems
            .iter()
            .filter(|it| it["policy"] == format!("p{at}"))
            .collect();
        let [problem] = own[..] else {
            panic!("{spec}: {own:?}");
        };
        assert!(
            problem["message"].as_str().unwrap().contains(fix),
            "{spec}: {problem}"
        );
        assert_eq!(
            problem["source"],
            json!({"file": format!("set/p{at}.yaml"), "line": line}),
            "{spec}"
        );
    }
}

#[test]
fn sound_rules_are_not_reported() {
    let specs = [
        cel("podSpec.containers.all(c, has(c.readinessProbe) || c.name == 'a')", ""),
        cel("podSpec.containers.all(c, c.image != 'a')", "subresources: [ephemeralcontainers]"),
        cel("podSpec.containers.all(c, c.image != 'a')", "kinds: [Deployment]"),
        cel("container.image != 'a' && has(container.resources.limits)", ""),
        cel("object.spec.replicas <= 20", "kinds: [Deployment]\n  subresources: [scale]"),
        cel("object.spec.replicas <= 20", "kinds: [Deployment]\nintendedGaps: [scale]"),
        cel("object.spec.?schedule.orValue('') != 'a'", "kinds: [Job, CronJob]"),
        cel("has(object.data.a) && 'b' in object.data && object.data.all(k, k != 'c')", "kinds: [Secret]"),
        cel("has(object.spec.extra.anything) && object.metadata.labels['a'] == 'b'", "kinds: [Widget]"),
        cel("object.rules.all(r, !('create' in r.verbs))", "kinds: [Role]"),
        cel("has(object.spec.host)", "kinds: [Route, Gateway, Rule, cert-manager.io/Certificate]"),
        cel("false", "kinds: [Pod]\n  operations: [CONNECT]\n  subresources: [exec]\nmatch: {kinds: [PodExecOptions]}"),
        cel("!object.stdin", "kinds: [Pod]\n  operations: [CONNECT]\n  subresources: [exec]"),
        cel("['a', 'b'].all(k, k in object.data) && object.data != {}", "kinds: [Secret]"),
        "module: builtin:pod-security\nexceptions: [{match: {}, reason: a, rules: ['host-*'], expires: 2999-01-01}]".to_owned(),
    ];
    let output = check_each(specs.iter().map(String::as_str))
        .success()
        .json();
    assert_eq!(output["problems"], json!([]));
    assert_eq!(
        output["unchecked"][0],
        json!({"policy": "p10", "kind": "Route"})
    );
}

#[test]
fn the_bundled_sets_and_every_policy_in_the_manual_are_sound() {
    let (files, root) = (Scratch::new(), repository());
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let mut count = 0;
    for page in pages.chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text
            .split("```yaml\n")
            .skip(1)
            .filter_map(|it| it.split("```").next());
        for block in blocks.filter(|it| {
            it.contains("kind: Policy") && it.contains("builtin:") && !it.contains("KEY-----…")
        }) {
            // A recipe goes on with the manifests that pass and fail.
            let documents = block
                .split("\n---")
                .filter(|it| it.contains("kind: Policy") || it.contains("kind: WorkloadKind"));
            files.write("example.yaml", Vec::from_iter(documents).join("\n---"));
            let output = run(&files, &["config", "check", "example.yaml"]).success();
            assert!(!output.stdout.contains("usher.dev/Exception"), "{output}");
            count += 1;
        }
    }
    assert!(count >= 3, "only {count} examples were found");
    run(&files, &["config", "check", "builtin:default"]).success();
    let examples = root.join("deploy/examples");
    run(&files, &["config", "check", examples.to_str().unwrap()]).success();
}

#[test]
fn other_commands_warn_and_keep_their_verdict() {
    let files = Scratch::new();
    files.write(
        "set.yaml",
        document("idle", &cel("!has(podSpec.hostPid)", "")),
    );
    files.write("pod.json", crate::host::pod().to_string());
    files.write(
        "case.yaml",
        json!({"name": "a", "object": crate::host::pod(), "expect": {"allowed": true}}).to_string(),
    );
    for command in [
        "check pod.json",
        "audit --state pod.json",
        "test case.yaml",
        "workloads pod:default:web --state pod.json",
    ] {
        let arguments: Vec<_> = command.split(' ').chain(["--config", "set.yaml"]).collect();
        let output = run(&files, &arguments).success();
        assert!(
            output
                .stderr
                .starts_with("warning: set.yaml:8: policy idle: "),
            "{output}"
        );
    }
    run(&files, &["config", "check", "absent.yaml"])
        .expect_code(2)
        .failure("cannot read absent.yaml");
    run(&files, &["config", "check", "set.yaml", "set.yaml"])
        .expect_code(2)
        .failure("same name, at set.yaml:1");
}

#[test]
fn what_a_configuration_says_stays_text() {
    let files = Scratch::new();
    files.write("pod.json", crate::host::pod().to_string());
    let hostile = r#""\e[2J\n::error::planted""#;
    for spec in [
        format!("module: builtin:images\n{hostile}: 1"),
        format!("module: builtin:images\nmode: {hostile}"),
        format!("module: {hostile}"),
        format!("module: builtin:images\nsettings: {{{hostile}: 1}}"),
        format!(
            "module: builtin:images\nexceptions: [{{match: {{}}, reason: a, rules: [{hostile}]}}]"
        ),
    ] {
        files.write("set.yaml", document("a", &spec));
        for command in [
            "check pod.json --config",
            "audit --state pod.json --config",
            "config check",
        ] {
            let output = run(
                &files,
                &Vec::from_iter(command.split(' ').chain(["set.yaml"])),
            );
            let text = output.stdout + &output.stderr;
            assert!(text.contains("planted"), "{text}");
            assert!(
                !text.contains('\u{1b}') && !text.contains("\n::") && !text.contains("\n\\::"),
                "{text}"
            );
        }
    }
}

#[test]
fn a_policy_object_is_effective_once_its_kind_and_its_lookups_are_there() {
    let Some(plane) = ControlPlane::private().user("token", "usher", &[]).start() else {
        return;
    };
    let kubectl = |line: &str, input: &str| {
        plane
            .kubectl()
            .args(line.split(' '))
            .stdin(input)
            .run()
            .success();
    };
    let grant = |name: &str, resources: &str| {
        kubectl(
            &format!(
                "create clusterrole {name} --verb=get,list,watch,patch --resource={resources}"
            ),
            "",
        );
        kubectl(
            &format!("create clusterrolebinding {name} --clusterrole={name} --user=usher"),
            "",
        );
    };
    kubectl("apply -f -", &usher().run(["config", "crd"]).stdout);
    kubectl(
        "wait --for=condition=Established crd/policies.usher.dev",
        "",
    );
    grant(
        "own",
        "policies.usher.dev,policies.usher.dev/status,customresourcedefinitions",
    );
    let text = document(
        "widgets",
        &cel(
            "!has(object.spec.color) || has(namespaceObject.metadata.labels)",
            "kinds: [shop.example/Widget]",
        ),
    );
    kubectl("apply -f -", &text);
    let kubeconfig = plane.kubeconfig_with_token("token");
    let server = usher()
        .serve()
        .config(&document("base", "module: builtin:workload-spec"));
    let server = server
        .kubeconfig(&kubeconfig)
        .arg("--watch-policies")
        .start();
    let await_effective = |status: &str, texts: &[&str]| {
        eventually_ok("the condition Effective", || {
            let policy = plane
                .api()
                .get("/apis/usher.dev/v1alpha1/policies/widgets")
                .success();
            let mut conditions = policy["status"]["conditions"]
                .as_array()
                .into_iter()
                .flatten();
            let own = conditions
                .find(|it| it["type"] == "Effective")
                .unwrap_or(&Value::Null);
            let says = |text: &&str| own["message"].as_str().is_some_and(|it| it.contains(text));
            (own["status"] == status && texts.iter().all(says))
                .then_some(())
                .ok_or(own.clone())
        });
    };
    let faults = ["there is no kind shop.example/Widget", "RBAC forbids"];
    await_effective("False", &faults);
    assert!(server.log().contains("a rule cannot do what it says"));
    let files = Scratch::new();
    files.write("set.yaml", &text);
    let live = [
        "config",
        "check",
        "set.yaml",
        "--live",
        "--as",
        "usher",
        "--kubeconfig",
        plane.kubeconfig().to_str().unwrap(),
    ];
    let output = run(&files, &live).expect_code(1);
    assert!(
        faults.iter().all(|fault| output.stdout.contains(fault)),
        "{output}"
    );

    kubectl("apply -f -", CRD);
    grant("lookups", "namespaces");
    await_effective("False", &["did you mean `colour`?"]);
    kubectl("apply -f -", &text.replace("color", "colour"));
    await_effective("True", &[]);
    files.write("set.yaml", text.replace("color", "colour"));
    run(&files, &live).success();
}

#[test]
fn a_policy_that_does_not_load_is_shown_at_its_line() {
    for (spec, line, cause) in [
        (cel("1 +", ""), 8, "validations[0].expression"),
        (
            cel("size(lookup.list('Namespace')) > 0", ""),
            5,
            "lookups.namespaces",
        ),
        (
            "module: builtin:fill\nsettings:\n  podSpec:\n    hostNetwok: true".to_owned(),
            8,
            "unknown field",
        ),
    ] {
        let output = check_each([spec.as_str()].into_iter()).expect_code(2);
        output
            .failure(&format!("set/p0.yaml:{line}: policy \"p0\""))
            .failure(cause);
    }
}
