//! Counts each crash once, however many logs and reports tell of it.

use std::collections::{HashMap, HashSet};

use super::occurrence::CountedAs;

/// Each report is a crash, and so is each crash in a log that is in no report.
pub(super) fn count(tallies: &[CountedAs]) -> usize {
    let (mut ids, mut reported) = (HashSet::new(), HashSet::new());
    let mut stems = HashMap::<&str, usize>::new();
    for tally in tallies {
        if let CountedAs::Report { id, stem, occurrence, .. } = tally
            && ids.insert(id)
        {
            *stems.entry(stem).or_default() += 1;
            reported.extend(occurrence);
        }
    }
    // A report's name ends in `-2` if there were two in one second. It may have been renamed since.
    let mut is_reported = |name: &str| {
        let stem = name.match_indices('-').nth(1).map_or(name, |(end, _)| &name[..end]);
        stems.get_mut(stem).is_some_and(|left| std::mem::replace(left, left.saturating_sub(1)) > 0)
    };
    let (mut count, mut named) = (ids.len(), HashSet::new());
    for tally in tallies {
        let CountedAs::Log(log) = tally else { continue };
        // The warning of `keep_state` does not name its report.
        let least = usize::from(!log.is_only_kept() || ids.is_empty());
        let all = log.occurrences.len().max(log.reports.len()).max(log.announced).max(least);
        let by_name = log.reports.iter().filter(|&name| !named.insert(name) || is_reported(name));
        count += all - by_name.count().max(log.occurrences.intersection(&reported).count());
    }
    count
}

/// A debug log in a file of its own lacks the warning, so there a report must vouch for the trace.
pub(super) fn is_kept(tallies: &[CountedAs]) -> bool {
    let reported = HashSet::from_iter(tallies.iter().filter_map(|tally| match tally {
        CountedAs::Report { occurrence, .. } => *occurrence,
        CountedAs::Log(_) => None,
    }));
    tallies.iter().all(|tally| match tally {
        CountedAs::Report { is_kept, .. } => *is_kept,
        CountedAs::Log(log) => {
            !log.has_failed_call && (log.has_kept_state || !log.occurrences.is_disjoint(&reported))
        }
    })
}
