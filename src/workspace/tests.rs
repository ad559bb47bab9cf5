//! Lookup and checks on hand-made directories. `tests/install` compares them with the real CLIs.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::*;
use crate::cache::Cache;
use crate::platform::{self, Stamp};

/// What `terraform init` records for the package that [`Project::new`] writes.
const H1: &str = "h1:IakrCsVLtQw/6QvXva+d16Ai+c3KfDPk9SxcpoO06EU=";
const SOURCE: &str = "registry.terraform.io/acme/thing";

struct Project {
    root: tempfile::TempDir,
    workspace: Workspace,
}

impl Project {
    fn new(version: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace {
            flavor: Flavor::Terraform,
            dir: root.path().into(),
            launch_dir: root.path().into(),
            env: [
                ("HOME", root.path().join("home")),
                ("TFBRACE_CACHE_DIR", root.path().join("cache")),
                // On Windows, no variable moves the usual file.
                ("TF_CLI_CONFIG_FILE", root.path().join("home/.terraformrc")),
            ]
            .into_iter()
            .collect(),
        };
        let project = Self { root, workspace };
        project.lock(version, &format!("\"zh:00\",\n\"{H1}\","));
        let folder = package_folder(version);
        project.write(&format!("{folder}/terraform-provider-thing_v1"), "binary");
        project.write(&format!("{folder}/terraform-provider-thing-docs"), "decoy");
        project.write(&format!("{folder}/a/b"), "nested");
        project.write(&format!("{folder}/a.txt"), "sorts before a/b");
        project
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn lock(&self, version: &str, hashes: &str) {
        let text =
            format!("provider {SOURCE:?} {{\nversion = {version:?}\nhashes = [{hashes}]\n}}");
        self.write(".terraform.lock.hcl", &text);
    }

    fn resolve(&self) -> Result<Resolved, Refusal> {
        let source = Source::parse(SOURCE, Flavor::Terraform).unwrap();
        Survey::of(&self.workspace)?.resolve(&source, true, &Cache::open(&self.workspace.env))
    }

    fn meets_constraints(&self) -> bool {
        match self.resolve() {
            Ok(_) => true,
            Err(Refusal::Constraint { .. }) => false,
            Err(other) => panic!("{other}"),
        }
    }
}

fn package_folder(version: &str) -> String {
    format!(".terraform/providers/{SOURCE}/{version}/{}", platform::package_platforms()[0])
}

fn requiring(constraint: &str) -> String {
    let entry = format!("t = {{ source = {SOURCE:?}, version = {constraint:?} }}");
    format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n")
}

#[test]
fn a_locked_provider_is_found_and_its_checksum_is_the_clis() {
    let resolved = Project::new("1.2.3").resolve().unwrap();
    assert_eq!(resolved.digest, H1);
    assert_eq!(resolved.version.as_deref(), Some("1.2.3"));
    assert!(resolved.executable.ends_with("terraform-provider-thing_v1"));
}

#[test]
fn a_changed_or_added_file_is_refused() {
    for name in ["terraform-provider-thing_v1", "a/c"] {
        let project = Project::new("1.0.0");
        project.write(&format!("{}/{name}", package_folder("1.0.0")), "BINARY");
        assert!(matches!(project.resolve(), Err(Refusal::Checksum { .. })), "{name}");
    }
}

#[test]
fn only_known_kinds_of_hash_are_binding() {
    let project = Project::new("1.0.0");
    for (hashes, accepted) in [("", true), ("\"h9:new\"", true), ("\"zh:00\"", false)] {
        project.lock("1.0.0", hashes);
        assert_eq!(project.resolve().is_ok(), accepted, "{hashes}");
    }
}

#[test]
fn what_is_missing_is_named() {
    let project = Project::new("1.0.0");
    project.lock("2.0.0", "");
    assert!(matches!(project.resolve(), Err(Refusal::NotInstalled { .. })));
    project.write(".terraform.lock.hcl", &format!("\nprovider {SOURCE:?} {{\n}}"));
    assert!(project.resolve().unwrap_err().to_string().contains("line 2 has no valid version"));
    fs::remove_file(project.root.path().join(".terraform.lock.hcl")).unwrap();
    assert!(matches!(project.resolve(), Err(Refusal::NotLocked { .. })));
    assert_eq!(Survey::of(&project.workspace).unwrap().providers(), []);
}

#[test]
fn a_lock_file_that_no_cli_can_read_is_not_taken_for_an_empty_one() {
    let entry = format!("# note\nprovider {SOURCE:?} {{\nversion = \"1.0.0\"\n}}\n");
    for (text, cause) in [
        (entry.replace('\n', "\r"), "line 1 has a lone CR"),
        (entry.replace("version", "<<<<<<< HEAD\nversion"), "line 3 starts a merge conflict"),
        (entry.replace("", "\0"), "not UTF-8"),
    ] {
        assert!(lock::parse(&text).unwrap_err().contains(cause), "{cause}");
    }
}

#[test]
fn a_remembered_hash_is_used_until_the_file_is_touched() {
    let project = Project::new("1.0.0");
    let cache = Cache::open(&project.workspace.env);
    let path = project.write("large", &"a".repeat(300_000));
    let stamp = Stamp::of(&fs::File::open(&path).unwrap()).unwrap();
    while !stamp.is_settled(SystemTime::now()) {
        std::thread::sleep(Duration::from_millis(50));
    }
    let honest = package::file_hash(&path, &cache).unwrap();
    assert_eq!(hex::encode(cache.get("sha256", stamp.key()).unwrap()), honest);
    cache.put("sha256", stamp.key(), &[1]);
    assert_eq!(package::file_hash(&path, &cache).unwrap(), "01");

    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    project.write("large", &"b".repeat(300_000));
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    let changed = package::file_hash(&path, &cache).unwrap();
    assert!(changed != "01" && changed != honest);
}

#[test]
fn a_file_that_was_just_written_is_not_settled() {
    let before = SystemTime::now();
    let file = tempfile::tempfile().unwrap();
    assert!(!Stamp::of(&file).unwrap().is_settled(before));
}

#[test]
fn constraints_count_wherever_the_cli_reads_them() {
    let json = format!(
        r#"{{"terraform": [{{"required_providers": {{"t": {{"source": "{SOURCE}", "version": "2"}}}}}}]}}"#
    );
    for (name, text, met) in [
        ("other.tf", "provider \"t\" {\n alias = \"b\"\n version = \"> 1.0\"\n}", false),
        ("other.tf", "provider \"thing\" {\n version = \"> 1.0\"\n}", true),
        ("other.tf", "provider \"t\" {\n nested {\n version = \"2\"\n }\n}", true),
        ("other.tf.json", r#"{"provider": {"t": [{}, {"alias": "b", "version": "2"}]}}"#, false),
        ("a_override.tf", &requiring("2.0.0"), false),
        ("override.tf.json", &json, false),
        (".hidden_override.tf", &requiring("2.0.0"), true),
        ("override.tofu", &requiring("2.0.0"), true),
        ("x.tftest.hcl", "provider \"t\" {\n version = \"2\"\n}", true),
    ] {
        let project = Project::new("1.0.0");
        project.write("main.tf", &requiring("~> 1.0"));
        project.write(name, text);
        assert_eq!(project.meets_constraints(), met, "{name}: {text}");
    }
}

#[test]
fn an_override_file_or_a_tofu_file_can_lift_a_constraint() {
    let mut project = Project::new("1.0.0");
    project.write("versions.tf", &requiring("2.0.0"));
    project.write("versions.tofu", &requiring("1.0.0"));
    assert!(!project.meets_constraints());
    project.workspace.flavor = Flavor::OpenTofu;
    assert!(project.meets_constraints());
    project.workspace.flavor = Flavor::Terraform;
    project.write("override.tf", &requiring(">= 1"));
    assert!(project.meets_constraints());
}

#[test]
fn a_module_counts_only_while_it_is_called() {
    let project = Project::new("1.0.0");
    let records =
        r#"[{"Key": "", "Dir": "."}, {"Key": "a", "Dir": "a"}, {"Key": "a.b", "Dir": "b"}]"#;
    project.write(".terraform/modules/modules.json", &format!("{{\"Modules\": {records}}}"));
    project.write("a/main.tf.json", r#"{"module": {"b": {"source": "../b"}}}"#);
    project.write("b/main.tf", &requiring(">= 1.1"));
    project.write("main.tf", "# module \"a\" {}");
    assert!(project.meets_constraints());
    project.write("main.tf", "module a { source = \"./a\" }");
    let refusal = project.resolve().unwrap_err().to_string();
    assert!(refusal.contains("\">= 1.1\" in b") && refusal.contains("init -upgrade"), "{refusal}");
}

#[test]
fn a_prerelease_must_be_named() {
    let project = Project::new("1.1.0-rc.1");
    for (constraint, met) in [("1.1.0-rc.1", true), (">= 1, = 1.1.0-rc.1", true), (">= 1", false)] {
        project.write("main.tf", &requiring(constraint));
        assert_eq!(project.meets_constraints(), met, "{constraint}");
    }
}

#[test]
fn the_users_override_keeps_its_binary_and_tfbraces_is_seen_through() {
    let mut project = Project::new("1.0.0");
    let own = r#"dev_overrides { "acme/thing" = "/gone/tfbrace/guarded/acme+thing" }"#;
    project.write("home/.terraformrc", &format!("provider_installation {{ {own} }}"));
    assert_eq!(project.resolve().unwrap().origin, Origin::Locked);

    let binary = project.write("build/terraform-provider-thing", "local");
    project.workspace.env.set("OUT", "build");
    let users = r#"dev_overrides { "ACME/Thing" = "${OUT}" }"#;
    project.write("home/.terraformrc", &format!("provider_installation {{ {users} {own} }}"));
    let resolved = project.resolve().unwrap();
    assert_eq!((resolved.origin, resolved.executable), (Origin::Override, binary));
}

#[test]
fn what_the_first_release_stored_can_be_opened() {
    let project = Project::new("1.0.0");
    let record =
        r#"{"format_version": 1, "source": "a/b", "tfbrace": "/bin/tfbrace", "binary": "/b"}"#;
    let folder = project.write("guarded/tfbrace.json", record).with_file_name("");
    let expected =
        own_override::Record::new("a/b".into(), "/bin/tfbrace".into(), Some("/b".into()));
    assert_eq!(own_override::Record::read(&folder), Some(expected));
}

#[test]
fn a_constraint_that_cannot_be_read_may_be_what_names_a_prerelease() {
    let project = Project::new("1.1.0-rc.1");
    for (version, met) in [(r#", version = "${"1.1.0-rc.1"}""#, true), ("", false)] {
        project.write("main.tf", &requiring("").replace(", version = \"\"", version));
        assert_eq!(project.meets_constraints(), met, "{version}");
    }
}

#[test]
fn the_package_of_an_emulated_cli_is_found_by_its_checksum() {
    let project = Project::new("1.0.0");
    let native = project.root.path().join(package_folder("1.0.0"));
    let system = platform::package_platforms()[0].split('_').next().unwrap().to_owned();
    let emulated = native.with_file_name(format!("{system}_mips"));
    fs::rename(&native, &emulated).unwrap();
    assert!(project.resolve().unwrap().executable.starts_with(&emulated));
    project.write(&format!("{}/terraform-provider-thing_v1", package_folder("1.0.0")), "stale");
    assert!(project.resolve().unwrap().executable.starts_with(&emulated));
    fs::rename(&emulated, native.with_file_name("plan9_amd64")).unwrap();
    assert!(matches!(project.resolve(), Err(Refusal::Checksum { .. })));
}

#[cfg(unix)]
#[test]
fn an_unreadable_file_matters_only_if_there_is_a_checksum_to_match() {
    let project = Project::new("1.0.0");
    let link = project.root.path().join(package_folder("1.0.0")).join("dangling");
    std::os::unix::fs::symlink("nowhere", link).unwrap();
    assert!(matches!(project.resolve(), Err(Refusal::Unreadable { .. })));
    project.lock("1.0.0", "");
    assert_eq!(project.resolve().unwrap().origin, Origin::Locked);
}
