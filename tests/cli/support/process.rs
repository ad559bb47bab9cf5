//! Running a command so that it cannot hang a test, and asserting on what it printed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[cfg_attr(unix, path = "process/unix.rs")]
#[cfg_attr(windows, path = "process/windows.rs")]
mod system;

/// Only a hang takes this long, however busy the machine is.
pub(super) const PATIENCE: Duration = Duration::from_secs(240);

pub(super) fn comes_true(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(PATIENCE, condition), "gave up waiting for {what}");
}

/// A zombie is not alive: in a container, nothing may ever reap it.
pub fn is_alive(pid: u32) -> bool {
    use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
    let (pid, mut system) = (sysinfo::Pid::from_u32(pid), System::new());
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    system.process(pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

/// A command that has not started.
#[must_use]
pub struct Run {
    pub command: Command,
    patience: Duration,
}

impl Run {
    pub fn new(command: Command) -> Self {
        Self { command, patience: PATIENCE }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.command.env_remove(variable);
        self
    }

    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.spawn().finish()
    }

    /// Starts it with pipes for stdin, stdout and stderr, and on Unix in a process group of its own.
    pub fn spawn(mut self) -> Running {
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = system::set_apart(piped.stderr(Stdio::piped())).spawn().unwrap();
        let input = system::Owned::from(child.stdin.take().unwrap()).into();
        let stdout = Capture::start(child.stdout.take().unwrap());
        let stderr = Capture::start(child.stderr.take().unwrap());
        self.running(child, input, [stdout, stderr])
    }

    fn running(self, child: Child, input: File, outputs: [Capture; 2]) -> Running {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let line = shell_words::join(words.map(OsStr::to_string_lossy));
        Running { line, child, input: Some(input), outputs, patience: self.patience }
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn start(mut output: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let kept = bytes.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                kept.lock().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

/// A command that is running. Dropping it kills its process group.
pub struct Running {
    line: String,
    child: Child,
    input: Option<File>,
    outputs: [Capture; 2],
    patience: Duration,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// On a terminal, `"\x03"` is Ctrl-C.
    pub fn type_in(&mut self, keys: &str) {
        self.input.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn printed(&self) -> String {
        self.outputs[0].text() + &self.outputs[1].text()
    }

    #[track_caller]
    pub fn wait_for(&self, phrase: &str) {
        let ended = || self.outputs.iter().all(|output| output.reader.is_finished());
        comes_true(self.patience, || ended() || has(&self.printed(), phrase));
        let printed = self.printed();
        assert!(has(&printed, phrase), "`{}` never said {phrase:?}:\n{printed}", self.line);
    }

    /// Waits for the exit and for the end of the output, which a leftover process would hold open.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        self.input = None;
        let ended = comes_true(self.patience, || {
            self.outputs.iter().all(|output| output.reader.is_finished())
                && self.child.try_wait().unwrap().is_some()
        });
        assert!(ended, "`{}` hangs:\n{}", self.line, self.printed());
        let [stdout, stderr] = self.outputs.each_ref().map(Capture::text);
        Outcome { line: self.line.clone(), status: self.child.wait().unwrap(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            system::kill_group(&mut self.child);
            let _ = self.child.wait();
        }
    }
}

/// The CLI colours, frames and wraps its diagnostics, so phrases are compared without all that.
fn squeeze(text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    plain.chars().filter(|c| !c.is_whitespace() && !"│╷╵".contains(*c)).collect()
}

fn has(text: &str, phrase: &str) -> bool {
    squeeze(text).contains(&squeeze(phrase))
}

/// A command that has ended. Each assertion shows the transcript when it fails.
#[derive(Clone, Debug)]
pub struct Outcome {
    line: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "$ {}\n{}{}[{}]", self.line, self.stdout, self.stderr, self.status)
    }
}

impl Outcome {
    /// Stdout, then stderr.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }

    /// The events of a command that ran with `-json`.
    pub fn events(&self, kind: &str) -> Vec<serde_json::Value> {
        let events = self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok());
        events.filter(|event: &serde_json::Value| event["type"] == kind).collect()
    }

    /// The errors of a command that ran with `-json`: summary and detail, by resource address.
    pub fn errors(&self) -> BTreeMap<String, String> {
        let mut errors = BTreeMap::<String, String>::new();
        for event in self.events("diagnostic") {
            let field = |name: &str| event["diagnostic"][name].as_str().unwrap_or_default();
            if field("severity") == "error" {
                let text = format!("{}\n{}\n", field("summary"), field("detail"));
                *errors.entry(field("address").into()).or_default() += &text;
            }
        }
        errors
    }

    /// How often the phrase was printed, whatever the colours and line breaks.
    pub fn count(&self, phrase: &str) -> usize {
        squeeze(&self.text()).matches(&squeeze(phrase)).count()
    }

    #[track_caller]
    pub fn check(self, holds: bool, wanted: &str) -> Self {
        assert!(holds, "wanted {wanted}:\n{self}");
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.status.code() == Some(code);
        self.check(holds, &format!("exit code {code}"))
    }

    #[track_caller]
    pub fn passed(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        self.exits(1)
    }

    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        let holds = self.count(phrase) > 0;
        self.check(holds, &format!("{phrase:?}"))
    }

    #[track_caller]
    pub fn says_times(self, times: usize, phrase: &str) -> Self {
        let holds = self.count(phrase) == times;
        self.check(holds, &format!("{phrase:?} {times} times"))
    }

    #[track_caller]
    pub fn never_says(self, phrase: &str) -> Self {
        self.says_times(0, phrase)
    }

    /// It failed with tfbrace's account of a crash, and with none of the CLI's.
    #[track_caller]
    pub fn explained_a_crash(self) -> Self {
        let explained = self.failed().says("Provider crashed");
        explained.never_says("Plugin did not respond").never_says("plugin crashed!")
    }
}
