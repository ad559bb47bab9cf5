//! The rounds of a scan: which shapes each puts into a type's valid configurations.

use std::collections::HashSet;
use std::time::Instant;

use super::baseline::Baselines;
use super::case::Case;
use super::cli_calls::TryOutcome;
use super::draft;
use super::learn::{Pin, quoted_words};
use super::prober::Halt;
use super::shapes;
use crate::protocol::Subject;
use crate::value::{Field, Name, Type, Value};

const MOST_JSON_KEYS: usize = 10;
/// An attribute with one of these in its name may hold JSON, even if nothing checks that.
const DOCUMENTS: [&str; 6] = ["document", "definition", "payload", "manifest", "body", "schema"];

/// The early ones find the most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// The smallest configuration that the provider takes.
    Base,
    /// Each block with as little as possible in it, or nothing, and `""` in each list.
    Empty,
    Update,
    /// Nulls, empty collections, and each block with all its attributes.
    Null,
    /// Each attribute alone and with each of its values, and the empty shapes beside all of them.
    Variety,
}

pub const ROUNDS: [Round; 5] =
    [Round::Base, Round::Empty, Round::Update, Round::Null, Round::Variety];

/// One field, and the smallest valid configuration that has the block around it.
#[derive(Clone, Copy)]
struct Place<'a> {
    around: &'a Value,
    route: &'a [Name],
    field: &'a Field,
}

pub struct Explorer<'a> {
    pub valid: Baselines<'a>,
    /// What the provider block's smallest configuration has.
    pub start: Option<&'a Value>,
    pub seed: u64,
}

impl Explorer<'_> {
    /// Goes on after the places that are `done`. Returns how many are, if it has paused at `until`.
    pub async fn explore(
        &mut self,
        round: Round,
        done: usize,
        until: Instant,
    ) -> Result<Option<usize>, Halt> {
        match round {
            Round::Base => return self.valid.find_base(self.start).await.map(|()| None),
            Round::Null => drop(self.valid.full(&[]).await?),
            Round::Update if !self.is_updatable() => return Ok(None),
            _ => {}
        }
        let root = self.valid.root();
        for (index, (route, field)) in
            shapes::places(root, self.seed).into_iter().enumerate().skip(done)
        {
            if index > done && Instant::now() > until {
                return Ok(Some(index));
            }
            let Some(around) = self.valid.least(&route[..route.len() - 1]).await? else { continue };
            let place = Place { around: &around, route: &route, field };
            match round {
                Round::Base => {}
                Round::Empty => self.try_empty(place).await?,
                Round::Null => self.try_nulls(place).await?,
                Round::Update => self.try_updates(place).await?,
                Round::Variety => self.try_variety(place).await?,
            }
        }
        Ok(None)
    }

    fn is_updatable(&self) -> bool {
        let Baselines { prober, known } = &self.valid;
        prober.target.subject == Subject::Resource
            && known.base.as_ref().is_some_and(TryOutcome::is_past_plan)
    }

    /// Returns the configuration, if it is valid.
    async fn try_value(&mut self, place: Place<'_>, value: &Value) -> Result<Option<Value>, Halt> {
        let config = draft::with(self.valid.root(), place.around, place.route, value);
        let (config, outcome) = self.valid.settle(config, Pin::Exact(place.route)).await?;
        Ok(outcome.is_valid().then_some(config))
    }

    /// Tries the field with one empty block or element, and returns the configuration if it is valid.
    async fn emptied(&mut self, place: Place<'_>) -> Result<Option<Value>, Halt> {
        for value in shapes::with_one_empty(place.field) {
            if let Some(config) = self.try_value(place, &value).await? {
                return Ok(Some(config));
            }
        }
        Ok(None)
    }

    async fn try_empty(&mut self, place: Place<'_>) -> Result<(), Halt> {
        self.emptied(place).await?;
        if place.field.nested.is_some() {
            self.valid.least(place.route).await?;
        }
        Ok(())
    }

    async fn try_nulls(&mut self, place: Place<'_>) -> Result<(), Halt> {
        let Place { route, field, .. } = place;
        for value in shapes::sparse_collections(field).into_iter().chain(self.nulls_in_json(place))
        {
            self.try_value(place, &value).await?;
        }
        let Some(nested) = &field.nested else { return Ok(()) };
        self.valid.full(route).await?;
        // Code that checks its first block often trusts the others.
        let empty = shapes::empty_members(&nested.block).into_iter().next();
        if let Some(empty) = empty.filter(|_| shapes::holds_several(field))
            && let Some((around, first)) = self.with_member(place).await?
        {
            let both = draft::collection(&field.ty, vec![first, empty]);
            self.try_value(Place { around: &around, ..place }, &both).await?;
        }
        Ok(())
    }

    /// A configuration in which the field has an ordinary block or element, and that.
    async fn with_member(&mut self, place: Place<'_>) -> Result<Option<(Value, Value)>, Halt> {
        let Place { around, route, field } = place;
        let config = match &field.nested {
            Some(_) => self.valid.least(route).await?,
            None => Some(self.valid.with_usual(around, route, field)),
        };
        Ok(config.and_then(|config| {
            let members = draft::members(field, draft::get(self.valid.root(), &config, route)?);
            let first = (*members.first()?).clone();
            Some((config, first))
        }))
    }

    /// None unless the attribute is known or said to hold JSON.
    fn nulls_in_json(&self, Place { route, field, .. }: Place<'_>) -> Vec<Value> {
        let (Some((name, outer)), Type::String) = (route.split_last(), &field.ty) else {
            return Vec::new();
        };
        let description = String::from_utf8_lossy(&field.description);
        let usual = self.valid.known.lessons.value(route, field);
        let is_json = usual.as_str().is_some_and(|it| it.starts_with(['{', '[']));
        let is_document = name
            .split('_')
            .next_back()
            .is_some_and(|last| DOCUMENTS.iter().any(|it| last.starts_with(it)));
        if !(is_json || is_document || description.to_ascii_lowercase().contains("json")) {
            return Vec::new();
        }
        let (siblings, mut seen) = (draft::block_at(self.valid.root(), outer), HashSet::new());
        let is_key = |key: &String| {
            key.len() > 2
                && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
                && !siblings.is_some_and(|it| it.fields.contains_key(&**key))
                && seen.insert(key.clone())
        };
        let near =
            self.valid.prober.shared.constants.near_name(name).into_iter().map(str::to_owned);
        let keys = quoted_words(&description).into_iter().chain(near).filter(is_key);
        shapes::nulls_in_json(&Vec::from_iter(keys.take(MOST_JSON_KEYS)))
    }

    async fn try_updates(&mut self, place: Place<'_>) -> Result<(), Halt> {
        let (root, Place { around, route, field }) = (self.valid.root(), place);
        if field.nested.is_none() && shapes::with_one_empty(field).is_empty() {
            return Ok(());
        }
        let Some((with, first)) = self.with_member(place).await? else { return Ok(()) };
        let without = match draft::get(root, around, route) {
            None => around.clone(),
            Some(_) => draft::without(root, &with, route),
        };
        let removal = self.update(&with, &without, route).await?;
        // Any change to it replaces the resource.
        if matches!(removal, TryOutcome::Void)
            && !field.must_be_set()
            && matches!(self.update(&without, &with, route).await?, TryOutcome::Void)
        {
            return Ok(());
        }
        let emptied = self.emptied(place).await?;
        let second = draft::varied(&first, 1).filter(|_| shapes::holds_several(field));
        let holding = |members: &[&Value]| {
            let members = members.iter().copied().cloned().collect();
            draft::with(root, &with, route, &draft::collection(&field.ty, members))
        };
        let longer = second
            .as_ref()
            .map(|it| [holding(&[&first, it]), holding(&[it, &first]), holding(&[it])]);

        let (is_block, mut steps) = (field.nested.is_some(), vec![(&without, &with)]);
        if let Some(emptied) = &emptied {
            steps.push((&with, emptied));
            steps.extend(
                [(&without, emptied), (emptied, &with), (emptied, &without)]
                    .into_iter()
                    .filter(|_| is_block),
            );
        }
        if let Some([both, swapped, last]) = &longer {
            steps.push((both, swapped));
            steps.extend([(&with, both), (both, last)].into_iter().filter(|_| is_block));
        }
        for (earlier, config) in steps {
            self.update(earlier, config, route).await?;
        }
        Ok(())
    }

    async fn update(
        &mut self,
        earlier: &Value,
        config: &Value,
        route: &[Name],
    ) -> Result<TryOutcome, Halt> {
        let case = Case { config: config.clone(), earlier: Some(earlier.clone()) };
        self.valid.prober.probe(&case, route).await
    }

    async fn try_variety(&mut self, place: Place<'_>) -> Result<(), Halt> {
        let Place { around, route, field } = place;
        if !shapes::with_one_empty(field).is_empty()
            && let Some(full) = self.valid.full(&route[..route.len() - 1]).await?
        {
            self.emptied(Place { around: &full, ..place }).await?;
        }
        if field.nested.is_some() {
            return Ok(());
        }
        let (lessons, is_set) =
            (&self.valid.known.lessons, draft::get(self.valid.root(), around, route).is_some());
        let (usual, mut values) = (lessons.value(route, field), lessons.choices(route).to_vec());
        values.retain(|it| *it != usual);
        values.extend(shapes::zero(&field.ty));
        if !is_set && !lessons.is_hopeless(route) {
            // It may have been in conflict with the others, and so have no lesson yet.
            self.valid
                .settle(self.valid.with_usual(around, route, field), Pin::Present(route))
                .await?;
            let is_news = self.valid.known.lessons.value(route, field) != usual;
            values.extend(is_news.then(|| self.nulls_in_json(place)).into_iter().flatten());
        }
        for value in values {
            self.try_value(place, &value).await?;
        }
        Ok(())
    }
}
