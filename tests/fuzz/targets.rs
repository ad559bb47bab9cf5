//! Each of tfbrace's own parsers, as a function of any bytes that panics if a property fails.

use tfbrace::internals::crash::{Reader, Trace};
use tfbrace::internals::golang::FunctionTable;
use tfbrace::internals::install::edit::{self, Entries, Methods, MirrorMethod};
use tfbrace::internals::plugin::Handshake;
use tfbrace::internals::protocol::{Message, Schemas, Subject, Version, frame};
use tfbrace::internals::rules::Rules;
use tfbrace::internals::value::{Type, json, msgpack};
use tfbrace::internals::workspace::Document;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    /// Where a fuzzer starts, and what it has found.
    pub seeds: &'static [&'static [u8]],
}

pub const TARGETS: &[Target] = &[
    Target {
        name: "trace",
        check: trace,
        seeds: &[
            b"panic: runtime error: index out of range [1] with length 1 [recovered]\n\tpanic: again\n\
              [signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x1]\n\n\
              goroutine 7 gp=0xc0 m=0 [running]:\nexample.com/p/v2.(*T[...]).read.func1({0x1?, 0x2}, ...)\n\
              \t/src/p.go:12 +0x1d\npanic({0x1, 0x2})\n\tC:/go/runtime/panic.go:3\n...2 frames elided...\n\
              created by main.main in goroutine 1\n\t/src/main.go:3 +0x1\n",
            b"12:00 job | fatal error: concurrent map writes\n12:00 job | \n12:00 job | goroutine 1 [running]:\n\
              12:00 job | main.f()\n12:00 job | \t/m.go:1\nStack trace from the terraform-provider-x_v1.0.0 plugin:\n",
        ],
    },
    Target {
        name: "values",
        check: values,
        seeds: &[
            b"[\"object\",{\"a\":[\"set\",\"number\"],\"b\":\"dynamic\"}]\n\
              \x82\xa1a\x93\x01\xa41e99\xd4\0\0\xa1b\x92\xc4\x08\"string\"\xc7\x03\x0c\x81\x01\xc2",
            b"[\"tuple\",[[\"map\",\"bool\"],[\"list\",\"dynamic\"]]]\n\
              [{\"k\":true},[{\"type\":\"number\",\"value\":-1.5e3}]]",
        ],
    },
    Target {
        name: "wire",
        check: wire,
        seeds: &[
            b"\x12\x19\x0a\x01r\x12\x14\x12\x12\x12\x10\x0a\x01a\x12\x08\"string\"\x28\x81\x01\x32\x02\x10\x01",
            b"\0\0\0\0\x04\x0b\x10\x01\x0c",
        ],
    },
    Target {
        name: "handshake",
        check: handshake,
        seeds: &[b"1|6|unix|/tmp/plugin1|grpc|YWJj\n", b"1|5|tcp|[::1]:10000|grpc||true\r\n"],
    },
    Target {
        name: "rules",
        check: rules,
        seeds: &[
            include_bytes!("../../src/rules/builtin/hashicorp-vsphere.hcl"),
            include_bytes!("../../src/rules/builtin/opennebula-opennebula.hcl"),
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
        ],
    },
    Target {
        name: "functions",
        check: functions,
        seeds: &[
            b"\xfb\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x28\0\0\0\0\0\0\0\
              \x20\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x34\0\0\0main.main\0",
            b"\xf1\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\
              \x48\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x48\0\0\0\0\0\0\0\x4c\0\0\0\0\0\0\0\
              f.g\0\0\0\0\0\x0c\0\0\0\x10\0\0\0\0\0\0\0\0\0\0\0",
        ],
    },
];

fn trace(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(trace) = Trace::parse(&text) {
        assert_eq!(trace.fingerprint().len(), 12);
    }
    let mut reader = Reader::default();
    for (number, line) in (1..).zip(text.lines()) {
        reader.feed(number, line);
    }
    reader.drain().for_each(drop);
}

/// A type on the first line, and then a value in either encoding.
fn values(bytes: &[u8]) {
    let mut halves = bytes.splitn(2, |byte| *byte == b'\n');
    let (Some(ty), Some(encoded)) = (halves.next().and_then(Type::parse), halves.next()) else {
        return;
    };
    for value in [msgpack::decode(encoded, &ty), json::decode(encoded, &ty)].into_iter().flatten() {
        assert!(msgpack::decode(&msgpack::encode(&value), &ty).is_ok_and(|again| again == value));
        assert!(value.canonical().canonical() == value.canonical());
        if let Some(json) = json::to_json(&value) {
            assert!(json::from_json(&json, &ty).is_ok_and(|again| again == value));
        }
    }
}

fn wire(bytes: &[u8]) {
    let message = Message::from(bytes.to_vec());
    let edited = message.with(2, "new");
    // After a field that is cut short, the new one would be read as its rest.
    let is_well_formed = message.append(99, "end").text(99) == Some("end");
    if is_well_formed && <() as prost::Message>::decode(bytes).is_ok() {
        assert_eq!(edited.text(2), Some("new"));
        assert!(edited.without(2) == message.without(2));
    }
    let _ = frame::sole_message(message.as_bytes());
    for version in [Version::V5, Version::V6] {
        let schemas = Schemas::index(&message, version);
        for subject in [Subject::Provider, Subject::Resource, Subject::Action] {
            schemas.names(subject).for_each(|name| drop(schemas.get(subject, name)));
        }
    }
}

fn handshake(bytes: &[u8]) {
    if let Ok(handshake) = Handshake::parse(&String::from_utf8_lossy(bytes)) {
        let line = handshake.to_string();
        assert_eq!(Handshake::parse(&line).unwrap().to_string(), line);
    }
}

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

fn functions(bytes: &[u8]) {
    for function in FunctionTable::find(|_| Some(bytes), None).iter().flat_map(FunctionTable::iter)
    {
        assert!(function.addresses.start <= function.addresses.end);
    }
}
