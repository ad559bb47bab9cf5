//! Finds the lines that keep a rule to some versions of its provider.

use std::path::{Path, PathBuf};

use hcl_edit::Span as _;
use hcl_edit::structure::{Attribute, Block};

use crate::rules::{Rule, Rules, read_text};

#[derive(Clone, Debug)]
pub struct VersionLimit {
    /// The rule's header and origin.
    pub rule: String,
    pub versions: String,
    pub file: PathBuf,
    /// The whole `provider` block, with its comments.
    pub(super) block: String,
    /// Counted from 0.
    pub(super) lines: Vec<usize>,
}

impl VersionLimit {
    /// `None` if removing those lines would change another rule too, or lose a comment.
    pub(super) fn of(rule: &Rule) -> Option<Self> {
        let file = Path::new(rule.origin.file());
        let text = read_text(file).ok()?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_at = |offset| Some(text.get(..offset)?.matches('\n').count());
        let body = hcl_edit::parser::parse_body(&text).ok()?;
        let (provider, span) = (body.blocks())
            .filter_map(|block| Some((block, block.span()?)))
            .take_while(|(_, span)| line_at(span.start) < Some(rule.origin.line()))
            .last()?;
        let block = text.get(span)?;
        if Rules::parse("", block).ok()?.written().len() != 1 {
            return None;
        }

        let all: Vec<_> = text.lines().map(str::trim).collect();
        let mut lines = Vec::new();
        for setting in limits(provider) {
            let span = setting.span()?;
            let line = line_at(span.start)?;
            if *all.get(line)? != text.get(span)?.trim() {
                return None;
            }
            lines.push(line);
            lines.extend((all.get(line + 1) == Some(&"")).then_some(line + 1));
        }
        (!lines.is_empty()).then(|| Self {
            rule: format!("`{rule}` ({})", rule.origin),
            versions: rule.versions.to_string(),
            file: file.to_owned(),
            block: block.to_owned(),
            lines,
        })
    }
}

fn limits(block: &Block) -> Vec<&Attribute> {
    let inner = block.body.blocks().flat_map(limits);
    block.body.get_attribute("versions").into_iter().chain(inner).collect()
}
