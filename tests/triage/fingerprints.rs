//! Crashes with no trace keep the fingerprints that release 0.1.0 gave them.

use serde_json::json;

use crate::samples::no_response;
use crate::{assert_has, group_of};

const UNNAMED: &str = "3fe7a6d20001";
const SHOP: &str = "9c420d986463";

#[test]
fn a_provider_that_is_identified_better_keeps_its_fingerprint() {
    let (lost, started) = (no_response("none"), "shop_basket.a: Creating...\n");
    let filler = |lines| "Nothing of note.\n".repeat(lines);
    let denied = "╷\n│ Error: 403\n│ \n│   with shop_basket.b,\n╵\n";
    let error = json!({"severity": "error", "summary": "Plugin did not respond", "address": "shop_basket.a"});
    let record = json!({"@message": "Error: Plugin did not respond", "@module": "terraform.ui", "diagnostic": error, "type": "diagnostic"});
    for (log, fingerprint) in [
        (format!("{started}{lost}"), SHOP),
        (format!("shop_basket.a[\"x y\"]: Creating...\n{lost}"), UNNAMED),
        (format!("shop_basket.a (deposed object 1f): Destroying... [id=1]\n{lost}"), UNNAMED),
        (format!("{started}{}{denied}{}{lost}", filler(20), filler(30)), UNNAMED),
        (
            format!("till_a.b: Creating...\n{}{denied}{}{started}{lost}", filler(20), filler(30)),
            SHOP,
        ),
        (format!("{started}{lost}{started}shop_basket.a: Creation complete after 1s\n"), UNNAMED),
        (no_response(r#"shop_basket.a["\"x\""]"#), UNNAMED),
        (no_response("shop_basket.a") + &no_response(r#"till_a.b["\"x\""]"#), SHOP),
        (format!("{record}\n"), SHOP),
        (format!("{}\n", json!({"log": record.to_string()})), UNNAMED),
    ] {
        println!("{log}");
        assert_has(&group_of(&log), json!({"fingerprint": fingerprint, "provider": "shop"}));
    }
}
