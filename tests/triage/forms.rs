//! One crash, as CI systems, loggers, terminals and people save it.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::samples::{ASSERTION, NIL, PACKAGE, crashed_apply, healthy, trace};
use crate::{Scratch, assert_has, crash, groups, gzip, only, tar, zip};

const SECRET: &str = "hunter2s3cret";

fn each_line(log: &str, dress: impl Fn(usize, &str) -> String) -> String {
    log.lines().enumerate().map(|(n, line)| dress(n, line) + "\n").collect()
}

/// `{n}` in the margin counts the lines.
fn prefixed(log: &str, margin: &str) -> String {
    each_line(log, |n, line| margin.replace("{n}", &format!("{n:03}")) + line)
}

fn broken_at(width: usize, log: &str) -> String {
    each_line(log, |_, line| {
        let characters: Vec<char> = line.chars().collect();
        characters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\n")
    })
}

fn wrapped_at(width: usize, line: &str) -> String {
    let end = line.floor_char_boundary(width);
    match line[..end].rfind(' ').filter(|_| end < line.len()) {
        Some(at) => format!("{}\n{}", &line[..at], wrapped_at(width, &line[at + 1..])),
        None => line.to_owned(),
    }
}

fn html(log: &str) -> String {
    log.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

pub fn text_forms(log: &str) -> Vec<(&'static str, String)> {
    let clock = "2027-01-01T10:11:12.{n}4567Z ";
    let quoted = |text: &str| json!(text).to_string();
    let random = |n: usize| (n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let spaces = log.replace('\t', "        ");
    let linked = |line: &str, link: fn(&str) -> String| match line.trim().split_once(' ') {
        Some((path, rest)) if path.starts_with("github.com/") => format!("{} {rest}", link(path)),
        _ => line.to_owned(),
    };
    vec![
        ("plain", log.to_owned()),
        ("crlf", log.replace('\n', "\r\n")),
        ("cr", log.replace('\n', "\r")),
        ("double-spaced", log.replace('\n', "\n\n")),
        ("clock", prefixed(log, clock)),
        ("colours", prefixed(log, &format!("{clock}\x1b[31m│\x1b[0m \x1b[0m"))),
        ("lost-escapes", prefixed(log, "[31m│[0m [0m")),
        ("mojibake", prefixed(log, "â”‚ ")),
        ("columns", prefixed(log, &format!("deploy\tterraform apply\t{clock}"))),
        ("terragrunt", prefixed(log, "10:11:12.{n} STDERR [envs/prod] tofu: ")),
        ("terratest", prefixed(log, "TestShop 2027-01-01T10:11:12Z logger.go:66: ")),
        ("logger-file", prefixed(log, &format!("{clock}\tINFO\trunner/exec.go:88\t"))),
        ("logger-function", prefixed(log, "10:11:12,{n} runner.stream() ")),
        ("hidden-notes", prefixed(log, "\x1b_bk;t=1700000{n}\x07\x1b[8mha:////4A+b=\x1b[0m")),
        ("quote", prefixed(log, "> > ")),
        ("diff", prefixed(log, "-")),
        ("grep", prefixed(log, "{n}-")),
        ("grep-with-file", prefixed(log, "logs/a.log-{n}-")),
        ("touching-clock", prefixed(log, clock.trim_end())),
        ("prefix-last", each_line(log, |_, line| format!("ERRO[0012] {line}  prefix=[/a/b]"))),
        (
            "mixed-with-code",
            each_line(log, |n, line| format!("{line}\n[DEBUG] b.Do() at b.go:{n}")),
        ),
        ("word-wrapped", each_line(log, |_, line| wrapped_at(100, line))),
        ("csv-cell", format!("1,eu,\"{}\"\n", log.replace('"', "\"\""))),
        (
            "long-records",
            each_line(log, |_, line| format!("{:#}", json!({"labels": vec![0; 12], "text": line}))),
        ),
        ("numbered", each_line(log, |n, line| format!("{n:6}\t{line}"))),
        ("varying-margin", each_line(log, |n, line| format!("[{:x}] {line}", random(n / 5)))),
        ("trailer", each_line(log, |n, line| format!("{line}  pod=runner seq={n}"))),
        ("cat-A", each_line(log, |_, line| format!("{line}^M$"))),
        ("twice", each_line(log, |_, line| format!("{line}\n{line}"))),
        ("unindented", each_line(log, |_, line| line.trim().to_owned())),
        ("unfinished-line", log.replace("\npanic: ", "\nWaiting...panic: ")),
        ("mixed", each_line(log, |n, line| format!("{line}\nshop_till.b: token {SECRET} [{n}s]"))),
        ("newest-first", prefixed(log, clock).lines().rev().flat_map(|l| [l, "\n"]).collect()),
        ("one-line", log.replace('\n', " ")),
        ("broken-80", broken_at(80, log)),
        ("broken-100", broken_at(100, &spaces)),
        ("broken-padded", each_line(&broken_at(120, &spaces), |_, line| format!("{line:120}\r"))),
        ("broken-with-margin", broken_at(80, &prefixed(log, clock))),
        ("broken-within-margin", prefixed(&broken_at(80, &spaces), clock)),
        ("cut-at-140", each_line(log, |_, line| line.chars().take(140).collect())),
        (
            "hclog",
            each_line(log, |_, line| json!({"@caller": "a/b.go:1", "@message": line}).to_string()),
        ),
        ("docker", each_line(log, |_, line| json!({"log": format!("{line}\n")}).to_string())),
        (
            "any-field",
            each_line(log, |n, line| {
                json!({"id": format!("{:x}", random(n)), "out": line}).to_string()
            }),
        ),
        (
            "pretty-records",
            format!(
                "{:#}",
                log.lines()
                    .map(|l| json!({"message": l, "time": 1}))
                    .collect::<serde_json::Value>()
            ),
        ),
        ("array", json!({"stderr_lines": log.lines().collect::<Vec<_>>()}).to_string()),
        ("logfmt", each_line(log, |_, line| format!("level=info msg={} job=7", quoted(line)))),
        ("csv", each_line(log, |n, line| format!("{n},\"{}\",eu", line.replace('"', "\"\"")))),
        ("string", json!({"stderr": log, "token": SECRET}).to_string()),
        ("string-in-string", json!({"body": json!({"stderr": log}).to_string()}).to_string()),
        ("broken-string", quoted(log).replacen("panic: inter", "panic: inter\n", 1)),
        ("escaped-with-margin", prefixed(log, clock).replace('\n', "\\n")),
        ("python", format!("CalledProcessError(b'{}')", log.escape_debug())),
        ("syslog", format!("host tf[7]: {}", log.replace('\n', "#012").replace('\t', "#011"))),
        ("workflow-command", format!("::debug::stderr: {}", log.replace('\n', "%0A"))),
        ("url", format!("?body={}", utf8_percent_encode(log, NON_ALPHANUMERIC))),
        (
            "teamcity",
            format!(
                "##teamcity[message text='{}']",
                log.replace('\n', "|n").replace('[', "|[").replace(']', "|]")
            ),
        ),
        ("xml", format!("<failure message=\"{}\"/>", html(log).replace('\n', "&#xA;"))),
        (
            "html",
            each_line(&html(log), |_, line| format!("<div><b>{line}</b></div>")).replace('\n', ""),
        ),
        (
            "markdown-escaped",
            log.replace('*', "\\*").replace('_', "\\_").replace('[', "\\[").replace(']', "\\]"),
        ),
        (
            "markdown-links",
            each_line(log, |_, line| linked(line, |path| format!("[{path}](http://{path})"))),
        ),
        (
            "chat-links",
            each_line(log, |_, line| linked(line, |path| format!("<http://{path}|{path}>"))),
        ),
        ("line-number-links", log.replace(".go:128", ".go:1[28](https://ci.example/job#L28)")),
        ("masked-words", log.replace("terraform", "***").replace("{}", "***")),
        ("bug-report", format!("# It crashes\n\nMy token is {SECRET}.\n\n```\n{log}```\n\nWhy?\n")),
        ("windows", log.replace("\tgithub.com", "\tC:/Users/A B/go/pkg/mod/github.com")),
    ]
}

fn binary_forms(log: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", log.replace('\n', "\r\n"));
    let long_name = format!("{}/apply.log", "jobs".repeat(40));
    vec![
        ("bom", marked.clone().into()),
        ("utf16le", utf16(&marked, u16::to_le_bytes)),
        ("utf16be", utf16(&marked, u16::to_be_bytes)),
        ("utf16-unmarked", utf16(log, u16::to_le_bytes)),
        ("utf16-appended", [b"Starting\r\n", &*utf16(log, u16::to_le_bytes)].concat()),
        ("among-junk", [&[0xc3, 0, 0xff, 7, b'\n'], log.as_bytes(), &[0xfe; 99]].concat()),
        ("gz", gzip(log)),
        (
            "gz-members",
            [gzip(&log.as_bytes()[..log.len() / 2]), gzip(&log.as_bytes()[log.len() / 2..])]
                .concat(),
        ),
        ("zip", zip(&[("1_init.txt", b"ok"), ("2_apply.txt.gz", &gzip(log))])),
        ("tgz", gzip(tar(&[("ok.log", b"ok"), (&long_name, log.as_bytes())]))),
    ]
}

fn assert_every_form_is_one_crash(message: &str) {
    let log = crashed_apply(&trace(message, "(*Basket[...]).expandItems.func2", 7));
    let scratch = Scratch::new();
    let text = text_forms(&log).into_iter().map(|(name, text)| (name, text.into_bytes()));
    let forms: Vec<_> = text.chain(binary_forms(&log)).collect();
    forms.iter().for_each(|(name, content)| scratch.write(&format!("logs/{name}"), content));

    let outcome = scratch.triage("logs --format json").failed().never_says(SECRET);
    let found = groups(&outcome);
    let strays: Vec<_> = found
        .iter()
        .skip(1)
        .map(|g| json!([g["sources"], g["message"], g["function"]]).to_string())
        .collect();
    assert!(strays.is_empty(), "{}", strays.join("\n"));
    let sources = found[0]["sources"].as_array().unwrap().iter();
    let sources: Vec<_> = sources.map(|s| s.as_str().unwrap().split('!').next().unwrap()).collect();
    let names = forms.iter().map(|(name, _)| format!("logs/{name}"));
    assert_eq!(names.filter(|name| !sources.contains(&&**name)).collect::<Vec<_>>(), [""; 0]);
    let function = format!("{PACKAGE}.(*Basket[...]).expandItems.func2");
    assert_has(
        &found[0],
        json!({"count": forms.len(), "function": function, "line": 128, "providers": {"shop": ["1.2.3"]}}),
    );
}

#[test]
fn a_type_assertion_is_one_crash_in_every_form() {
    assert_every_form_is_one_crash(ASSERTION);
}

#[test]
fn a_signal_is_one_crash_in_every_form() {
    assert_every_form_is_one_crash(NIL);
}

#[test]
fn an_explicit_panic_is_one_crash_in_every_form() {
    assert_every_form_is_one_crash(&format!(
        "basket \"{SECRET}\" has 3 items, and none can be sold before the shop has opened its doors to the public"
    ));
}

#[test]
fn a_healthy_log_is_clean_in_every_form() {
    let scratch = Scratch::new();
    let log = healthy(3000) + "+ description = \"Don't panic: it retries\"\nkernel.panic: 10\n";
    for (name, content) in text_forms(&log) {
        scratch.write(name, content);
    }
    scratch.triage(".").passed().says("No crashes");
}

#[test]
fn a_trace_is_found_wherever_the_reads_of_a_long_log_fall() {
    let (scratch, filler) = (Scratch::new(), healthy(140_000));
    for n in 0..24 {
        let start = &filler[..filler[..(128 << 10) - n * 150].rfind('\n').unwrap() + 1];
        scratch.write(&format!("{n}.log"), format!("{start}{}{}", crash(), &filler[..4000]));
    }
    assert_has(&only(scratch.groups(".")), json!({"count": 24, "versions": ["1.2.3"]}));
}

#[test]
fn reads_standard_input() {
    let scratch = Scratch::with("a.zip", zip(&[("a.log", crash().as_bytes())]));
    scratch.shell("cat a.zip | tfbrace triage").finish().failed().says("<stdin>!/a.log:16");
    scratch.triage("- < a.zip").failed().says("cart.expandItems");
}

#[test]
fn says_so_when_it_waits_for_a_silent_pipe() {
    let scratch = Scratch::new();
    let mut running = scratch.shell("tfbrace triage").spawn();
    running.wait_for("Waiting for standard input");
    running.type_in(&crash());
    running.finish().failed();
}

#[test]
fn long_work_shows_progress_on_a_terminal() {
    let scratch = Scratch::with("a.log", crash());
    let script =
        "{ while [ ! -e seen ]; do echo working; sleep 0.1; done; cat a.log; } | tfbrace triage -";
    let running = scratch.shell(script).env("TERM", "xterm").spawn_on_terminal();
    running.wait_for("B read");
    scratch.write("seen", "");
    running.finish().failed().says("cart.expandItems");
}
