//! Every planted bug is found, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::Cli;
use crate::{blamed, project, scan, shop, stock};

fn planted(kit: &str) -> BTreeSet<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/scanned").join(kit);
    let files = fs::read_dir(folder).unwrap().map(|it| fs::read_to_string(it.unwrap().path()));
    let source = String::from_iter(files.map(Result::unwrap));
    let names = source.lines().filter_map(|line| line.strip_prefix("func ")?.split('(').next());
    names.filter(|name| name.starts_with("bug")).map(str::to_owned).collect()
}

fn finds_each_bug_and_the_stock_cli_meets_it(kit: &str, count: usize) {
    let provider = shop(kit, "shop");
    let project = project(&provider);
    scan(&project, &provider, "").exits(1).says(&format!("{count} new"));
    assert_eq!(blamed(&project), planted(kit));
    for (report, cli) in project.reports().iter().zip(Cli::both().into_iter().cycle()) {
        stock::crashes_alike(&project, report, cli, &provider);
    }
    project.leaves_no_process();
}

#[test]
fn each_bug_on_the_sdk_is_found() {
    finds_each_bug_and_the_stock_cli_meets_it("sdk", 20);
}

#[test]
fn each_bug_on_the_framework_is_found() {
    finds_each_bug_and_the_stock_cli_meets_it("framework", 7);
}

#[test]
fn nothing_is_found_where_there_is_no_bug() {
    for (kit, share) in [("sdk", "6 of 7 types (85%)"), ("framework", "1 of 1 types (100%)")] {
        let provider = shop(kit, "sound");
        let project = project(&provider);
        scan(&project, &provider, "").passed().says(share).says("No crashes");
        assert!(!project.dir.join(".tfbrace").exists());
    }
}

#[test]
fn a_finding_is_shrunk_and_has_its_cause() {
    let provider = shop("sdk", "shop");
    let project = project(&provider);
    let found = scan(&project, &provider, "--resource shop_filter").exits(1);
    found.says("statement[0].not[0].equals[0] is an empty block").never_says("retry");
    let [report] = &project.reports()[..] else { panic!("not one report") };
    let block = "resource \"shop_filter\" \"example\" {\n  statement {\n    not {\n      equals {}\n    }\n  }\n}\n";
    let fingerprint = report["fingerprint"].as_str().unwrap();
    assert!(project.read(format!(".tfbrace/crashes/{fingerprint}/main.tf")).ends_with(block));
    let bug_report = project.tfbrace(&format!("triage --bug-report {fingerprint}")).passed();
    assert!(bug_report.stdout.contains(block), "{bug_report}");
}
