//! Finds the valid configurations of one type, into which the shapes are then put.

use std::collections::HashMap;

use super::cli_calls::TryOutcome;
use super::draft::{self, Route};
use super::learn::{Lessons, Pin};
use super::prober::{Halt, Prober};
use crate::provider::Crash;
use crate::value::{Block, Field, Name, Value};

/// Of the fields that are set, one at a time, to get a configuration past a crash.
const MOST_DETOURS: usize = 48;

/// What is known of one type. It is kept from round to round.
#[derive(Default)]
pub struct Knowledge {
    pub lessons: Lessons,
    /// For a block, the smallest valid configuration that has it.
    least: HashMap<Route, Option<Value>>,
    /// That with as many attributes as the provider takes together, in it and in the blocks around it.
    full: HashMap<Route, Option<Value>>,
    /// How far the smallest configuration of all gets.
    pub base: Option<TryOutcome>,
}

impl Knowledge {
    /// The smallest valid configuration.
    pub fn example(&self) -> Option<&Value> {
        self.least.get(&Route::new())?.as_ref()
    }
}

pub struct Baselines<'a> {
    pub prober: Prober<'a>,
    pub known: &'a mut Knowledge,
}

impl<'a> Baselines<'a> {
    pub fn root(&self) -> &'a Block {
        self.prober.target.root()
    }

    /// Mends `start`, or else a block that has only what is required.
    pub async fn find_base(&mut self, start: Option<&Value>) -> Result<(), Halt> {
        let least = start.cloned().unwrap_or_else(|| self.known.lessons.least(&[], self.root()));
        let (config, outcome) = self.settle_past_crashes(least, &[]).await?;
        self.known.least.insert(Route::new(), outcome.is_valid().then_some(config));
        self.known.base = Some(outcome);
        Ok(())
    }

    pub async fn least(&mut self, block: &[Name]) -> Result<Option<Value>, Halt> {
        let mut found = self.known.example().cloned();
        for route in (1..=block.len()).map(|length| &block[..length]) {
            let Some((around, field)) = found.zip(draft::field_at(self.root(), route)) else {
                return Ok(None);
            };
            if !self.known.least.contains_key(route) {
                let mut config = Some(around.clone());
                if draft::get(self.root(), &around, route).is_none() {
                    let with_block = self.with_usual(&around, route, field);
                    let (settled, outcome) = self.settle_past_crashes(with_block, route).await?;
                    config = outcome.is_valid().then_some(settled);
                }
                self.known.least.insert(route.into(), config);
            }
            found = self.known.least[route].clone();
        }
        Ok(found)
    }

    pub async fn full(&mut self, block: &[Name]) -> Result<Option<Value>, Halt> {
        if let Some(known) = self.known.full.get(block) {
            return Ok(known.clone());
        }
        let Some(least) = self.least(block).await? else { return Ok(None) };
        let mut config = least.clone();
        for outer in (0..=block.len()).map(|length| &block[..length]) {
            // What was refused in the blocks around it stays out.
            let refused = self
                .known
                .full
                .get(outer)
                .map(|full| self.absent(full.as_ref().unwrap_or(&least), outer));
            for (route, field) in self.absent(&least, outer) {
                if field.nested.is_none() && !refused.iter().flatten().any(|(it, _)| *it == route) {
                    config = self.with_usual(&config, &route, field);
                }
            }
        }
        let mut found = None;
        if config != least {
            let (config, outcome) = self.settle(config, Pin::Present(block)).await?;
            found = outcome.is_valid().then_some(config);
        }
        self.known.full.insert(block.into(), found.clone());
        Ok(found)
    }

    /// With the value that the provider has taken for the field, or else the first guess.
    pub fn with_usual(&self, config: &Value, route: &[Name], field: &Field) -> Value {
        draft::with(self.root(), config, route, &self.known.lessons.value(route, field))
    }

    pub async fn settle(
        &mut self,
        config: Value,
        pin: Pin<'_>,
    ) -> Result<(Value, TryOutcome), Halt> {
        self.prober.settle(config, pin, &mut self.known.lessons).await
    }

    /// The fields of a block that are left out, and could be set.
    fn absent(&self, config: &Value, block: &[Name]) -> Vec<(Route, &'a Field)> {
        let fields = draft::block_at(self.root(), block).into_iter().flat_map(draft::settable);
        let is_free = |(route, field): &(Route, &Field)| {
            let is_usable = !field.write_only && !self.known.lessons.is_hopeless(route);
            is_usable && draft::get(self.root(), config, route).is_none()
        };
        fields.map(|(name, field)| (draft::join(block, name), field)).filter(is_free).collect()
    }

    /// A crash on something that is absent would hide every crash behind it. So each field that
    /// moves the crash is kept, in the block or in one that it holds.
    async fn settle_past_crashes(
        &mut self,
        config: Value,
        block: &[Name],
    ) -> Result<(Value, TryOutcome), Halt> {
        let mut now = self.settle(config, Pin::Present(block)).await?;
        let (mut detours, mut has_moved) = (Vec::new(), true);
        for _ in 0..MOST_DETOURS {
            let TryOutcome::Crashed(_, crash) = &now.1 else { break };
            if has_moved {
                let inner = draft::set_routes(self.root(), &now.0)
                    .into_iter()
                    .filter(|it| it.len() > block.len() && it.starts_with(block));
                detours = [block.to_vec()]
                    .into_iter()
                    .chain(inner)
                    .flat_map(|it| self.absent(&now.0, &it))
                    .collect();
                // Blocks are the likeliest, and are taken from the end.
                detours.sort_by_key(|(_, it)| {
                    (it.nested.is_some(), draft::element_type(&it.ty).is_some())
                });
            }
            let Some((route, field)) = detours.pop() else { break };
            let next =
                self.settle(self.with_usual(&now.0, &route, field), Pin::Present(&route)).await?;
            has_moved = match &next.1 {
                TryOutcome::Crashed(_, other) => !is_same_line(crash, other),
                outcome => outcome.is_valid(),
            };
            if has_moved {
                now = next;
            }
        }
        Ok(now)
    }
}

fn is_same_line(one: &Crash, other: &Crash) -> bool {
    one.trace.as_ref().map(|it| it.top()) == other.trace.as_ref().map(|it| it.top())
}
