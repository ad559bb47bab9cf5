//! Where in the configuration a crash is shown, and how code scanning follows it.

use serde_json::{Value, json};

use crate::samples::{REPORT, guarded_error};
use crate::{Scratch, crash, only};

const BASKET: &str = "# Baskets\n\nresource \"shop_basket\" \"a\" {\n}\n";

fn results(scratch: &Scratch, arguments: &str) -> Vec<Value> {
    let sarif = scratch.triage(&format!("{arguments} --format sarif")).json();
    sarif["runs"][0]["results"].as_array().unwrap().clone()
}

fn place(scratch: &Scratch, arguments: &str) -> String {
    let at = &only(results(scratch, arguments))["locations"][0]["physicalLocation"];
    format!("{}:{}", at["artifactLocation"]["uri"].as_str().unwrap(), at["region"]["startLine"])
}

fn report_in(directory: &str) -> String {
    REPORT.replace("\"contained\"", &format!("\"directory\": {directory:?}, \"contained\""))
}

#[test]
fn a_log_gives_the_line_and_a_report_or_the_repository_the_directory() {
    let scratch = Scratch::with("a.log", crash());
    assert_eq!(place(&scratch, "a.log"), "main.tf:3");
    scratch.write("main.tf", "resource \"shop_till\" \"other\" {}\n");
    scratch.write("prod/main.tf", BASKET);
    assert_eq!(place(&scratch, "a.log"), "prod/main.tf:3");
    scratch.triage("a.log --format github").says(",file=prod/main.tf,line=3::");

    scratch.write("dev/main.tf", BASKET);
    scratch.write("b.log", guarded_error("shop_basket.a", "culprit/created", ""));
    scratch.write("b.json", report_in("dev"));
    assert_eq!(place(&scratch, "b.log b.json"), "dev/main.tf:7");
}

#[test]
fn the_module_gives_the_block_that_a_report_is_about() {
    let scratch = Scratch::with("a.json", report_in("prod"));
    let calls = "module \"shop\" {\n  source = \"../modules/shop\"\n}\nmodule \"loop\" { source = \"./\" }\n";
    scratch.write("prod/main.tf", calls.split_inclusive('\n').take(3).collect::<String>());
    let orders = "resource \"shop_order\" \"plain\" {}\r\n\r\nresource \"shop_order\" \"gift\" {\r\n  wrap {}\r\n}\r\n";
    scratch.write("modules/shop/orders.tf", orders);
    assert_eq!(place(&scratch, "a.json"), "modules/shop/orders.tf:3");
    scratch.write("modules/shop/orders.tf", orders.replace("wrap", "other"));
    scratch.triage("a.json").says("At one of modules/shop/orders.tf:1, modules/shop/orders.tf:3");
    scratch.write("prod/main.tf", calls);
    assert_eq!(place(&scratch, "a.json"), "modules/shop/orders.tf:1");
}

#[test]
fn a_crash_in_a_downloaded_module_is_shown_at_its_call() {
    let log = crash().replace("shop_basket.a", "module.shop[0].shop_basket.a");
    let scratch = Scratch::with("a.log", log.replace("main.tf", ".terraform/modules/shop/main.tf"));
    scratch
        .write("calls.tf", "\nmodule \"shop\" {\n  source = \"acme/shop/any\"\n  count = 1\n}\n");
    assert_eq!(place(&scratch, "a.log"), "calls.tf:2");
}

#[test]
fn a_rerun_is_the_same_alert_and_a_known_crash_is_none() {
    let scratch = Scratch::with("monday/1.json", report_in("."));
    scratch.write("tuesday/2.json", report_in(".").replace("10:11:12", "11:12:13"));
    let alert = |folder| {
        let result = only(results(&scratch, folder));
        let file = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
        json!([
            result["ruleId"],
            file,
            result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap()
        ])
    };
    assert_eq!(alert("monday"), alert("tuesday"));
    scratch.write("main.tf", "resource \"shop_order\" \"a\" {}\n");
    let before = alert("monday");
    scratch.write("main.tf", "# Moved down\nresource \"shop_order\" \"b\" {}\n");
    assert_eq!((&before[1], &before), (&json!("main.tf"), &alert("tuesday")));

    scratch.triage("monday --accept all --reason why").passed();
    assert_eq!(results(&scratch, "tuesday"), [Value::Null; 0]);
}
