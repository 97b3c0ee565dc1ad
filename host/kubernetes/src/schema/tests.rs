use serde_json::json;

use super::quantity::Quantity;

#[test]
fn extreme_quantities_neither_panic_nor_hang() {
    let long = "9".repeat(10_000);
    for text in [
        "1e2147483647",
        "1.5e-2147483648",
        &long,
        &format!("0.{long}Ei"),
    ] {
        let quantity = Quantity::of(&json!(text)).unwrap();
        let spelled = quantity.in_millis().canonical();
        assert!(
            matches!(spelled.as_deref(), None | Some("1e-3" | "1Ei")),
            "{spelled:?}"
        );
    }
}
