//! The files of a module, and the CLI's own.

use std::io::{Cursor, Write as _};

use tfbrace::internals::install::edit::{self, Entries, Methods, MirrorMethod};
use tfbrace::internals::proxy::SavedPlan;
use tfbrace::internals::rules::Rules;
use tfbrace::internals::workspace::{
    Document, Flavor, Item, Source, Version, items, literals, parse_lock_file,
};

use super::target::{Target, file_with};

pub const TARGETS: &[Target] = &[
    Target {
        name: "rules",
        check: rules,
        seeds: &[
            include_bytes!("../../../src/rules/builtin/hashicorp-vsphere.hcl"),
            include_bytes!("../../../src/rules/builtin/opennebula-opennebula.hcl"),
            br#"provider "a/b" {
                versions = "~> 1.2, != 1.2.3"
                data "t" {
                  fill "a.b" {
                    value = { k = ["x${1}", -1.5, null] }
                    when  = !(length(prior.a) > 0) && planned.b[0] == "x" ? true : false
                  }
                }
              }"#,
        ],
    },
    Target {
        name: "cli-config",
        check: cli_config,
        seeds: &[
            b"a = \"${HOME}\\n\" // c\r\ncredentials \"h\" { token = <<-T\n}\n T\n},\n/* c */\n\
              provider_installation {\n dev_overrides { \"a/b\" = \"x\" }\n direct { exclude = [\"a/b\",] }\n}\n",
            br#"{"provider_installation": [{"dev_overrides": [{"a/b": "x"}]}], "n": [-1.5, null]}"#,
            b"a = \"//\" provider_installation {direct {}\n}\n",
        ],
    },
    Target {
        name: "module",
        check: module,
        seeds: &[
            b"terraform {\n required_providers {\n a = { source = \"H.io/a/b\", version = \"1.2.0-rc.1\" }\n }\n}\n\
              /* c */ x \"y\" z {\n t = <<-T\n ${ \"}\" }\n T\n l = [\"a\", \"%{ if b }\"] # d\n}\n",
        ],
    },
    Target {
        name: "lock-file",
        check: lock_file,
        seeds: &[b"provider \"registry.terraform.io/a/b\" {\n  version = \"1.2.3\"\n  hashes = [\n    \"h1:YQ==\",\n  ]\n}\n"],
    },
    Target {
        name: "saved-plan",
        check: saved_plan,
        seeds: &[
            br#"{"meta":{},"tfbrace":{"format_version":1,"rules":[{"provider":"a/b","digest":"0","is_used":true}]}}"#,
            b"\x1a\x45\x42\x0fprovider[\"a/b\"]\x4a\x07\x08\x01\x12\x03\x0a\x01\xc0\x6a\x05a_b.c\
              \x52\x22{\".tfbrace\":\"eyJydWxlcyI6W119\"}   ",
        ],
    },
];

fn rules(bytes: &[u8]) {
    match Rules::parse("fuzz.hcl", &String::from_utf8_lossy(bytes)) {
        Ok(rules) => drop(rules.for_provider("registry.terraform.io/a/b", Some("1.2.4"))),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// Whatever is added to a file comes out again, byte for byte.
fn cli_config(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).into_owned();
    let Ok(document) = Document::parse(text.clone()) else { return };
    if edit::remove(&document).is_ok_and(|bare| bare.text == text) {
        let entries = Entries::from([("a/b".into(), "/data/tfbrace/guarded/a+b".into())]);
        let (path, target) = ("/data/tfbrace/implied-mirrors/a".into(), "/a".into());
        let mirrors = vec![MirrorMethod { path, target, include: Vec::new() }];
        let methods = Methods { mirrors, exclude: Vec::new() };
        if let Ok((edited, _)) = edit::add(&document, &entries, &methods) {
            assert_eq!(edit::remove(&edited).unwrap().text, text);
        }
    }
}

fn module(bytes: &[u8]) {
    fn walk(item: &Item<'_>, depth: usize) {
        for text in literals(item.value).into_iter().flatten().chain([item.value.trim_matches('"')])
        {
            let _ = (Source::parse(text, Flavor::ALL[0]), Version::parse(text));
        }
        item.items().filter(|_| depth < 4).for_each(|inner| walk(&inner, depth + 1));
    }
    let text = String::from_utf8_lossy(bytes);
    for item in items(&text) {
        assert!(text.get(item.span.clone()).is_some());
        walk(&item, 0);
    }
}

fn lock_file(bytes: &[u8]) {
    if let Err(reason) = parse_lock_file(&String::from_utf8_lossy(bytes)) {
        assert!(!reason.is_empty());
    }
}

/// As the whole file, and as each member that tfbrace reads, which a checksum would otherwise hide.
fn saved_plan(bytes: &[u8]) {
    let archives = ["tfplan", "tfbrace.json"].map(|member| {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default();
        archive
            .start_file(member, stored.compression_method(zip::CompressionMethod::Stored))
            .unwrap();
        archive.write_all(bytes).unwrap();
        archive.finish().unwrap().into_inner()
    });
    for content in [bytes, &archives[0], &archives[1]] {
        let checked = SavedPlan::to_apply(file_with(content).path());
        if let Err(mismatch) = checked.and_then(|plan| plan.check_guarded(&[])) {
            assert!(mismatch.diagnostic().detail.contains("\n\n"), "it gives no next step");
        }
    }
}
