//! Takes one type through the rounds of a scan, and remembers what it has learnt between them.

use std::collections::HashMap;

use super::cli_calls::TryOutcome;
use super::draft::{self, Route};
use super::findings::{Case, identity};
use super::learn::{Lessons, Pin, quoted_words};
use super::prober::{Halt, Prober};
use super::shapes;
use crate::protocol::Subject;
use crate::value::{Block, Field, Name, Type, Value};

/// Of the fields that are set, one at a time, to get a configuration past a crash.
const MOST_DETOURS: usize = 16;
const MOST_JSON_KEYS: usize = 6;

/// Every type gets one round before any gets the next, and the early ones find the most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// The smallest configuration that the provider takes.
    Base,
    /// Each block with as little as possible in it, or nothing, and `""` in each list.
    Empty,
    /// Nulls, empty collections, and each block with all its attributes.
    Null,
    Update,
    /// Each attribute alone and with each of its values, and the empty shapes beside all of them.
    Variety,
}

pub const ROUNDS: [Round; 5] =
    [Round::Base, Round::Empty, Round::Null, Round::Update, Round::Variety];

/// What is known of one type.
#[derive(Default)]
pub struct Knowledge {
    lessons: Lessons,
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

pub struct Explorer<'a> {
    pub prober: Prober<'a>,
    pub known: &'a mut Knowledge,
    /// The provider block's smallest configuration has these, for the others it is empty.
    pub start: Option<&'a Value>,
    pub seed: u64,
}

impl<'a> Explorer<'a> {
    pub async fn explore(&mut self, round: Round) -> Result<(), Halt> {
        let is_updatable = self.prober.target.subject == Subject::Resource
            && self.known.base.as_ref().is_some_and(TryOutcome::may_succeed);
        match round {
            Round::Base => return self.find_base().await,
            Round::Null => drop(self.full(&[]).await?),
            Round::Update if !is_updatable => return Ok(()),
            _ => {}
        }
        for route in shapes::places(self.root(), self.seed) {
            let (Some(field), Some((_, outer))) =
                (draft::field_at(self.root(), &route), route.split_last())
            else {
                continue;
            };
            let Some(around) = self.least(outer).await? else { continue };
            match round {
                Round::Base => {}
                Round::Empty => self.try_empty(&around, &route, field).await?,
                Round::Null => self.try_nulls(&around, &route, field).await?,
                Round::Update => self.try_updates(&around, &route, field).await?,
                Round::Variety => self.try_variety(&around, &route, field).await?,
            }
        }
        Ok(())
    }

    fn root(&self) -> &'a Block {
        self.prober.target.root()
    }

    async fn find_base(&mut self) -> Result<(), Halt> {
        let least =
            self.start.cloned().unwrap_or_else(|| self.known.lessons.least(&[], self.root()));
        let (config, outcome) = self.settle_past_crashes(least, &[]).await?;
        self.known.least.insert(Route::new(), outcome.is_valid().then_some(config));
        self.known.base = Some(outcome);
        Ok(())
    }

    async fn least(&mut self, block: &[Name]) -> Result<Option<Value>, Halt> {
        let mut found = self.known.example().cloned();
        for route in (1..=block.len()).map(|length| &block[..length]) {
            let (Some(around), Some(field)) = (found, draft::field_at(self.root(), route)) else {
                return Ok(None);
            };
            if !self.known.least.contains_key(route) {
                let config = match draft::get(self.root(), &around, route) {
                    Some(_) => Some(around),
                    None => {
                        let config = draft::with(
                            self.root(),
                            &around,
                            route,
                            &self.known.lessons.value(route, field),
                        );
                        let (config, outcome) = self.settle_past_crashes(config, route).await?;
                        outcome.is_valid().then_some(config)
                    }
                };
                self.known.least.insert(route.into(), config);
            }
            found = self.known.least[route].clone();
        }
        Ok(found)
    }

    /// A crash on something that is absent would hide every crash behind it.
    async fn settle_past_crashes(
        &mut self,
        config: Value,
        block: &[Name],
    ) -> Result<(Value, TryOutcome), Halt> {
        let mut now =
            self.prober.settle(config, Pin::Present(block), &mut self.known.lessons).await?;
        let mut fields = Vec::from_iter(
            draft::block_at(self.root(), block).into_iter().flat_map(draft::settable),
        );
        fields.sort_by_key(|(_, field)| {
            (field.nested.is_none(), draft::element_type(&field.ty).is_none())
        });
        let routes = fields.into_iter().map(|(name, field)| (draft::join(block, name), field));
        let absent = Vec::from_iter(
            routes.filter(|(route, _)| draft::get(self.root(), &now.0, route).is_none()),
        );
        for (route, field) in absent.into_iter().take(MOST_DETOURS) {
            let TryOutcome::Crashed(_, crash) = &now.1 else { break };
            let config =
                draft::with(self.root(), &now.0, &route, &self.known.lessons.value(&route, field));
            let next =
                self.prober.settle(config, Pin::Present(&route), &mut self.known.lessons).await?;
            let is_same = |other: &crate::provider::Crash| {
                identity(other) == identity(crash)
                    && other.trace.as_ref().map(|it| it.top())
                        == crash.trace.as_ref().map(|it| it.top())
            };
            if next.1.is_valid() && !matches!(&next.1, TryOutcome::Crashed(_, it) if is_same(it)) {
                now = next;
            }
        }
        Ok(now)
    }

    async fn full(&mut self, block: &[Name]) -> Result<Option<Value>, Halt> {
        if let Some(known) = self.known.full.get(block) {
            return Ok(known.clone());
        }
        let (root, Some(least)) = (self.root(), self.least(block).await?) else { return Ok(None) };
        let (mut config, lessons) = (least.clone(), &self.known.lessons);
        for outer in (0..=block.len()).map(|length| &block[..length]) {
            for (name, field) in draft::block_at(root, outer).into_iter().flat_map(draft::settable)
            {
                let route = draft::join(outer, name);
                let is_usable =
                    field.nested.is_none() && !field.write_only && !lessons.is_hopeless(&route);
                // What the blocks around it refused together stays out.
                let is_taken = |full: &Option<Value>| {
                    full.iter().any(|it| draft::get(root, it, &route).is_some())
                };
                if is_usable
                    && self.known.full.get(outer).is_none_or(is_taken)
                    && draft::get(root, &config, &route).is_none()
                {
                    config = draft::with(root, &config, &route, &lessons.value(&route, field));
                }
            }
        }
        let mut found = None;
        if config != least {
            let (config, outcome) =
                self.prober.settle(config, Pin::Present(block), &mut self.known.lessons).await?;
            found = outcome.is_valid().then_some(config);
        }
        self.known.full.insert(block.into(), found.clone());
        Ok(found)
    }

    async fn try_value(
        &mut self,
        around: &Value,
        route: &[Name],
        value: &Value,
    ) -> Result<(Value, TryOutcome), Halt> {
        let config = draft::with(self.root(), around, route, value);
        self.prober.settle(config, Pin::Exact(route), &mut self.known.lessons).await
    }

    /// Tries the field with one empty block or element, and returns the configuration if it is valid.
    async fn emptied(
        &mut self,
        around: &Value,
        route: &[Name],
        field: &Field,
    ) -> Result<Option<Value>, Halt> {
        let values = match &field.nested {
            Some(nested) => {
                let members = shapes::empty_members(&nested.block).into_iter();
                members.map(|member| draft::collection(&field.ty, vec![member])).collect()
            }
            None => Vec::from_iter(shapes::with_empty_element(field)),
        };
        for value in values {
            let (config, outcome) = self.try_value(around, route, &value).await?;
            if outcome.is_valid() {
                return Ok(Some(config));
            }
        }
        Ok(None)
    }

    async fn try_empty(
        &mut self,
        around: &Value,
        route: &[Name],
        field: &Field,
    ) -> Result<(), Halt> {
        self.emptied(around, route, field).await?;
        if field.nested.is_some() {
            self.least(route).await?;
        }
        Ok(())
    }

    async fn try_nulls(
        &mut self,
        around: &Value,
        route: &[Name],
        field: &Field,
    ) -> Result<(), Halt> {
        for value in
            shapes::sparse_collections(field).into_iter().chain(self.nulls_in_json(route, field))
        {
            self.try_value(around, route, &value).await?;
        }
        let Some(nested) = &field.nested else { return Ok(()) };
        self.full(route).await?;
        // Code that checks its first block often trusts the others.
        if let (Some(least), [empty, ..], true) = (
            self.least(route).await?,
            &shapes::empty_members(&nested.block)[..],
            shapes::holds_several(field),
        ) && let Some(first) = self.first_member(&least, route, field)
        {
            self.try_value(
                &least,
                route,
                &draft::collection(&field.ty, vec![first, empty.clone()]),
            )
            .await?;
        }
        Ok(())
    }

    fn first_member(&self, config: &Value, route: &[Name], field: &Field) -> Option<Value> {
        draft::members(field, draft::get(self.root(), config, route)?).first().copied().cloned()
    }

    /// None unless the attribute is known or said to hold JSON.
    fn nulls_in_json(&self, route: &[Name], field: &Field) -> Vec<Value> {
        let description = String::from_utf8_lossy(&field.description);
        let is_json = |value: Value| value.as_str().is_some_and(|it| it.starts_with(['{', '[']));
        if field.ty != Type::String
            || !(description.contains("JSON") || is_json(self.known.lessons.value(route, field)))
        {
            return Vec::new();
        }
        let near = route
            .last()
            .map(|name| self.prober.shared.constants.near_name(name))
            .unwrap_or_default();
        let mut keys = Vec::from_iter(
            quoted_words(&description).into_iter().chain(near.into_iter().map(str::to_owned)),
        );
        let mut seen = std::collections::HashSet::new();
        keys.retain(|key| {
            key.len() > 2
                && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
                && seen.insert(key.clone())
        });
        shapes::nulls_in_json(&keys[..keys.len().min(MOST_JSON_KEYS)])
    }

    async fn try_updates(
        &mut self,
        around: &Value,
        route: &[Name],
        field: &Field,
    ) -> Result<(), Halt> {
        let root = self.root();
        let with = match &field.nested {
            Some(_) => self.least(route).await?,
            None if shapes::with_empty_element(field).is_none() => None,
            None => Some(draft::with(root, around, route, &self.known.lessons.value(route, field))),
        };
        let Some((with, first)) =
            with.and_then(|it| self.first_member(&it, route, field).map(|first| (it, first)))
        else {
            return Ok(());
        };
        let holding = |members: &[&Value]| {
            draft::with(
                root,
                &with,
                route,
                &draft::collection(&field.ty, members.iter().copied().cloned().collect()),
            )
        };
        let without = if draft::get(root, around, route).is_none() {
            around.clone()
        } else {
            draft::without(root, &with, route)
        };
        let mut steps = vec![(without.clone(), with.clone()), (with.clone(), without.clone())];
        if let Some(emptied) = self.emptied(around, route, field).await? {
            steps.extend([
                (with.clone(), emptied.clone()),
                (without.clone(), emptied.clone()),
                (emptied.clone(), with.clone()),
                (emptied, without),
            ]);
        }
        if let Some(second) = draft::varied(&first, 1)
            .filter(|_| shapes::holds_several(field) && field.nested.is_some())
        {
            let both = holding(&[&first, &second]);
            steps.extend([
                (both.clone(), holding(&[&second, &first])),
                (with.clone(), both.clone()),
                (both, holding(&[&second])),
            ]);
        }
        for (earlier, config) in steps.into_iter().filter(|(earlier, config)| earlier != config) {
            self.prober.probe(&Case { config, earlier: Some(earlier) }, route).await?;
        }
        Ok(())
    }

    async fn try_variety(
        &mut self,
        around: &Value,
        route: &[Name],
        field: &Field,
    ) -> Result<(), Halt> {
        if (field.nested.is_some() || shapes::with_empty_element(field).is_some())
            && let Some(full) = self.full(&route[..route.len() - 1]).await?
        {
            self.emptied(&full, route, field).await?;
        }
        if field.nested.is_some() || self.known.lessons.is_hopeless(route) {
            return Ok(());
        }
        let usual = self.known.lessons.value(route, field);
        let mut values = self.known.lessons.choices(route).to_vec();
        values.retain(|it| *it != usual);
        values.extend(draft::get(self.root(), around, route).is_none().then_some(usual));
        for value in values {
            self.try_value(around, route, &value).await?;
        }
        Ok(())
    }
}
