//! `authorizer`, with a real API server's RBAC and with none.

use serde_json::json;
use usher_testkit::{ControlPlane, eventually, review};

use crate::support::usher;

#[test]
fn authorizer_asks_the_api_server_about_the_requester_and_is_unknown_offline() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("authorizer");
    let name = namespace.name();
    for command in [
        "create role keeper --verb=update --resource=configmaps --resource-name=plan".to_owned(),
        format!(
            "create rolebinding keeper --role=keeper --user=alice --serviceaccount={name}:robot"
        ),
    ] {
        namespace.kubectl().args(command.split(' ')).run().success();
    }
    let plan = "group('').resource('configmaps').namespace(request.namespace).name('plan')";
    let rules = [
        ("own", "authorizer.requestResource.check('update').allowed()".to_owned()),
        ("reason", format!("authorizer.{plan}.check('update').reason().contains('keeper')")),
        ("verb", format!("!authorizer.{plan}.labelSelector('a=b').check('delete').allowed()")),
        ("account", format!("authorizer.serviceAccount(request.namespace, 'robot').{plan}.check('update').allowed()")),
        ("path", "!authorizer.path('/metrics').check('get').allowed() && !authorizer.path('/a').check('get').errored()".to_owned()),
    ];
    let validations =
        rules.map(|(name, expression)| json!({"name": name, "expression": expression}));
    let spec = json!({"module": "builtin:cel", "limits": {"timeout": "9s"}, "settings": {"validations": validations}});
    let config = usher_loader::document("Policy", "p", spec).to_string();
    let from = |user: &str| {
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "plan", "namespace": name}});
        // An update, which a rule on the requester must never excuse as an old violation.
        let mut review = review::update(&object, &object);
        review["request"]["userInfo"] = json!({"username": user});
        review
    };

    let server = usher()
        .serve()
        .config(&config)
        .kubeconfig(plane.kubeconfig())
        .start();
    eventually("RBAC", || server.validate(&from("alice")).allowed);
    let denial = server
        .validate(&from("mallory"))
        .expect_denied("2 violations");
    denial.expect_denied("p/own").expect_denied("p/reason");

    let offline = usher().serve().config(&config).start();
    offline
        .validate(&from("alice"))
        .expect_denied("could not be asked what the user may do (no-source)");
}
