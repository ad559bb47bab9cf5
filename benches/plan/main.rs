//! Whole commands on released providers: the stock CLI and tfbrace, in turns. It prints the tables
//! of the manual's page on performance.
//!
//!     cargo bench --bench plan [-- WORD...]
//!
//! With words, only the rows that hold them all in their group (`targets` or `others`), name or CLI
//! are measured. `ROUNDS` sets the rounds of every row.

mod apis;
mod measure;
mod memory;
mod modules;
#[path = "../../tests/cli/support/mod.rs"]
mod support;
mod tables;
mod workloads;

use std::time::Instant;

use support::Cli;
use workloads::GROUPS;

const CLIS: [(&str, &str, &str); 2] =
    [("terraform", "1.15.5", "Terraform"), ("tofu", "1.11.5", "OpenTofu")];

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let rounds = std::env::var("ROUNDS").ok().map(|text| text.parse().expect("a number of rounds"));
    for (group, workloads) in GROUPS {
        let mut rows = Vec::new();
        for workload in workloads {
            for (program, version, cli) in CLIS {
                let title = format!("{group}: {} ({program} {version})", workload.name);
                if words.iter().all(|word| title.contains(word)) {
                    let (begun, rounds) = (Instant::now(), rounds.unwrap_or(workload.rounds));
                    let samples = measure::all(workload, Cli::released(program, version), rounds);
                    eprintln!("{title} took {:.0?}", begun.elapsed());
                    rows.push(tables::Row { workload, cli, samples });
                }
            }
        }
        tables::print(&rows);
    }
}
