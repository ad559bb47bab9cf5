//! Weighs the candidates of a request against a crash.

use std::collections::BTreeSet;

use memchr::memmem;

use super::candidates::{Candidate, Fit, blank_attributes, candidates, candidates_with_strings};
use super::cause::{Cause, Suspect};
use super::names::Names;
use super::symptom::Symptom;
use super::trail::Trail;
use crate::crash::request::Request;
use crate::crash::trace::{Frame, Trace};
use crate::golang::{Executable, Literal};

const MAX_SUSPECTS: usize = 5;
/// Callers further out than this are about the whole resource.
const MAX_FRAMES: usize = 12;
/// Candidates whose scores are closer than this cannot be told apart.
const MARGIN: i32 = 3;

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
        let all = match self.symptom {
            Symptom::BadIndex => candidates_with_strings(request),
            _ => candidates(request),
        };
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
    if candidate.cause == Cause::Malformed {
        return trail.ends_in_split_of(&candidate.path);
    }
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
                EmptyBlock | EmptyString | EmptyCollection | NullElement | NullEntry | NullDocument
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
