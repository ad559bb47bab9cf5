//! Holds what the CLI reported and recorded against what the API saw.

use tfbrace::internals::protocol::{CRASHED, NOT_SENT};

use super::Tally;
use super::round::{FOREIGN, Object, Round, Weather, objects, orphans, undone};
use crate::support::Project;

/// Each change, with its point after the API write and its HTTP method.
const CHANGES: [(&str, &str, &str); 3] =
    [("create", "created", "POST"), ("update", "updated", "PUT"), ("delete", "deleted", "DELETE")];

pub fn broken_promises(project: &Project, round: &Round, tally: &mut Tally) -> Vec<String> {
    let (state, errors, writes) =
        (project.instances(), round.outcome.errors(), project.api.writes());
    let failures = round.outcome.events("apply_errored");
    let completions = round.outcome.events("apply_complete");
    let is_contained = round.weather == Weather::Panics && cfg!(target_os = "linux");
    let mut broken = Vec::new();
    if round.outcome.count("Plugin did not respond") + round.outcome.count("plugin crashed!") > 0 {
        broken.push("the CLI saw a crash".into());
    }
    if is_contained && round.outcome.count(&format!("{CRASHED} during")) > 0 {
        broken.push("a contained panic was not tied to its call".into());
    }
    let orphans = orphans(project);
    for kind in ["object", "other", "nested"] {
        let count = orphans.iter().filter(|it| it.starts_with(&format!("faulty_{kind}."))).count();
        if count > round.parallelism + 1 {
            broken.push(format!("{count} orphans of one type: more than were in flight, and one"));
        }
    }
    // Only a process that gets no last word cannot be read.
    let is_readable = cfg!(target_os = "linux")
        && round.weather != Weather::Uncontained
        && round.faults.values().all(|(_, act)| act != "kill");
    tally.add("orphans under the stock CLI", round.stock.orphans);
    tally.add("changes completed under the stock CLI", round.stock.completed);
    tally.add("commands", 1);
    tally.add("faults", round.faults.len());
    for (_, act) in round.faults.values() {
        tally.add(&format!("faults: {}", act.split([':', ',']).next().unwrap()), 1);
    }

    for Object { name, address, path } in objects() {
        let mut require = |holds: bool, promise: &str| {
            broken.extend((!holds).then(|| {
                let calls = project.api.all_calls().into_iter().filter(|call| call.name == name);
                let points = Vec::from_iter(calls.map(|it| format!("{} in {}", it.point, it.pid)));
                format!("{address}: {promise}\n{points:?}\n{:?}", errors.get(&address))
            }));
        };
        let (remote, recorded, error) =
            (project.api.object(&path), state.get(&address), errors.get(&address));
        // The CLI gives an error no address if its resource has left the configuration.
        let has_failed = error.is_some()
            || failures.iter().any(|event| event["hook"]["resource"]["addr"] == address);
        let fault_point = round.faults.get(&name).map(|(point, _)| point.as_str());
        let is_foreign = remote.as_ref().is_some_and(|object| object["text"] == FOREIGN);
        require(!is_foreign || recorded.is_none(), "someone else's object was recorded");
        tally.add("creates whose ID named someone else's object", is_foreign.into());
        let (mut was_deleted, mut was_created) = (false, false);

        for (change, after, method) in CHANGES {
            let sent = project.api.calls(&format!("{change}:{name}")).len();
            let written =
                writes.iter().filter(|write| **write == format!("{method} {path}")).count();
            let is_done = completions.iter().any(|event| {
                event["hook"]["resource"]["addr"] == address && event["hook"]["action"] == change
            });
            let points = [change, after, if change == "create" { "identified" } else { after }];
            require(sent <= 1 && written <= 1, "a change was sent twice");
            require(!is_done || written == 1, "a change was reported as done, but not made");
            require(
                !is_done || !fault_point.is_some_and(|point| points.contains(&point)),
                "a change that crashed was reported as done",
            );
            require(sent == 0 || is_done || has_failed, "a change ended in silence");
            require(
                sent == 0 || is_done || fault_point.is_some() || is_foreign || !is_contained,
                "a bystander of a contained panic failed",
            );
            if is_done && change != "delete" {
                let texts = [remote.as_ref(), recorded.map(|instance| &instance["attributes"])];
                let is_there = texts.iter().all(|seen| {
                    seen.is_some_and(|seen| seen["text"] == round.wanted[&name]["text"])
                });
                require(is_there, "a change that was reported as done is missing");
            }
            was_deleted |= is_done && change == "delete";
            was_created |= sent > 0 && change == "create";
            tally.add("changes sent", sent);
            tally.add("changes completed", is_done.into());
        }

        if let Some(before) = round.before.get(&address).filter(|_| !was_deleted) {
            let kept = recorded.is_some_and(|now| now["private"] == before["private"]);
            require(kept, "an object or its private data was lost from the state");
        }
        let is_tainted = recorded.is_some_and(|instance| instance["status"] == "tainted");
        tally.add("crashed creates recorded as tainted", (was_created && is_tainted).into());
        if orphans.contains(&address) {
            let had_its_id = !project.api.calls(&format!("identified:{name}")).is_empty();
            let qualifies = had_its_id && round.ids == "assigned";
            require(!(qualifies && is_readable), "an object whose ID qualifies was orphaned");
            require(error.is_some_and(|error| error.contains("import")), "an orphan was not named");
            let whose =
                if fault_point.is_some() { "their own fault" } else { "another call's death" };
            tally.add(&format!("orphans of {whose}, each named in an error"), 1);
        }
        let is_blamed = error.is_some_and(|error| error.starts_with(&format!("{CRASHED} while")));
        if is_contained {
            require(!is_blamed || fault_point.is_some(), "a bystander was blamed");
            let is_exempt = fault_point.is_none() || error.is_none() && has_failed;
            require(is_blamed || is_exempt, "a culprit was not named");
        }
        if was_deleted && !round.wanted[&name].is_null() && fault_point.is_none() {
            tally.add("healthy replacements begun", 1);
            // The CLI itself holds a create back if something that it depends on has failed.
            let is_refused = error.is_some_and(|error| error.starts_with(NOT_SENT));
            let by = if is_refused { "tfbrace" } else { "the CLI" };
            tally.add(&format!("healthy replacements cut short by {by}"), (!was_created).into());
        }
    }
    broken
}

/// A destroy after the round removes all that the state has.
pub fn tears_down(project: &Project) {
    let left = orphans(project);
    undone(project, || {
        project.api.reset();
        project.guarded("destroy -auto-approve").passed();
        assert_eq!((project.instances().len(), orphans(project)), (0, left));
    });
}
