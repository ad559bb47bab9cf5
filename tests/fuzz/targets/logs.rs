//! What a crash leaves: traces, logs, reports and the list of known crashes.

use std::io::Write as _;

use clap::ValueEnum as _;
use tfbrace::internals::crash::{Reader, Report, Secrets, Trace, mask_by_form};
use tfbrace::internals::plugin::Record;
use tfbrace::internals::triage::{Format, Input, KnownCrashes, Triage, bug_report};

use super::target::{Target, file_with};

const REPORT: &[u8] = include_bytes!("../../../src/crash/report-v1.json");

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
        name: "message",
        check: message,
        seeds: &[
            b"no \"a\\\"\" at https://u:p@h/x?q: &{A:1 B:[1 2 3 4]} *schema.Set tftypes.Object[\"a\":tftypes.Bool]",
            br#"{"@level":"error","@message":"x: runtime error: index out of range [7000] with length 1"}"#,
        ],
    },
    Target {
        name: "triage",
        check: triage,
        seeds: &[
            b"a_b.c: Creating...\nError: Plugin did not respond\n\n  with a_b.c,\n  on m.tf line 1:\n\n\
              Stack trace from the terraform-provider-a_v1.0.0 plugin:\n\npanic: x\n\n\
              goroutine 1 [running]:\nmain.f()\n\t/m.go:1\n\nError: The terraform-provider-a plugin crashed!\n",
            br#"{"log":"{\"@module\":\"terraform.ui\",\"type\":\"diagnostic\",\"diagnostic\":{\"severity\":\"error\",\"summary\":\"Provider crashed\",\"detail\":\"Crash 0123456789ab, saved in x\\nCode: culprit/created\"}}"}"#,
        ],
    },
    Target { name: "archive", check: archive, seeds: &[b"PK\x03\x04\x14\0\0\0\0\0", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0"] },
    Target { name: "report", check: report, seeds: &[REPORT] },
    Target {
        name: "known-crashes",
        check: known_crashes,
        seeds: &[include_bytes!("../../triage/known-v1.txt")],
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

/// A line of a provider's stderr, and the message in it.
fn message(bytes: &[u8]) {
    let record = Record::parse(&String::from_utf8_lossy(bytes));
    for masked in [mask_by_form(&record.message), Secrets::default().mask(&record.message, None)] {
        assert!(!masked.contains('\u{1b}'));
    }
}

/// The whole command, from any input to every format.
fn triage(bytes: &[u8]) {
    let file = file_with(bytes);
    let inputs = Input::list(&[file.path().to_owned()]);
    let triage = Triage::of(&inputs, &KnownCrashes::default(), true, &|_| {});
    for format in Format::value_variants() {
        let mut written = Vec::new();
        format.write(&triage, &mut written).unwrap();
        if matches!(format, Format::Json | Format::Sarif) {
            serde_json::from_slice::<serde_json::Value>(&written).unwrap();
        }
    }
    triage.groups.iter().for_each(|group| drop(bug_report(group)));
}

/// The bytes as an archive, and within one.
fn archive(bytes: &[u8]) {
    let mut tar = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    tar.append_data(&mut header, "a", bytes).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    triage(bytes);
    triage(&gzip.finish().unwrap());
}

fn report(bytes: &[u8]) {
    if let Ok(report) = Report::parse(bytes) {
        assert!(Report::parse(&serde_json::to_vec(&report).unwrap()).is_ok());
        triage(bytes);
    }
}

fn known_crashes(bytes: &[u8]) {
    if let Err(error) = KnownCrashes::load(file_with(bytes).path()) {
        assert!(!error.to_string().is_empty());
    }
}
