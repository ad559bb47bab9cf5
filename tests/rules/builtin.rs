//! `ignore_builtin`: turning off a part of the pack.

use tfbrace::internals::rules::{Rules, Scope};

use crate::page::Page;
use crate::subject::cli;
use crate::support::{Project, Provider};

const CLUSTER: &str =
    "resource \"vsphere_compute_cluster\" \"a\" {\nname = \"a\"\ndatacenter_id = \"d\"\n}\n";

#[test]
fn a_builtin_refusal_ends_with_the_block_that_turns_it_off() {
    let provider = Provider::fixture("reference/vsphere", "hashicorp/vsphere", "2.1.0");
    let project = Project::new(cli(0), provider, CLUSTER);
    let refused = project.guarded("plan -json").failed();
    let detail = refused.events("diagnostic")[0]["diagnostic"]["detail"].clone();
    let (_, block) = detail.as_str().unwrap().split_once("add this to .tfbrace.hcl:").unwrap();
    project.rules(block);
    project.guarded("plan").passed().never_says("tfbrace");
    project.tfbrace("rules").passed().says("ignore_builtin (.tfbrace.hcl:").never_says("reject");
}

#[test]
fn one_path_is_turned_off_and_the_rest_stays() {
    let folder = tempfile::tempdir().unwrap();
    let text = Page::open("ignore_builtin").rules_for("hashicorp/tls").to_owned();
    std::fs::write(folder.path().join(".tfbrace.hcl"), text).unwrap();
    let rules = Rules::load(folder.path(), &Default::default()).unwrap();
    let rules = rules.for_provider("hashicorp/tls", Some("3.1.0"));
    let has = |type_name: &str, header: &str| {
        let all = rules.for_scope(&Scope::Resource(type_name.into()));
        all.iter().any(|rule| rule.to_string() == header)
    };
    assert!(!has("tls_cert_request", r#"reject "dns_names""#));
    assert!(has("tls_cert_request", r#"drop_empty "dns_names""#));
    assert!(has("tls_cert_request", r#"reject "uris""#));
    assert!(has("tls_self_signed_cert", r#"reject "dns_names""#));
}

#[test]
fn each_piece_of_advice_is_listed_once_with_its_topic() {
    let provider = Provider::fixture("faulty5", "hashicorp/vault", "5.9.0");
    let listing = Project::new(cli(1), provider, "").tfbrace("rules").passed();
    let listing = listing.says("in expandAuthMethodTune (built in").text();
    let lines = Vec::from_iter(listing.lines().filter(|line| line.contains(": advice")));
    assert!(lines.len() > 1);
    assert_eq!(std::collections::BTreeSet::from_iter(&lines).len(), lines.len(), "{listing}");
}
