//! The regular expressions of one rule file, and the bound on what they cost together.

use std::collections::HashMap;
use std::sync::Arc;

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;

use crate::rules::error::Mistake;

const MAX_BYTES_EACH: usize = 4 << 10;
const MAX_BYTES: usize = 64 << 10;
const MAX_COMPILED_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Patterns {
    compiled: HashMap<String, Arc<Regex>>,
    bytes: usize,
    compiled_bytes: usize,
}

impl Patterns {
    pub(super) fn compile(&mut self, pattern: &str) -> Result<Arc<Regex>, Mistake> {
        if let Some(known) = self.compiled.get(pattern) {
            return Ok(known.clone());
        }
        self.bytes += pattern.len();
        if pattern.len() > MAX_BYTES_EACH || self.bytes > MAX_BYTES {
            return Err(Mistake::new(
                "a pattern has at most 4 KiB, and a file's patterns at most 64 KiB together",
                "to compare with many names, write `contains([…], text)`",
            ));
        }
        // Only whether it matches is asked. The faster engines would treble the memory.
        let config = Regex::config()
            .which_captures(WhichCaptures::Implicit)
            .dfa(false)
            .hybrid(false)
            .onepass(false)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES.saturating_sub(self.compiled_bytes)));
        let regex = Regex::builder().configure(config).build(pattern).map_err(|error| {
            match error.syntax_error() {
                Some(error) => Mistake::new(
                    "the pattern is not a regular expression",
                    error.to_string().lines().last().unwrap_or_default(),
                ),
                None => Mistake::new(
                    "with this pattern, the file's patterns take more than 32 MiB of memory",
                    "`\\w` covers all of Unicode, so `\\w{150}` is large; write `[0-9A-Za-z_]{150}`",
                ),
            }
        })?;
        self.compiled_bytes += regex.memory_usage();
        Ok(self.compiled.entry(pattern.to_owned()).or_insert(regex.into()).clone())
    }
}
