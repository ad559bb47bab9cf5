//! Drains a child's stderr, and keeps only what would explain its death.

use std::process::ExitStatus;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use regex::Regex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::crash::trace::{Trace, starts_log_record, starts_trace, without_log_time};
use crate::platform;
use crate::plugin::{Level, ProviderLog, Record};

/// A longer line is read in pieces.
const MAX_LINE: u64 = 1 << 20;
/// Go prints the crashing goroutine first, so the rest of a longer dump adds nothing.
const MAX_TRACE: usize = 256 << 10;
const MAX_LAST_WORDS: usize = 4096;
/// Text older than this at a child's death is not about the death.
const RECENT: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Stderr(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    /// With the time of its last line.
    trace: Option<(String, Instant)>,
    last_words: Option<(String, Instant)>,
    /// A plain debug record may go on for many lines, such as an HTTP request's.
    in_debug_record: bool,
}

impl Stderr {
    pub async fn drain(self, pipe: impl AsyncRead + Unpin, log: Arc<ProviderLog>) {
        let mut pipe = BufReader::with_capacity(64 << 10, pipe);
        let mut bytes = Vec::new();
        let mut is_piece = false;
        while let Ok(1..) = (&mut pipe).take(MAX_LINE).read_until(b'\n', &mut bytes).await {
            let text = String::from_utf8_lossy(&bytes);
            let line = text.trim_end_matches(['\r', '\n']);
            if !is_piece && self.0.lock().note(line) {
                log.write_trace(line);
            } else {
                log.write(line);
            }
            is_piece = !text.ends_with('\n');
            bytes.clear();
        }
    }

    /// Go's `os.Stderr`, which go-plugin carries over gRPC in chunks that ignore line ends.
    pub async fn drain_redirected(self, pipe: impl AsyncRead + Unpin) {
        self.drain(pipe, ProviderLog::off().into()).await;
    }

    /// The traceback or else the fatal line, of a child that has just ended.
    pub fn explain(&self, status: Option<ExitStatus>) -> (Option<Trace>, Option<String>) {
        let mut kept = self.0.lock();
        let trace = kept.trace.take();
        let recent = |(text, time): (String, Instant)| (time.elapsed() < RECENT).then_some(text);
        // Go exits with 2 after a panic. Otherwise the trace may be one that the provider logged.
        let by_panic = status.and_then(|status| status.code()) == Some(2);
        let text = if by_panic { trace.map(|(text, _)| text) } else { trace.and_then(recent) };
        let trace =
            text.and_then(|text| Trace::parse(&text)).filter(|trace| !trace.frames.is_empty());
        // A process that is killed has no last words; it only happened to be saying something.
        let spoke = trace.is_none() && status.is_some_and(|s| platform::ending_signal(s).is_none());
        (trace, kept.last_words.take().and_then(recent).filter(|_| spoke))
    }
}

impl Kept {
    /// Whether the line belongs to a traceback.
    fn note(&mut self, line: &str) -> bool {
        if line.starts_with("{\"") {
            self.note_structured(line);
            return false;
        }
        self.note_plain(line);
        let is_live = |(_, time): &(String, Instant)| time.elapsed() < RECENT;
        let has_frames = |trace: &(String, Instant)| trace.0.contains("\ngoroutine ");
        if starts_trace(line) && !self.trace.as_ref().is_some_and(|t| is_live(t) && has_frames(t)) {
            self.trace = Some((String::new(), Instant::now()));
        }
        let is_log = starts_log_record(line);
        match &mut self.trace {
            Some(trace) if is_live(trace) && (trace.0.is_empty() || !is_log) => {
                if trace.0.len() < MAX_TRACE {
                    trace.0.extend([line, "\n"]);
                    trace.1 = Instant::now();
                }
                true
            }
            _ => false,
        }
    }

    /// `log.Fatal` under SDKv2 is such a line. The SDKs' own loggers name a module, and never exit.
    fn note_structured(&mut self, line: &str) {
        if !line.contains("\"@module\":") {
            let record = Record::parse(line);
            // Without a tag the SDK calls a line "info", so that level says nothing.
            let is_quiet = matches!(record.level, Some(Level::Trace | Level::Debug | Level::Warn));
            let is_record = record.message != line && !is_quiet;
            self.hear(record.message.lines().next().filter(|text| is_record && !is_debug(text)));
        }
    }

    fn note_plain(&mut self, line: &str) {
        if starts_log_record(line) {
            self.in_debug_record = is_debug(line);
            self.hear(Some(line).filter(|line| !is_debug(line)));
        } else if !line.trim().is_empty() && (!self.in_debug_record || FATAL.is_match(line)) {
            self.hear(Some(line));
        }
    }

    /// `None` is a debug record. Whatever came before it did not end the process.
    fn hear(&mut self, line: Option<&str>) {
        self.last_words = line.map(|line| {
            let line = without_log_time(line);
            (line[..line.floor_char_boundary(MAX_LAST_WORDS)].trim().to_owned(), Instant::now())
        });
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant, and the tests use it")
}

static DEBUG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^[IW][0-9]{4} |^.{0,100}?((?i-u:(\[|level="?)(trace|debug|info|warn))|(?-u:\b(TRACE|DEBUG|INFO|WARN)\b))"#,
    )
});
static FATAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i-u:fatal|error)[: ]"));

fn is_debug(line: &str) -> bool {
    DEBUG.is_match(line)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    async fn after(text: &str, wait_status: i32) -> (Option<Trace>, Option<String>) {
        let stderr = Stderr::default();
        stderr.clone().drain_redirected(text.as_bytes()).await;
        stderr.explain(Some(ExitStatus::from_raw(wait_status)))
    }

    async fn last_words(text: &str) -> Option<String> {
        after(text, 1 << 8).await.1
    }

    #[tokio::test]
    async fn the_fatal_line_is_found_in_each_form() {
        let noise = r#"{"@level":"trace","@message":"Served request","@module":"sdk.proto"}"#;
        for form in [
            "2027/01/01 10:11:12 no such node",
            "2027/01/01 10:11:12 [DEBUG] GET /\nAuthorization: secret\n2027/01/01 10:11:12 no such node",
            r#"{"@level":"info","@message":"2027/01/01 10:11:12 no such node\nbody","@timestamp":"t"}"#,
            r#"{"@level":"error","@message":"no such node"}"#,
            "no such node",
        ] {
            let found = last_words(&format!("{form}\n{noise}\n")).await;
            assert_eq!(found.as_deref(), Some("no such node"), "{form}");
        }
    }

    #[tokio::test]
    async fn a_debug_log_is_never_the_fatal_line() {
        for form in [
            "2027/01/01 10:11:12 [DEBUG] GET /\nAuthorization: secret\n\n{\"token\":\"secret\"}",
            "2027/01/01 10:11:12 client.go:12: [INFO] token secret",
            "time=\"2027-01-01\" level=debug msg=secret",
            "I0101 10:11:12.000 1 client.go:12] secret",
            r#"{"@level":"info","@message":"2027/01/01 10:11:12 [TRACE] secret"}"#,
            r#"{"@level":"debug","@message":"secret"}"#,
            r#"{"@level":"error","@message":"secret","@module":"provider"}"#,
        ] {
            assert_eq!(
                last_words(&format!("an old line\n[INFO] ready\n{form}\n")).await,
                None,
                "{form}"
            );
        }
        assert_eq!(after("secret\n", 9).await.1, None);
    }

    #[tokio::test]
    async fn log_lines_stay_out_of_a_trace() {
        let text = "panic: in a body\n[DEBUG] secret\npanic: real\n2027/01/01 10:11:12 [DEBUG] secret\n\n\
                    goroutine 1 [running]:\nmain.main()\n\t/src/main.go:3 +0x1\n";
        let (trace, last_words) = after(text, 2 << 8).await;
        assert_eq!((trace.unwrap().message.as_str(), last_words), ("real", None));
    }
}
