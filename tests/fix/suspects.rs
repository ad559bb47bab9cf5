//! The guilty value is named, and the innocent ones beside it are not.

use std::process::Command;
use std::sync::Arc;

use tfbrace::internals::crash::Trace;
use tfbrace::internals::crash::{Request, suspects};
use tfbrace::internals::golang::Executable;
use tfbrace::internals::value::{Block, Field, Schema, Type, Value};

use crate::support::{Cli, tool};
use crate::{APPLY, order, shop};

const INNOCENT: &str = r#"
  aliases = [""]
  notes   = ["a", ""]
  allow {}
  primary { peers = ["a", ""] }
"#;

#[test]
fn the_providers_code_shows_which_empty_value_it_crashed_on() {
    let project = shop(Cli::terraform(), "");
    for (guilty, expected) in [
        (r#"hosts = ["a", ""]"#, &["hosts[1]"][..]),
        ("backup {}", &["backup[0]"]),
        (r#"backup { peers = [""] }"#, &["backup[0].peers[0]"]),
        ("spare {}", &["spare[0]"]),
        ("look_up = true", &[]),
    ] {
        project.configure(&order(&format!("{INNOCENT}{guilty}")));
        project.guarded(APPLY).failed().says("Provider crashed");
        let report = project.reports().remove(0);
        let named = report["calls"][0]["suspects"].as_array().into_iter().flatten();
        assert_eq!(named.map(|suspect| &suspect["path"]).collect::<Vec<_>>(), expected, "{guilty}");
        std::fs::remove_dir_all(project.dir.join(".tfbrace")).unwrap();
    }
}

#[test]
fn a_shape_that_crashed_draws_a_warning_at_the_next_plan() {
    let project = shop(Cli::tofu(), "backup {}");
    project.guarded("plan -no-color").passed().never_says("Warning");
    project.guarded(APPLY).failed();
    project.guarded("plan -no-color").passed().says("Warning").says("backup[0] is an empty block");
    project.guarded(APPLY).failed().says_times(1, "has crashed the provider before");
    project.rules(
        r#"provider "acme/shop" {
          resource "shop_order" {
            drop_empty "backup" { on = ["create"] }
          }
        }"#,
    );
    project.guarded("plan").passed().says("drop_empty").never_says("crashed the provider before");
    project.configure(&order("allow {}"));
    project.guarded("plan -no-color").passed().never_says("Warning");
}

#[test]
#[ignore = "run by make test-field"]
fn code_for_other_systems_and_processors_is_read_too() {
    let dir = tempfile::tempdir().unwrap();
    let build = |platform: &[(&str, &str)]| {
        let program =
            dir.path().join(format!("plain{}", platform.iter().map(|v| v.1).collect::<String>()));
        let mut go = Command::new(tool("go"));
        go.args(["build", "-ldflags=-s -w", "-o"]).arg(&program).arg("./suspects/plain");
        go.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"));
        assert!(go.envs(platform.iter().copied()).status().unwrap().success());
        program
    };
    let stderr = Command::new(build(&[])).output().unwrap().stderr;
    let trace = Trace::parse(&String::from_utf8(stderr).unwrap()).unwrap();

    let names = ["aliases", "hosts", "notes"].map(Arc::<str>::from);
    let field = Field::of(Type::List(Type::String.into()));
    let schema = Schema::new(0, Block { fields: names.clone().map(|n| (n, field.clone())).into() });
    let config = Value::object(names.map(|name| (name, Value::List(vec!["".into()]))));
    let request = Request {
        type_name: "",
        schema: &schema,
        config: Some(&config),
        planned: None,
        prior: None,
    };
    for (os, cpu) in
        [("linux", "amd64"), ("linux", "arm64"), ("darwin", "arm64"), ("windows", "amd64")]
    {
        let executable = Executable::open(&build(&[("GOOS", os), ("GOARCH", cpu)])).ok();
        let found = suspects(&trace, &request, &[], executable.as_ref());
        let paths: Vec<_> = found.iter().map(|suspect| suspect.path.to_string()).collect();
        assert_eq!(paths, ["hosts[0]"], "{os}/{cpu}");
    }
}

#[test]
fn a_json_key_is_shown_only_if_it_is_a_whole_constant_of_the_provider() {
    let project = shop(Cli::terraform(), "");
    // The provider has the constant `order_number`.
    for (key, shown) in [("order_number", "order_number"), ("der_numb", "*")] {
        project.configure(&order(&format!("manifest = jsonencode({{ {key} = [null] }})")));
        project.guarded(APPLY).failed();
        let suspect = &project.reports()[0]["calls"][0]["suspects"][0];
        assert_eq!(suspect["json_keys"][0], shown, "{suspect}");
        std::fs::remove_dir_all(project.dir.join(".tfbrace")).unwrap();
    }
}
