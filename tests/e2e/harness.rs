//! The parts of the kit that other tests take on trust.

use serde_json::json;
use usher_testkit::ControlPlane;

#[test]
fn a_restarted_api_server_keeps_its_objects_and_users() {
    let builder = ControlPlane::private().user("token-of-a-tenant", "tenant", &["tenants"]);
    let Some(mut plane) = builder.start() else {
        return;
    };
    let kept = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kept"}});
    let namespace = plane.namespace("restart");
    let (stored, path) = (namespace.create(&kept), namespace.path(&kept));

    plane.stop_api_server();
    assert!(!plane.api().is_ok("/readyz"));
    plane.restart_api_server();

    assert_eq!(plane.api().get(&path).success(), stored);
    let refused = plane.api_with_token("token-of-a-tenant").get(&path);
    assert_eq!(refused.status, 403);
    assert!(refused.body.contains(r#"User \"tenant\""#), "{refused:?}");
}
