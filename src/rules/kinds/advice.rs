//! `advice`: a note for a known crash or error. It changes no call.

use super::syntax::{Labels, RuleKind};
use crate::crash::trace::Trace;
use crate::protocol::Operation;
use crate::rules::error::RuleError;
use crate::rules::settings::Settings;

const SETTINGS: [&str; 8] =
    ["message", "cause", "rule", "before_api", "function", "except", "panic", "error"];
const OPERATIONS: [(&str, Operation); 3] =
    [("create", Operation::Create), ("update", Operation::Update), ("delete", Operation::Delete)];

pub const KIND: RuleKind = RuleKind { labels: Labels::None, ..RuleKind::new("advice", &SETTINGS) };

pub fn parse(settings: &Settings) -> Result<Advice, RuleError> {
    let advice = Advice {
        message: (settings.text("message")?).ok_or_else(|| settings.missing("message", "\"…\""))?,
        cause: settings.text("cause")?,
        rule: settings.text("rule")?,
        before_api: settings.choices("before_api", &OPERATIONS)?.unwrap_or_default(),
        function: settings.text("function")?,
        except: settings.texts("except")?.unwrap_or_default(),
        panic: settings.text("panic")?,
        error: settings.text("error")?,
    };
    let is_for_error = advice.is_for_error();
    if is_for_error == (advice.function.is_some() || advice.panic.is_some()) {
        return Err(settings.header().error(
            "advice is for either a crash or an error",
            "set `function` or `panic` for a crash, or `error` for an ordinary error",
        ));
    }
    let mut for_crashes = ["cause", "rule", "before_api", "except"].into_iter();
    match for_crashes.find(|name| is_for_error && settings.expression(name).is_some()) {
        Some(name) => Err(settings
            .at(name)
            .error(format!("`{name}` is only for a crash"), "say it in `message`")),
        None => Ok(advice),
    }
}

#[derive(Debug)]
pub struct Advice {
    /// What to do.
    pub message: String,
    pub cause: Option<String>,
    /// The text of a rule file. It is parsed only when `fix` offers it.
    pub rule: Option<String>,
    pub before_api: Vec<Operation>,
    function: Option<String>,
    except: Vec<String>,
    pub panic: Option<String>,
    error: Option<String>,
}

impl Advice {
    pub fn matches_crash(&self, trace: &Trace) -> bool {
        let is_in_trace =
            |part: &String| trace.frames.iter().any(|it| it.short_function().contains(part));
        self.error.is_none()
            && self.panic.as_ref().is_none_or(|part| trace.message.contains(part))
            && self.function.as_ref().is_none_or(is_in_trace)
            && !self.except.iter().any(is_in_trace)
    }

    pub fn is_for_error(&self) -> bool {
        self.error.is_some()
    }

    /// What it looks for, in a few words.
    pub fn topic(&self) -> String {
        match (&self.function, self.panic.as_ref().or(self.error.as_ref())) {
            (Some(function), Some(text)) => format!("{text:?} in {function}"),
            (Some(function), None) => format!("a crash in {function}"),
            (None, text) => format!("{:?}", text.map_or("", String::as_str)),
        }
    }

    pub fn matches_error(&self, text: &str) -> bool {
        self.error.as_ref().is_some_and(|part| text.contains(part))
    }
}
