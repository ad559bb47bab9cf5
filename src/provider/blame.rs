//! Ties each crash of a child to the calls that were in flight on it.

use std::collections::BTreeMap;

use crate::crash::Role;
use crate::crash::trace::Trace;
use crate::protocol::{Call, Operation, Rpc};

/// What is known about one panic, or about a death.
pub struct Evidence<'a> {
    pub trace: Option<&'a Trace>,
    /// The stream that the child's memory points to.
    pub stream_id: Option<u32>,
}

/// The SDKs' own functions that tell what an apply call was doing.
const OPERATIONS: [(&str, Operation); 6] = [
    ("schema.(*Resource).create", Operation::Create),
    ("schema.(*Resource).update", Operation::Update),
    ("schema.(*Resource).delete", Operation::Delete),
    ("fwserver.(*Server).CreateResource", Operation::Create),
    ("fwserver.(*Server).UpdateResource", Operation::Update),
    ("fwserver.(*Server).DeleteResource", Operation::Delete),
];

impl Evidence<'_> {
    /// The calls that this could have come from.
    pub fn candidates<'c>(&self, calls: impl Iterator<Item = (u32, &'c Call)>) -> Vec<u32> {
        let is_candidate = |(id, call): &(u32, &Call)| match self.stream_id {
            Some(known) => known == *id,
            None => self.fits(call),
        };
        calls.filter(is_candidate).map(|(id, _)| id).collect()
    }

    fn fits(&self, call: &Call) -> bool {
        let Some(trace) = self.trace else { return true };
        let operation = trace.frames.iter().find_map(|frame| {
            OPERATIONS
                .iter()
                .find(|(name, _)| frame.function.ends_with(name))
                .map(|(_, found)| *found)
        });
        let operation_fits = match (operation, call.operation()) {
            (Some(seen), Some(asked)) => seen == asked,
            _ => true,
        };
        let rpc_fits = trace.rpc().is_none_or(|name| name == call.method.name);
        call.rpc() == Rpc::Unknown || rpc_fits && operation_fits
    }
}

/// For each piece of evidence, the calls that it concerns.
///
/// `all_panicked` says that every call is known to be the culprit of some panic. A call that no
/// evidence concerns is a bystander of the last.
pub fn assign(
    evidence: &[Evidence<'_>],
    calls: &BTreeMap<u32, &Call>,
    all_panicked: bool,
) -> Vec<Vec<(u32, Role)>> {
    let mut roles = vec![Vec::new(); evidence.len()];
    let mut free = calls.clone();
    let mut open: Vec<usize> = (0..evidence.len()).collect();
    let candidates = |index: usize, free: &BTreeMap<u32, &Call>| {
        let found = evidence[index].candidates(free.iter().map(|(id, call)| (*id, *call)));
        // Elimination outweighs the stack: the SDK creates in an update whose object has no ID.
        if found.is_empty() && all_panicked { free.keys().copied().collect() } else { found }
    };
    let fingerprint = |index: &usize| evidence[*index].trace.map(Trace::fingerprint);

    // Each culprit found narrows the field for the rest.
    loop {
        let alike =
            all_panicked && open.windows(2).all(|two| fingerprint(&two[0]) == fingerprint(&two[1]));
        let sole = |limit: usize| {
            open.iter().enumerate().find_map(|(position, &index)| {
                let found = candidates(index, &free);
                found.first().filter(|_| found.len() <= limit).map(|id| (position, *id))
            })
        };
        // Between panics that are all the same, any pairing is as true as another.
        let Some((position, id)) = sole(1).or_else(|| sole(usize::MAX).filter(|_| alike)) else {
            break;
        };
        roles[open.remove(position)].push((id, Role::Culprit));
        free.remove(&id);
    }
    for index in open {
        roles[index].extend(candidates(index, &free).into_iter().map(|id| (id, Role::Candidate)));
    }
    free.retain(|id, _| !roles.iter().flatten().any(|(named, _)| named == id));
    if let Some(last) = roles.last_mut() {
        last.extend(free.into_keys().map(|id| (id, Role::Bystander)));
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;
    use crate::protocol::Version;

    fn trace(message: &str, rpc: &str) -> Trace {
        let text = format!(
            "panic: {message}\n\ngoroutine 9 [running]:\nexample.com/p.f()\n\t/p/f.go:1 +0x1\n\
             github.com/hashicorp/terraform-plugin-go/tfprotov5/internal/tfplugin5._Provider_{rpc}_Handler()\n\
             \t/p/grpc.go:1 +0x1\n"
        );
        Trace::parse(&text).unwrap()
    }

    fn roles(seen: &[(&Trace, Option<u32>)], rpcs: &[Rpc], all: bool) -> Vec<Vec<(u32, Role)>> {
        let calls: Vec<_> = rpcs.iter().map(|rpc| Call::new(*rpc, Version::V5)).collect();
        let evidence: Vec<_> = seen
            .iter()
            .map(|&(trace, stream_id)| Evidence { trace: Some(trace), stream_id })
            .collect();
        assign(&evidence, &(0..).zip(&calls).collect(), all)
    }

    #[test]
    fn the_method_on_the_stack_clears_other_calls() {
        let read = trace("a", "ReadResource");
        let found = roles(&[(&read, None)], &[Rpc::ReadDataSource, Rpc::ReadResource], false);
        assert_eq!(found, [[(1, Culprit), (0, Bystander)]]);
    }

    #[test]
    fn the_last_call_left_is_the_culprit_whatever_the_stack_says() {
        let read = trace("a", "ReadResource");
        assert_eq!(roles(&[(&read, None)], &[Rpc::ReadDataSource], true), [[(0, Culprit)]]);
    }

    #[test]
    fn nobody_is_blamed_among_equals() {
        let read = trace("a", "ReadResource");
        let found = roles(&[(&read, None)], &[Rpc::ReadResource; 2], false);
        assert_eq!(found, [[(0, Candidate), (1, Candidate)]]);
    }

    #[test]
    fn two_panics_are_paired_only_by_a_hint_or_by_being_alike() {
        let (a, b) = (trace("first", "ReadResource"), trace("second", "ReadResource"));
        let pair = |seen: &[_]| roles(seen, &[Rpc::ReadResource; 2], true);
        assert_eq!(pair(&[(&a, None), (&b, Some(0))]), [[(1, Culprit)], [(0, Culprit)]]);
        assert_eq!(pair(&[(&a, None), (&a, None)]), [[(0, Culprit)], [(1, Culprit)]]);
        assert_eq!(pair(&[(&a, None), (&b, None)]), [[(0, Candidate), (1, Candidate)]; 2]);
    }
}
