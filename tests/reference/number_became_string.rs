//! Reference crash 3: Telmate/proxmox asserts that `memory` is a number, and the API sends a string.

use serde_json::{Value, json};

use crate::support::{Api, Cli, Project, Provider, Reply};
use crate::{APPLY, EMPTY_PLAN, offered_rule};

const PACK: &str = include_str!("../../src/rules/builtin/telmate-proxmox.hcl");
const PANIC: &str = "interface conversion: interface {} is string, not float64";
const CLONE: &str = "/api2/json/nodes/node1/qemu/template1/clone";
const CONFIG: &str = "/api2/json/nodes/node1/qemu/100/config";
const TOKEN: &str = "6f1c-not-a-real-token";

/// A VM named "123", and the API over TLS, which lasts as long as its handle.
fn project(cli: Cli, memory: Value, settings: &str) -> (Project, Api) {
    let provider = Provider::fixture("reference/telmate", "Telmate/proxmox", "2.9.14");
    let project = Project::new(cli, provider, "");
    let (api, _) = project.api.with_tls();
    api.reply("GET", "/api2/json/version", 200, json!({"data": {"version": "8.1.4"}}));
    api.reply("POST", CLONE, 200, json!({"data": 100}));
    api.reply("GET", CONFIG, 200, json!({"data": {"name": "123", "memory": memory}}));
    let settings = settings.replace("@URL@", &url(&api));
    project.configure(&format!(
        r#"provider "proxmox" {{
             pm_api_token_secret = "{TOKEN}"
             {settings}
           }}
           resource "proxmox_vm_qemu" "a" {{
             name        = "123"
             target_node = "node1"
             clone       = "template1"
             memory      = 2048
           }}"#
    ));
    (project, api)
}

fn url(api: &Api) -> String {
    format!("https://{}/api2/json", api.address())
}

const URL: &str = r#"pm_api_url = "@URL@""#;

fn assert_cloned_once(api: &Api) {
    assert_eq!(api.writes(), [format!("POST {CLONE}")]);
}

#[test]
fn the_stock_provider_panics_after_the_clone() {
    let (project, api) = project(Cli::terraform(), json!("2048"), URL);
    project.stock(APPLY).failed().says(PANIC).says("NewConfigQemuFromApi").says("plugin crashed!");
    assert_cloned_once(&api);
    assert!(project.instances().is_empty());
}

#[test]
fn without_the_proxy_one_diagnostic_warns_of_the_vm() {
    let (project, api) = project(Cli::terraform(), json!("2048"), URL);
    let crash = project.guarded(APPLY).explained_a_crash().says_times(1, "Error:").says(PANIC);
    crash.says("the VM may exist").says(offered_rule(PACK));
    assert_cloned_once(&api);
    assert!(project.instances().is_empty());
}

#[test]
fn fix_writes_the_offered_rule_and_recalls_the_vm() {
    let (project, _api) = project(Cli::tofu(), json!("2048"), URL);
    project.guarded(APPLY).failed();
    let fixed = project.tfbrace("fix --yes").passed().says("Wrote 1 rule").says("orphaned");
    fixed.never_says("no edit is proposed").never_says("No rule");
    project.guarded(APPLY).passed();
    project.guarded(EMPTY_PLAN).passed();
}

#[test]
fn fix_asks_for_the_version_that_the_rule_depends_on() {
    let (project, _api) = project(Cli::terraform(), json!("2048"), URL);
    project.guarded(APPLY).failed();
    let mut report = project.reports().remove(0);
    report["provider"]["version"] = Value::Null;
    project.write("local.json", report.to_string());
    project.tfbrace("fix --yes local.json").passed().says("No rule was written");
    project.write("answers", "2.8.0\ny\n");
    project.command("sh -c 'tfbrace fix local.json < answers'").finish().passed();
    let rule = project.read(".tfbrace.hcl");
    assert!(rule.contains("default = false") && !rule.contains("PM_PROXY"), "{rule}");
}

#[test]
fn the_proxy_converts_memory_and_nothing_else() {
    for (cli, memory) in Cli::both().into_iter().zip([json!("2048"), json!(2048)]) {
        let (project, api) = project(cli, memory, URL);
        project.rules(offered_rule(PACK));
        project.guarded(APPLY).passed().never_says(TOKEN);
        project.guarded("apply -auto-approve -refresh-only").passed();
        project.guarded(EMPTY_PLAN).passed();
        assert_cloned_once(&api);
        let vm = project.attributes("proxmox_vm_qemu.a");
        assert_eq!(
            json!([vm["id"], vm["name"], vm["memory"]]),
            json!(["node1/qemu/100", "123", 2048])
        );
        for request in api.ledger() {
            assert_eq!(request.headers["authorization"], format!("PVEAPIToken={TOKEN}"));
        }
    }
}

#[test]
fn the_proxy_takes_the_url_from_the_environment() {
    let (mut project, api) = project(Cli::terraform(), json!("2048"), "");
    project.set_env("PM_API_URL", url(&api));
    project.rules(offered_rule(PACK));
    project.guarded(APPLY).passed();
    assert_cloned_once(&api);
}

#[test]
fn the_proxy_does_not_guess_at_other_forms_of_memory() {
    let (project, _api) = project(Cli::terraform(), json!("current=2048"), URL);
    project.rules(offered_rule(PACK));
    project.guarded(APPLY).explained_a_crash().says(PANIC);
}

#[test]
fn the_proxy_keeps_the_status_text() {
    let (project, api) = project(Cli::terraform(), json!("2048"), URL);
    project.rules(offered_rule(PACK));
    api.route(|_, request| {
        let mut reply = Reply::json(500, json!({"data": null}));
        reply.0.extensions_mut().insert(hyper::ext::ReasonPhrase::from_static(b"storage is full"));
        (request.path == CLONE).then_some(reply)
    });
    project.guarded(APPLY).failed().says("500 storage is full");
}

#[test]
fn an_untrusted_certificate_still_fails() {
    for (setting, variable) in [("pm_tls_insecure = false", "true"), ("", "false")] {
        let settings = format!("{URL}\n{setting}");
        let (mut project, api) = project(Cli::terraform(), json!("2048"), &settings);
        project.set_env("PM_TLS_INSECURE", variable);
        project.rules(offered_rule(PACK));
        project.guarded(APPLY).failed().says("certificate");
        assert!(api.ledger().is_empty());
    }
}

#[test]
fn an_exit_without_a_trace_is_reported() {
    let (project, api) = project(Cli::terraform(), json!("2048"), URL);
    api.reply("GET", CONFIG, 500, json!({"data": null}));
    project.guarded(APPLY).explained_a_crash().says("Code: culprit/maybe-created");
    assert_cloned_once(&api);
    assert_eq!(project.reports().len(), 1);
}
