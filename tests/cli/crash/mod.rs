//! A crash becomes one diagnostic and a report, and the command goes on.

mod cascade;
#[cfg(target_os = "linux")]
mod contained;
mod deaths;
mod every_call;
mod phases;
#[cfg(target_os = "linux")]
mod recovery;
mod reference;
mod restart;
#[cfg(target_os = "linux")]
mod stalls;

use serde_json::Value;

use crate::support::{Project, wait_until};

pub const PING: &str = "action \"faulty_ping\" \"a\" {\n config { name = \"a\" }\n}\n";
pub const LIST: &str =
    "list \"faulty_item\" \"a\" {\n provider = faulty\n config { name = \"a\" }\n}\n";

/// `faulty_object.n[0]` and so on, named `n0` and so on.
pub fn objects(count: usize, body: &str) -> String {
    format!(
        "resource \"faulty_object\" \"n\" {{\ncount = {count}\nname = \"n${{count.index}}\"\n{body}\n}}\n"
    )
}

/// The address of one of `objects`, from its name.
#[cfg(target_os = "linux")]
pub fn address(name: &str) -> String {
    format!("faulty_object.n[{}]", &name[1..])
}

/// The same, of the type `faulty_other`, named `o0` and so on.
pub fn others(count: usize, body: &str) -> String {
    objects(count, body)
        .replace("\"faulty_object\" \"n\"", "\"faulty_other\" \"o\"")
        .replace("\"n$", "\"o$")
}

/// How many objects the API has that the state lacks.
pub fn orphans(project: &Project) -> usize {
    let recorded = Vec::from_iter(project.instances().into_values());
    let is_recorded = |name: &Value| recorded.iter().any(|it| it["attributes"]["name"] == *name);
    project.api.objects().values().filter(|object| !is_recorded(&object["name"])).count()
}

/// Keeps the provider at this point until tfbrace has dealt with a crash.
pub fn hold_until_reported(project: &Project, at: &str) {
    let (at, reports) = (at.to_owned(), project.dir.join(".tfbrace/crashes"));
    project.api.script(move |_, call| {
        if call.is(&at) {
            wait_until("a crash report", || reports.exists());
        }
        None
    });
}
