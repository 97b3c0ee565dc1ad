//! What Gatekeeper does around a template's code: matching, actions, parameters and the inventory.

use serde_json::{Value, json};
use usher_testkit::Scratch;

use super::loading::check;
use super::{documents, items, stream, text};
use crate::support::usher;

/// A ConstraintTemplate whose one target has these members.
pub fn template(kind: &str, mut target: Value) -> Value {
    target["target"] = "admission.k8s.gatekeeper.sh".into();
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": kind.to_lowercase()},
        "spec": {"crd": {"spec": {"names": {"kind": kind}}}, "targets": [target]},
    })
}

/// It is named after its kind, in lower case.
pub fn constraint(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": kind.to_lowercase()}, "spec": spec})
}

pub fn rego(body: &str) -> Value {
    template(
        "Rule",
        json!({"rego": format!("package rule\nviolation[{{\"msg\": msg}}] {{\n{body}\n}}\n")}),
    )
}

fn cel(source: Value) -> Value {
    template(
        "Rule",
        json!({"code": [{"engine": "K8sNativeValidation", "source": source}]}),
    )
}

/// Each finding for the first of the `inputs`, as `action rule: message`.
fn findings(set: &[Value], inputs: &str) -> Vec<String> {
    let report = check(&[("set.yaml", &stream(set))], inputs).json();
    let say = |it: &Value| {
        format!(
            "{} {}: {}",
            text(&it["action"]),
            text(&it["rule"]),
            text(&it["message"])
        )
    };
    items(&report["results"][0]["findings"])
        .iter()
        .map(say)
        .collect()
}

fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

const POD: &str = "\
{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: team-a, labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-a, labels: {tier: gold}}}";
const NAMESPACE: &str =
    "{apiVersion: v1, kind: Namespace, metadata: {name: team-a, labels: {tier: gold}}}";
const ROLE: &str =
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: viewer}}";

#[test]
fn a_constraint_matches_what_it_does_in_gatekeeper() {
    let rows = [
        ("{}", [true, true, true]),
        (
            "kinds: [{apiGroups: [''], kinds: [Pod]}]",
            [true, false, false],
        ),
        (
            "kinds: [{apiGroups: [apps], kinds: [Pod]}, {kinds: [ClusterRole]}]",
            [false, false, true],
        ),
        (
            "kinds: [{apiGroups: [''], kinds: ['*']}]",
            [true, true, false],
        ),
        ("scope: Cluster", [false, true, true]),
        ("scope: Namespaced", [true, false, false]),
        ("namespaces: ['team-*']", [true, true, true]),
        ("namespaces: [team]", [false, false, true]),
        ("excludedNamespaces: ['*-a']", [false, false, true]),
        (
            "labelSelector: {matchLabels: {app: web}}",
            [true, false, false],
        ),
        (
            "namespaceSelector: {matchLabels: {tier: gold}}",
            [true, true, true],
        ),
        (
            "namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}",
            [false, false, true],
        ),
        ("name: 'web-*'", [true, false, false]),
        ("{name: viewer, source: Original}", [false, false, true]),
    ];
    let set = rows.iter().enumerate().map(|(at, (matching, _))| {
        let mut constraint = constraint("Rule", json!({"match": yaml(matching)}));
        constraint["metadata"]["name"] = format!("row-{at}").into();
        constraint
    });
    let set = stream(&Vec::from_iter(set.chain([rego("msg := `no`")])));
    for (column, object) in [POD, NAMESPACE, ROLE].into_iter().enumerate() {
        let report = check(&[("set.yaml", &set)], object).json();
        for (at, (matching, expected)) in rows.iter().enumerate() {
            let own = items(&report["results"][0]["findings"])
                .iter()
                .find(|it| it["policy"] == format!("row-{at}"));
            assert_eq!(
                own.map(|it| text(&it["message"])),
                expected[column].then_some("no"),
                "{matching} on {object}"
            );
        }
    }
}

#[test]
fn the_enforcement_action_decides_what_a_violation_and_an_error_do() {
    let scoped = |point: &str| {
        json!({"enforcementAction": "scoped", "scopedEnforcementActions": [
            {"action": "warn", "enforcementPoints": [{"name": point}]},
            {"action": "deny", "enforcementPoints": [{"name": "audit.gatekeeper.sh"}]},
        ]})
    };
    for (spec, action) in [
        (json!({}), "deny"),
        (json!({"enforcementAction": "warn"}), "warn"),
        (json!({"enforcementAction": "dryrun"}), "audit"),
        (scoped("validation.gatekeeper.sh"), "warn"),
        (scoped("gator.gatekeeper.sh"), "audit"),
    ] {
        let constraint = constraint("Rule", spec);
        assert_eq!(
            findings(&[rego("msg := `no`"), constraint.clone()], POD),
            [format!("{action} violation: no")]
        );
        let failure = findings(&[rego("msg := 1"), constraint], POD).concat();
        assert_eq!(
            failure,
            format!("{action} policy-error: a result of `violation` has no `msg` that is a string")
        );
    }
}

#[test]
fn cel_wins_over_rego_and_has_gatekeepers_variables() {
    let mut both = cel(yaml("
variables: [{name: app, expression: variables.anyObject.metadata.labels.app}]
matchCondition: [{name: gold, expression: namespaceObject.metadata.labels.tier == 'gold'}]
validations:
- {expression: variables.app in variables.params.apps, messageExpression: \"variables.app + ' is not ' + variables.params.note\"}
- {expression: object.spec.missing}
failurePolicy: Ignore"));
    both["spec"]["targets"][0]["rego"] =
        "package rule\nviolation[{\"msg\": \"rego\"}] { true }".into();
    both["spec"]["crd"]["spec"]["validation"] =
        yaml("openAPIV3Schema: {properties: {apps: {}, note: {default: listed}}}");
    let set = [
        both,
        constraint("Rule", json!({"parameters": {"apps": ["db"]}})),
    ];
    assert_eq!(
        findings(&set, POD),
        [
            "deny validation-0: web is not listed",
            "audit policy-error: validation-1 could not be evaluated: no such key: missing (use `has()` or `.?` for what may be absent)"
        ]
    );
    assert_eq!(findings(&set, &POD.replace("gold", "tin")), [""; 0]);
}

#[test]
fn the_inventory_has_the_other_objects_or_says_that_it_lacks_them() {
    let others = format!("{POD}
---
{{apiVersion: v1, kind: Service, metadata: {{name: one, namespace: team-a}}, spec: {{selector: {{app: web}}}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: two, namespace: other}}, spec: {{selector: {{app: db}}}}}}");
    let sync = yaml(
        "{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: a}, spec: {gvks: [{version: v1, kind: Service}]}}",
    );
    for (body, expected) in [
        (
            "msg := data.inventory.namespace[_][_].Service[_].spec.selector.app",
            "db web",
        ),
        (
            "data.inventory.namespace[input.review.namespace].v1.Service[msg]",
            "one",
        ),
        (
            "msg := data.inventory.namespace.other.v1.Service.two.metadata.namespace",
            "other",
        ),
        ("data.inventory.namespace[msg][_][_].two", "other"),
        (
            "own := data.inventory.namespace[input.review.namespace]; not own[`policy/v1`].PodDisruptionBudget; msg := `none`",
            "warn unknown-inventory: it looked for a PodDisruptionBudget in data.inventory, and saw none; supply those with --state or a cluster none",
        ),
        (
            "object.get(data.inventory, [`namespace`, input.review.namespace, `v1`, `Service`], {})[msg]",
            "one",
        ),
        (
            "msg := input.review.namespaceObject.metadata.labels.tier",
            "gold",
        ),
        ("all := data.inventory.namespace; all[_][_][msg]", "Service"),
        (
            "msg := data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.labels.tier",
            "gold",
        ),
        (
            "not data.inventory.cluster.v1.Service; msg := `none`",
            "none",
        ),
        (
            "data.inventory.namespace[_][`extensions/v1beta1`].Ingress[msg]",
            "",
        ),
    ] {
        let found = findings(
            &[rego(body), constraint("Rule", json!({})), sync.clone()],
            &others,
        );
        assert_eq!(
            found.join(" ").replace("deny violation: ", ""),
            expected,
            "{body}"
        );
    }
    let set = [
        rego("data.inventory.namespace[_].v1.Service[msg]"),
        constraint("Rule", json!({})),
    ];
    let said = findings(&set, POD).concat();
    assert!(
        said.starts_with("warn unknown-inventory: it looked for a Service"),
        "{said}"
    );
}

#[test]
fn a_config_keeps_namespaces_from_every_constraint() {
    for (process, count) in [("webhook", 0), ("*", 0), ("audit", 1)] {
        let config = json!({
            "apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config", "metadata": {"name": "config"},
            "spec": {"match": [{"excludedNamespaces": ["team-*"], "processes": [process]}]},
        });
        assert_eq!(
            findings(
                &[rego("msg := `no`"), constraint("Rule", json!({})), config],
                POD
            )
            .len(),
            count,
            "{process}"
        );
    }
}

const TEMPLATE: &str = "\
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: few}
spec:
  crd:
    spec:
      names: {kind: Few}
      validation: {openAPIV3Schema: {type: object, properties: {most: {type: integer}}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package few

      import data.lib.sizes

      violation[{\"msg\": \"too many\"}] {
        sizes.of(input.review.object) > input.parameters.most
      }
    libs:
    - |
      package lib.sizes
      of(object) = count(object.spec.containers)
";
const CONSTRAINT: &str = "\
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Few
metadata: {name: one}
spec:
  match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}
  parameters:
    most: 1
";

#[test]
fn what_cannot_be_run_as_gatekeeper_would_is_refused_with_its_file_and_line() {
    let code = |old, new| (TEMPLATE.replace(old, new), CONSTRAINT.to_owned());
    let use_of = |old, new| (TEMPLATE.to_owned(), CONSTRAINT.replace(old, new));
    let at = "ConstraintTemplate \"few\": spec.targets[0]";
    for ((template, constraint), reason) in [
        (code("sizes.of(", "http.send("), format!("template.yaml:17: {at}.rego: line 6: ")),
        (code("sizes.of(", "external_data("), "external_data".to_owned()),
        (code("count(", "cuont("), format!("template.yaml:22: {at}.libs[0]: line 2: ")),
        (code("input.parameters.most", "most"), "`most`".to_owned()),
        (code("input.parameters.most", "data.limits"), "only `data.lib` and `data.inventory`".to_owned()),
        (code("input.parameters.most", "count(data.inventory)"), "requires-sync-data".to_owned()),
        (code("input.parameters.most", "count(data.inventory.namespace.a.v1.Secret.b.data)"), "it looks up a Secret".to_owned()),
        (code("violation[", "violations["), "it has no rule `violation`".to_owned()),
        ((TEMPLATE.replace("count(", "count(("), "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: a}, spec: {module: builtin:selector}}".to_owned()), format!("{at}.libs[0]: line ")),
        (use_of("most: 1", "most: one"), "constraint.yaml:7: Few \"one\": spec.parameters.most: it does not meet the template's `type".to_owned()),
        (use_of("kind: Few", "kind: Many"), "constraint.yaml:2: Many \"one\": kind: the set has no ConstraintTemplate".to_owned()),
        (use_of("[Pod]", "[pods]"), "constraint.yaml:5: Few \"one\": spec.match.kinds[0].kinds: \"pods\" is not a kind".to_owned()),
        (use_of("  match", "  enforcementAction: Deny\n  match"), "spec.enforcementAction: unknown variant `Deny`".to_owned()),
        (use_of("constraints.gatekeeper.sh/v1beta1\nkind: Few", "mutations.gatekeeper.sh/v1\nkind: Assign"), "Assign is not supported".to_owned()),
    ] {
        let files = [("template.yaml", &*template), ("constraint.yaml", &constraint)];
        check(&files, POD).expect_code(2).failure(&reason);
    }
    let misspelt = CONSTRAINT.replace("most", "mots");
    let stderr = check(
        &[("template.yaml", TEMPLATE), ("constraint.yaml", &misspelt)],
        POD,
    )
    .success()
    .stderr;
    assert!(
        stderr.contains("constraint.yaml:7: policy one: the template has no such parameter"),
        "{stderr}"
    );
}

#[test]
fn a_suite_runs_with_its_own_files_and_can_fail() {
    let files = Scratch::new();
    let two = yaml(&POD.replace("image: a}", "image: a}, {name: b, image: b}"));
    let deletion = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"operation": "DELETE", "oldObject": two}});
    files.write("template.yaml", TEMPLATE);
    files.write("constraint.yaml", CONSTRAINT);
    files.write("bad.yaml", CONSTRAINT.replace("most: 1", "most: []"));
    files.write("two.yaml", two.to_string());
    files.write("deletion.yaml", deletion.to_string());
    files.write("suite.yaml", "\
kind: Suite
apiVersion: test.gatekeeper.sh/v1alpha1
tests:
- {name: schema, template: template.yaml, constraint: bad.yaml, invalid: true}
- name: few
  template: template.yaml
  constraint: constraint.yaml
  cases:
  - {name: counted, object: two.yaml, assertions: [{violations: 1, message: ^too}, {violations: no, message: few}]}
  - {name: deleted, object: deletion.yaml, assertions: [{violations: yes}]}
  - {name: later, object: none.yaml, skip: true}
  - {name: wrong, object: two.yaml, assertions: [{violations: no}]}
");
    let stdout = usher()
        .command()
        .current_dir(files.path())
        .args(["test", "suite.yaml"])
        .run()
        .expect_code(1)
        .stdout;
    for said in [
        "FAIL few: wrong (suite.yaml:12)",
        "expected no violations, but got 1",
        "3 passed, 1 failed, 1 skipped",
    ] {
        assert!(stdout.contains(said), "{stdout}");
    }
}

#[test]
fn the_levels_above_a_kind_are_there_if_another_kind_is_synced() {
    let others = format!("{POD}
---
{{apiVersion: v1, kind: Namespace, metadata: {{name: other}}}}
---
{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: a, namespace: team-a}}}}
---
{{apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {{name: gpu}}}}");
    let denials = |body: &str, synced: &str| {
        let sync = yaml(&format!(
            "{{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {{name: a}}, spec: {{gvks: [{{version: v1, kind: {synced}}}]}}}}"
        ));
        let found = findings(&[rego(body), constraint("Rule", json!({})), sync], &others);
        Vec::from_iter(
            found
                .iter()
                .filter_map(|it| it.strip_prefix("deny violation: ")),
        )
        .join(" ")
    };
    let no_quota = "count(object.get(data.inventory.namespace[input.review.namespace].v1, `ResourceQuota`, {})) == 0; msg := `none`";
    assert_eq!(denials(no_quota, "ResourceQuota"), "");
    for (body, expected) in [
        (no_quota, "none"),
        (
            "all := data.inventory.cluster; not all[`scheduling.k8s.io/v1`].PriorityClass.high; msg := `none`",
            "none",
        ),
        (
            "data.inventory.namespace[msg]; not data.inventory.namespace[msg].v1.ResourceQuota",
            "other team-a",
        ),
        (
            "data.inventory.namespace[_][msg].HorizontalPodAutoscaler[_]",
            "autoscaling/v2",
        ),
        (
            "data.inventory.cluster[`resource.k8s.io/v1beta1`].DeviceClass[msg]",
            "gpu",
        ),
        (
            "data.inventory.cluster.v1.Namespace[msg].metadata.labels[input.key] with input as {`key`: `tier`}",
            "team-a",
        ),
    ] {
        assert_eq!(denials(body, "ConfigMap"), expected, "{body}");
    }
}

#[test]
fn a_secrets_value_is_never_compared_as_if_it_were_blank() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: YWRtaW4=}}";
    let said = |body: &str| {
        findings(
            &[
                rego(&format!("{body}; msg := `no`")),
                constraint("Rule", json!({})),
            ],
            secret,
        )
        .concat()
    };
    for test in ["password == `YWRtaW4=`", "password != ``", "password = `a`"] {
        let said = said(&format!("input.review.object.data.{test}"));
        assert!(
            said.starts_with("deny policy-error") && said.contains("a Secret's values"),
            "{said}"
        );
    }
    assert_eq!(
        said("object.get(input.review.object.data, `key`, `none`) == `none`"),
        "deny violation: no"
    );
    assert_eq!(
        said("input.review.object.data.password"),
        "deny violation: no"
    );
}

#[test]
fn a_text_past_the_engines_limits_does_not_switch_a_rule_off() {
    let deep = format!(
        r#"{{"n": 7, "pad": {}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    let (too_deep, too_long) = (
        "deeper than the limit of 100",
        "digits than the limit of 4000",
    );
    for (read, annotation, cause) in [
        ("json.unmarshal(it).n", deep.as_str(), too_deep),
        (
            "json.unmarshal(it).n",
            r#"{"n": 7, "pad": 1e99999}"#,
            too_long,
        ),
        ("yaml.unmarshal(it).n", &format!("# YAML\n{deep}"), too_deep),
        ("to_number(it)", &format!("{:05000}", 7), too_long),
        ("units.parse(it)", "7e5000Ki", too_long),
        ("units.parse_bytes(it)", &format!("{:05000}Gi", 7), too_long),
    ] {
        let rule = format!(
            r#"it := input.review.object.metadata.annotations.a; {read} > 5; msg := "too many""#
        );
        let mut pod = yaml(POD);
        pod["metadata"]["annotations"] = json!({"a": annotation});
        let found = findings(
            &[rego(&rule), constraint("Rule", json!({}))],
            &pod.to_string(),
        );
        assert!(
            matches!(&found[..], [it] if it.starts_with("deny ") && it.contains(cause)),
            "{read}: {found:?}"
        );
    }
}
