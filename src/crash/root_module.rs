//! Says which root module a crash happened in, in words that mean the same on another machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::environment::Environment;

/// Where terragrunt copies a module to work in it. It may delete the copy at any time.
pub const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
const REPOSITORY_MARKS: [&str; 3] = [".git", ".hg", ".jj"];

/// The user's own directory: for terragrunt's copy, the unit that holds the cache.
pub fn outside_terragrunt_cache(root_module: &Path) -> PathBuf {
    root_module.iter().take_while(|name| *name != TERRAGRUNT_CACHE).collect()
}

/// The top folder of the checkout that holds `folder`.
pub fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| REPOSITORY_MARKS.iter().any(|mark| folder.join(mark).exists()))
}

/// The path from the top of the repository, or else the whole path. It names no home folder.
pub fn directory(environment: &Environment, root_module: &Path) -> String {
    let whole = outside_terragrunt_cache(root_module);
    let home = crate::platform::home(environment).filter(|home| home.parent().is_some());
    let in_repository = repository(&whole)
        .filter(|top| top.parent().is_some())
        .and_then(|top| whole.strip_prefix(top).ok());
    let path = match (in_repository, home.and_then(|home| whole.strip_prefix(home).ok())) {
        (Some(path), _) if path.as_os_str().is_empty() => ".".into(),
        (Some(path), _) => path.to_owned(),
        (None, Some(path)) => Path::new("~").join(path),
        (None, None) => whole.clone(),
    };
    without_home(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")).into_owned()
}

/// The workspace that the CLI selects: the variable wins over `workspace select`.
pub fn workspace(environment: &Environment, root_module: &Path) -> String {
    let selected = || {
        let data = environment.get("TF_DATA_DIR").unwrap_or(".terraform".as_ref());
        let file = root_module.join(data).join("environment");
        file.is_file().then(|| fs::read_to_string(file).ok())?
    };
    let name = environment.text("TF_WORKSPACE").map(str::to_owned).or_else(selected);
    name.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or("default").into()
}

/// An error's line about where the CLI ran. Each name is one plain word, so that no wrapping,
/// quoting or markup changes it: other characters are percent-encoded.
pub fn line(directory: &str, workspace: &str) -> String {
    let word = |name: &str| {
        let encoded = name.chars().map(|c| match c.is_alphanumeric() || "/._-~@".contains(c) {
            true => c.to_string(),
            false => c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
        });
        encoded.collect::<String>()
    };
    format!("Directory: {} (workspace {})", word(directory), word(workspace))
}

/// The directory and the workspace of the last [`line`] in `text`.
pub fn in_line(text: &str) -> Option<(String, String)> {
    let (_, rest) = text.contains("(workspace").then(|| text.rsplit_once("Directory:"))??;
    let mut words = rest.split_whitespace();
    let (directory, label) = (words.next()?, words.next()?);
    let (workspace, _) = words.next().filter(|_| label == "(workspace")?.split_once(')')?;
    let decoded = |word| percent_encoding::percent_decode_str(word).decode_utf8_lossy().into();
    Some((decoded(directory), decoded(workspace)))
}

/// Writes `~` for anybody's home folder, whose name is a person's.
pub fn without_home(path: &str) -> std::borrow::Cow<'_, str> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[A-Za-z]:)?(?:[/\\][^/\\]+){0,2}?[/\\](?:home|Users)[/\\][^/\\]+")
            .expect("the pattern is valid")
    });
    HOME.replace(path, "~")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_is_relative_to_the_repository_and_names_no_home() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join(".git")).unwrap();
        let environment = Environment::from_iter([(crate::platform::HOME_VARIABLE, "/srv/ann")]);
        let of = |path: &Path| directory(&environment, path);
        assert_eq!(of(top.path()), ".");
        assert_eq!(of(&top.path().join("prod/db/.terragrunt-cache/a/b")), "prod/db");
        assert_eq!(of(Path::new("/srv/ann/infra")), "~/infra");
        assert_eq!(of(Path::new("/mnt/c/Users/bob/infra")), "~/infra");
        assert_eq!(of(Path::new("/srv/infra")), "/srv/infra");
    }

    #[test]
    fn the_line_keeps_any_name_however_it_is_wrapped() {
        for name in [".", "é/a b", "x (workspace y)", "50%20\"\n\u{1b}[0m", "Directory: &amp;"] {
            let line = line(name, name);
            assert_eq!(line.split_whitespace().count(), 4);
            assert_eq!(in_line(&line.replace(' ', "\n")), Some((name.into(), name.into())));
            assert_eq!(in_line(&line[..line.len() - 1]), None);
        }
    }

    #[test]
    fn the_workspace_is_the_one_that_the_cli_selects() {
        let root = tempfile::tempdir().unwrap();
        let mut environment = Environment::from_iter([("TF_DATA_DIR", "data")]);
        assert_eq!(workspace(&environment, root.path()), "default");
        fs::create_dir(root.path().join("data")).unwrap();
        fs::write(root.path().join("data/environment"), "staging\n").unwrap();
        assert_eq!(workspace(&environment, root.path()), "staging");
        environment.set("TF_WORKSPACE", "prod");
        assert_eq!(workspace(&environment, root.path()), "prod");
    }
}
