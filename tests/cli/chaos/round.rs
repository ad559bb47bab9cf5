//! One guarded command, with a random change to the configuration and random faults.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::dice::Dice;
use crate::support::{Call, Outcome, Project};

/// Three types, because crashes can stop further changes to their own, and two of them on an alias.
pub const CONFIG: &str = r#"
variable "wanted" { default = {} }
provider "faulty" { alias = "second" }
resource "faulty_object" "all" {
  for_each   = { for name, wanted in var.wanted : name => wanted if startswith(name, "object") }
  name       = each.key
  text       = each.value.text
  generation = each.value.generation
}
resource "faulty_other" "all" {
  provider   = faulty.second
  for_each   = { for name, wanted in var.wanted : name => wanted if startswith(name, "other") }
  name       = each.key
  text       = each.value.text
  generation = each.value.generation
}
resource "faulty_nested" "all" {
  provider   = faulty.second
  for_each   = { for name, wanted in var.wanted : name => wanted if startswith(name, "nested") }
  name       = each.key
  text       = each.value.text
  generation = each.value.generation
}
"#;

const PANICS: [&str; 7] = [
    "nil_dereference",
    "type_assertion",
    "index_out_of_range",
    "slice_bounds",
    "nil_map_write",
    "divide_by_zero",
    "explicit_panic",
];
const DEATHS: [&str; 7] = [
    "concurrent_map_access",
    "stack_overflow",
    "out_of_memory",
    "log_fatal",
    "exit",
    "terminate",
    "kill",
];
/// The text of an object that was there before, under the name of one that is to be created.
pub const FOREIGN: &str = "someone else's";
/// No command takes this long, short of a hang.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weather {
    /// Panics on handlers and in their waiters, which containment must make harmless to the rest.
    Panics,
    /// Those, panics on other goroutines, fatal errors, exits and kills.
    Anything,
    /// Panics with a lock held that the other changes need.
    HeldLocks,
    /// Anything, with containment off.
    Uncontained,
    /// Anything, in a refresh.
    Refresh,
}

impl Weather {
    /// Their number has no factor in common with that of the set-ups, so each meets each.
    pub const ALL: [Self; 7] = [
        Self::Panics,
        Self::Anything,
        Self::Panics,
        Self::Refresh,
        Self::HeldLocks,
        Self::Uncontained,
        Self::Anything,
    ];

    fn fault(self, dice: Dice) -> String {
        let panic = dice.with("panic").pick(&PANICS);
        match (self, dice.with("kind").below(5)) {
            (Self::HeldLocks, _) => format!("lock,{panic}"),
            (_, 2) => format!("{}:{panic}", dice.with("waiter").pick(&["retry", "impatient"])),
            (Self::Panics, _) | (_, 0) => panic.into(),
            (_, 1) => format!("goroutine:{panic}"),
            _ => dice.with("death").pick(&DEATHS).into(),
        }
    }
}

/// One of the objects that a round may change.
pub struct Object {
    pub name: String,
    /// In the state.
    pub address: String,
    /// In the API.
    pub path: String,
}

pub fn objects() -> impl Iterator<Item = Object> {
    ["object", "other", "nested"].into_iter().flat_map(|kind| {
        (0..14).map(move |index| {
            let name = format!("{kind}{index}");
            let address = format!("faulty_{kind}.all[{name:?}]");
            Object { address, path: format!("/faulty_{kind}/{name}"), name }
        })
    })
}

/// The point and the act of each fault that reached the provider, by object name.
pub type Faults = BTreeMap<String, (String, String)>;

pub struct Round {
    pub weather: Weather,
    pub parallelism: usize,
    /// The value of `FIXTURE_IDS`.
    pub ids: &'static str,
    /// What the stock CLI made of the same round.
    pub stock: Control,
    /// The attributes that the configuration asked for, by name.
    pub wanted: Value,
    /// The state's instances, without those that were gone from the API already.
    pub before: BTreeMap<String, Value>,
    pub faults: Faults,
    pub outcome: Outcome,
}

pub struct Control {
    pub orphans: usize,
    pub completed: usize,
}

impl Round {
    pub fn play(project: &Project, weather: Weather, dice: Dice) -> Self {
        project.api.reset();
        let mut before = project.instances();
        for Object { address, path, .. } in objects() {
            // The operator deletes the last round's orphans.
            if !before.contains_key(&address) {
                project.api.remove(&path);
            }
            if project.api.object(&path).is_none() {
                before.remove(&address);
            }
        }
        let wanted = configure(project, dice);
        let ids = dice.with("ids").pick(&["assigned", "assigned", "early", ""]);
        let parallelism = dice.with("parallelism").pick(&[4, 10, 30]);
        for Object { name, address, path } in objects().filter(|_| ids == "early") {
            if !project.instances().contains_key(&address)
                && dice.with((&name, "taken")).below(2) == 0
            {
                project.api.put(&path, json!({"name": name, "text": FOREIGN}));
            }
        }
        let command = if weather == Weather::Refresh {
            "-refresh-only -auto-approve"
        } else {
            project.stock("plan -out=saved").passed();
            "saved"
        };
        let play = |prefix: &str| {
            project.api.reset();
            let faults = Arc::<Mutex<Faults>>::default();
            let injected = faults.clone();
            project.api.script(move |_, call| acts(call, weather, dice, &mut injected.lock()));
            let line = format!("{prefix} @CLI@ apply -json -parallelism={parallelism} {command}");
            let apply = project.command(&line).env("FIXTURE_IDS", ids).patience(PATIENCE);
            let outcome = match weather {
                Weather::HeldLocks => apply.env("TFBRACE_STALL_SECONDS", "2"),
                Weather::Uncontained => apply.env("TFBRACE_CONTAIN", "off"),
                _ => apply,
            }
            .finish();
            (outcome, faults.lock().clone())
        };

        let stock = undone(project, || {
            let completed = play("").0.events("apply_complete").len();
            Control { completed, orphans: orphans(project).len() }
        });
        let (outcome, faults) = play("tfbrace run --");
        Self { weather, parallelism, ids, stock, wanted, before, faults, outcome }
    }
}

/// The addresses of the objects that the project has made, and that its state lacks.
pub fn orphans(project: &Project) -> Vec<String> {
    let state = project.instances();
    let is_own = |path: &str| project.api.object(path).is_some_and(|it| it["text"] != FOREIGN);
    let own = objects().filter(|object| is_own(&object.path));
    own.map(|object| object.address).filter(|address| !state.contains_key(address)).collect()
}

/// Puts the state and the API back as they were before `work`.
pub fn undone<T>(project: &Project, work: impl FnOnce() -> T) -> T {
    let file = project.dir.join("terraform.tfstate");
    let (state, remote) = (std::fs::read(&file), project.api.objects());
    let result = work();
    project.leaves_no_process();
    let _ = std::fs::remove_file(&file);
    state.iter().for_each(|state| project.write(&file, state));
    project.api.objects().keys().for_each(|path| project.api.remove(path));
    remote.into_iter().for_each(|(path, object)| project.api.put(&path, object));
    result
}

/// Against the last round, this makes a mix of creates, updates, replacements and deletes.
fn configure(project: &Project, dice: Dice) -> Value {
    let mut wanted = json!({});
    for Object { name, .. } in objects() {
        let dice = dice.with(&name);
        if dice.with("exists").below(4) > 0 {
            let text = format!("text {}", dice.with("text").below(1000));
            wanted[name] =
                json!({"text": text, "generation": dice.with("generation").pick(&[1, 1, 1, 2])});
        }
    }
    project.write("terraform.tfvars.json", json!({"wanted": wanted}).to_string());
    wanted
}

/// Changes take a while, so that many overlap. Each object has at most one fault in a round.
fn acts(call: &Call, weather: Weather, dice: Dice, faults: &mut Faults) -> Option<String> {
    let dice = dice.with((&call.point, &call.name));
    let (one_in, pause) = match call.point.as_str() {
        "create" | "update" | "delete" => (5, 300 + dice.with("pause").below(100)),
        "identified" => (3, 200 + dice.with("pause").below(200)),
        "created" | "updated" | "deleted" => (4, dice.with("pause").below(100)),
        "read" | "upgrade" if weather == Weather::Refresh => (5, dice.with("pause").below(50)),
        "validate" | "plan" | "upgrade" if !call.name.is_empty() => (60, 0),
        _ => return None,
    };
    let mut acts = format!("sleep:{pause}ms");
    // A call that is sent again, because its process was replaced, meets the same bug again.
    let is_due = |(point, _): &(String, String)| weather == Weather::Panics && *point == call.point;
    if dice.with("fault").below(one_in) == 0 && faults.get(&call.name).is_none_or(is_due) {
        let fault = weather.fault(dice);
        acts += &format!(",{fault}");
        faults.insert(call.name.clone(), (call.point.clone(), fault));
    } else if weather == Weather::HeldLocks && dice.with("lock").below(2) == 0 {
        acts += ",lock,unlock";
    }
    Some(acts)
}
