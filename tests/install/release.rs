//! The action's first step, which gets tfbrace from a release. The release is a mock.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Api, Outcome, Reply, Run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Runner {
    folder: TempDir,
    github: Api,
    archive: Vec<u8>,
}

impl Runner {
    /// Its `cargo` only says that it was called.
    fn new() -> Self {
        let (folder, name) = (tempfile::tempdir().unwrap(), name());
        let script = format!(
            "mkdir {name} bin && echo released >{name}/tfbrace && tar -czf archive {name} && \
             printf '#!/bin/sh\\necho compiled\\n' >bin/cargo && chmod +x bin/cargo"
        );
        let made = Command::new("sh").args(["-c", &script]).current_dir(&folder).status();
        assert!(made.unwrap().success());
        let archive = fs::read(folder.path().join("archive")).unwrap();
        Self { folder, github: Api::start(), archive }
    }

    fn publish(&self, ending: &str, content: impl Into<Vec<u8>>) {
        let path = format!("/o/r/releases/download/v{VERSION}/{}.tar.gz{ending}", name());
        let reply = Reply(http::Response::new(content.into().into()));
        self.github.route(move |_, request| (request.path == path).then(|| reply.clone()));
    }

    fn checksum(&self) -> String {
        hex::encode(ring::digest::digest(&ring::digest::SHA256, &self.archive))
    }

    fn run(&self, repository: &str, sha256: &str) -> Outcome {
        let action: Value = serde_yaml_ng::from_str(include_str!("../../action.yml")).unwrap();
        let step = action["runs"]["steps"][0]["run"].as_str().unwrap();
        let mut bash = Command::new("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step]).env_clear();
        Run::new(bash)
            .env("PATH", format!("{}/bin:/usr/bin:/bin", self.folder.path().display()))
            .env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"))
            .env("GITHUB_SERVER_URL", self.github.url())
            .env("RUNNER_TEMP", self.folder.path())
            .env("ACTION_REPOSITORY", repository)
            .env("INPUT_SHA256", sha256)
            .finish()
    }

    fn program(&self) -> Option<String> {
        fs::read_to_string(self.folder.path().join("tfbrace/bin/tfbrace")).ok()
    }
}

fn name() -> String {
    format!("tfbrace-{VERSION}-{ARCH}-{OS}")
}

#[test]
fn a_release_is_used_only_with_the_right_checksum() {
    let runner = Runner::new();
    runner.publish("", runner.archive.clone());
    runner.run("o/r", "").failed().says(".sha256 could not be downloaded").never_says("compiled");
    runner.publish(".sha256", "");
    runner.run("o/r", "").failed().says("not the expected one").never_says("compiled");
    runner.publish(".sha256", format!("{}  {}.tar.gz\n", runner.checksum(), name()));
    runner.run("o/r", &"0".repeat(64)).failed().says("not the expected one");
    assert_eq!(runner.program(), None);

    runner.run("o/r", "").passed().never_says("compiled");
    assert_eq!(runner.program().unwrap(), "released\n");
    runner.run("o/r", &format!("{}\n", runner.checksum().to_uppercase())).passed();
}

#[test]
fn without_a_release_the_source_is_compiled_unless_a_checksum_was_asked_for() {
    let runner = Runner::new();
    for repository in ["o/r", ""] {
        runner.run(repository, "").passed().says("::notice::").says("compiled");
        runner.run(repository, &runner.checksum()).failed().never_says("compiled");
    }
}
