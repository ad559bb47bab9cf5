//! Seeded faults at random calls of real applies, with the state then held against the ledger.
//!
//! Each round is also played by the stock CLI, from the same state and with the same faults.
//!
//! The seed decides each round's changes and faults. Which calls overlap is left to the machine,
//! and the promises must hold for any order. `CHAOS_SEED` picks another seed.

mod audit;
mod dice;
mod round;

use std::collections::BTreeMap;

use parking_lot::Mutex;

use self::dice::Dice;
use self::round::{CONFIG, Round, Weather};
use crate::support::{self, Cli, Project, Provider};

/// How often each thing happened.
#[derive(Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, what: &str, count: usize) {
        *self.0.entry(what.into()).or_default() += count;
    }

    fn get(&self, what: &str) -> usize {
        self.0.get(what).copied().unwrap_or_default()
    }
}

/// The set-ups play side by side, and share the weathers out, until each has had its share of faults.
fn storm(setups: impl IntoIterator<Item = (Cli, Provider)>, faults: usize) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().expect("a number"));
    let (setups, tally) = (Vec::from_iter(setups), Mutex::new(Tally::default()));
    let play = |first: usize, cli: Cli, provider: Provider| {
        let project = Project::new(cli, provider, CONFIG);
        let mut injected = 0;
        for number in (first..).step_by(setups.len()) {
            if number >= Weather::ALL.len() && injected * setups.len() >= faults {
                break;
            }
            let weather = Weather::ALL[number % Weather::ALL.len()];
            let round = Round::play(&project, weather, Dice::new(seed).with(number));
            injected += round.faults.len();
            let broken = audit::broken_promises(&project, &round, &mut tally.lock());
            assert!(
                broken.is_empty(),
                "{}\nseed {seed}, round {number}, {weather:?}, faults {:?}\n{}\n{:#?}",
                broken.join("\n"),
                round.faults,
                round.outcome.stderr,
                project
                    .reports()
                    .iter()
                    .filter(|it| it["contained"] == false)
                    .map(death)
                    .collect::<Vec<_>>(),
            );
            audit::tears_down(&project);
        }
    };
    std::thread::scope(|scope| {
        for (first, (cli, provider)) in setups.iter().cloned().enumerate() {
            scope.spawn(move || play(first, cli, provider));
        }
    });
    let tally = tally.into_inner();
    tally.0.iter().for_each(|(what, count)| println!("{count:6} {what}"));
    assert!(tally.get("changes completed") > tally.get("changes completed under the stock CLI"));
}

fn death(report: &serde_json::Value) -> String {
    format!("{} {} {}", report["time"], report["exit"], report["trace"]["message"])
}

#[test]
fn a_quick_seed_breaks_no_promise() {
    storm(support::pairs(), 40);
}

#[test]
#[ignore = "run by make test-field"]
fn a_thousand_faults_break_no_promise() {
    storm(support::matrix(), 1000);
}
