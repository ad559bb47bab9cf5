//! Whole commands on released providers: the stock CLI and tfbrace, in turns.
//!
//!     cargo bench --bench plan [-- WORD...]
//!
//! With words, only the rows whose names hold them all are measured. `ROUNDS` sets the rounds.

mod memory;
#[path = "../../tests/cli/support/mod.rs"]
mod support;
mod workloads;

use std::process::Stdio;
use std::time::Instant;

use support::{Cli, Project};
use workloads::{WORKLOADS, Workload};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Stock,
    /// With `TF_LOG_SDK=off`, which a user can set without tfbrace.
    TunedStock,
    Run,
    /// With an empty cache.
    RunCold,
    /// With the cache of a job that had other credentials.
    RunFreshJob,
    Install,
    Rehearse,
}

const WAYS: [(Way, &str); 7] = [
    (Way::Stock, "stock"),
    (Way::TunedStock, "tuned stock"),
    (Way::Run, "run"),
    (Way::RunCold, "run, cold cache"),
    (Way::RunFreshJob, "run, new credentials"),
    (Way::Install, "install"),
    (Way::Rehearse, "run --rehearse"),
];

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let rounds =
        std::env::var("ROUNDS").map_or(3, |text| text.parse().expect("a number of rounds"));
    for workload in WORKLOADS {
        for (name, version) in [("terraform", "1.15.5"), ("tofu", "1.11.5")] {
            let title = format!("{} ({name} {version})", workload.name);
            if words.iter().all(|word| title.contains(word)) {
                println!("\n{title}");
                compare(workload, Cli::released(name, version), rounds * workload.rounds_factor);
            }
        }
    }
}

fn compare(workload: &Workload, cli: Cli, rounds: usize) {
    let project = workload.prepare(cli);
    let installed = project.root().join("installed.tfrc");
    project
        .command("tfbrace install --all")
        .env("TF_CLI_CONFIG_FILE", &installed)
        .finish()
        .passed();

    let mut jobs = 0;
    let mut start = |way| {
        jobs += 1;
        workload.reset(&project);
        command(&project, workload, way, jobs, &installed)
    };
    let is_wanted = |way| match way {
        Way::Stock | Way::Run | Way::Install => true,
        Way::Rehearse => workload.is_rehearsed,
        _ => workload.is_target,
    };
    let ways = Vec::from_iter(WAYS.into_iter().filter(|(way, _)| is_wanted(*way)));
    // This fills the cache, and reads the provider into the page cache.
    let warm_up = |command: support::Run| command.finish().passed();
    warm_up(project.guarded_command("providers schema -json"));
    warm_up(project.command("@CLI@ providers schema -json").env("TF_CLI_CONFIG_FILE", &installed));

    if workload.is_rehearsed {
        // A change that is not tried costs no time.
        let rehearsed = project.guarded_command(workload.arguments).env("TFBRACE_REHEARSE", "on");
        warm_up(rehearsed).says("; 0 could not be tried");
    }
    if workload.measures_memory {
        for (way, label) in ways {
            let begun = Instant::now();
            let peak = memory::peak(start(way)) >> 20;
            println!("  {label:22}{:8.3}s  {peak} MB at the peak", begun.elapsed().as_secs_f64());
        }
        return;
    }
    let mut round = |_| Vec::from_iter(ways.iter().map(|(way, _)| time(start(*way))));
    let times = Vec::from_iter((0..rounds).map(&mut round));
    let tuned = if workload.is_target { "times tuned stock's" } else { "" };
    println!("  {:22}{:>9}  {:24}{tuned}", "", "median", "times stock's speed");
    for (index, (_, label)) in ways.iter().enumerate() {
        let ratios = |base: usize| {
            let (median, least, most) =
                spread(times.iter().map(|round| round[base] / round[index]));
            format!("{median:.2} ({least:.2} to {most:.2})")
        };
        let (median, ..) = spread(times.iter().map(|round| round[index]));
        let tuned = if workload.is_target { ratios(1) } else { String::new() };
        println!("  {label:22}{median:8.3}s  {:24}{tuned}", ratios(0));
    }
}

fn command(
    project: &Project,
    workload: &Workload,
    way: Way,
    job: usize,
    installed: &std::path::Path,
) -> std::process::Command {
    let (stock, guarded) = (
        project.command(&format!("@CLI@ {}", workload.arguments)),
        project.guarded_command(workload.arguments),
    );
    let mut command = match way {
        Way::Stock => stock,
        Way::TunedStock => stock.env("TF_LOG_SDK", "off"),
        Way::Run => guarded,
        Way::RunCold => guarded.env("TFBRACE_CACHE_DIR", project.root().join(format!("cold{job}"))),
        Way::RunFreshJob => guarded
            .env("AWS_SESSION_TOKEN", format!("session-token-of-job-{job:012}"))
            .env("CI_JOB_ID", job.to_string()),
        Way::Rehearse => guarded.env("TFBRACE_REHEARSE", "on"),
        Way::Install => stock.env("TF_CLI_CONFIG_FILE", installed),
    }
    .command;
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn time(mut command: std::process::Command) -> f64 {
    let start = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?} failed");
    start.elapsed().as_secs_f64()
}

/// The median, the least and the most.
fn spread(values: impl Iterator<Item = f64>) -> (f64, f64, f64) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2], values[0], values[values.len() - 1])
}
