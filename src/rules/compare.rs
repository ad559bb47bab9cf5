//! Comparisons that see past the ways in which providers respell a value.

use super::containers::entries;
use super::emptiness::is_zero;
use super::pairing::pair;
use crate::value::Value;

/// Equal but for the order of sets.
pub(super) fn equal(left: &Value, right: &Value) -> bool {
    left == right || same_by(left, right, &|_, _| None)
}

/// Equal but for null in place of a zero value, and the reverse.
pub fn alike(left: &Value, right: &Value) -> bool {
    same_by(left, right, &|left, right| (is_zero(left) && is_zero(right)).then_some(true))
}

/// Whether `reply` is `sent` with no more than its gaps filled in.
pub(super) fn completes(reply: &Value, sent: &Value) -> bool {
    same_by(sent, reply, &|sent, reply| {
        (sent.is_null() || sent.is_unknown() || (is_zero(sent) && is_zero(reply))).then_some(true)
    })
}

/// Compares data, whatever its containers' types. `verdict` may settle any pair of parts.
fn same_by(left: &Value, right: &Value, verdict: &impl Fn(&Value, &Value) -> Option<bool>) -> bool {
    let (left, right) = (left.inner(), right.inner());
    if let Some(verdict) = verdict(left, right) {
        return verdict;
    }
    let same = |left, right| same_by(left, right, verdict);
    if let (Some(lefts), Some(rights)) = (left.elements(), right.elements()) {
        let is_set = matches!((left, right), (Value::Set(_), _) | (_, Value::Set(_)));
        return lefts.len() == rights.len()
            && if is_set && lefts.len() > 1 {
                (lefts.iter().zip(pair(lefts, rights)))
                    .all(|(left, partner)| partner.is_some_and(|at| same(left, &rights[at])))
            } else {
                lefts.iter().zip(rights).all(|(left, right)| same(left, right))
            };
    }
    match (entries(left), entries(right)) {
        (Some(lefts), Some(rights)) => {
            lefts.len() == rights.len()
                && lefts.zip(rights).all(|(left, right)| left.0 == right.0 && same(left.1, right.1))
        }
        _ => left == right,
    }
}
