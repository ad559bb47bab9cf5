//! Whether the ID of a crashed create shows that this call made the object.
//!
//! The next apply destroys a tainted object. Some resources set an ID made of their name before
//! they send anything, and that ID can be someone else's. One that the server assigned cannot.

use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::spellings;
use crate::value::Value;

/// A shorter number may be a constant that stands for a singleton.
const SHORTEST_SERIAL: usize = 3;
/// As a part of an ID, a shorter number may be a port or a version.
const SHORTEST_SERIAL_PART: usize = 9;
/// A shorter word is in any ID by chance.
const SHORTEST_WORD: usize = 3;

/// All the text that the provider had before it called the API, in lower case.
#[derive(Default)]
pub struct KnownText(String);

impl KnownText {
    pub fn add(&mut self, text: &str) {
        self.0.extend([&text.to_lowercase(), "\n"]);
    }

    pub fn add_value(&mut self, value: &Value) {
        match value.inner() {
            Value::String(text) => {
                self.add(text);
                spellings::digests(text).for_each(|digest| self.add(&digest));
            }
            Value::Number(number) => self.add(&number.to_string()),
            Value::Map(entries) => entries.keys().for_each(|key| self.add(key)),
            _ => {}
        }
        value.inner().children().for_each(|(_, child)| self.add_value(child));
    }

    /// Whether the ID has a part that is neither known nor among the executable's `constants`.
    pub fn lacks_part_of(&self, id: &str, constants: &[u8]) -> bool {
        if self.is_encoded_in(id, constants) {
            return false;
        }
        // An executable holds most numbers somewhere, by chance.
        if is_serial(id, SHORTEST_SERIAL) {
            return !words(&self.0).any(|word| word == id);
        }
        let is_known = |part: &str| {
            let constants = if is_serial(part, SHORTEST_SERIAL_PART) { &[] } else { constants };
            let is_constant = |text: &str| memmem::find(constants, text.as_bytes()).is_some();
            let lower = part.to_lowercase();
            self.0.contains(&lower) || is_constant(part) || is_constant(&lower)
        };
        let id = percent_decode_str(id).decode_utf8_lossy();
        let id = spellings::without_derived_uuids(&id);
        let mut new_parts =
            words(&id).filter(|it| !is_known(it) && !self.is_encoded_in(it, constants));
        new_parts.any(|part| {
            is_serial(part, SHORTEST_SERIAL_PART)
                || !words(&self.without_known_words(part)).all(is_known)
        })
    }

    /// A short ID can decode by chance, so what it decodes to must hold a known word.
    fn is_encoded_in(&self, text: &str, constants: &[u8]) -> bool {
        spellings::decodings(text).any(|plain| {
            self.without_known_words(&plain) != plain && !self.lacks_part_of(&plain, constants)
        })
    }

    /// A part may be several values with nothing between them.
    fn without_known_words(&self, part: &str) -> String {
        let lower = part.to_lowercase();
        let is_inside = |word: &&str| word.len() >= SHORTEST_WORD && lower.contains(word);
        let mut inside: Vec<_> = words(&self.0).filter(is_inside).collect();
        inside.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let start = if lower.len() == part.len() { part } else { &lower };
        inside.into_iter().fold(start.to_owned(), |mut rest, word| {
            if let Some(at) = rest.to_ascii_lowercase().find(word) {
                rest.replace_range(at..at + word.len(), " ");
            }
            rest
        })
    }
}

fn is_serial(text: &str, shortest: usize) -> bool {
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
    is_number && text.len() >= shortest && text.bytes().any(|byte| byte != b'0')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_assigned(id: &str) -> bool {
        let mut known = KnownText::default();
        known.add_value(&Value::String("Web Server".into()));
        ["acme-prod", "eu1", "8080"].into_iter().for_each(|text| known.add(text));
        known.lacks_part_of(id, b"projects/%s/global/networks/%sdefaultresourceGroups0123456789")
    }

    #[test]
    fn an_id_that_the_provider_could_have_made_up_proves_nothing() {
        for id in [
            "Web Server",
            "projects/acme-prod/global/networks/web%20server",
            "WEB_SERVER:8080",
            "webeu1",
            "resourceGroupsweb",
            "default",
            "8080",
            "1",
            "/",
        ] {
            assert!(!is_assigned(id), "{id}");
        }
    }

    #[test]
    fn nor_does_a_digest_or_an_encoding_of_what_it_had() {
        for id in [
            "YWNtZS1wcm9kL1dlYiBTZXJ2ZXI=",
            "eu1:V2ViIFNlcnZlcg",
            "57656220536572766572",
            "3e197446d1794d1838e3734e66b2162c",
            "3e197446-d179-4d18-38e3-734e66b2162c",
            "a030328790b9cb1779d75cf7fba73d3951cfbac3",
            "web-fc0480b126ed",
            "533126805",
            "2898862976",
            "14f05d92f541e1de",
            "886313e1-3b8a-5372-9b90-0c9aee199e5d",
        ] {
            assert!(!is_assigned(id), "{id}");
        }
        assert!(is_assigned("886313e1-3b8a-4372-9b90-0c9aee199e5d"));
        assert!(is_assigned("d2ViOms3UXg5"), "web:k7Qx9");
    }

    #[test]
    fn any_part_from_elsewhere_is_the_servers() {
        for id in [
            "i-0a1b2c3d4e",
            "web.1735689600",
            "projects/acme-prod/k7Qx9",
            "4567",
            "webf00d",
            "eu1-0123456789",
        ] {
            assert!(is_assigned(id), "{id}");
        }
    }
}
