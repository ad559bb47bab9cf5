//! `tfbrace triage`, as a whole command.

#![cfg(unix)]

#[path = "../cli/support/mod.rs"]
mod support;

mod all_clears;
mod docs;
mod fingerprints;
mod formats;
mod forms;
mod gate;
mod groups;
mod kinds;
mod limits;
mod live;
mod places;
mod recipes;
mod retry;
mod samples;
mod schemas;
mod text_runs;

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use support::{Outcome, Run};

/// An empty repository.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(scratch.path(".git")).unwrap();
        scratch
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.write(name, content);
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell command, with tfbrace on `PATH`.
    fn shell(&self, script: &str) -> Run {
        let bin = Path::new(support::TFBRACE).parent().unwrap().display();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(&self.0).env_clear();
        Run::new(command).env("PATH", format!("{bin}:/usr/bin:/bin"))
    }

    #[track_caller]
    fn triage(&self, arguments: &str) -> Outcome {
        self.shell(&format!("tfbrace triage {arguments}")).finish()
    }

    #[track_caller]
    fn groups(&self, arguments: &str) -> Vec<Value> {
        groups(&self.triage(&format!("--format json {arguments}")))
    }
}

#[track_caller]
fn groups(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["groups"].as_array().unwrap().clone()
}

#[track_caller]
fn only(groups: Vec<Value>) -> Value {
    assert_eq!(groups.len(), 1, "{groups:#?}");
    groups.into_iter().next().unwrap()
}

/// The one group in a log.
#[track_caller]
fn group_of(log: &str) -> Value {
    only(Scratch::with("a.log", log).groups("a.log"))
}

/// `found` has these fields, and perhaps others.
#[track_caller]
fn assert_has(found: &Value, wanted: Value) {
    for (name, value) in wanted.as_object().unwrap() {
        assert_eq!(&found[name], value, "{name} of {found:#}");
    }
}

/// A whole run that ends in the usual sample crash.
fn crash() -> String {
    samples::crashed_apply(&samples::trace(samples::ASSERTION, "expandItems", 7))
}

fn repository_file(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// The fenced blocks of one language in a page of the docs.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = repository_file(page);
    let fence = format!("```{language}\n");
    let starts = text.split(&fence).skip(1);
    starts.map(|rest| rest.split("```\n").next().unwrap().to_owned()).collect()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(content.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}
