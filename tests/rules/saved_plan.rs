//! A saved plan is applied with the edits that it announced, or not at all.

use std::fs;
use std::io::Read;

use serde_json::json;

use crate::page::Page;
use crate::subject::{OBJECT, Subject, cli, rule_file};
use crate::support::{Cli, Outcome, Project, Provider, matrix};

const SAVE: &str = "plan -out=saved";
const APPLY: &str = "apply saved";
const MISSING: &str = "missing here, or have changed";
const ADDED: &str = "made without these rules";
const ENCRYPTION: &str = r#"terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "a passphrase that is long enough"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    plan { method = method.aes_gcm.m }
  }
}"#;

fn fill(value: &str) -> String {
    format!("fill \"settings.mode\" {{ value = {value:?} }}")
}

/// A resource that needs the rule, beside one of the CLI's own provider.
fn subject(cli: Cli, provider: Provider) -> Subject {
    let it = Subject { project: Project::new(cli, provider, "") };
    it.write("other.tf", "resource \"terraform_data\" \"other\" {}");
    it.with("settings {}").under(&fill("strict"));
    it
}

/// How a command is guarded.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Run,
    Install,
}

impl Mode {
    /// Each CLI and each SDK once in each mode.
    fn subjects() -> impl Iterator<Item = (Self, Subject)> {
        matrix().zip([Self::Run, Self::Install, Self::Install, Self::Run]).map(|(pair, mode)| {
            let it = subject(pair.0, pair.1);
            if mode == Self::Install {
                it.tfbrace("install fixtures/faulty").passed();
            }
            (mode, it)
        })
    }

    #[track_caller]
    fn cli(self, project: &Project, arguments: &str) -> Outcome {
        if self == Self::Run { project.guarded(arguments) } else { project.stock(arguments) }
    }

    /// Requires the apply to fail with nothing changed, by any provider.
    #[track_caller]
    fn refuses(self, project: &Project, why: &str) -> Outcome {
        let (state, writes) = (project.state(), project.api.writes());
        let refused = self.cli(project, APPLY).exits(1).says(why);
        assert_eq!((project.state(), project.api.writes()), (state, writes));
        refused
    }
}

fn remove_rules(project: &Project) {
    fs::remove_file(project.dir.join(".tfbrace.hcl")).unwrap();
}

#[test]
fn a_missing_or_changed_rule_stops_the_apply_before_any_change() {
    for (mode, it) in Mode::subjects() {
        mode.cli(&it, SAVE).passed().says("tfbrace applies fill");
        remove_rules(&it);
        mode.refuses(&it, MISSING).says(r#"fill "settings.mode" in resource "faulty_nested""#);
        mode.refuses(it.under(&fill("lax")), MISSING);

        // Neither a rule's wording nor a rule with nothing to do in this plan matters.
        let reworded = "fill \"settings.mode\" {\n# why\nreason = \"Safe.\"\nvalue=\"strict\"\n}";
        it.under(&format!("drop_empty \"tags\" {{}}\n{reworded}"));
        mode.cli(&it, APPLY).passed();
        assert_eq!(it.remote("settings")[0]["mode"], "strict");
        assert!(!it.read("terraform.tfstate").contains("eyIudGZicmFjZSI6"), "a mark was stored");

        mode.cli(&it, "plan -out=saved -replace=faulty_nested.a").passed();
        mode.refuses(it.under(""), MISSING);
        mode.cli(it.under(&fill("strict")), APPLY).passed();
        assert_eq!(it.api.calls("delete").len(), 1);
    }
}

#[test]
fn a_rule_that_the_plan_was_made_without_stops_the_apply_if_it_would_act() {
    for (mode, it) in Mode::subjects() {
        mode.cli(it.under(""), SAVE).passed();
        mode.refuses(it.under(&fill("strict")), ADDED);
        mode.cli(it.with("tags = [\"\", \"x\"]").under(""), SAVE).passed();
        mode.refuses(it.under("drop_empty \"tags\" {}"), ADDED).says("for faulty_nested.a");
        mode.refuses(it.under("fill \"text\" { value = \"new\" }"), ADDED);
        mode.refuses(it.under("reject {\nwhen = true\nmessage = \"No.\"\n}"), ADDED);
        it.rules(&rule_file("config", "fill \"label\" { value = \"new\" }"));
        mode.refuses(&it, ADDED);
    }
}

#[test]
fn a_plan_of_the_stock_cli_is_applied_unless_a_rule_would_edit_it() {
    let it = Subject::sdk("drop_empty \"tags\" {}");
    it.with("tags = [\"\", \"x\"]").stock(SAVE).passed();
    Mode::Run.refuses(&it, ADDED);
    it.with("tags = [\"x\"]").stock(SAVE).passed();
    it.guarded(APPLY).passed().never_says("tfbrace");
}

#[test]
fn a_rule_that_waits_for_an_unknown_value_is_needed_too() {
    for (mode, it) in Mode::subjects().take(2) {
        it.with("tags = [terraform_data.later.output, \"x\"]").under("drop_empty \"tags\" {}");
        mode.cli(&it, SAVE).passed();
        mode.refuses(it.under(""), MISSING);
        mode.cli(it.under("drop_empty \"tags\" {}"), APPLY).passed();
        assert_eq!(it.remote("tags"), json!(["x"]));
    }
}

#[test]
fn a_plan_that_only_destroys_keeps_the_rules_of_the_providers_configuration() {
    let it = Subject::sdk("");
    it.with("").settle();
    it.rules(&rule_file("config", "fill \"label\" { value = \"filled\" }"));
    it.guarded("plan -destroy -out=saved").passed();
    Mode::Run.refuses(it.under(""), MISSING);
    it.rules(&rule_file("config", "fill \"label\" { value = \"filled\" }"));
    it.guarded(APPLY).passed();
    assert_eq!(it.api.calls("delete")[0].label, "filled");
}

#[test]
fn the_plan_file_alone_is_enough_on_another_machine() {
    for (mode, here) in Mode::subjects().take(2) {
        mode.cli(&here, "plan -detailed-exitcode -out saved").exits(2);
        let protocol = if mode == Mode::Run { 5 } else { 6 };
        let there = subject(here.cli.clone(), Provider::faulty(protocol));
        fs::copy(here.dir.join("saved"), there.dir.join("saved")).unwrap();
        remove_rules(&there);
        Page::open("saved-plans").shows(0, Mode::Run.refuses(&there, MISSING));
        there.under(&fill("strict")).guarded(APPLY).passed();
        assert_eq!(there.remote("settings")[0]["mode"], "strict");
    }
}

#[test]
fn another_builtin_pack_stops_the_apply_only_where_it_matters() {
    let provider = Provider::fixture("reference/opennebula", "OpenNebula/opennebula", "1.4.0");
    let machine = |model: &str| {
        format!(
            "resource \"opennebula_virtual_machine\" \"a\" {{\nname = \"a\"\n\
            cpumodel {{ model = {model:?} }}\n}}\n"
        )
    };
    let mut project = Project::new(cli(1), provider, &machine(""));
    for (when_saved, when_applied, why) in
        [("on", "off", "built into tfbrace"), ("off", "on", ADDED)]
    {
        project.set_env("TFBRACE_BUILTIN_RULES", when_saved);
        project.guarded(SAVE).passed();
        project.set_env("TFBRACE_BUILTIN_RULES", when_applied);
        Mode::Run.refuses(&project, why);
    }
    project.configure(&machine("host"));
    project.guarded(SAVE).passed();
    project.set_env("TFBRACE_BUILTIN_RULES", "off");
    project.guarded(APPLY).passed();
}

#[test]
fn the_stock_cli_still_shows_and_applies_the_plan_and_no_value_is_added_to_it() {
    const SECRET: &str = "only-in-the-rule-file";
    for (mode, it) in Mode::subjects() {
        it.with("").under("").guarded("apply -auto-approve").passed();
        it.under(&format!("fill \"secret\" {{ value = {SECRET:?} }}")).with("generation = 1");
        mode.cli(&it, SAVE).passed().says("tfbrace applies fill").says("must be replaced");
        let mut archive =
            zip::ZipArchive::new(fs::File::open(it.dir.join("saved")).unwrap()).unwrap();
        for index in 0..archive.len() {
            let mut bytes = Vec::new();
            archive.by_index(index).unwrap().read_to_end(&mut bytes).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
        }

        if mode == Mode::Install {
            it.tfbrace("uninstall fixtures/faulty").passed();
        }
        it.stock("show -json saved").passed().never_says("tfbrace");
        it.stock(APPLY).passed();
        assert_eq!(it.api.calls("delete").len(), 1);
        assert_eq!(it.remote("generation"), 1);
    }
}

#[test]
fn a_delete_that_the_provider_does_not_plan_keeps_its_rules_under_install() {
    let provider = Provider::fixture("suspects", "acme/shop", "1.2.3");
    let project = Project::new(cli(0), provider, "resource \"shop_order\" \"a\" {}");
    project.stock("apply -auto-approve").passed();
    project.tfbrace("install acme/shop").passed();
    let rules = rule_file("resource \"shop_order\"", "fill \"hosts\" { value = [\"a\"] }");
    project.rules(&rules.replace("fixtures/faulty", "acme/shop"));
    project.stock("plan -destroy -out=saved").passed();
    project.stock(APPLY).passed().says("tfbrace applies fill");
}

#[test]
fn a_provider_that_cannot_be_guarded_is_not_left_to_the_cli() {
    let it = subject(cli(0), Provider::faulty(5));
    it.guarded(SAVE).passed();
    fs::remove_file(it.dir.join(".terraform.lock.hcl")).unwrap();
    Mode::Run.refuses(&it, "cannot guard here");
}

#[test]
fn a_plan_is_tied_through_chdir_added_arguments_and_a_wrapper_script() {
    let mut it = subject(Cli::terraform(), Provider::faulty(5));
    let wrapper = it.root().join("bin/terraform");
    fs::remove_file(&wrapper).unwrap();
    let script = format!("#!/bin/sh\nexport ROLE=other\n'{}' \"$@\"\n", it.cli.path.display());
    it.write("wrapper.sh", script);
    // A file that this process has had open for writing may be busy in a child of another test.
    it.command(&format!("install wrapper.sh {}", wrapper.display())).finish().passed();
    it.project.set_env("TF_CLI_ARGS_plan", "-out=saved");
    it.guarded_command("-chdir=module plan").within(it.root()).finish().passed();
    Mode::Run.refuses(it.under(""), MISSING);
    it.under(&fill("strict")).guarded("plan -out=/dev/null").passed();
    it.guarded(APPLY).passed();
}

#[test]
fn an_encrypted_plan_is_tied_too() {
    let it = subject(Cli::tofu(), Provider::faulty(6));
    it.write("encryption.tf", ENCRYPTION);
    it.guarded(SAVE).passed();
    assert!(it.read("saved").contains("encrypted_data") && !it.read("saved").contains("settings"));
    it.stock("show saved").passed().says("faulty_nested.a");
    Mode::Run.refuses(it.under(""), MISSING);
    Mode::Run.refuses(it.under(&(fill("strict") + "\ndrop_empty \"tags\" {}")), ADDED);
    it.under(&fill("strict")).guarded(APPLY).passed().never_says("cannot check");
    assert_eq!(it.remote("settings")[0]["mode"], "strict");
}

#[test]
fn an_encrypted_plan_under_install_warns_and_loses_no_replaced_object() {
    let it = subject(Cli::tofu(), Provider::faulty(5));
    it.write("encryption.tf", ENCRYPTION);
    it.tfbrace("install fixtures/faulty").passed();
    it.stock(SAVE).passed();
    it.stock(APPLY).passed().says("cannot check");
    assert_eq!(it.remote("settings")[0]["mode"], "strict");
    it.stock("plan -out=saved -replace=faulty_nested.a").passed();
    it.under("").stock(APPLY).exits(1).says(MISSING);
    assert!(it.api.object(OBJECT).is_some());
}
