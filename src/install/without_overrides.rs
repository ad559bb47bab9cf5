//! A CLI configuration without tfbrace's overrides, for the commands that they would disturb.

use std::io;
use std::path::Path;

use super::edit;
use crate::environment::Environment;
use crate::platform::SecretFile;
use crate::workspace::config::document::{Document, entries};
use crate::workspace::config::syntax::{SyntaxError, quote};
use crate::workspace::{Source, Workspace};

/// An environment that is valid for as long as this value lives.
pub struct WithoutOverrides {
    pub env: Environment,
    _file: SecretFile,
}

/// For `init` and `providers lock`. `None` if the CLI sees no override of tfbrace's as it is.
pub fn without_own_overrides(workspace: &Workspace) -> io::Result<Option<WithoutOverrides>> {
    rewrite(workspace, edit::remove)
}

/// For every other command. `None` unless [`disturbs_state_store`].
pub fn without_state_store_override(workspace: &Workspace) -> io::Result<Option<WithoutOverrides>> {
    let Some(provider) = disturbs_state_store(workspace) else { return Ok(None) };
    rewrite(workspace, |document| edit::remove_entry(document, &provider.key(workspace.flavor)))
}

/// The provider that keeps the state, if tfbrace overrides it and `init` did not see an override.
/// To the CLI, the state then looks migrated.
pub fn disturbs_state_store(workspace: &Workspace) -> Option<Source> {
    let store = workspace.state_store().filter(|store| !store.was_overridden)?;
    workspace.installed().take(&store.provider)
}

/// Naming a file hides the others, credentials among them, so all are merged into it.
fn rewrite(
    workspace: &Workspace,
    edit: impl Fn(&Document) -> Result<Document, SyntaxError>,
) -> io::Result<Option<WithoutOverrides>> {
    let files: Vec<_> = workspace.config().usable_files().collect();
    if !files.iter().any(|file| file.document.own_entries().next().is_some()) {
        return Ok(None);
    }
    let (mut merged, mut has_cache_dir) = (String::new(), false);
    for file in &files {
        let document = edit(&file.document).and_then(|it| with_whole_paths(it, &file.path));
        let document = document.map_err(io::Error::other)?;
        // Among files the first one wins, but within a file the last.
        let hidden = has_cache_dir;
        for item in document.root.items() {
            let is_cache_dir = item.name == "plugin_cache_dir";
            has_cache_dir |= is_cache_dir;
            if !(is_cache_dir && hidden) {
                merged += &document.to_hcl(item);
            }
        }
    }
    let file = SecretFile::new(&merged)?;
    let mut env = workspace.env.clone();
    env.set("TF_CLI_CONFIG_FILE", &file.path);
    Ok(Some(WithoutOverrides { env, _file: file }))
}

/// OpenTofu looks for registry credentials relative to the file that names them.
fn with_whole_paths(document: Document, file: &Path) -> Result<Document, SyntaxError> {
    let blocks = document.root.items().iter().filter(|it| it.name == "oci_default_credentials");
    let lists = blocks.flat_map(entries).filter(|it| it.name == "docker_style_config_files");
    let mut text = document.text.clone();
    for node in Vec::from_iter(lists.flat_map(|list| list.value.each())).into_iter().rev() {
        if let Some(path) = node.text() {
            let whole = file.with_file_name("").join(path);
            text.replace_range(node.span.clone(), &quote(&whole.to_string_lossy()));
        }
    }
    Document::parse(text)
}

// On Windows, no variable moves the usual files.
#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;
    use crate::workspace::Flavor;

    #[test]
    fn the_configuration_for_init_has_the_credentials_and_no_override_of_tfbraces() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path();
        let workspace = Workspace {
            flavor: Flavor::Terraform,
            dir: home.into(),
            launch_dir: home.into(),
            env: [("HOME", home)].into_iter().collect(),
        };
        assert!(without_own_overrides(&workspace).unwrap().is_none());
        let own = r#"dev_overrides { "a/b" = "/x/tfbrace/guarded/a+b" }"#;
        let main = format!("provider_installation {{ {own} direct {{}} }}");
        fs::write(home.join(".terraformrc"), main).unwrap();
        let credentials = r#"{"credentials": {"example.com": {"token": "a/${b"}}}"#;
        fs::create_dir(home.join(".terraform.d")).unwrap();
        fs::write(home.join(".terraform.d/credentials.tfrc.json"), credentials).unwrap();
        let without = without_own_overrides(&workspace).unwrap().unwrap();
        assert_eq!(
            fs::read_to_string(without.env.get("TF_CLI_CONFIG_FILE").unwrap()).unwrap(),
            "provider_installation {  direct {} }\n\
             \"credentials\" \"example.com\" {\n\"token\" = \"a/$\\u007bb\"\n}\n"
        );
    }

    #[test]
    fn paths_of_registry_credentials_lead_to_the_same_files_from_the_merged_configuration() {
        let block =
            |list| format!("oci_default_credentials {{ docker_style_config_files = {list} }}");
        let document = Document::parse(block(r#"["a.json", "/b.json"]"#)).unwrap();
        let moved = with_whole_paths(document, Path::new("/home/.tofurc")).unwrap();
        assert_eq!(moved.text, block(r#"["/home/a.json", "/b.json"]"#));
    }
}
