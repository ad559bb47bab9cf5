//! Carries a part of the record in a planned change's private data, which the CLI saves unread.
//!
//! tfbrace takes it out again before the provider gets the data. Under the stock CLI the provider
//! does get it, so it is one more key in a form that both SDKs accept and ignore: a name with a
//! leading dot, and JSON in base64.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use super::record::RecordedRule;
use crate::protocol::{Call, Slot};

const START: &str = "{\".tfbrace\":\"";

#[derive(Serialize, Deserialize)]
struct Mark {
    rules: Vec<RecordedRule>,
    /// The provider's data, if that had no key to follow this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instead_of: Option<String>,
}

/// Whether the data is in the SDKs' form. No other can be added to.
pub fn has_room(private: &[u8]) -> bool {
    private.starts_with(b"{\"") || empty(private).is_some()
}

fn empty(private: &[u8]) -> Option<&'static str> {
    ["", "null", "{}"].into_iter().find(|text| text.as_bytes() == private)
}

pub fn add(private: &[u8], rules: Vec<RecordedRule>) -> Option<Vec<u8>> {
    let mark = Mark { rules, instead_of: empty(private).map(Into::into) };
    let start = format!("{START}{}\"", BASE64_STANDARD.encode(serde_json::to_vec(&mark).ok()?));
    match mark.instead_of {
        Some(_) => Some([start.as_bytes(), b"}"].concat()),
        None => has_room(private).then(|| [start.as_bytes(), b",", &private[1..]].concat()),
    }
}

/// The entries, and the data as the provider wrote it.
pub fn split(private: &[u8]) -> Option<(Vec<RecordedRule>, Vec<u8>)> {
    let rest = private.strip_prefix(START.as_bytes())?;
    let (encoded, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
    let mark: Mark = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let own = match rest.strip_prefix(b"\",") {
        Some(keys) => [b"{", keys].concat(),
        None => mark.instead_of.unwrap_or_default().into_bytes(),
    };
    Some((mark.rules, own))
}

pub fn take_from(call: &mut Call) -> Vec<RecordedRule> {
    let mut all = Vec::new();
    for (_, number) in call.method.request.iter().filter(|(slot, _)| *slot == Slot::Private) {
        if let Some((entries, own)) = call.message.get(*number).and_then(|it| split(it.as_ref())) {
            call.message = call.message.with(*number, own);
            all.extend(entries);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_provider_gets_back_the_bytes_that_it_wrote() {
        let (provider, digest) = ("a/b".to_owned(), "00".to_owned());
        let entries = vec![RecordedRule { provider, digest, is_used: true, name: None }];
        for own in ["", "null", "{}", r#"{"a":{"b":1}, "c":"e30="}"#] {
            let marked = add(own.as_bytes(), entries.clone()).unwrap();
            assert!(serde_json::from_slice::<serde_json::Value>(&marked).unwrap().is_object());
            assert_eq!(split(&marked), Some((entries.clone(), own.into())));
            assert_eq!(split(own.as_bytes()), None);
        }
        assert_eq!(add(b"\x81\xa1a\xc3", entries), None);
    }
}
