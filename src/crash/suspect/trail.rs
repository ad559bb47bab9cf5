//! The attribute names that the provider's code spells on its way to the crash, latest first.
//!
//! Code reads `d.Get("dns_names")` and then walks the list, so the list that was named last before
//! the failing line is the one that it failed on. That holds even in a long `Create` function,
//! whose own name says nothing.

use std::collections::BTreeSet;

use super::candidates::Candidate;
use super::cause::Cause;
use crate::crash::trace::Frame;
use crate::golang::Literal;
use crate::value::{Path, Type};

/// A loop over a list is seldom further from the line that reads the list.
const REACH: u32 = 25;
/// So close to the failing line, there is hardly room for another loop.
const CLOSE: u32 = 8;
/// Lists that are read within so many lines of each other may be walked in any order afterwards.
const HUDDLE: u32 = 3;

#[derive(Default)]
pub struct Trail<'a> {
    mentions: Vec<Mention<'a>>,
    /// What the failing line looks up in a map or in the request.
    failing_keys: Vec<&'a str>,
    /// The names of the schema's lists, sets and maps, at any depth.
    collections: BTreeSet<&'a str>,
    /// Just before the failing line.
    splits_a_string: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention<'a> {
    /// Counted from the innermost.
    frame: usize,
    /// In lines, back from the one that the frame was at.
    distance: u32,
    name: &'a str,
}

impl<'a> Trail<'a> {
    /// `literals` has an entry for each of `frames`.
    pub fn new(frames: &[&Frame], literals: &[Vec<Literal<'a>>], ty: &'a Type) -> Self {
        let mut trail = Self::default();
        trail.add_collections(ty);
        for (index, (frame, literals)) in frames.iter().zip(literals).enumerate() {
            for literal in literals.iter().filter(|literal| is_read_key(literal)) {
                let callee =
                    index.checked_sub(1).filter(|_| literal.line.abs_diff(frame.line) <= HUDDLE);
                let (index, line) = match callee.zip(literal.inlined_line) {
                    Some((callee, line)) if line.abs_diff(frames[callee].line) <= REACH => {
                        (callee, line)
                    }
                    _ => (index, literal.line),
                };
                let Some(distance) = frames[index].line.checked_sub(line) else { continue };
                // SDKv2 takes whole paths, such as `spec.0.rule`.
                let names = literal.text.split('.');
                if (index, distance) == (0, 0) && is_lookup(literal) {
                    trail.failing_keys.extend(names.clone().next_back());
                }
                trail.mentions.extend(names.map(|name| Mention { frame: index, distance, name }));
            }
        }
        trail.mentions.sort();
        trail.splits_a_string =
            frames.first().zip(literals.first()).is_some_and(|(frame, literals)| {
                let is_close =
                    |it: &&Literal| frame.line.checked_sub(it.line).is_some_and(|it| it <= CLOSE);
                literals
                    .iter()
                    .filter(is_close)
                    .any(|it| it.callee.starts_with("strings.") && it.callee.contains("Split"))
            });
        trail
    }

    fn add_collections(&mut self, ty: &'a Type) {
        match ty {
            Type::List(inner) | Type::Set(inner) | Type::Map(inner) => self.add_collections(inner),
            Type::Object(attributes) => {
                for (name, ty) in attributes.iter() {
                    if matches!(ty, Type::List(_) | Type::Set(_) | Type::Map(_)) {
                        self.collections.insert(name);
                    }
                    self.add_collections(ty);
                }
            }
            _ => {}
        }
    }

    /// Whether the path's last attribute was read just before the crash, and no other list since.
    pub fn leads_to(&self, path: &Path) -> bool {
        let Some(&Some(last)) = self.along(path).first() else { return false };
        let mut since = self.mentions.iter().filter(|other| other.is_clearly_after(last));
        // The failing line may look for a list inside the block that turned out to be nil.
        let is_other_list =
            |name| self.collections.contains(name) && !self.failing_keys.contains(&name);
        last.distance <= REACH && !since.any(|other| is_other_list(other.name))
    }

    /// Whether the failing function has just read this attribute and no other, and then split a string.
    pub fn ends_in_split_of(&self, path: &Path) -> bool {
        let latest = self.mentions.first().filter(|it| it.frame == 0 && it.distance <= CLOSE);
        self.splits_a_string && latest.is_some_and(|it| path.names().last() == Some(it.name))
    }

    /// Whether the failing line looks up a key, as in an API's reply, that has nothing to do with
    /// the candidate.
    pub fn rules_out(&self, candidate: &Candidate) -> bool {
        // An index, as in `d.Get("tune.0")`, may be any list's.
        let is_related = |key: &&str| {
            !key.starts_with(char::is_alphabetic) || candidate.path.names().any(|name| name == *key)
        };
        !(self.failing_keys.is_empty()
            || self.failing_keys.iter().any(is_related)
            || candidate.cause == Cause::NullInJson
            || self.reads_attribute_of(candidate))
    }

    /// Whether the failing line reads an attribute of this empty block, which the code has named.
    pub fn fails_inside(&self, candidate: &Candidate) -> bool {
        candidate.cause == Cause::EmptyBlock
            && self.reads_attribute_of(candidate)
            && matches!(self.along(&candidate.path).first(), Some(Some(_)))
    }

    fn reads_attribute_of(&self, candidate: &Candidate) -> bool {
        let Type::Object(inside) = &candidate.ty else { return false };
        self.failing_keys.iter().any(|key| inside.contains_key(*key))
    }

    /// Whether the code was clearly at `path` and not at `rival`.
    pub fn prefers(&self, path: &Path, rival: &Path) -> bool {
        let mut levels = self.along(path).into_iter().zip(self.along(rival));
        self.leads_to(path)
            && match levels
                .find(|(ours, theirs)| ours.map(|m| m.place()) != theirs.map(|m| m.place()))
            {
                Some((Some(ours), Some(theirs))) => ours.is_clearly_after(theirs),
                // The rival's name may come from a table, which this does not see.
                Some((ours, _)) => ours.is_some_and(|ours| ours.distance <= CLOSE),
                None => false,
            }
    }

    /// The latest mention of each of the path's names, from its last outwards.
    fn along(&self, path: &Path) -> Vec<Option<Mention<'a>>> {
        let mut inner = (0, 0);
        let latest = |name: &&str| {
            let found = self.mentions.iter().find(|m| m.name == *name && m.place() >= inner)?;
            inner = found.place();
            Some(*found)
        };
        path.names().collect::<Vec<_>>().iter().rev().map(latest).collect()
    }
}

impl Mention<'_> {
    fn place(&self) -> (usize, u32) {
        (self.frame, self.distance)
    }

    fn is_clearly_after(self, other: Self) -> bool {
        (self.frame, self.distance + self.distance.min(HUDDLE)) < other.place()
    }
}

fn is_lookup(Literal { callee, .. }: &Literal<'_>) -> bool {
    callee.starts_with("runtime.mapaccess") || callee.ends_with("ResourceData).Get")
}

/// A name or a path, which may have `%d` for an index, and neither a message nor a key to write.
fn is_read_key(Literal { text, callee, .. }: &Literal<'_>) -> bool {
    if callee.starts_with("runtime.mapassign") || callee.ends_with("ResourceData).Set") {
        return false;
    }
    let is_name =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    text.split('.').any(|part| part.len() > 1 && is_name(part)) && !text.contains(' ')
}
