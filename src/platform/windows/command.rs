//! Finding programs by name, and giving them their command line.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::System::Environment::GetCommandLineW;

use super::win32::until_zero;
use crate::environment::Environment;

/// What can be started without a shell's help, in the order of the usual `PATHEXT`.
const RUNNABLE: [&str; 4] = ["com", "exe", "bat", "cmd"];
const SCRIPTS: [&str; 2] = ["bat", "cmd"];
/// A program cannot be given another name than its file's, so the name follows this argument.
const STARTED_AS: &str = "--tfbrace-started-as";

/// The name that starts this program from `PATH`: `terraform` for `C:\Tools\Terraform.EXE`.
pub fn command_name(program: &Path) -> Option<String> {
    let name =
        if is_one_of(&RUNNABLE, program) { program.file_stem() } else { program.file_name() };
    Some(name?.to_str()?.to_ascii_lowercase())
}

pub fn is_script(program: &Path) -> bool {
    is_one_of(&SCRIPTS, program)
}

fn is_one_of(extensions: &[&str], program: &Path) -> bool {
    let own = program.extension().unwrap_or_default();
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
}

/// Every program in `PATH` that this name could start, in order. As in PowerShell and in Go, the
/// working directory is not searched.
pub fn find_programs(name: &OsStr, env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let folders = Vec::from_iter(std::env::split_paths(env.get("PATH").unwrap_or_default()));
    let names = spellings(name.as_ref(), env);
    let folders = folders.into_iter().filter(|folder| !folder.as_os_str().is_empty());
    let paths = folders.flat_map(move |it| Vec::from_iter(names.iter().map(|name| it.join(name))));
    paths.filter(|path| path.is_file())
}

fn spellings(program: &Path, env: &Environment) -> Vec<PathBuf> {
    if is_one_of(&RUNNABLE, program) {
        return vec![program.into()];
    }
    let listed = env.text("PATHEXT").unwrap_or_default().split(';');
    let listed = listed.map(|it| it.trim().trim_start_matches('.').to_ascii_lowercase());
    let mut extensions = Vec::from_iter(listed.filter(|it| RUNNABLE.contains(&it.as_str())));
    if extensions.is_empty() {
        extensions = RUNNABLE.map(String::from).into();
    }
    extensions.iter().map(|extension| program.with_added_extension(extension)).collect()
}

/// The standard library alone would look for no other extension than `.exe`.
pub fn command(program: &Path, args: &[OsString], env: &Environment) -> Command {
    let found = match program.file_name() == Some(program.as_os_str()) {
        true => find_programs(program.as_os_str(), env).next(),
        false => spellings(program, env).into_iter().find(|path| path.is_file()),
    };
    let program = found.as_deref().unwrap_or(program);
    let mut command = Command::new(program);
    // `cmd.exe` reads a script's arguments as code, unless the standard library quotes them.
    match as_typed(args).filter(|_| !is_script(program)) {
        Some(typed) => command.raw_arg(typed),
        None => command.args(args),
    };
    command
}

/// The end of tfbrace's own command line, if these are its last arguments. Each program splits its
/// line by its own rules, and Go's differ from Rust's, so quoting them anew could change a value.
fn as_typed(args: &[OsString]) -> Option<OsString> {
    let own = Vec::from_iter(std::env::args_os());
    let before = own.strip_suffix(args).filter(|_| !args.is_empty())?;
    // SAFETY: the line ends in a zero, and lasts unchanged for as long as the process.
    let line = unsafe { until_zero(GetCommandLineW()) };
    Some(OsString::from_wide(after_words(line, before.len())))
}

fn after_words(mut line: &[u16], count: usize) -> &[u16] {
    let is_blank = |unit: &u16| [b' ', b'\t'].map(u16::from).contains(unit);
    for word in 0..count {
        let (mut is_quoted, mut is_escaped) = (false, false);
        let end = line.iter().position(|unit| {
            is_quoted ^= *unit == u16::from(b'"') && !is_escaped;
            // The program's own name has no escapes.
            is_escaped = *unit == u16::from(b'\\') && !is_escaped && word > 0;
            is_blank(unit) && !is_quoted
        });
        line = &line[end.unwrap_or(line.len())..];
        line = &line[line.iter().take_while(|unit| is_blank(unit)).count()..];
    }
    line
}

/// For a command that starts tfbrace, before any argument is added.
pub fn rename(command: &mut Command, name: impl AsRef<OsStr>) {
    command.arg(STARTED_AS).arg(name);
}

pub fn was_renamed() -> bool {
    std::env::args_os().nth(1).is_some_and(|first| first == STARTED_AS)
}

/// The name under which this process was started, and then its arguments.
pub fn arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().skip(if was_renamed() { 2 } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_where_the_standard_library_ends_them() {
        for (line, count, rest) in [
            (r#""C:\Program Files\tfbrace.exe"  run -- tofu "a""b""#, 4, r#""a""b""#),
            (r#""C:\a b\"x.exe plan"#, 1, "plan"),
            (r#"x "a \" b" "c\\" d\ e"#, 4, "e"),
            ("x \"\"\ty", 2, "y"),
        ] {
            let line = Vec::from_iter(line.encode_utf16());
            assert_eq!(String::from_utf16_lossy(after_words(&line, count)), rest);
        }
    }

    #[test]
    fn programs_are_found_by_folder_and_then_in_the_order_of_pathext() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| root.path().join(name));
        for file in ["first/a.exe", "first/a.cmd", "first/a.js", "first/a", "second/a.exe"] {
            std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(file), "").unwrap();
        }
        let mut env = Environment::default();
        env.set("Path", std::env::join_paths([&first, &second]).unwrap());
        let find = |name: &str, env: &_| Vec::from_iter(find_programs(name.as_ref(), env));
        let [exe, cmd, other] = [first.join("a.exe"), first.join("a.cmd"), second.join("a.exe")];
        assert_eq!(find("a", &env), [&*exe, &cmd, &other]);
        env.set("PATHEXT", ".JS;.CMD;.EXE");
        assert_eq!(find("a", &env), [&*cmd, &exe, &other]);
        assert_eq!(find("a.exe", &env), [exe, other]);
    }
}
