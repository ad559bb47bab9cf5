//! `tfbrace triage` beside ripgrep and panicparse, on generated logs in the page cache.
//!
//!     cargo bench --bench triage

#[allow(dead_code)]
#[path = "../tests/triage/samples.rs"]
mod samples;
#[path = "../tests/cli/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use samples::{ASSERTION, REPORT, crashed_apply, healthy, trace};
use serde_json::json;

const MB: usize = 1_000_000;
const ROUNDS: usize = 5;
const PANICPARSE: &str = "github.com/maruel/panicparse/v2/cmd/pp@v2.5.0";

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    memory();
    few_crashes(scratch.path());
    many_files(&scratch.path().join("logs"));
    full_of_crashes(&scratch.path().join("crashes.log"));
    json_output(&scratch.path().join("apply.json"));
    many_reports(&scratch.path().join("reports"));
}

/// Writes a log with one crash in every 100 MB, and at least one.
fn write_log(mut out: impl Write, megabytes: usize) {
    let filler = healthy(MB);
    for n in 0..megabytes {
        out.write_all(filler.as_bytes()).unwrap();
        if n % 100 == 0 {
            out.write_all(crash(n).as_bytes()).unwrap();
        }
    }
}

fn crash(n: usize) -> String {
    crashed_apply(&trace(ASSERTION, &format!("expand{}", n % 50), n + 1))
}

fn triage(path: &Path) -> Command {
    let mut command = Command::new(support::TFBRACE);
    command.args(["triage", "--format", "json"]).arg(path);
    command
}

fn on_one_core(mut command: Command) -> Command {
    command.env("RAYON_NUM_THREADS", "1");
    command
}

/// A fast run that misses crashes is worth nothing.
fn assert_finds(path: &Path, crashes: usize) {
    let output = triage(path).output().unwrap();
    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let groups = found["groups"].as_array().unwrap().iter();
    assert_eq!(groups.map(|group| group["count"].as_u64().unwrap()).sum::<u64>(), crashes as u64);
}

/// The median seconds of each command, run in turns.
fn race<const N: usize>(mut commands: [Command; N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            let status = command.stdout(Stdio::null()).status().unwrap();
            times.push(start.elapsed().as_secs_f64());
            assert!(matches!(status.code(), Some(0 | 1)), "{command:?}: {status}");
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn speed(path: &Path, seconds: f64) -> String {
    format!("{seconds:.3} s, {:.2} GB/s", path.metadata().unwrap().len() as f64 / seconds / 1e9)
}

fn panicparse() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("panicparse");
    let mut go = Command::new(support::tool("go"));
    go.args(["install", PANICPARSE]).env("GOBIN", &folder).env("CGO_ENABLED", "0");
    assert!(go.status().unwrap().success(), "{PANICPARSE} cannot be installed");
    folder.join("pp")
}

fn few_crashes(folder: &Path) {
    let log = folder.join("few.log");
    write_log(File::create(&log).unwrap(), 500);
    assert_finds(&log, 5);
    let rg = |option| {
        let mut rg = Command::new(support::conda_program("ripgrep", "15.2.0", "rg"));
        rg.args(["--no-config", option, "--fixed-strings", "panic: "]).arg(&log);
        rg
    };
    let mut pp = Command::new(panicparse());
    // These keep it from looking for the provider's source.
    pp.args(["-parse=false", "-rebase=false"]).arg(&log);
    let [ours, numbering, counting, pp] = race([on_one_core(triage(&log)), rg("-n"), rg("-c"), pp]);
    println!("A 500 MB log with 5 crashes, on one core");
    println!("  tfbrace     {}", speed(&log, ours));
    for (name, rg) in [("rg -n", numbering), ("rg -c", counting)] {
        println!("  {name:11} {}; tfbrace takes {:.2} times as long", speed(&log, rg), ours / rg);
    }
    println!("  panicparse  {}; tfbrace is {:.1} times as fast", speed(&log, pp), pp / ours);
    fs::remove_file(log).unwrap();
}

fn many_files(folder: &Path) {
    fs::create_dir(folder).unwrap();
    for n in 0..100 {
        write_log(File::create(folder.join(format!("{n}.log"))).unwrap(), 5);
    }
    assert_finds(folder, 100);
    let [one, all] = race([on_one_core(triage(folder)), triage(folder)]);
    let cores = std::thread::available_parallelism().unwrap();
    println!("100 logs of 5 MB, with a crash in each");
    println!("  {one:.3} s on one core, {all:.3} s on {cores}: {:.2} times as fast", one / all);
    fs::remove_dir_all(folder).unwrap();
}

fn full_of_crashes(log: &Path) {
    const CRASHES: usize = 20_000;
    fs::write(log, (0..CRASHES).map(crash).collect::<String>()).unwrap();
    assert_finds(log, CRASHES);
    let [seconds] = race([triage(log)]);
    println!("A log of nothing but {CRASHES} crashes");
    println!("  {}, {:.0} crashes a second", speed(log, seconds), CRASHES as f64 / seconds);
}

/// Each start and end of a change is parsed, to follow what is in flight.
fn json_output(log: &Path) {
    let records = (0..1000).flat_map(|n| {
        let address = format!("module.store.shop_basket.b[{n}]");
        ["refresh_start", "refresh_complete", "apply_start", "apply_complete"].map(|kind| {
            let resource = json!({
                "addr": address, "module": "module.store", "resource": format!("shop_basket.b[{n}]"),
                "implied_provider": "shop", "resource_type": "shop_basket", "resource_name": "b", "resource_key": n,
            });
            let record = json!({
                "@level": "info", "@message": format!("{address}: Modifying..."), "@module": "terraform.ui",
                "@timestamp": "2027-01-01T10:11:12.123456Z", "hook": {"resource": resource, "action": "update"}, "type": kind,
            });
            format!("{record}\n")
        })
    });
    fs::write(log, records.collect::<String>().repeat(100) + &crash(0)).unwrap();
    assert_finds(log, 1);
    let [seconds] = race([triage(log)]);
    println!("The -json output of 100,000 changes, with one crash\n  {}", speed(log, seconds));
}

fn many_reports(folder: &Path) {
    const REPORTS: usize = 10_000;
    fs::create_dir(folder).unwrap();
    for n in 0..REPORTS {
        let report = REPORT.replace("3f9a1c07b2de", &format!("{:012x}", n % 50));
        // Copies of one report would count as one crash.
        let time = format!("{:02}:{:02}:{:02}", n / 3600, n / 60 % 60, n % 60);
        fs::write(folder.join(format!("{n}.json")), report.replace("10:11:12", &time)).unwrap();
    }
    assert_finds(folder, REPORTS);
    let [seconds] = race([triage(folder)]);
    println!("{REPORTS} reports\n  {seconds:.3} s");
}

/// It must come first: the figure is the largest of all the children that have ended.
fn memory() {
    let mut command = triage(Path::new("-"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    write_log(child.stdin.take().unwrap(), 5000);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    // SAFETY: all zeros are a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    println!("A 5 GB log on standard input");
    println!("  {:.1} MB of memory at most", usage.ru_maxrss as f64 * unit / 1e6);
}
