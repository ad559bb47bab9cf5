//! Where a rule was written, and what is wrong with it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::similar::{nearest, shortened};

/// The text of one rule file.
#[derive(Debug)]
pub(super) struct RuleFile {
    pub name: String,
    pub text: String,
    pub is_builtin: bool,
}

/// A place in a rule file. Its text form is `FILE:LINE`.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(super) source: Arc<RuleFile>,
    pub(super) span: Range<usize>,
}

/// A fault, before it is known where to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mistake {
    pub message: String,
    pub hint: String,
}

/// Its text form is the whole message: the fault, an excerpt, and a hint.
#[derive(Clone, Debug)]
pub struct RuleError {
    mistake: Mistake,
    origin: Option<Origin>,
}

impl Origin {
    pub fn file(&self) -> &str {
        &self.source.name
    }

    pub fn line(&self) -> usize {
        self.source.text.bytes().take(self.span.start).filter(|byte| *byte == b'\n').count() + 1
    }

    pub fn is_builtin(&self) -> bool {
        self.source.is_builtin
    }

    /// Another place in the same file, or this one if the parser kept no span.
    pub(super) fn of(&self, item: &impl hcl_edit::Span) -> Self {
        Self { source: self.source.clone(), span: item.span().unwrap_or(self.span.clone()) }
    }

    pub(super) fn error(&self, message: impl Into<String>, hint: impl Into<String>) -> RuleError {
        Mistake::new(message, hint).at(self)
    }

    /// The span's first line, on character boundaries.
    fn highlight(&self) -> Range<usize> {
        let text = &self.source.text;
        let start = text.floor_char_boundary(self.span.start);
        let end = text.ceil_char_boundary(self.span.end).max(start);
        start..text[start..end].find('\n').map_or(end, |length| start + length)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl Mistake {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }

    /// A name that is none of the `known` ones.
    pub fn unknown<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Self {
        const LISTED: usize = 16;
        let mut known = Vec::from_iter(known);
        known.sort_unstable();
        let hint = match nearest(name, known.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => "there is none here".to_owned(),
            None if known.len() > LISTED => {
                format!("none of the {} known ones is like it", known.len())
            }
            None => format!("expected one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown {what} `{}`", shortened(name).escape_debug()), hint)
    }

    /// The same for the language's own words, which are all listed even if one is like the name.
    pub fn unknown_among_all<'k>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Self {
        let mut known = Vec::from_iter(known);
        known.sort_unstable();
        let guess =
            nearest(name, known.iter().copied()).map(|it| format!("did you mean `{it}`?\n"));
        let hint = format!("{}the {what}s are: {}", guess.unwrap_or_default(), known.join(", "));
        Self { hint, ..Self::unknown(what, name, []) }
    }

    pub fn at(self, origin: &Origin) -> RuleError {
        RuleError { mistake: self, origin: Some(origin.clone()) }
    }
}

impl RuleError {
    /// For a diagnostic's detail, in which the CLI wraps every line that is not indented.
    pub fn indented(&self) -> String {
        format!("  {self}").replace('\n', "\n  ")
    }
}

impl From<Mistake> for RuleError {
    fn from(mistake: Mistake) -> Self {
        Self { mistake, origin: None }
    }
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt = self.origin.iter().map(|origin| {
            Snippet::source(&origin.source.text)
                .path(origin.file())
                .annotation(AnnotationKind::Primary.span(origin.highlight()))
        });
        let report = Group::with_title(Level::ERROR.no_name().primary_title(&self.mistake.message))
            .elements(excerpt)
            .element(Level::HELP.with_name("hint").message(&self.mistake.hint));
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for RuleError {}
