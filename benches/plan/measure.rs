//! Runs one workload in each of its ways, in turns.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::memory;
use super::support::{Cli, Project, Run};
use super::workloads::{Measure, Way, Workload};

/// Seconds or megabytes, one for each round.
pub type Samples = BTreeMap<Way, Vec<f64>>;

pub fn all(workload: &Workload, cli: Cli, rounds: usize) -> Samples {
    let project = workload.prepare(cli);
    let installed = |line: &str| {
        project.command(line).env("TF_CLI_CONFIG_FILE", project.root().join("installed.tfrc"))
    };
    installed("tfbrace install --all").finish().passed();
    let command = |way, round: usize| {
        let stock = || project.command(workload.line);
        let guarded = || project.command(&format!("tfbrace run -- {}", workload.line));
        workload.reset(&project);
        match way {
            Way::Stock => stock(),
            Way::LogsOff => stock().env("TF_LOG_SDK", "off"),
            Way::Run => guarded(),
            Way::Install => installed(workload.line),
            Way::NewJob => guarded().env("CI_JOB_ID", round.to_string()),
            Way::Cold => {
                guarded().env("TFBRACE_CACHE_DIR", project.root().join(format!("cold{round}")))
            }
            Way::Rehearse => guarded().env("TFBRACE_REHEARSE", "on"),
        }
    };

    // These fill the cache, and read the provider into the page cache.
    command(Way::Run, 0).finish().passed();
    command(Way::Install, 0).finish().passed();
    if workload.ways().any(|way| way == Way::Rehearse) {
        // A change that is not tried costs no time.
        command(Way::Rehearse, 0).finish().passed().says("; 0 could not be tried");
    }
    let mut samples = Samples::new();
    for round in 0..rounds {
        for way in workload.ways() {
            let sample = once(workload.measure, &project, command(way, round));
            samples.entry(way).or_default().push(sample);
        }
    }
    samples
}

fn once(measure: Measure, project: &Project, run: Run) -> f64 {
    let mut command: Command = run.command;
    let begun = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    let peak = (measure == Measure::Memory).then(|| memory::peak(project, &mut child));
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    let took = begun.elapsed().as_secs_f64();
    // Under `install`, a server outlives the CLI for a moment, and must not count for the next.
    project.leaves_no_process();
    peak.unwrap_or(took)
}
