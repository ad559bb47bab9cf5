//! The search for the few words that make a line worth reading. Most of a log meets nothing else.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    /// It stands in or near every crash of some kind. Fingerprints depend on which these are.
    Crash,
    /// It stands in tfbrace's own words about a crash.
    OwnError,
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
    ("r crash", Keyword::OwnError),
    ("fatal error", Keyword::Crash),
    ("[running", Keyword::Crash),
    ("k trace from", Keyword::Crash),
    ("PC=0x", Keyword::Crash),
    ("panic", Keyword::Crash),
    ("\"ui\":", Keyword::Record),
    ("Creating...", Keyword::Progress),
    ("Creation complete", Keyword::Progress),
    ("gnostic\"", Keyword::Record),
    ("Crash ", Keyword::OwnError),
    ("celled.", Keyword::Crash),
    ("crashed", Keyword::Crash),
    ("Error: ", Keyword::Error),
    ("me unknown", Keyword::OwnError),
    ("gerprint", Keyword::Fingerprint),
    ("y_start\"", Keyword::Record),
    ("y_complete\"", Keyword::Record),
    ("y_errored\"", Keyword::Record),
];

/// A search for some of the keywords.
struct KeywordSearch {
    keywords: Vec<(&'static str, Keyword)>,
    #[cfg(target_arch = "x86_64")]
    filter: Option<avx2::Filter>,
    portable: OnceLock<AhoCorasick>,
}

static ALL: LazyLock<KeywordSearch> = LazyLock::new(|| KeywordSearch::new(|_| true));

impl KeywordSearch {
    fn new(is_wanted: fn(Keyword) -> bool) -> Self {
        Self {
            keywords: KEYWORDS.into_iter().filter(|&(_, kind)| is_wanted(kind)).collect(),
            #[cfg(target_arch = "x86_64")]
            filter: avx2::Filter::new(is_wanted),
            portable: OnceLock::new(),
        }
    }

    /// The first keyword in `text[..end]`, and where it starts.
    fn find(&self, text: &[u8], end: usize) -> Option<(usize, Keyword)> {
        #[cfg(target_arch = "x86_64")]
        if let Some(filter) = &self.filter {
            return filter.find(text, end);
        }
        self.find_portably(&text[..end])
    }

    fn find_portably(&self, text: &[u8]) -> Option<(usize, Keyword)> {
        let searcher = self.portable.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            let words = self.keywords.iter().map(|(word, _)| word);
            builder.match_kind(MatchKind::LeftmostFirst).build(words).expect("the words are few")
        });
        let found = searcher.find(text)?;
        Some((found.start(), self.keywords[found.pattern().as_usize()].1))
    }
}

/// A bit for each kind of keyword in `text[from..end]`.
pub(super) fn all(text: &[u8], mut from: usize, end: usize) -> u8 {
    let mut kinds = 0;
    while let Some((offset, kind)) = ALL.find(&text[from..], end - from) {
        kinds |= 1 << kind as u8;
        from += offset + 1;
    }
    kinds
}

/// Where the first keyword starts.
pub(super) fn first(text: &[u8]) -> Option<usize> {
    ALL.find(text, text.len()).map(|(start, _)| start)
}

/// Whether `text` has any keyword but those of progress and of ordinary errors.
pub(super) fn may_tell_of_crash(text: &[u8]) -> bool {
    static SEARCH: LazyLock<KeywordSearch> = LazyLock::new(|| {
        KeywordSearch::new(|kind| !matches!(kind, Keyword::Progress | Keyword::Error))
    });
    SEARCH.find(text, text.len()).is_some()
}

/// The library's filter tests both halves of four bytes. The low halves of six bytes tell as
/// much, for less than half the work.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{KEYWORDS, Keyword};

    const WIDTH: usize = 6;
    const SHORTEST: usize = 5;
    const LANES: usize = 32;

    pub struct Filter {
        /// For each offset and low half of a byte, a bit for each of eight sets of keywords that have it there.
        tables: [__m256i; WIDTH],
        /// The tables cannot tell `error:` from `Error:`, and this quickly can.
        by_first_byte: [Vec<(&'static str, Keyword)>; 256],
    }

    impl Filter {
        /// `None` if the processor lacks AVX2.
        pub fn new(is_wanted: fn(Keyword) -> bool) -> Option<Self> {
            is_x86_feature_detected!("avx2").then_some(())?;
            let mut tables = [[0_u8; LANES]; WIDTH];
            let mut by_first_byte = [const { Vec::new() }; 256];
            for (n, (word, kind)) in
                KEYWORDS.into_iter().enumerate().filter(|(_, it)| is_wanted(it.1))
            {
                by_first_byte[usize::from(word.as_bytes()[0])].push((word, kind));
                for (offset, table) in tables.iter_mut().enumerate() {
                    for (lane, sets) in table.iter_mut().enumerate() {
                        let fits =
                            word.as_bytes().get(offset).is_none_or(|b| b % 16 == lane as u8 % 16);
                        *sets |= u8::from(fits) << (n / 3);
                    }
                }
            }
            // SAFETY: the processor has AVX2.
            Some(Self { tables: tables.map(|table| unsafe { load(&table) }), by_first_byte })
        }

        /// The bytes past `end` only fill the last window.
        pub fn find(&self, text: &[u8], end: usize) -> Option<(usize, Keyword)> {
            // SAFETY: a filter is made only if the processor has AVX2.
            unsafe { self.search(text, end) }
        }

        #[target_feature(enable = "avx2")]
        fn search(&self, text: &[u8], end: usize) -> Option<(usize, Keyword)> {
            let mut at = 0;
            while at < end
                && let Some(window) = text.get(at..at + LANES + WIDTH)
            {
                let mut sets = _mm256_set1_epi8(-1);
                for (offset, table) in self.tables.iter().enumerate() {
                    let mut bytes = load(&window[offset..]);
                    // The shuffle takes only ASCII, and any byte may follow the shortest keywords.
                    if offset >= SHORTEST {
                        bytes = _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f));
                    }
                    sets = _mm256_and_si256(sets, _mm256_shuffle_epi8(*table, bytes));
                }
                if _mm256_testz_si256(sets, sets) == 0 {
                    let misses =
                        _mm256_movemask_epi8(_mm256_cmpeq_epi8(sets, _mm256_setzero_si256()));
                    let mut candidates = !misses as u32;
                    while candidates != 0 {
                        let start = at + candidates.trailing_zeros() as usize;
                        if let found @ Some(_) = self.keyword_at(&text[..end], start) {
                            return found;
                        }
                        candidates &= candidates - 1;
                    }
                }
                at += LANES;
            }
            (at..end).find_map(|start| self.keyword_at(&text[..end], start))
        }

        #[inline]
        fn keyword_at(&self, text: &[u8], start: usize) -> Option<(usize, Keyword)> {
            let mut keywords = self.by_first_byte[usize::from(*text.get(start)?)].iter();
            let &(_, kind) =
                keywords.find(|(word, _)| text[start..].starts_with(word.as_bytes()))?;
            Some((start, kind))
        }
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
                    assert!(ALL.find_portably(&text) == ALL.find(&text, text.len()), "{word}");
                    assert_eq!(all(&text, 0, offset + word.len() - 1), 0, "{word}");
                }
            }
        }
    }
}
