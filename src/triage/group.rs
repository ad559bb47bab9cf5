//! The crashes of one bug, from every source.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::count::{count, is_kept};
use super::occurrence::{
    ConfigLine, CountedAs, CrashedProgram, Details, LogPosition, Occurrence, RootModule,
};
use crate::crash::secrets::mask_by_form;
use crate::crash::trace::Frame;
use crate::rules::{Prevention, ProviderRules, Rules};

pub struct Group {
    pub fingerprint: String,
    pub count: usize,
    pub details: Details,
    /// The first occurrence in each file.
    pub sources: Vec<LogPosition>,
    /// Why it passes: from the list of known crashes, or because of `is_kept`.
    pub reason: Option<String>,
    /// Each time, a `keep_state` rule let the command go on.
    pub(super) is_kept: bool,
    pub advice: Option<Advice>,
    /// From the top of the repository.
    pub locations: Vec<ConfigLine>,
    /// They are the blocks of the type that crashed, and nothing shows which it was.
    pub is_location_in_doubt: bool,
    /// For each of its files, the positions of the runs in it.
    pub(super) runs: Vec<Arc<[usize]>>,
}

/// What the built-in pack knows of a bug.
pub struct Advice {
    pub upstream: Option<String>,
    pub fixed_in: Option<String>,
    pub cause: Option<String>,
    pub next: String,
    /// A `provider` block for `.tfbrace.hcl`.
    pub rule: Option<String>,
    /// None if the crash happened under tfbrace, whose rules then did not prevent it.
    pub prevention: Option<Prevention>,
}

/// The built-in rules by provider and version, so that each part is parsed once.
type Pack = HashMap<(String, Option<String>), ProviderRules>;

/// Occurrences by fingerprint. Each bug keeps one trace, however often it was seen.
#[derive(Default)]
pub(super) struct Bugs(BTreeMap<String, Occurrences>);

struct Occurrences {
    details: Details,
    sources: Vec<LogPosition>,
    tallies: Vec<CountedAs>,
}

impl Bugs {
    pub fn add(&mut self, Occurrence { fingerprint, source, details, tally }: Occurrence) {
        self.insert(
            fingerprint,
            Occurrences { details, sources: vec![source], tallies: vec![tally] },
        );
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(fingerprint, seen)| self.insert(fingerprint, seen));
    }

    fn insert(&mut self, fingerprint: String, more: Occurrences) {
        if let Some(seen) = self.0.get_mut(&fingerprint) {
            seen.details.absorb(more.details);
            seen.sources.extend(more.sources);
            seen.tallies.extend(more.tallies);
        } else {
            self.0.insert(fingerprint, more);
        }
    }

    pub fn into_groups(self) -> Vec<Group> {
        let mut pack = Pack::new();
        let groups = self.0.into_iter().map(|(fingerprint, seen)| {
            let Occurrences { mut details, mut sources, tallies } = seen;
            qualify(&mut details.providers);
            sources.dedup_by(|a, b| a.name == b.name);
            let advice = advice(&details, &mut pack);
            if details.has_raw_message {
                details.trace.message = mask_by_form(&details.trace.message);
            }
            drop_vague_root_modules(&mut details.root_modules);
            Group {
                fingerprint,
                count: count(&tallies),
                details,
                sources,
                reason: None,
                is_kept: is_kept(&tallies),
                advice,
                locations: Vec::new(),
                is_location_in_doubt: false,
                runs: Vec::new(),
            }
        });
        groups.collect()
    }
}

/// Files a log's `vault` under a report's `hashicorp/vault`.
fn qualify(providers: &mut BTreeMap<String, BTreeSet<String>>) {
    let bare: Vec<String> = providers.keys().filter(|name| !name.contains('/')).cloned().collect();
    for name in bare {
        let full = providers.keys().find(|full| full.ends_with(&format!("/{name}"))).cloned();
        if let Some(full) = full {
            let versions = providers.remove(&name).unwrap_or_default();
            providers.entry(full).or_default().extend(versions);
        }
    }
}

/// A log may give the end of a directory that a report gives in full.
fn drop_vague_root_modules(all: &mut BTreeSet<RootModule>) {
    let exact: Vec<_> = all.iter().filter(|root| root.workspace.is_some()).cloned().collect();
    all.retain(|root| root.workspace.is_some() || !exact.iter().any(|exact| exact.refines(root)));
}

/// The first entry that fits any of the versions seen.
fn advice(details: &Details, pack: &mut Pack) -> Option<Advice> {
    let mut releases = details.providers.iter().flat_map(|(name, versions)| {
        let unknown = versions.is_empty().then_some(None);
        versions.iter().cloned().map(Some).chain(unknown).map(|version| (name.clone(), version))
    });
    releases.find_map(|release| {
        let has_version = release.1.is_some();
        let rules = pack.entry(release).or_insert_with_key(|(name, version)| {
            Rules::builtin().for_provider(name, version.as_deref())
        });
        let known = rules.known_crashes(None, &details.trace).into_iter().next()?;
        Some(Advice {
            upstream: known.notes.upstream,
            fixed_in: known.notes.fixed_in,
            cause: known.cause,
            next: known.next,
            rule: known.rule,
            // Without a version, the rules of every version were tried.
            prevention: known.prevention.filter(|_| !details.is_guarded && has_version),
        })
    })
}

impl Group {
    pub fn is_new(&self) -> bool {
        self.reason.is_none()
    }

    pub fn top(&self) -> Option<&Frame> {
        self.details.trace.top()
    }

    /// The message's first line.
    pub fn message(&self) -> &str {
        match self.details.trace.message.lines().next() {
            Some(line) if !line.is_empty() => line,
            _ => "(the message is not in the log)",
        }
    }

    /// What the pack knows, and then what the requests showed.
    pub fn causes(&self) -> impl Iterator<Item = &str> {
        let known = self.advice.as_ref().and_then(|advice| advice.cause.as_deref());
        let others = self.details.causes.iter().map(String::as_str);
        known
            .into_iter()
            .chain(others.filter(move |it| known.is_none_or(|known| !known.starts_with(it))))
    }

    /// The first provider, preferring one whose namespace is known.
    pub fn provider(&self) -> Option<&str> {
        self.details.providers.keys().min_by_key(|name| !name.contains('/')).map(String::as_str)
    }

    /// Oldest first.
    pub fn versions(&self) -> Vec<&str> {
        let versions: BTreeSet<_> = self.details.providers.values().flatten().collect();
        let mut versions: Vec<&str> = versions.into_iter().map(String::as_str).collect();
        versions.sort_by_cached_key(|version| semver::Version::parse(version).ok());
        versions
    }

    /// The program that crashed, such as `hashicorp/vault 5.8.0, 5.9.0`.
    pub fn program(&self) -> String {
        let names: Vec<&str> = self.details.providers.keys().map(String::as_str).collect();
        match self.details.origin {
            CrashedProgram::Cli => "Terraform or OpenTofu itself".to_owned(),
            CrashedProgram::Unknown => "an unidentified Go program".to_owned(),
            CrashedProgram::Provider if names.is_empty() => "an unidentified provider".to_owned(),
            CrashedProgram::Provider => {
                format!("{} {}", names.join(", "), self.versions().join(", ")).trim_end().to_owned()
            }
        }
    }

    /// Such as `vault.expandAuthMethodTune (structures.go:28)`.
    pub fn place(&self) -> Option<String> {
        let top = self.top()?;
        Some(match (top.short_function(), top.file_name()) {
            (function, "") => function.to_owned(),
            ("", _) => format!("{}:{}", top.file, top.line),
            (function, file) => format!("{function} ({file}:{})", top.line),
        })
    }

    /// One line that names the bug.
    pub fn title(&self) -> String {
        let place = self.place().map(|place| format!(" in {place}")).unwrap_or_default();
        format!("{} crashed{place}: {}", self.program(), self.message())
    }

    /// What the reader should know of how this crash was seen.
    pub fn note(&self) -> Option<&'static str> {
        let Details { origin, trace, has_trace, is_guarded, is_cut, providers, .. } = &self.details;
        Some(match origin {
            CrashedProgram::Cli => {
                "This is a crash of the CLI, not of a provider. Report it to the CLI's maintainers."
            }
            CrashedProgram::Unknown if !has_trace => {
                "The trace is not in this log. Look for it in standard error, or in crash.log."
            }
            _ if *is_cut => {
                "tfbrace's error lacks the crash's own fingerprint, perhaps because the log was cut \
                 short. Pass the whole log, or the report."
            }
            _ if !has_trace && providers.is_empty() && *is_guarded => {
                "The log names this crash, and does not describe it. Pass its report too."
            }
            _ if !has_trace && !trace.frames.is_empty() => {
                "The whole trace is in tfbrace's report of this run. Pass that folder too."
            }
            _ if !has_trace && *is_guarded => {
                "The provider ended with no trace: it exited by itself, or was killed."
            }
            _ if !has_trace => {
                "The log has no trace, and OpenTofu 1.11 prints none. To get one, run the command \
                 under `tfbrace run`, or with TF_LOG=debug, and triage that log."
            }
            _ if trace.frames.is_empty() => {
                "The trace was cut short or could not be parsed. See the source for what is left of it."
            }
            CrashedProgram::Provider
                if trace.rpc().is_none() && !trace.frames.iter().any(Frame::is_own) =>
            {
                "No frame is the provider's own. If the trace was cut short, the whole one has \
                 another fingerprint."
            }
            _ if trace.was_recovered() => {
                "The program recovered from this panic, and printed it as an ordinary error."
            }
            _ => return None,
        })
    }
}
