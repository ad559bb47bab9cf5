//! The kinds of rule. A new kind is a file here, and its name in the list below.

mod advice;
mod api_reply;
mod coerce;
mod drop_empty;
mod edit;
mod equivalent;
mod fill;
mod ignore_builtin;
mod keep_state;
mod reject;
mod serialize;
mod skip_unchanged;
mod syntax;
mod unordered;

pub use self::advice::Advice;
pub use self::api_reply::{ApiReply, Setting};
pub(super) use self::coerce::{Form, convert};
pub(super) use self::edit::{Answer, Edit, Place};
pub use self::keep_state::KeepState;
pub use self::reject::Reject;
pub use self::serialize::Serialize;
pub(super) use self::syntax::{Labels, RuleKind};
use super::error::RuleError;
use super::settings::Settings;

type Parser = fn(&Settings) -> Result<Action, RuleError>;

/// In the order in which they apply. Lists are lined up before their elements are compared, and
/// what is unchanged is known only after every other edit.
pub(super) static KINDS: &[(RuleKind, Parser)] = &[
    (reject::KIND, |it| reject::parse(it).map(Action::Reject)),
    (drop_empty::KIND, |it| drop_empty::parse(it).map(edit)),
    (fill::KIND, |it| fill::parse(it).map(edit)),
    (coerce::KIND, |it| coerce::parse(it).map(edit)),
    (unordered::KIND, |it| unordered::parse(it).map(edit)),
    (equivalent::KIND, |it| equivalent::parse(it).map(edit)),
    (skip_unchanged::KIND, |it| skip_unchanged::parse(it).map(edit)),
    (serialize::KIND, |it| serialize::parse(it).map(Action::Serialize)),
    (api_reply::KIND, |it| api_reply::parse(it).map(|api| Action::ApiReply(api.into()))),
    (keep_state::KIND, |it| keep_state::parse(it).map(Action::KeepState)),
    (ignore_builtin::KIND, |_| Ok(Action::IgnoreBuiltin)),
    (advice::KIND, |it| advice::parse(it).map(|advice| Action::Advice(advice.into()))),
];

/// What a rule does.
#[derive(Debug)]
pub enum Action {
    Edit(Editor),
    Reject(Reject),
    Serialize(Serialize),
    ApiReply(Box<ApiReply>),
    KeepState(KeepState),
    IgnoreBuiltin,
    Advice(Box<Advice>),
}

#[derive(Debug)]
pub struct Editor(pub(super) Box<dyn Edit>);

fn edit(edit: impl Edit) -> Action {
    Action::Edit(Editor(Box::new(edit)))
}
