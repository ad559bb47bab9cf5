//! Edits a configuration as a provider's errors ask: sets what is missing, takes out what is in
//! conflict, and tries other values.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::guesses::{self, Constants, Refused, regex};
use super::lessons::Lessons;
use crate::protocol::Diagnostic;
use crate::rehearse::forms_in;
use crate::scan::draft::{self, Route};
use crate::value::{Block, Name, Type, Value};

/// A longer error is cut, since the rest is seldom about the cause.
const LONGEST_ERROR: usize = 2000;
/// Of the attributes that are suspected when an error names none.
const MOST_UNNAMED: usize = 4;

static NAMES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b[a-z][a-z0-9_]*(?:\.[a-z0-9_]+|\[\w+\])*"));
/// The framework names a member of a set by its whole value.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"\[Value\(.*?\)\]"));
static CONFLICT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)conflict|only one|exactly one|at most one|(?:not|n't) (?:be )?(?:set|use|specif|config|allow|support)|exclusive|not both|can only|only (?:be|supported|allowed|valid)",
    )
});
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)require|missing|not set|without|at least (?:one|1 (?:el|it|when))|one of these|(?:must|should|need to|needs to) (?:also )?(?:be )?(?:set|specif|config|provide|define|present|have|contain)|cannot (?:determine|be empty)",
    )
});

/// The part of a configuration that the repairs must respect.
#[derive(Clone, Copy)]
pub enum Pin<'a> {
    /// This field stays set.
    Present(&'a [Name]),
    /// This field stays exactly as it is.
    Exact(&'a [Name]),
    /// So do all of these.
    Each(&'a [Route]),
}

impl<'a> Pin<'a> {
    pub fn route(&self) -> &'a [Name] {
        self.routes().first().copied().unwrap_or_default()
    }

    fn routes(&self) -> Vec<&'a [Name]> {
        match *self {
            Self::Present(route) | Self::Exact(route) => vec![route],
            Self::Each(routes) => routes.iter().map(Vec::as_slice).collect(),
        }
    }

    fn allows_change(&self, route: &[Name]) -> bool {
        matches!(self, Self::Present(_)) || !self.routes().iter().any(|it| route.starts_with(it))
    }

    fn allows_removal(&self, route: &[Name]) -> bool {
        self.allows_change(route) && !self.routes().iter().any(|it| it.starts_with(route))
    }
}

/// One field's new value. `None` leaves it out.
type Repair = (Route, Option<Value>);

/// Mends one configuration over several tries, and makes no repair twice.
pub struct Mender<'a> {
    root: &'a Block,
    pin: Pin<'a>,
    constants: &'a Constants,
    made: HashSet<Repair>,
}

/// One error, read against a configuration.
struct Complaint<'a> {
    config: &'a Value,
    text: String,
    /// Where the provider put it, as far as the protocol can say.
    place: Route,
    named: Vec<Route>,
}

impl<'a> Mender<'a> {
    pub fn new(root: &'a Block, pin: Pin<'a>, constants: &'a Constants) -> Self {
        Self { root, pin, constants, made: HashSet::new() }
    }

    /// The configuration with a new repair for each error. `None` if an error has none left.
    pub fn mended(
        &mut self,
        config: &Value,
        errors: &[Diagnostic],
        lessons: &mut Lessons,
    ) -> Option<Value> {
        let mut complaints = Vec::from_iter(errors.iter().map(|error| self.read(config, error)));
        // The SDK gives them in any order.
        complaints.sort_by(|a, b| a.text.cmp(&b.text));
        let mut repairs = Vec::<Repair>::new();
        for complaint in &complaints {
            let repair = self.repair(complaint, lessons)?;
            if !repairs.iter().any(|(route, _)| *route == repair.0) {
                repairs.push(repair);
            }
        }
        self.made.extend(repairs.iter().cloned());
        Some(repairs.iter().fold(config.clone(), |config, it| self.repaired(config, it, lessons)))
    }

    fn repaired(&self, mut config: Value, (route, new): &Repair, lessons: &Lessons) -> Value {
        let Some(new) = new else { return draft::without(self.root, &config, route) };
        for outer in (1..route.len()).map(|length| &route[..length]) {
            if let (None, Some(field)) =
                (draft::get(self.root, &config, outer), draft::field_at(self.root, outer))
            {
                config = draft::with(self.root, &config, outer, &lessons.value(outer, field));
            }
        }
        draft::with(self.root, &config, route, new)
    }

    fn read<'c>(&self, config: &'c Value, error: &Diagnostic) -> Complaint<'c> {
        let mut text = MEMBER.replace_all(&error.to_string(), "[0]").into_owned();
        text.truncate(text.floor_char_boundary(LONGEST_ERROR));
        let mut place = Route::from_iter(error.path.names().map(Name::from));
        while !place.is_empty() && draft::field_at(self.root, &place).is_none() {
            place.pop();
        }
        // A name may be meant from any block that the error or the configuration is about.
        let set = draft::set_routes(self.root, config);
        let mut bases = Vec::from_iter((0..=place.len()).rev().map(|length| &place[..length]));
        bases.extend(set.iter().rev().map(Vec::as_slice));
        let mut named = Vec::new();
        for path in NAMES.find_iter(&text) {
            let names = path
                .as_str()
                .split(['.', '['])
                .filter(|it| it.starts_with(char::is_alphabetic) && !it.ends_with(']'));
            let names = Route::from_iter(names.map(Name::from));
            let mut routes = bases.iter().map(|base| [base, &names[..]].concat());
            named.extend(
                routes.find(|route| self.is_settable(route)).filter(|it| !named.contains(it)),
            );
        }
        named.extend(Some(place.clone()).filter(|it| self.is_settable(it) && !named.contains(it)));
        Complaint { config, text, place, named }
    }

    fn is_settable(&self, route: &[Name]) -> bool {
        let has = |(at, name): (usize, &Name)| {
            draft::block_at(self.root, &route[..at])
                .is_some_and(|it| draft::settable(it).any(|(own, _)| own == name))
        };
        draft::field_at(self.root, route).is_some() && route.iter().enumerate().all(has)
    }

    fn repair(&self, complaint: &Complaint, lessons: &mut Lessons) -> Option<Repair> {
        let is_new = |repair: &Repair| !self.made.contains(repair);
        let structural =
            self.removals(complaint).into_iter().chain(self.additions(complaint, lessons));
        if let Some(repair) = structural.into_iter().find(is_new) {
            return Some(repair);
        }
        let blamed = self.blamed(complaint);
        for route in &blamed {
            let (field, value) = (
                draft::field_at(self.root, route)?,
                draft::get(self.root, complaint.config, route)?,
            );
            let refused = Refused {
                name: route.last()?,
                field,
                value,
                error: &complaint.text,
                constants: self.constants,
            };
            lessons.note_choices(
                route,
                refused.choices().iter().filter_map(|it| guesses::typed(&field.ty, it)).collect(),
            );
            let guesses = refused.guesses().filter(|guess| guess != value);
            let guesses = guesses.take(if lessons.is_hopeless(route) { 0 } else { usize::MAX });
            if let Some(repair) = guesses.map(|it| (route.clone(), Some(it))).find(is_new) {
                return Some(repair);
            }
            if complaint.place == *route {
                lessons.give_up(route);
            }
        }
        let unnamed = (blamed.is_empty()).then(|| self.forms_for_free_text(complaint));
        let doubted = blamed.iter().chain(&complaint.named).filter(|it| self.is_set(complaint, it));
        let last_resorts = doubted.filter_map(|route| Some((self.optional_part_of(route)?, None)));
        unnamed.into_iter().flatten().chain(last_resorts).find(is_new)
    }

    fn is_set(&self, complaint: &Complaint, route: &[Name]) -> bool {
        draft::get(self.root, complaint.config, route).is_some()
    }

    /// The last in the schema's order goes first, so that two errors about one conflict agree.
    fn removals(&self, complaint: &Complaint) -> Vec<Repair> {
        let holds_another =
            |route: &Route| complaint.named.iter().any(|it| it != route && it.starts_with(route));
        let rivals =
            complaint.named.iter().filter(|it| self.is_set(complaint, it) && !holds_another(it));
        let rivals = BTreeSet::from_iter(rivals);
        let is_conflict = CONFLICT.is_match(&complaint.text)
            && (rivals.len() > 1 || !MISSING.is_match(&complaint.text));
        let optional = rivals
            .into_iter()
            .rev()
            .filter(|it| is_conflict && self.optional_part_of(it).as_ref() == Some(it));
        optional.map(|route| (route.clone(), None)).collect()
    }

    fn additions(&self, complaint: &Complaint, lessons: &Lessons) -> Vec<Repair> {
        let is_wanted = |route: &&Route| {
            let was_removed = self.made.contains(&(route.to_vec(), None));
            !self.is_set(complaint, route)
                && self.pin.allows_change(route)
                && !was_removed
                && !lessons.is_hopeless(route)
        };
        let addition = |route: &Route| {
            Some((route.clone(), Some(lessons.value(route, draft::field_at(self.root, route)?))))
        };
        let named = complaint.named.iter().filter(|_| MISSING.is_match(&complaint.text));
        named.filter(is_wanted).filter_map(addition).collect()
    }

    /// The attributes that may be changed, with their values.
    fn attributes<'c>(&self, complaint: &Complaint<'c>) -> Vec<(Route, &'c Value)> {
        let is_plain =
            |route: &Route| draft::field_at(self.root, route).is_some_and(|it| it.nested.is_none());
        let mut routes = draft::set_routes(self.root, complaint.config);
        routes.retain(|it| {
            it.starts_with(&complaint.place) && self.pin.allows_change(it) && is_plain(it)
        });
        routes
            .into_iter()
            .filter_map(|it| draft::get(self.root, complaint.config, &it).map(|value| (it, value)))
            .collect()
    }

    /// Those whose values the error is about.
    fn blamed(&self, complaint: &Complaint) -> Vec<Route> {
        let all = self.attributes(complaint);
        let is_quoted = |value: &Value| {
            let text = value.children().next().map_or(value, |(_, element)| element).as_str();
            text.is_some_and(|text| text.len() > 4 && complaint.text.contains(text))
        };
        let those = |fits: &dyn Fn(&Route, &Value) -> bool| {
            Vec::from_iter(
                all.iter().filter(|(route, value)| fits(route, value)).map(|it| it.0.clone()),
            )
        };
        let is_named = |route: &Route| complaint.named.iter().any(|it| it.last() == route.last());
        let by_evidence = [
            those(&|route, _| *route == complaint.place),
            those(&|route, value| is_quoted(value) && is_named(route)),
            those(&|_, value| is_quoted(value)),
            those(&|route, _| is_named(route)),
            those(&|_, _| !complaint.place.is_empty() && all.len() == 1),
        ];
        by_evidence.into_iter().find(|routes| !routes.is_empty()).unwrap_or_default()
    }

    /// For an error such as a parser's, which names a form and no attribute.
    fn forms_for_free_text(&self, complaint: &Complaint) -> Vec<Repair> {
        let is_free = |(route, value): &(Route, &Value)| {
            route.last().is_some_and(|name| **value == guesses::first(name, &Type::String))
        };
        let free = self.attributes(complaint).into_iter().filter(is_free).take(MOST_UNNAMED);
        let form = forms_in(&complaint.text).into_iter().next();
        free.filter_map(|(route, _)| Some((route, Some(form?.into())))).collect()
    }

    /// The field, or the nearest block around it, that can be left out.
    fn optional_part_of(&self, route: &[Name]) -> Option<Route> {
        let is_optional =
            |it: &&[Name]| draft::field_at(self.root, it).is_some_and(|it| !it.must_be_set());
        let part = (1..=route.len()).rev().map(|length| &route[..length]).find(is_optional)?;
        self.pin.allows_removal(part).then(|| part.into())
    }
}
