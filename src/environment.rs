//! The environment of a process, which need not be tfbrace's own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

/// The folder of the `tfbrace run` that a process is under. Its other variables start so too.
pub const RUN_VARIABLE: &str = "TFBRACE_RUN";

/// Turns rehearsal on. `run --rehearse` sets it.
pub const REHEARSE_VARIABLE: &str = "TFBRACE_REHEARSE";

/// Variables by name. It has no `Debug`, because the values are credentials.
///
/// On Windows, `Path` and `PATH` are one variable. Each name keeps its first spelling, because
/// the CLI tells `TF_VAR_a` from `TF_VAR_A` there too.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// An empty value counts as unset, as it does for the CLIs.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.0.get(self.spelling(name.as_ref()))?;
        (!value.is_empty()).then_some(value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// Whether a switch such as `TFBRACE_CONTAIN` is turned off.
    pub fn is_off(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| {
            ["off", "0", "false", "no"].contains(&value.trim().to_ascii_lowercase().as_str())
        })
    }

    /// Any value but one for "off" counts, so that a slip of the pen skips no check.
    pub fn asks_to_rehearse(&self) -> bool {
        self.get(REHEARSE_VARIABLE).is_some() && !self.is_off(REHEARSE_VARIABLE)
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(self.spelling(&name.into()).to_owned(), value.into());
    }

    pub fn remove(&mut self, name: &str) -> Option<OsString> {
        self.0.remove(&self.spelling(name.as_ref()).to_owned())
    }

    fn spelling<'a>(&'a self, name: &'a OsStr) -> &'a OsStr {
        let find = || self.0.keys().find(|known| known.eq_ignore_ascii_case(name));
        cfg!(windows).then(find).flatten().map_or(name, |known| known)
    }

    /// Takes out the stand-ins of the `tfbrace run` that this environment is under.
    pub fn leave_run(&mut self) {
        if let (Some(own), Some(path)) = (self.remove(RUN_VARIABLE), self.get("PATH")) {
            let others = std::env::split_paths(path).filter(|folder| !folder.starts_with(&own));
            let path = std::env::join_paths(others).unwrap_or_else(|_| path.to_owned());
            self.set("PATH", path);
        }
    }

    /// Without all that `tfbrace run` adds for the sake of one command.
    pub fn without_own_traces(&self) -> Self {
        let mut env = self.clone();
        env.leave_run();
        env.0.retain(|name, _| !name.as_encoded_bytes().starts_with(RUN_VARIABLE.as_bytes()));
        env
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut env = Self::default();
        pairs.into_iter().for_each(|(name, value)| env.set(name, value));
        env
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_ignore_case_on_windows_only() {
        let env = Environment::from_iter([("Path", "a"), ("PATH", "b")]);
        let names = Vec::from_iter(env.iter().map(|(name, _)| name));
        assert_eq!(names, if cfg!(windows) { &["Path"][..] } else { &["PATH", "Path"] });
        assert_eq!(env.text("path"), cfg!(windows).then_some("b"));
    }
}
