//! The search for the few words that make a line worth reading. Most of a log meets nothing else.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    /// It stands in or near every crash of some kind.
    Crash,
    /// It stands in a `-json` record that tells what became of a resource.
    Record,
    /// It stands in a line of text that starts or completes a create.
    Progress,
    /// It starts any error in the CLI's text.
    Error,
    /// It stands in a crash report, and in much else.
    Fingerprint,
}

/// Each starts with bytes that are rare in logs, which is what the search goes by. The fast filter
/// takes them in sets of three, and mistakes less for a set whose words have letters in common.
const KEYWORDS: [(&str, Keyword); 24] = [
    ("did not respond", Keyword::Crash),
    ("upt received", Keyword::Crash),
    // Windows PowerShell appends UTF-16 to any file.
    ("t\0 \0r\0e\0s\0p", Keyword::Crash),
    ("p\0a\0n\0i\0c", Keyword::Crash),
    ("s closing", Keyword::Crash),
    ("r crash", Keyword::Crash),
    ("fatal error", Keyword::Crash),
    ("[running", Keyword::Crash),
    ("k trace from", Keyword::Crash),
    ("PC=0x", Keyword::Crash),
    ("panic", Keyword::Crash),
    ("\"ui\":", Keyword::Record),
    ("Creating...", Keyword::Progress),
    ("Creation complete", Keyword::Progress),
    ("gnostic\"", Keyword::Record),
    ("Crash ", Keyword::Crash),
    ("celled.", Keyword::Crash),
    ("crashed", Keyword::Crash),
    ("Error: ", Keyword::Error),
    ("me unknown", Keyword::Crash),
    ("gerprint", Keyword::Fingerprint),
    ("y_start\"", Keyword::Record),
    ("y_complete\"", Keyword::Record),
    ("y_errored\"", Keyword::Record),
];

static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    let searcher =
        builder.match_kind(MatchKind::LeftmostFirst).build(KEYWORDS.map(|(word, _)| word));
    searcher.expect("the words are few")
});

pub(super) fn all(line: &[u8]) -> impl Iterator<Item = Keyword> {
    SEARCHER.find_iter(line).map(|found| KEYWORDS[found.pattern().as_usize()].1)
}

/// Where the first keyword starts.
pub(super) fn first(text: &[u8]) -> Option<usize> {
    let clean = clean_length(text);
    SEARCHER.find(&text[clean..]).map(|found| clean + found.start())
}

/// A length within which no keyword starts.
fn clean_length(text: &[u8]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::clean_length(text) };
    }
    _ = text;
    0
}

/// The library's filter tests both halves of four bytes. The low halves of six bytes tell as
/// much, for less than half the work.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{KEYWORDS, LazyLock};

    const WIDTH: usize = 6;
    const SHORTEST: usize = 5;
    const LANES: usize = 32;

    /// The filter cannot tell `error:` from `Error:`, and this quickly can.
    const IS_FIRST_BYTE: [bool; 256] = {
        let (mut table, mut n) = ([false; 256], 0);
        while n < KEYWORDS.len() {
            table[KEYWORDS[n].0.as_bytes()[0] as usize] = true;
            n += 1;
        }
        table
    };

    /// For each offset and low half of a byte, a bit for each of eight sets of keywords that have it there.
    static TABLES: LazyLock<[[u8; LANES]; WIDTH]> = LazyLock::new(|| {
        std::array::from_fn(|offset| {
            std::array::from_fn(|lane| {
                let fits = |word: &str| {
                    word.as_bytes().get(offset).is_none_or(|b| b % 16 == lane as u8 % 16)
                };
                let fitting = KEYWORDS.iter().enumerate().filter(|(_, (word, _))| fits(word));
                fitting.fold(0, |sets, (n, _)| sets | 1 << (n / 3))
            })
        })
    });

    #[target_feature(enable = "avx2")]
    pub fn clean_length(text: &[u8]) -> usize {
        let tables = TABLES.map(|table| load(&table));
        let mut at = 0;
        while let Some(window) = text.get(at..at + LANES + WIDTH) {
            let mut sets = _mm256_set1_epi8(-1);
            for (offset, table) in tables.iter().enumerate() {
                let mut bytes = load(&window[offset..]);
                // The shuffle takes only ASCII, and any byte may follow the shortest keywords.
                if offset >= SHORTEST {
                    bytes = _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f));
                }
                sets = _mm256_and_si256(sets, _mm256_shuffle_epi8(*table, bytes));
            }
            if _mm256_testz_si256(sets, sets) == 0 {
                let misses = _mm256_movemask_epi8(_mm256_cmpeq_epi8(sets, _mm256_setzero_si256()));
                let mut candidates = !misses as u32;
                while candidates != 0 {
                    let start = at + candidates.trailing_zeros() as usize;
                    if IS_FIRST_BYTE[usize::from(text[start])]
                        && KEYWORDS
                            .iter()
                            .any(|(word, _)| text[start..].starts_with(word.as_bytes()))
                    {
                        return start;
                    }
                    candidates &= candidates - 1;
                }
            }
            at += LANES;
        }
        at
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(bytes: &[u8]) -> __m256i {
        // SAFETY: the slice has as many bytes as are read, and they need no alignment.
        unsafe { _mm256_loadu_si256(bytes[..LANES].as_ptr().cast()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_is_found_at_every_offset_before_any_byte() {
        for (word, _) in KEYWORDS {
            for (offset, filler) in (0..80).zip([b'a', 0, 0xe2, b'\n', 0xff].into_iter().cycle()) {
                for after in [0, 1, 50] {
                    let text =
                        [&vec![filler; offset], word.as_bytes(), &vec![filler; after]].concat();
                    assert_eq!(first(&text), Some(offset), "{word}");
                    assert_eq!(first(&text[offset + 1..]), None, "{word}");
                }
            }
        }
    }
}
