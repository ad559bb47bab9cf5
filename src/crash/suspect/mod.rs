//! Which part of a request made the provider crash.
//!
//! `candidates` lists all that providers are known to trip over. The panic's `symptom` keeps those
//! that could have raised it. The `trail` in the provider's code chooses among them, and where that
//! is silent, the `names` in the traceback do.

mod candidates;
mod names;
mod path_text;
mod symptom;
#[cfg(test)]
mod tests;
mod trail;

use std::collections::BTreeSet;
use std::fmt;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use self::candidates::{Candidate, blank_attributes};
pub(super) use self::candidates::{Fit, candidates};
use self::names::Names;
use self::symptom::Symptom;
use self::trail::Trail;
use super::trace::{Frame, Trace};
use super::{Request, Shape};
use crate::golang::{Executable, Literal};
use crate::value::{Block, Nested, Path};

const MAX_SUSPECTS: usize = 5;
/// Callers further out than this are about the whole resource.
const MAX_FRAMES: usize = 12;
/// Candidates whose scores are closer than this cannot be told apart.
const MARGIN: i32 = 3;

/// Its text form is a sentence without a full stop, such as `tune[0] is an empty block`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    #[serde(with = "path_text")]
    pub path: Path,
    pub cause: Cause,
    /// For a null in JSON, the keys that lead to its array. One that is not known to be the
    /// provider's own word is `*`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json_keys: Vec<String>,
    /// It is in the prior state, so the path may not exist in the configuration.
    #[serde(default)]
    pub in_state: bool,
    /// It is in the provider's configuration, although the call was about something else.
    #[serde(default)]
    pub in_provider: bool,
    /// The collection of which it is an element.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Shape>,
    /// Without its empty elements, some list of values under these names would have none left.
    #[serde(default)]
    pub leaves_empty: bool,
    /// The schema asks for more blocks than would be left without the empty ones.
    #[serde(default)]
    pub is_required: bool,
    /// Without its list's empty elements, the block around the list would be empty in turn.
    #[serde(default)]
    pub empties_block: bool,
    /// The attributes of an empty block that are there, but are `""`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blank_attributes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    EmptyBlock,
    /// An element that is `""`.
    EmptyString,
    /// An element that is an empty list or map.
    EmptyCollection,
    NullElement,
    /// A map's entry whose value is null.
    NullEntry,
    /// A string of JSON with a null among an array's elements.
    NullInJson,
    Absent,
    Unknown,
    BlockAdded,
    BlockRemoved,
    Reordered,
    /// A string that the provider fails to take apart. Only a rehearsal can tell.
    Malformed,
    /// Something that a later release records.
    #[serde(other)]
    Other,
}

/// The likely causes, best first. Several mean that the evidence does not tell them apart, and
/// none that there is no evidence.
///
/// `settings` are the provider's own configurations, which some providers read only once a call
/// needs a client. They are blamed only where the code points at them and not at the request.
pub fn suspects(
    trace: &Trace,
    request: &Request<'_>,
    settings: &[Request<'_>],
    executable: Option<&Executable>,
) -> Vec<Suspect> {
    let Some(symptom) = Symptom::of(trace) else { return Vec::new() };
    let frames: Vec<_> = trace.own_frames().take(MAX_FRAMES).collect();
    let functions: Vec<_> = frames.iter().map(|frame| &*frame.function).collect();
    let literals = executable.map(|code| code.literals(&functions)).unwrap_or_default();
    let evidence = Evidence { trace, symptom, frames, literals, executable };

    let own = evidence.against(request);
    let in_settings = || {
        let named = settings.iter().map(|it| evidence.against(it)).find(|it| it.is_named)?;
        Some(named.suspects.into_iter().map(|it| Suspect { in_provider: true, ..it }).collect())
    };
    (!own.is_named).then(in_settings).flatten().unwrap_or(own.suspects)
}

/// All that providers are known to trip over in this request, the likeliest first. Their JSON keys
/// are the user's own, and must be masked before they are stored.
pub fn possible_causes(request: &Request<'_>) -> Vec<Suspect> {
    let mut all = candidates(request);
    all.sort_by_key(|candidate| std::cmp::Reverse(candidate.fit));
    let accuse = |it: Candidate| Suspect { json_keys: it.json_keys.clone(), ..it.accuse(request) };
    all.into_iter().map(accuse).collect()
}

/// Causes that must all be put right, as one sentence without a full stop.
pub fn list_causes(causes: &[Suspect]) -> String {
    let words = |cause: &Suspect| match causes.iter().any(|inner| inner.is_inside(cause)) {
        true => format!("{} would then be an empty block", cause.path),
        false => cause.to_string(),
    };
    Vec::from_iter(causes.iter().map(words)).join(", and ")
}

struct Evidence<'a> {
    trace: &'a Trace,
    symptom: Symptom<'a>,
    frames: Vec<&'a Frame>,
    /// Of each of `frames`.
    literals: Vec<Vec<Literal<'a>>>,
    executable: Option<&'a Executable>,
}

struct Verdict {
    suspects: Vec<Suspect>,
    /// The code or a function's name points at the first of them.
    is_named: bool,
}

impl Evidence<'_> {
    fn against(&self, request: &Request<'_>) -> Verdict {
        let names = Names::new(&self.frames, request);
        let trail = Trail::new(&self.frames, &self.literals, &request.schema.ty);
        let all = candidates(request);
        let best = best(&all, self.symptom, self.trace, &names, &trail);
        let keys = best.iter().take(MAX_SUSPECTS).flat_map(|candidate| &candidate.json_keys);
        let mut own_words = BTreeSet::from_iter(keys);
        own_words.retain(|key| self.is_own_word(key));
        let key = |key: &String| if own_words.contains(key) { key.clone() } else { "*".to_owned() };
        let accuse = |candidate: &Candidate| Suspect {
            json_keys: candidate.json_keys.iter().map(key).collect(),
            ..candidate.accuse(request)
        };
        Verdict {
            is_named: best
                .first()
                .is_some_and(|first| is_named(first, self.symptom, &names, &trail)),
            suspects: best.into_iter().take(MAX_SUSPECTS).map(accuse).collect(),
        }
    }

    /// Whether the provider spells this JSON key itself, so that it is no secret of the user's.
    fn is_own_word(&self, word: &str) -> bool {
        let folded = word.to_ascii_lowercase();
        let in_frame = |frame: &&Frame| frame.function.to_ascii_lowercase().contains(&folded);
        word.len() >= 4
            && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            && (self.frames.iter().any(in_frame)
                || self.executable.is_some_and(|it| spells(it, word)))
    }
}

/// Whether the word is a whole string constant, or a field's name in a struct tag. Go packs
/// constants end to end, so any part of their bytes would let many a user's word through.
fn spells(executable: &Executable, word: &str) -> bool {
    let is_in_tag = |end: char| {
        memmem::find(executable.constants(), format!(":\"{word}{end}").as_bytes()).is_some()
    };
    ['"', ','].into_iter().any(is_in_tag)
        || executable.string_constants(|start| word.as_bytes().starts_with(&start)).contains(word)
}

fn is_named(candidate: &Candidate, symptom: Symptom<'_>, names: &Names, trail: &Trail<'_>) -> bool {
    names.support(candidate).names_it
        || trail.leads_to(&candidate.path)
        || is_nil_map(candidate, symptom, trail)
}

/// Code that turns a nil block into a nil map fails only at the first value that it asserts.
fn is_nil_map(candidate: &Candidate, symptom: Symptom<'_>, trail: &Trail<'_>) -> bool {
    matches!(symptom, Symptom::NilAs(_)) && trail.fails_inside(candidate)
}

/// The paths of the values that the user has left empty, for when nothing points at any of them.
pub fn empty_values(request: &Request<'_>) -> Vec<String> {
    use Cause::*;
    let mut all = candidates(request);
    all.retain(|it| {
        !it.in_state
            && matches!(
                it.cause,
                EmptyBlock | EmptyString | EmptyCollection | NullElement | NullEntry
            )
    });
    let blank = request.config.into_iter().flat_map(blank_attributes);
    all.iter().map(|it| it.path.to_string()).chain(blank).take(MAX_SUSPECTS).collect()
}

fn best<'c>(
    all: &'c [Candidate],
    symptom: Symptom<'_>,
    trace: &Trace,
    names: &Names,
    trail: &Trail<'_>,
) -> Vec<&'c Candidate> {
    let score = |candidate: &Candidate| {
        let is_nil_map = is_nil_map(candidate, symptom, trail);
        let fit = symptom.explained_by(candidate, trace).or(is_nil_map.then_some(candidate.fit));
        let fit = fit.filter(|_| !trail.rules_out(candidate))?;
        let support = names.support(candidate);
        let is_named = is_named(candidate, symptom, names, trail);
        let is_doubted = names.handles_reply || support.points_elsewhere;
        let convincing = match fit {
            Fit::Weak => is_named && !is_doubted,
            Fit::Fair | Fit::Strong => is_named || !is_doubted,
        };
        convincing.then_some(4 * fit as i32 + support.points)
    };
    let mut ranked: Vec<_> = all.iter().filter_map(|c| Some((score(c)?, c))).collect();
    let leaders: Vec<_> =
        ranked.iter().map(|(_, c)| &c.path).filter(|p| trail.leads_to(p)).collect();
    ranked.retain(|(_, c)| !leaders.iter().any(|leader| trail.prefers(leader, &c.path)));
    ranked.sort_by_key(|(score, _)| -score);
    let best = ranked.first().map_or(0, |(score, _)| *score);
    ranked.retain(|(score, _)| best - score < MARGIN);
    // Every attribute gets a place before any gets a second, so that no doubt is hidden.
    let mut seen = std::collections::BTreeSet::new();
    ranked.sort_by_cached_key(|(_, c)| !seen.insert(c.path.names().collect::<Vec<_>>()));
    ranked.into_iter().map(|(_, candidate)| candidate).collect()
}

impl Suspect {
    pub fn malformed(path: Path) -> Self {
        let (json_keys, within, blank_attributes) = Default::default();
        let (in_state, in_provider, leaves_empty, is_required, empties_block) = Default::default();
        let cause = Cause::Malformed;
        Self {
            path,
            cause,
            json_keys,
            in_state,
            in_provider,
            within,
            leaves_empty,
            is_required,
            empties_block,
            blank_attributes,
        }
    }

    /// The path as a rule spells it, such as `spec.rule`.
    pub fn rule_path(&self) -> String {
        let names = self.path.names().collect::<Vec<_>>().join(".");
        match self.cause {
            Cause::NullInJson => format!("{names}.{}", self.json_keys.join(".")),
            _ => names,
        }
    }

    /// The schema of the block that it is, or is an element of.
    pub fn nested_in<'s>(&self, root: &'s Block) -> Option<&'s Nested> {
        candidates::nested_at(root, &self.path)
    }

    pub fn is_inside(&self, block: &Self) -> bool {
        block.cause == Cause::EmptyBlock
            && self.path != block.path
            && self.path.steps().starts_with(block.path.steps())
    }

    /// Whether a `drop_empty` rule hides it.
    pub fn is_droppable(&self) -> bool {
        use Cause::*;
        matches!(self.cause, EmptyBlock | EmptyString | NullElement | NullInJson)
            && !self.is_required
    }

    /// The change to the configuration that avoids the crash, where there is one.
    pub fn cure(&self) -> Option<&'static str> {
        Some(match self.cause {
            _ if self.in_state => return None,
            Cause::EmptyBlock if self.is_required => "set something in the block",
            Cause::EmptyBlock => "remove the block or set something in it",
            Cause::EmptyString | Cause::NullElement if self.leaves_empty => {
                "give the element a value (an empty list may mean something else to the API)"
            }
            Cause::EmptyString | Cause::NullElement => "remove the element (compact() does that)",
            Cause::EmptyCollection => "remove the element",
            Cause::NullEntry => "remove the entry, or give it a value",
            Cause::NullInJson => "remove the null from the JSON",
            Cause::Absent => "set it",
            Cause::Malformed => "check its form against the provider's documentation",
            Cause::Unknown => "give it a value that is known at plan time",
            Cause::BlockAdded => {
                "leave the block out, or use `-replace`, which destroys the object and creates it anew"
            }
            Cause::BlockRemoved => {
                "keep the block, or use `-replace`, which destroys the object and creates it anew"
            }
            Cause::Reordered | Cause::Other => return None,
        })
    }

    /// What to do, as the rest of a sentence that starts with `Next:`.
    pub fn next_step(&self) -> String {
        match (self.cure(), self.is_droppable()) {
            (Some(cure), true) => format!("{cure}, or run `tfbrace fix`"),
            (None, true) => "run `tfbrace fix`".to_owned(),
            (Some(cure), false) => cure.to_owned(),
            // Another order may pass, and yet pair the elements wrongly.
            (None, false) => "look for a provider version that has a fix".to_owned(),
        }
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = match self.cause {
            Cause::EmptyBlock => "is an empty block",
            Cause::EmptyString => "is an empty string",
            Cause::EmptyCollection => "is empty",
            Cause::NullElement | Cause::NullEntry => "is null",
            Cause::NullInJson => "is JSON with a null element",
            Cause::Absent => "is not set",
            Cause::Unknown => "is not known yet",
            Cause::BlockAdded => "is a block that this update adds",
            Cause::BlockRemoved => "is a block that this update removes",
            Cause::Reordered => "has another order than in the state",
            Cause::Malformed => "has a value that the provider cannot handle",
            Cause::Other => "is suspect",
        };
        let place = match (self.in_state, self.in_provider) {
            (true, _) => " in the state",
            (_, true) => " in the provider block",
            _ => "",
        };
        write!(f, "{} {finding}{place}", self.path)?;
        match &self.blank_attributes[..] {
            [] => Ok(()),
            names => write!(f, ", since it holds only \"\" (in {})", names.join(", ")),
        }
    }
}
