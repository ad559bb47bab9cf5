//! Archives and encodings: from an input to the text of each log or report in it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::findings::Findings;
use super::occurrence::LogPosition;
use super::{Input, Problem, log};
use crate::crash::{Report, ReportError};

/// Archives within archives.
const MAX_DEPTH: usize = 4;
/// One round of deflate stays below this, so only nested or overlapping entries pass it.
const MAX_RATIO: u64 = 1100;
/// What any archive may unpack to, however small it is.
const ALLOWANCE: u64 = 256 << 20;
/// A zip is read from its end, so one that arrives as a stream is first copied to disk.
const MAX_SPOOLED: u64 = 2 << 30;
const MAX_PROBLEMS: usize = 1000;
const MAX_REPORTS: u64 = 16 << 20;
/// The start of a file, by which its kind is told.
const HEAD: u64 = 8 << 10;

impl Input {
    pub(super) fn read(&self, findings: Findings, progress: &dyn Fn(u64)) -> Findings {
        let budget = Cell::new(ALLOWANCE);
        let mut unpacker = Unpacker { findings, budget: &budget };
        let on_read = |bytes: u64| {
            budget.set(budget.get().saturating_add(bytes * MAX_RATIO));
            progress(bytes);
            Ok(())
        };
        let (name, outcome) = match self {
            Self::Stdin => {
                let name = "<stdin>".to_owned();
                let outcome = unpacker.stream(&name, &mut Metered(io::stdin().lock(), on_read), 0);
                (name, outcome)
            }
            Self::File { path, size } => {
                let name = path.display().to_string();
                let outcome = File::open(path).and_then(|mut file| {
                    let head = head(&mut file)?;
                    if *size > 0 && FileKind::of(&head) == FileKind::Zip {
                        on_read(*size)?;
                        return unpacker.zip(&name, file, 0);
                    }
                    unpacker.stream(&name, &mut Metered(Cursor::new(head).chain(file), on_read), 0)
                });
                (name, outcome)
            }
            Self::Unreadable(problem) => {
                (problem.source.clone(), Err(io::Error::other(problem.error.clone())))
            }
        };
        unpacker.findings.problems.extend(outcome.err().map(|error| Problem::new(&name, &error)));
        unpacker.findings
    }
}

#[derive(PartialEq, Eq)]
enum FileKind {
    Gzip,
    Zip,
    Tar,
    /// A Go program holds every message of the runtime.
    Executable,
    Unsupported(&'static str),
    /// With the byte order mark that it lacks, if it is UTF-16 without one.
    Text(&'static [u8]),
}

impl FileKind {
    fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x7f, b'E', b'L', b'F', ..]
            | [0xcf, 0xfa, 0xed, 0xfe, ..]
            | [b'M', b'Z', 0x90, ..] => Self::Executable,
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
            | [b'7', b'z', 0xbc, 0xaf, ..] => {
                Self::Unsupported("only gzip, zip and tar are unpacked; unpack it, or pipe it in")
            }
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                Self::Unsupported("it is UTF-32; save it as UTF-8")
            }
            _ if head.get(257..262) == Some(b"ustar") => Self::Tar,
            [9..=126, 0, 9..=126, 0, 9..=126, 0, 9..=126, 0, ..] => Self::Text(b"\xff\xfe"),
            [0, 9..=126, 0, 9..=126, 0, 9..=126, 0, 9..=126, ..] => Self::Text(b"\xfe\xff"),
            _ => Self::Text(b""),
        }
    }
}

struct Unpacker<'a> {
    findings: Findings,
    /// The bytes that may still be unpacked.
    budget: &'a Cell<u64>,
}

impl Unpacker<'_> {
    fn stream(&mut self, name: &str, stream: &mut dyn Read, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!(
                "archives nest deeper than the limit of {MAX_DEPTH}"
            )));
        }
        let head = head(stream)?;
        let kind = FileKind::of(&head);
        let stream = Cursor::new(head).chain(stream);
        match kind {
            FileKind::Gzip => self.unpacked(name, MultiGzDecoder::new(stream), depth),
            FileKind::Zip => {
                let mut file = tempfile::tempfile()?;
                if io::copy(&mut stream.take(MAX_SPOOLED), &mut file)? == MAX_SPOOLED {
                    return Err(io::Error::other(
                        "a piped or nested zip is over the limit of 2 GiB",
                    ));
                }
                self.zip(name, file, depth)
            }
            FileKind::Tar => self.tar(name, stream, depth),
            FileKind::Executable => Ok(()),
            FileKind::Unsupported(why) => Err(io::Error::other(why)),
            FileKind::Text(mark) => {
                let stream = mark.chain(stream);
                let mut decoder = DecodeReaderBytesBuilder::new();
                self.text(name, &mut decoder.utf8_passthru(true).strip_bom(true).build(stream))
            }
        }
    }

    fn zip(&mut self, name: &str, file: impl Read + Seek, depth: usize) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(io::BufReader::new(file)).map_err(|error| {
            io::Error::other(format!(
                "the zip file is damaged or cut short ({error}); download it again"
            ))
        })?;
        for index in 0..archive.len() {
            let entry_name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default();
            if entry_name.ends_with('/') {
                continue;
            }
            let name = format!("{name}!/{entry_name}");
            let entry = archive.by_index(index).map_err(io::Error::from);
            let outcome = entry.and_then(|entry| self.unpacked(&name, entry, depth));
            self.note(&name, outcome)?;
        }
        Ok(())
    }

    fn tar(&mut self, name: &str, stream: impl Read, depth: usize) -> io::Result<()> {
        let mut archive = tar::Archive::new(stream);
        // The library would hold a long name in memory, whatever length it claims.
        let mut long_name = None;
        for entry in archive.entries()?.raw(true) {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            if kind.is_gnu_longname() {
                long_name = Some(head(&mut entry)?);
                continue;
            }
            let path = long_name.take().unwrap_or_else(|| entry.path_bytes().into_owned());
            if kind.is_file() {
                let path = String::from_utf8_lossy(&path);
                let name = format!("{name}!/{}", path.trim_end_matches('\0'));
                let outcome = self.stream(&name, &mut entry, depth + 1);
                self.note(&name, outcome)?;
            }
        }
        Ok(())
    }

    /// One bad entry leaves the others readable, unless it used up what all may unpack to.
    fn note(&mut self, name: &str, outcome: io::Result<()>) -> io::Result<()> {
        match outcome {
            Err(error) if self.budget.get() == 0 => return Err(error),
            Err(_) if self.findings.problems.len() >= MAX_PROBLEMS => {
                return Err(io::Error::other(format!(
                    "more than the limit of {MAX_PROBLEMS} of its files cannot be read"
                )));
            }
            Err(error) => self.findings.problems.push(Problem::new(name, &error)),
            Ok(()) => {}
        }
        Ok(())
    }

    fn unpacked(&mut self, name: &str, content: impl Read, depth: usize) -> io::Result<()> {
        let budget = self.budget;
        let spend = |bytes: u64| {
            budget.set(budget.get().saturating_sub(bytes));
            match budget.get() {
                0 => Err(io::Error::other(format!(
                    "it unpacks past the limit of {MAX_RATIO} times its size and 256 MiB"
                ))),
                _ => Ok(()),
            }
        };
        // An entry costs time even if it is empty.
        spend(4096)?;
        self.stream(name, &mut Metered(content, spend), depth + 1)
    }

    fn text(&mut self, name: &str, text: &mut dyn Read) -> io::Result<()> {
        let head = head(text)?;
        self.findings.files_read += 1;
        let (is_report, may_be_report) = (is_report(&head), may_be_report(&head));
        let mut text = Cursor::new(head).chain(text);
        if !is_report && !may_be_report {
            return log::read(name.into(), &mut text, &mut self.findings);
        }
        let mut json = Vec::new();
        let read = text.by_ref().take(MAX_REPORTS).read_to_end(&mut json);
        let first = || serde_json::Deserializer::from_slice(&json).into_iter::<Report>().next();
        if !is_report && !matches!(first(), Some(Ok(_))) {
            let outcome =
                log::read(name.into(), &mut json.as_slice().chain(text), &mut self.findings);
            return read.and(outcome);
        }
        if read? as u64 == MAX_REPORTS {
            return Err(io::Error::other("a file of reports is over the limit of 16 MiB"));
        }
        // `cat *.json` puts many in one stream.
        let (mut rest, mut reports) = (json.trim_ascii(), Vec::new());
        while !rest.is_empty() {
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            let end =
                values.next().and_then(Result::ok).map_or(rest.len(), |_| values.byte_offset());
            match Report::parse(&rest[..end]) {
                Ok(report) => reports.push(report),
                Err(error) => return self.not_only_reports(name, &json, error),
            }
            rest = &rest[end..];
        }
        for report in reports {
            self.findings.add_report(report, LogPosition { name: name.into(), line: 1 });
        }
        Ok(())
    }

    /// A file that starts like a report may go on as a log, or have been reformatted by a paste.
    fn not_only_reports(
        &mut self,
        name: &str,
        mut text: &[u8],
        error: ReportError,
    ) -> io::Result<()> {
        let before = self.findings.reported.len();
        let outcome = log::read(name.into(), &mut text, &mut self.findings);
        if self.findings.reported.len() == before { Err(io::Error::other(error)) } else { outcome }
    }
}

/// A report starts with its version, as tfbrace writes it. The CLIs' own `format_version` is a
/// string, and triage's is followed by `groups`.
fn is_report(head: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)^\s*\{\s*"format_version"\s*:\s*\d+\s*(?:,\s*"groups")?"#)
            .expect("the pattern is valid")
    });
    START.find(head).is_some_and(|found| !found.as_bytes().ends_with(b"\"groups\""))
}

/// A tool may have put a report's keys in any order. Only parsing it then tells.
fn may_be_report(head: &[u8]) -> bool {
    let keys = ["\"calls\"", "\"fingerprint\""];
    head.trim_ascii_start().starts_with(b"{")
        && keys.iter().any(|key| memchr::memmem::find(head, key.as_bytes()).is_some())
}

fn head(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD as usize);
    match stream.take(HEAD).read_to_end(&mut head) {
        // What came before the damage is still read. The error comes again after it.
        Err(error) if head.is_empty() || error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(head),
    }
}

/// A reader that tells a function how much it read, and stops if that fails.
struct Metered<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        (self.1)(length as u64)?;
        Ok(length)
    }
}
