//! Reference crash 5: hashicorp/vsphere pairs disk groups wrongly on every update.
//!
//! Groups are written as `"A B12"`: the cache disk A with the storage disk A1, and B with B1 and B2.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{Cli, Project, Provider, Reply};
use crate::{APPLY, EMPTY_PLAN};

const PANIC: &str = "slice bounds out of range [:1] with capacity 0";

fn cluster(name: &str, groups: &str) -> String {
    let block = |group: &str| {
        let (cache, disks) = group.split_at(1);
        let disks = if disks.is_empty() { "1" } else { disks };
        let storage: Vec<_> = disks.chars().map(|disk| format!("{cache}{disk}")).collect();
        format!("vsan_disk_group {{\ncache = {cache:?}\nstorage = {storage:?}\n}}\n")
    };
    let blocks: String = groups.split_whitespace().map(block).collect();
    format!(
        "resource \"vsphere_compute_cluster\" \"a\" {{\nname = {name:?}\n\
         datacenter_id = \"datacenter-1\"\nvsan_enabled = true\n{blocks}}}"
    )
}

/// A cluster named "a" with these groups. The API lists groups by the name of their cache disk.
fn created(cli: Cli, groups: &str) -> Project {
    created_by(Provider::fixture("reference/vsphere", "hashicorp/vsphere", "2.2.0"), cli, groups)
}

fn created_by(provider: Provider, cli: Cli, groups: &str) -> Project {
    let project = Project::new(cli, provider, &cluster("a", groups));
    let hosts = Mutex::new(BTreeMap::<String, BTreeSet<String>>::new());
    project.api.route(move |_, request| {
        let mut hosts = hosts.lock();
        let cache = request.body["cache"].as_str().unwrap_or_default().to_owned();
        let disks: BTreeSet<String> =
            serde_json::from_value(request.body["storage"].clone()).unwrap_or_default();
        match request.path.strip_prefix("/vsan")? {
            "/initialize" => hosts.entry(cache).or_default().extend(disks),
            "/remove" if cache.is_empty() => {
                hosts.values_mut().for_each(|own| *own = &*own - &disks)
            }
            "/remove" => drop(hosts.remove(&cache)),
            _ => {}
        }
        let listed = hosts.iter().map(|(cache, disks)| json!({"cache": cache, "storage": disks}));
        Some(Reply::ok(listed.collect()))
    });
    project.stock(APPLY).passed();
    project.api.reset();
    project
}

/// Such as `remove B1`.
fn disk_calls(project: &Project) -> Vec<String> {
    let ledger = project.api.ledger().into_iter();
    let calls = ledger.filter_map(|request| {
        let verb = request.path.strip_prefix("/vsan/")?;
        Some(format!("{verb} {}", request.body["storage"][0].as_str()?))
    });
    calls.collect()
}

fn saved_groups(project: &Project) -> String {
    let groups = project.attributes("vsphere_compute_cluster.a")["vsan_disk_group"].clone();
    let caches = groups.as_array().unwrap().iter().map(|group| group["cache"].as_str().unwrap());
    caches.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn the_stock_provider_panics() {
    let project = created(Cli::terraform(), "A B C");
    for order in ["C A B", "B A C"] {
        project.configure(&cluster("a", order));
        project.stock(APPLY).failed().says(PANIC).says("DropSliceItem").says("updateVsanDisks");
        assert_eq!(disk_calls(&project), [""; 0]);
    }
}

#[test]
fn the_stock_provider_loses_data_when_it_does_not_panic() {
    let rows: [(_, _, &[_]); 8] = [
        ("A B C", "A B C", &["remove B1", "initialize B1"]),
        ("A B C", "", &["remove B1", "initialize B1"]),
        ("A B C", "A C B", &["remove B1"]),
        ("A B C", "B C A", &["remove B1"]),
        ("A B C", "C B A", &["remove B1"]),
        ("A B", "A B C", &[]),
        ("A", "B A", &[]),
        ("A1", "A2", &[]),
    ];
    for (before, after, calls) in rows {
        let project = created(Cli::terraform(), before);
        project.configure(&cluster("renamed", after));
        project.stock(APPLY).passed();
        assert_eq!(disk_calls(&project), calls, "from {before} to {after}");
    }
}

#[test]
fn a_permutation_gives_an_empty_plan() {
    for cli in Cli::both() {
        let project = created(cli, "A B C");
        for order in ["A C B", "B A C", "B C A", "C A B", "C B A"] {
            project.configure(&cluster("a", order));
            project.guarded(EMPTY_PLAN).passed();
        }
    }
}

#[test]
fn an_unrelated_update_makes_no_disk_call() {
    for cli in Cli::both() {
        let project = created(cli, "A B C");
        for (name, order) in [("b", "A B C"), ("c", "C A B"), ("d", "A C B"), ("e", "")] {
            project.configure(&cluster(name, order));
            project.guarded(APPLY).passed();
            assert_eq!(project.api.object("/cluster"), Some(json!(name)));
            assert_eq!(disk_calls(&project), [""; 0]);
            assert_eq!(saved_groups(&project), "ABC");
            project.guarded(EMPTY_PLAN).passed();
        }
    }
}

#[test]
fn the_groups_stay_in_the_state_when_the_reply_lacks_them() {
    for (method, path, status, code) in [("PUT", "/cluster", 500, 1), ("GET", "/vsan", 200, 0)] {
        let project = created(Cli::terraform(), "A B C");
        project.api.reply(method, path, status, Value::Null);
        project.configure(&cluster("renamed", "A B C"));
        project.guarded(APPLY).exits(code);
        assert_eq!(disk_calls(&project), [""; 0]);
        assert_eq!(saved_groups(&project), "ABC");
    }
}

#[test]
fn a_change_that_would_go_wrong_is_refused_before_any_write() {
    let changes: [(_, &[_]); 3] = [
        ("A B C", &["A B C D", "A B", "A B12 C", "C A B D", "B"]),
        ("A B", &["A B C", "A12 B", "A B2"]),
        ("A12", &["B A12", "A13", "A3", "A134"]),
    ];
    for (before, afters) in changes {
        let project = created(Cli::terraform(), before);
        for after in afters {
            project.configure(&cluster("renamed", after));
            project.guarded(APPLY).failed().says("2.3.0").never_says("Provider crashed");
            assert_eq!(project.api.writes(), [""; 0], "from {before} to {after}");
        }
    }
}

#[test]
fn a_group_that_several_hosts_name_alike_must_be_listed_for_each() {
    let project = created(Cli::terraform(), "A");
    let group = json!({"cache": "A", "storage": ["A1"]});
    project.api.reply("GET", "/vsan", 200, json!([group, group, group]));
    project.guarded(APPLY).failed().says("once for each host");
    project.configure(&cluster("renamed", "A A A"));
    project.guarded(APPLY).passed();
    assert_eq!(disk_calls(&project), [""; 0]);

    project.configure(&cluster("renamed", "A"));
    project.stock(APPLY).passed();
    assert_eq!(disk_calls(&project), ["remove A1"]);
}

#[test]
fn a_change_that_works_passes_untouched() {
    let project = created(Cli::terraform(), "A");
    let steps: [(_, &[_]); 5] = [
        ("A B", &["initialize B1"]),
        ("A", &["remove B1"]),
        ("A12", &["initialize A2"]),
        ("A2", &["remove A1"]),
        ("C", &["remove A2", "initialize C1"]),
    ];
    for (groups, calls) in steps {
        project.api.reset();
        project.configure(&cluster("a", groups));
        project.guarded(APPLY).passed().never_says("Warning");
        assert_eq!(disk_calls(&project), calls, "to {groups}");
    }
}

#[test]
fn a_change_that_keeps_the_first_and_the_last_group_does_what_it_does_without_the_pack() {
    let changes: [(_, _, &[_]); 6] = [
        ("A B", "A B12", &["initialize B2"]),
        ("A B12", "A B", &["remove B2"]),
        ("A B", "B12 A", &["initialize B2"]),
        ("A C", "A B C", &["initialize B1"]),
        ("A B C", "A C", &["remove B1"]),
        ("A B", "A B", &[]),
    ];
    for (before, after, calls) in changes {
        for run in [Project::stock, Project::guarded] {
            let project = created(Cli::terraform(), before);
            project.configure(&cluster("renamed", after));
            run(&project, APPLY).passed().never_says("skip_unchanged");
            assert_eq!(disk_calls(&project), calls, "from {before} to {after}");
        }
    }
}

#[test]
fn a_group_that_two_hosts_name_alike_may_be_listed_once() {
    let project = created(Cli::terraform(), "A");
    let group = json!({"cache": "A", "storage": ["A1"]});
    project.api.reply("GET", "/vsan", 200, json!([group, group]));
    project.stock(APPLY).passed();
    project.guarded(APPLY).passed();
    assert_eq!(disk_calls(&project), [""; 0]);
}

#[test]
fn in_the_fixed_releases_only_the_order_is_ignored() {
    for (cli, version) in Cli::both().into_iter().zip(["2.3.0", "2.16.1"]) {
        let provider = Provider::fixture("reference/vsphere/fixed", "vmware/vsphere", version);
        let [project, control] =
            [(); 2].map(|()| created_by(provider.clone(), cli.clone(), "C A B"));
        control.stock(APPLY).passed();
        control.stock(EMPTY_PLAN).exits(2);
        project.guarded(EMPTY_PLAN).passed();

        for groups in ["C A B", "B C A", "D C A B", "C12 D A B", "D B", "B2 D"] {
            project.configure(&cluster(groups, groups));
            control.configure(&cluster(groups, groups));
            project.guarded(APPLY).passed();
            control.stock(APPLY).passed();
            let [ours, theirs] = [&project, &control].map(|it| BTreeSet::from_iter(disk_calls(it)));
            assert_eq!(ours, theirs, "to {groups}");
            project.guarded(EMPTY_PLAN).passed();
        }
        assert_eq!(saved_groups(&project), "BD");
    }
}

#[test]
fn create_and_destroy_are_left_alone() {
    let project = created(Cli::terraform(), "");
    project.stock("destroy -auto-approve").passed();
    project.configure(&cluster("a", "C A B"));
    project.guarded(APPLY).passed().never_says("Warning");
    assert_eq!(disk_calls(&project), ["initialize C1", "initialize A1", "initialize B1"]);
    project.guarded("destroy -auto-approve").passed();
    assert_eq!(project.api.object("/cluster"), None);
}

#[test]
fn the_release_that_always_panics_is_refused() {
    let provider = Provider::fixture("reference/vsphere", "vmware/vsphere", "2.1.0");
    let project = Project::new(Cli::terraform(), provider, &cluster("a", ""));
    project.guarded("plan").failed().says("every create and update");
}
