//! The ways in which providers turn a value that they were given into an ID.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use regex::Regex;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};

/// The offset, the prime and the mask of FNV, in 32 and in 64 bits.
const FNV: [(u64, u64, u64); 2] =
    [(0x811c_9dc5, 0x0100_0193, 0xffff_ffff), (0xcbf2_9ce4_8422_2325, 0x0100_0000_01b3, u64::MAX)];

/// What the hashes of Go's library make of the text. The SDK's `HashString` is CRC-32.
pub fn digests(text: &str) -> impl Iterator<Item = String> {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    let fnv = FNV.into_iter().flat_map(|(offset, prime, mask)| {
        let bytes = || text.bytes().map(u64::from);
        [
            bytes().fold(offset, |sum, byte| sum.wrapping_mul(prime) ^ byte) & mask,
            bytes().fold(offset, |sum, byte| (sum ^ byte).wrapping_mul(prime)) & mask,
        ]
    });
    let sums = fnv.chain([crc.sum().into()]).map(|sum| format!("{sum} {sum:016x}"));
    let shas = [&SHA1_FOR_LEGACY_USE_ONLY, &SHA256, &SHA512].map(|it| digest(it, text.as_bytes()));
    sums.chain(shas.map(hex::encode)).chain([hex::encode(md5::compute(text).0)])
}

/// A UUID of version 3 or 5 is a digest of some name.
pub fn without_derived_uuids(id: &str) -> Cow<'_, str> {
    static UUID: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "X{8}-X{4}-[35]X{3}-[89abAB]X{3}-X{12}".replace('X', "[[:xdigit:]]");
        Regex::new(&pattern).expect("a valid pattern")
    });
    UUID.replace_all(id, " ")
}

/// The text, if any, that this is the hex or base64 of.
pub fn decodings(encoded: &str) -> impl Iterator<Item = String> {
    let bare = encoded.trim_end_matches('=');
    let base64 = BASE64_STANDARD_NO_PAD.decode(bare).or(BASE64_URL_SAFE_NO_PAD.decode(bare));
    let all = [hex::decode(encoded).ok(), base64.ok()].into_iter().flatten();
    all.filter_map(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.is_empty())
}
