//! The crashes in one raw log, in whatever form it was saved.
//!
//! `prefilter` picks the stretches to read, and `rejoin` and `unescape` restore their lines. `reader`
//! hands those to the trace reader, `errors` and `reports`. `crashes` collects what they find,
//! `reconcile` counts each crash once, and `runs` follows what became of the resources.

mod bugs;
mod changes;
mod crashes;
mod diagnostic;
mod errors;
mod fingerprint_name;
mod job;
mod json_record;
mod keywords;
mod lost_calls;
mod markup;
mod open_run;
mod own_error;
mod prefilter;
mod progress;
mod reader;
mod reconcile;
mod rejoin;
mod reports;
mod runs;
mod unescape;

pub(super) use self::reader::read;
