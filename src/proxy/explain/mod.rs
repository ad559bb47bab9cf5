//! Turns a call that the provider did not answer into a diagnostic, a report and, where an object
//! would be orphaned, a state.

mod account;
mod evidence;
mod explainer;
mod filing;
mod loss;
mod ownership;
mod phrases;
mod rehearsed;
mod spellings;
mod state_line;
mod summary;
mod unsent;
mod values;

pub use self::evidence::report as report_of;
pub use self::explainer::{Explainer, Unanswered};
pub use self::filing::Filing;
pub use self::values::Values;
