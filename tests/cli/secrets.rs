//! No secret is in anything that tfbrace writes or prints, and what it creates is private.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tfbrace::internals::crash::Secrets;
use tfbrace::internals::golang::Executable;

use crate::crash::{LIST, PING};
use crate::support::{self, Cli, Project, Provider, object};

/// Every secret holds this, wherever it is cut, quoted or escaped.
const MARKER: &str = "zq7marker";

/// The values come from variables and files, so that the CLI's source excerpts show none.
const CONFIG: &str = r#"
variable "round" { default = 1 }
locals { s = jsondecode(file("../secrets.json")) }
provider "faulty" { token = local.s.token }
resource "faulty_nested" "a" {
  name     = local.s.name
  number   = var.round
  text     = local.s.text
  secret   = local.s.sensitive
  password = local.s.write_only
  labels   = { (local.s.key) = local.s.label }
  rule { values = [local.s.nested] }
}
data "faulty_echo" "d" { name = local.s.data }
ephemeral "faulty_lease" "l" { name = local.s.lease }
resource "faulty_other" "user" {
  name     = "user"
  password = "${ephemeral.faulty_lease.l.token}${provider::faulty::echo(local.s.argument)}"
}
"#;

fn full_of_secrets(cli: Cli, provider: Provider) -> Project {
    let mut project = Project::new(cli, provider, CONFIG);
    let secret = |place: &str| format!("{MARKER}-{place} \"quoted\" \\ <é>\n\t{MARKER}");
    let places = [
        "token",
        "text",
        "sensitive",
        "write_only",
        "key",
        "label",
        "nested",
        "data",
        "lease",
        "argument",
    ];
    let mut secrets = json!({"name": format!("{MARKER}-name")});
    places.iter().for_each(|place| secrets[place] = secret(place).into());
    project.write("../secrets.json", secrets.to_string());
    project.set_env("FIXTURE_PRIVATE", secret("private"));
    project.set_env("CLOUD_SECRET_KEY", secret("environment"));
    project.set_env("TFBRACE_LOG", "trace");
    project
}

#[track_caller]
fn assert_no_marker(place: &str, text: &str) {
    let leaks: Vec<_> = text.lines().filter(|line| line.contains(MARKER)).collect();
    assert!(leaks.is_empty(), "a secret in {place}:\n{}", leaks.join("\n"));
}

/// The CLI's own plan and progress lines show values, so of its output only diagnostics count.
#[track_caller]
fn crash_leaks_nothing(project: &Project, point: &str, act: &str, command: &str) {
    project.api.reset();
    project.api.fault(point, &format!("log:{MARKER}-debug,{act}"));
    let crash = project.guarded(&format!("{command} -json")).explained_a_crash();
    assert_no_marker(&format!("stderr, at {point}"), &crash.stderr);
    for event in crash.events("diagnostic") {
        let [summary, detail] = ["summary", "detail"].map(|key| &event["diagnostic"][key]);
        // The CLI words a failed import itself, with the ID that it was given.
        let detail = detail.as_str().unwrap().replace(&format!("\"{MARKER}-import\""), "");
        assert_no_marker(&format!("a diagnostic, at {point}"), &format!("{summary}\n{detail}"));
    }
    for file in
        ["module/.tfbrace", "home", "tmp"].into_iter().flat_map(|folder| project.files(folder))
    {
        let content = fs::read(&file).unwrap_or_default();
        assert_no_marker(&file.display().to_string(), &String::from_utf8_lossy(&content));
    }
}

#[test]
fn a_panic_that_repeats_the_values_of_any_call_leaks_none() {
    for (cli, provider) in support::pairs() {
        let project = full_of_secrets(cli, provider);
        let apply = "apply -auto-approve";
        for point in
            ["validate", "configure", "plan", "data", "function", "open", "close", "create"]
        {
            crash_leaks_nothing(&project, point, "repeat", apply);
        }
        project.api.reset();
        project.stock(apply).passed();
        for point in ["upgrade", "read", "update"] {
            crash_leaks_nothing(&project, point, "repeat", "apply -auto-approve -var=round=2");
        }
        crash_leaks_nothing(&project, "delete", "repeat", "destroy -auto-approve");

        let import = "import {\nto = faulty_object.a\nid = file(\"../id\")\n}\n";
        project.write("../id", format!("{MARKER}-import"));
        project.write("import.tf", object("a", "") + import);
        crash_leaks_nothing(&project, "import", "repeat", "plan");
    }
}

#[test]
fn other_deaths_and_streams_leak_none() {
    let mut project = full_of_secrets(Cli::terraform(), Provider::faulty(6));
    // Another create in flight could have its name as its ID, which is shown for an import.
    for act in ["fatal_repeat", "goroutine:repeat", "exit"] {
        crash_leaks_nothing(&project, "create", act, "apply -auto-approve -parallelism=1");
    }
    project.set_env("TFBRACE_CONTAIN", "off");
    crash_leaks_nothing(&project, "plan", "repeat", "plan");

    let named = |config: &str| {
        config.replace("name = \"a\"", "name = jsondecode(file(\"../secrets.json\")).text")
    };
    project.write("ping.tf", named(PING));
    project.write("main.tfquery.hcl", named(LIST));
    crash_leaks_nothing(
        &project,
        "invoked",
        "repeat",
        "apply -auto-approve -invoke=action.faulty_ping.a",
    );
    crash_leaks_nothing(&project, "listed", "repeat", "query");
}

/// The message of the one report, which the error must show too. The report is then deleted.
#[track_caller]
fn message_after(project: &Project, point: &str, act: &str, command: &str) -> String {
    project.api.reset();
    project.api.fault(point, act);
    let crash = project.guarded(command).explained_a_crash();
    let message = project.reports()[0]["trace"]["message"].as_str().unwrap().to_owned();
    crash.says(&message);
    fs::remove_dir_all(project.dir.join(".tfbrace")).unwrap();
    message
}

const REPLY_MASKED: &str = "unexpected reply from the server: ***";

#[test]
fn a_secret_that_only_the_api_knew_is_masked_and_the_providers_words_are_shown() {
    let project = Project::new(Cli::tofu(), Provider::faulty(5), &object("a", ""));
    let message = |act: &str| message_after(&project, "create", act, "apply -auto-approve");
    // The last two are in the executable, as a constant and as a part of one.
    for act in ["plain:hunter2", "runes:pw", "base32:hunter2", "plain:password", "plain:the server"]
    {
        assert_eq!(message(&format!("quote:{act}")), REPLY_MASKED, "{act}");
    }
    assert_eq!(
        message("quote:wrapped:hunter2"),
        r#"renewing "***" gave status 403 as *url.URL: the server refused the session"#
    );
}

#[test]
fn a_value_from_another_call_or_a_stream_is_masked_although_the_provider_has_the_same_text() {
    const OWN: &str = "a panic on request";
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &object("a", ""));
    let (quote, apply) = (&format!("quote:plain:{OWN}"), "apply -auto-approve");
    assert!(message_after(&project, "create", quote, apply).ends_with(OWN));
    project.write("data.tf", format!("data \"faulty_echo\" \"d\" {{ name = {OWN:?} }}"));
    assert_eq!(message_after(&project, "create", quote, apply), REPLY_MASKED);

    // The first result's display name is "passed list".
    project.write("main.tfquery.hcl", LIST);
    project.write("data.tf", "");
    let quote = "quote:plain:passed list";
    assert!(message_after(&project, "list", quote, "query").ends_with("passed list"));
    assert_eq!(message_after(&project, "listed", quote, "query"), REPLY_MASKED);
}

#[test]
fn a_crash_in_an_import_shows_the_attributes_of_the_schema_and_no_others() {
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &object("a", ""));
    let act = |name| format!(r#"panic:tftypes.Object["{name}":tftypes.String]"#);
    for (name, shown) in [("labels", "labels"), ("hunter2", "***")] {
        let message = message_after(&project, "import", &act(name), "import faulty_object.a a");
        assert_eq!(format!("panic:{message}"), act(shown));
    }
}

#[test]
fn the_providers_log_has_the_whole_trace() {
    let mut project = Project::new(Cli::tofu(), Provider::faulty(5), &object("a", ""));
    project.api.fault("create", "quote:plain:hunter2");
    project
        .guarded("apply -auto-approve")
        .failed()
        .says("TF_LOG_PROVIDER=debug")
        .never_says("hunter2");
    project.set_env("TF_LOG_PROVIDER", "debug");
    project.guarded("apply -auto-approve").failed().says("server: hunter2").says("quotes.go");
    project.tfbrace("install fixtures/faulty").passed();
    project.stock("apply -auto-approve").failed().says("server: hunter2").says("quotes.go");
}

#[test]
#[ignore = "run by make test-field"]
fn constants_are_found_in_programs_for_other_systems_and_processors() {
    let folder = tempfile::tempdir().unwrap();
    for (os, cpu, mode) in [
        ("linux", "amd64", "pie"),
        ("linux", "arm64", "exe"),
        ("darwin", "arm64", "pie"),
        ("windows", "amd64", "exe"),
    ] {
        let program = folder.path().join(format!("{os}-{cpu}"));
        let mut go = Command::new(support::tool("go"));
        go.args(["build", "-buildmode", mode, "-ldflags=-s -w", "-o"]).arg(&program);
        go.arg("./suspects/plain").current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"));
        assert!(go.envs([("GOOS", os), ("GOARCH", cpu)]).status().unwrap().success());
        let executable = Executable::open(&program).unwrap();
        // Go's runtime has the first constant in its data, and loads the others in its code.
        let known =
            "makeslice: cap out of range: runtime error: hash of unhashable type: runtime.g";
        let masked = Secrets::default().mask(&format!("{known}: hunter2"), Some(&executable));
        assert_eq!(masked, format!("{known}: ***"), "{os}/{cpu}");
    }
}

#[test]
fn the_stock_cli_shows_those_secrets() {
    let project = full_of_secrets(Cli::terraform(), Provider::faulty(6));
    project.api.fault(&format!("create:{MARKER}-name"), "repeat");
    let crash = project.stock("apply -auto-approve").failed();
    for place in ["token", "sensitive", "write_only", "key"] {
        assert!(crash.stderr.contains(&format!("{MARKER}-{place}")), "{crash}");
    }
}

/// Whether the path, or a folder between it and `top`, shuts other users out.
fn is_private(path: &Path, top: &Path) -> bool {
    let shut = |path: &Path| path.symlink_metadata().unwrap().permissions().mode() & 0o077 == 0;
    path.ancestors().take_while(|ancestor| *ancestor != top).any(shut)
}

#[test]
fn sockets_caches_and_reports_are_private_and_nothing_temporary_is_left() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    let before = project.files("home");
    project.api.hold("create", "inspected", 1);
    project.api.fault("create", "exit");
    let apply =
        project.command("sh -c 'umask 0; exec tfbrace run -- @CLI@ apply -auto-approve'").spawn();
    project.api.wait_for("create", 1);

    let temporary = project.files("tmp");
    let is_socket =
        |path: &&std::path::PathBuf| path.symlink_metadata().unwrap().file_type().is_socket();
    assert!(temporary.iter().filter(is_socket).count() > 0);
    assert!(temporary.iter().all(|path| is_private(path, project.root())), "{temporary:?}");
    project.api.announce("inspected");
    apply.finish().explained_a_crash();

    assert!(project.files("tmp").is_empty(), "{:?}", project.files("tmp"));
    let written = [project.files("home"), project.files("module/.tfbrace")].concat();
    for path in written.iter().filter(|path| !before.contains(path)) {
        assert!(is_private(path, project.root()), "{} is open to others", path.display());
    }
    let git = project.command("sh -c 'git init -q .. && git status --porcelain -uall'").finish();
    git.passed().says("main.tf").never_says(".tfbrace/");
}
