//! Released providers, with the stock CLI as the judge.

use std::time::Duration;

use crate::support::{Cli, Provider};
use crate::{project, scan, stock};

#[test]
#[ignore = "run by make test-field"]
fn each_finding_in_consul_crashes_the_stock_cli() {
    let provider = Provider::released("hashicorp/consul", "2.23.0");
    let project = project(&provider);
    let command = project.command("tfbrace scan hashicorp/consul --set address=127.0.0.1:1");
    command.patience(Duration::from_secs(600)).finish().exits(1).says("(100%)");
    assert!(project.reports().len() >= 10);
    for report in project.reports() {
        stock::crashes_alike(&project, &report, Cli::terraform(), &provider);
    }
}

#[test]
#[ignore = "run by make test-field"]
fn the_time_limit_ends_the_scan_of_a_large_provider() {
    let provider = Provider::released("hashicorp/google", "7.33.0");
    let project = project(&provider);
    scan(&project, &provider, "--time-limit 30").says("The time limit came after");
    project.leaves_no_process();
}
