//! What the panic says went wrong, and which candidates could have caused that.

use super::candidates::{Candidate, Fit};
use super::cause::Cause;
use crate::crash::trace::{Class, Trace};
use crate::value::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom<'a> {
    /// A nil was asserted to be of this Go type.
    NilAs(&'a str),
    /// A nil pointer or map was used.
    NilUsed,
    /// The first element of an empty slice was taken.
    NoElement,
    /// Some other index was out of range.
    BadIndex,
    /// cty was asked for the content of a null.
    NullRead,
    /// cty was asked for the content of an unknown.
    UnknownRead,
}

impl<'a> Symptom<'a> {
    pub fn of(trace: &'a Trace) -> Option<Self> {
        let says = |phrase| trace.message.contains(phrase);
        let in_cty = || trace.frames.iter().any(|frame| frame.function.contains("/go-cty/cty"));
        match trace.class {
            Class::TypeAssertion => {
                let (_, wanted) = trace.message.split_once(" is nil, not ")?;
                Some(Self::NilAs(wanted.lines().next()?.trim_end_matches(" [recovered]").trim()))
            }
            Class::NilDereference | Class::NilMapWrite => Some(Self::NilUsed),
            Class::IndexOutOfRange if says("[0] with length 0") => Some(Self::NoElement),
            Class::IndexOutOfRange | Class::SliceBounds => Some(Self::BadIndex),
            Class::ExplicitPanic if in_cty() && says("null") => Some(Self::NullRead),
            Class::ExplicitPanic if in_cty() && says("known") => Some(Self::UnknownRead),
            _ => None,
        }
    }

    /// How well the candidate fits, or nothing if it cannot be the cause.
    pub fn explained_by(self, candidate: &Candidate, trace: &Trace) -> Option<Fit> {
        use Cause::*;
        let passes = |part| trace.frames.iter().any(|frame| frame.function.contains(part));
        let is_nil = matches!(
            candidate.cause,
            EmptyBlock | EmptyString | EmptyCollection | NullElement | NullEntry
        );
        match (self, candidate.cause) {
            (Self::NilAs(wanted), _) if is_nil && reads_as(&candidate.ty, wanted) => {
                // The framework has typed values, and SDKv2 leaves a map's nulls out. Only the
                // provider's own code makes nils of those.
                if candidate.cause == NullEntry || passes("/terraform-plugin-framework/") {
                    return Some(Fit::Weak);
                }
                let hashes_set = passes("helper/schema.(*Set).hash");
                Some(match (hashes_set, candidate.is_in_set()) {
                    (true, true) => Fit::Strong,
                    (true, false) => Fit::Weak,
                    _ => candidate.fit,
                })
            }
            (Self::NilAs("map[string]interface {}" | "string"), NullInJson) => Some(Fit::Fair),
            // While SDKv2 validates or compares values, there is hardly a reply to blame instead.
            (Self::NilUsed, NullInJson) if passes("helper/schema.schemaMap.") => Some(Fit::Fair),
            (Self::NilUsed, NullInJson) => Some(Fit::Weak),
            // Decoding it leaves a map, a pointer or an interface nil.
            (Self::NilUsed | Self::NilAs(_), NullDocument) => Some(Fit::Fair),
            (Self::BadIndex, Malformed) | (Self::NoElement | Self::BadIndex, EmptyEntry) => {
                Some(Fit::Weak)
            }
            (Self::NilUsed, _) if is_nil && candidate.fit > Fit::Weak => Some(Fit::Weak),
            (Self::NoElement, BlockAdded | BlockRemoved) => Some(Fit::Fair),
            (Self::NoElement, Absent) => {
                matches!(candidate.ty, Type::List(_) | Type::Set(_)).then_some(Fit::Weak)
            }
            // A list that is too short once the nils are skipped, or the parts of a `""`.
            (Self::NoElement | Self::BadIndex, Reordered | EmptyBlock | EmptyString) => {
                Some(Fit::Weak)
            }
            (Self::NullRead, NullElement | NullEntry) => Some(Fit::Fair),
            (Self::NullRead, Absent) | (Self::UnknownRead, Unknown) => Some(Fit::Weak),
            _ => None,
        }
    }
}

/// Whether SDKv2 gives the provider a value of this type as that Go type.
fn reads_as(ty: &Type, go_type: &str) -> bool {
    match ty {
        Type::String => go_type == "string",
        Type::Number => matches!(go_type, "int" | "float64"),
        Type::Bool => go_type == "bool",
        Type::Object(_) | Type::Map(_) => go_type == "map[string]interface {}",
        Type::List(_) | Type::Tuple(_) => go_type == "[]interface {}",
        Type::Set(_) => go_type == "*schema.Set",
        Type::Dynamic => false,
    }
}
