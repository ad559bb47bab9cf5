//! Reference crash 1: bpg/proxmox reads the old `initialization` block of a VM that had none.

use serde_json::json;

use crate::support::{Cli, Project, Provider};
use crate::{APPLY, EMPTY_PLAN, offered_rule};

const PACK: &str = include_str!("../../src/rules/builtin/bpg-proxmox.hcl");
const VM: &str = "proxmox_virtual_environment_vm.a";
const PANIC: &str = "index out of range [0] with length 0";
const BLOCK: &str = r#"initialization { datastore_id = "store1" }"#;

fn vm(block: &str) -> String {
    format!("resource \"proxmox_virtual_environment_vm\" \"a\" {{\nnode_name = \"n\"\n{block}\n}}")
}

fn project(cli: Cli, block: &str) -> Project {
    Project::new(cli, Provider::fixture("reference/bpg", "bpg/proxmox", "0.62.0"), &vm(block))
}

/// A VM without the block, and a configuration that adds it.
fn adding(cli: Cli, block: &str) -> Project {
    let project = project(cli, "");
    project.stock(APPLY).passed();
    project.api.reset();
    project.configure(&vm(block));
    project
}

#[test]
fn the_stock_provider_panics() {
    let project = adding(Cli::terraform(), BLOCK);
    project.stock(APPLY).failed().says(PANIC).says("vm.vmUpdate").says("plugin crashed!");
    assert_eq!(project.api.writes(), [""; 0]);
}

#[test]
fn the_fill_is_offered_and_not_built_in() {
    let project = adding(Cli::terraform(), BLOCK);
    let before = project.attributes(VM);
    let crash = project.guarded(APPLY).explained_a_crash().says(PANIC);
    crash.says(offered_rule(PACK)).says("The VM will restart").says("0.74.1");
    assert_eq!(project.api.writes(), [""; 0]);
    assert_eq!(project.attributes(VM), before);
}

#[test]
fn fix_writes_the_offered_rule_and_advises_no_replacement() {
    for cli in Cli::both() {
        let project = adding(cli, BLOCK);
        project.guarded(APPLY).failed().never_says("-replace");
        let fixed = project.tfbrace("fix --yes").passed().says("The VM will restart");
        fixed.says("Wrote 1 rule").never_says("-replace");
        assert!(!project.read(".tfbrace.hcl").contains("versions"));
        project.tfbrace("fix --yes").passed().says("covers it already");
        project.guarded(APPLY).passed();
        assert!(!project.api.writes().contains(&"DELETE /qemu/n".to_owned()));
        project.guarded(EMPTY_PLAN).passed();
    }
}

#[test]
fn no_rule_is_needed_once_the_fixed_release_is_locked() {
    let project = adding(Cli::terraform(), BLOCK);
    project.guarded(APPLY).failed();
    let lock = project.read(".terraform.lock.hcl");
    for (version, words) in [("0.74.0", "Would write 1 rule"), ("0.74.1", "needs no rule")] {
        project.write(".terraform.lock.hcl", lock.replace("0.62.0", version));
        project.tfbrace("fix --dry-run").passed().says(words);
    }
}

#[test]
fn the_fill_attaches_exactly_one_drive() {
    let blocks = [(BLOCK, "store1"), ("initialization {}", "local-lvm")];
    for (cli, (block, datastore)) in Cli::both().into_iter().zip(blocks) {
        let project = adding(cli, block);
        project.rules(offered_rule(PACK));
        project.guarded("plan").passed().says("The VM restarts");
        project.guarded(APPLY).passed();
        let mut attached = project.api.writes();
        attached.retain(|write| write.starts_with("POST"));
        assert_eq!(attached, ["POST /qemu/n/ide2"]);
        assert_eq!(project.api.object("/qemu/n/ide2"), Some(json!(datastore)));
        assert_eq!(project.api.object("/qemu/n/status"), Some(json!("running")));
        project.guarded(EMPTY_PLAN).passed();
        project.stock(EMPTY_PLAN).passed();
    }
}

#[test]
fn a_failed_update_never_saves_the_pad() {
    // The first failure echoes the prior state, and the second answers with the planned one.
    for (method, path, saved) in
        [("GET", "/qemu/n/ide0", json!([])), ("POST", "/qemu/n/ide2", json!(["store1"]))]
    {
        let project = adding(Cli::terraform(), BLOCK);
        project.rules(offered_rule(PACK));
        project.api.reply(method, path, 500, json!("the storage is full"));
        project.guarded("apply -auto-approve -refresh=false").failed().says("the storage is full");
        let blocks = project.attributes(VM)["initialization"].as_array().cloned().unwrap();
        let datastores: Vec<_> = blocks.iter().map(|block| &block["datastore_id"]).collect();
        assert_eq!(json!(datastores), saved);
    }
}

#[test]
fn create_edit_and_removal_pass_untouched() {
    let [stock, guarded] = [(); 2].map(|()| project(Cli::terraform(), ""));
    guarded.rules(offered_rule(PACK));
    let with_dns = "initialization {\ndatastore_id = \"store1\"\ndns { domain = \"a.test\" }\n}";
    for block in [BLOCK, with_dns, "initialization {}", ""] {
        stock.configure(&vm(block));
        guarded.configure(&vm(block));
        stock.stock(APPLY).passed();
        guarded.guarded(APPLY).passed().never_says("Warning");
        assert_eq!(guarded.api.writes(), stock.api.writes());
        assert_eq!(guarded.api.objects(), stock.api.objects());
        assert_eq!(guarded.instances(), stock.instances());
    }
}
