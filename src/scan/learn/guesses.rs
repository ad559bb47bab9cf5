//! The values that an attribute may take, the likeliest first.

use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use crate::golang::{Executable, Neighbours};
use crate::rehearse::{form_of_name, forms_in};
use crate::scan::draft;
use crate::value::{Field, Number, Type, Value};

/// Of the guesses from any one source.
const MOST_OF_A_KIND: usize = 4;
const MOST_CONSTANTS: usize = 6;
/// Of a made-up string, and of a made-up list.
const LONGEST: usize = 1024;
const MOST_ELEMENTS: usize = 8;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:[^"\\]|\\.)*"|`[^`]*`|\B'[^']*'"#));
static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"[ :]\[([^\]\n]+)\]|(?i)(?:one of|either|(?:values?|options|types)(?: are| is| include|:))[: ]+([^\n;(]+)|must be (\w+(?:, \w+)*,? or \w+)",
    )
});
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?:e\.g\.,?|such as|for example,?|((?:begin|start)s? with)):? ["'`]?([^\s"'`,)]+)"#)
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[\s(\[=<>'`])(-?\d+(?:\.\d+)?)"));
static ELEMENT_COUNT: LazyLock<Regex> = LazyLock::new(|| regex(r"(\d+) (?:item|element)"));

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The executable's string constants. They are indexed when the first is needed.
pub struct Constants {
    file: PathBuf,
    neighbours: OnceCell<Option<Neighbours>>,
}

impl Constants {
    pub fn of(file: PathBuf) -> Self {
        Self { file, neighbours: OnceCell::new() }
    }

    pub fn near_name(&self, name: &str) -> Vec<&str> {
        self.neighbours().map(|it| it.of_name(name)).unwrap_or_default()
    }

    fn near_message(&self, message: &str) -> Vec<&str> {
        self.neighbours().map(|it| it.of_message(message)).unwrap_or_default()
    }

    fn neighbours(&self) -> Option<&Neighbours> {
        self.neighbours
            .get_or_init(|| Executable::open(&self.file).ok().map(Neighbours::of))
            .as_ref()
    }
}

/// With nothing to go by. Free text differs from name to name, so that an error that quotes it
/// shows which attribute is meant.
pub fn first(name: &str, ty: &Type) -> Value {
    match ty {
        Type::String => form_of_name(name).map_or_else(|| free_text(name), Value::from),
        Type::Number => 1.into(),
        Type::Bool => Value::Bool(true),
        Type::Dynamic => Value::Dynamic(Type::String, free_text(name).into()),
        Type::List(it) | Type::Set(it) | Type::Map(it) => {
            draft::collection(ty, vec![first(name, it)])
        }
        Type::Tuple(types) => Value::Tuple(types.iter().map(|ty| first(name, ty)).collect()),
        Type::Object(types) => {
            Value::object(types.iter().map(|(name, ty)| (name.clone(), first(name, ty))))
        }
    }
}

fn free_text(name: &str) -> Value {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let letters = hasher.finish().to_le_bytes().map(|byte| char::from(b'a' + byte % 26));
    Value::String(format!("tfbrace{}", String::from_iter(&letters[..2])))
}

/// An attribute whose value the provider has refused.
#[derive(Clone, Copy)]
pub struct Refused<'a> {
    pub name: &'a str,
    pub field: &'a Field,
    pub value: &'a Value,
    pub error: &'a str,
    pub constants: &'a Constants,
}

type Source<'a> = fn(&Refused<'a>) -> Vec<String>;

impl<'a> Refused<'a> {
    /// Each source is read only when those before it have run out.
    pub fn guesses(self) -> impl Iterator<Item = Value> + 'a {
        let element = draft::element_type(&self.field.ty);
        let sources: &[Source<'a>] = match element.unwrap_or(&self.field.ty) {
            Type::String => &[
                Self::patterns,
                Self::choices,
                Self::lengths,
                Self::examples,
                |it| owned(forms_in(&it.complaint()), MOST_OF_A_KIND + 1),
                Self::constant_patterns,
                Self::described,
                Self::constant_words,
                |it| owned(forms_in(it.name).into_iter().chain(["1", "A"]), MOST_OF_A_KIND),
            ],
            Type::Number => &[
                Self::choices,
                |it| numbers(it.error),
                |it| numbers(&it.description()),
                |_| owned(["0", "100"], 2),
            ],
            _ => &[|_| owned(["false"], 1)],
        };
        let texts = Vec::from(sources).into_iter().flat_map(move |source| source(&self));
        self.longer_list()
            .into_iter()
            .chain(texts.filter_map(move |text| typed(&self.field.ty, &text)))
    }

    /// The values that the error lists as valid.
    pub fn choices(&self) -> Vec<String> {
        let lists = LISTED
            .captures_iter(self.error)
            .flat_map(|it| Vec::from_iter(it.iter().skip(1).flatten()));
        let mut words = Vec::new();
        for list in lists.map(|list| list.as_str().split(", got").next().unwrap_or_default()) {
            let bare = list.split([' ', ',', '|', '[', ']']).map(|word| word.trim_end_matches('.'));
            match quoted_words(list) {
                quoted if quoted.is_empty() => words.extend(bare.map(str::to_owned)),
                quoted => words.extend(quoted),
            }
        }
        words.extend(quoted_words(self.error));
        words.retain(|word| self.may_be_a_choice(word));
        words.truncate(MOST_OF_A_KIND);
        words
    }

    fn may_be_a_choice(&self, word: &str) -> bool {
        let is_place = word.split(['.', '[']).any(|part| part == self.name);
        let is_filler = ["", "or", "and", "the", "of", "following", "got"]
            .contains(&word.trim_end_matches(':'));
        !(is_place || is_filler || word.contains("tfbrace") || word.starts_with('^'))
    }

    fn patterns(&self) -> Vec<String> {
        let bare = self.error.split_whitespace().filter(|word| word.contains('^'));
        let bare = bare.map(|word| {
            word[word.find('^').unwrap_or(0)..].trim_end_matches([',', '.', ')']).to_owned()
        });
        let all = quoted_words(self.error).into_iter().chain(bare);
        owned(all.flat_map(|it| pattern::samples(&it)), MOST_OF_A_KIND)
    }

    fn examples(&self) -> Vec<String> {
        let whole = |it: regex::Captures| format!("{}{}", &it[2], it.get(1).map_or("", |_| "a"));
        owned(EXAMPLE.captures_iter(self.error).map(whole), 2)
    }

    fn lengths(&self) -> Vec<String> {
        let is_about_length =
            ["length", "character", "long", "short"].iter().any(|it| self.error.contains(it));
        let lengths = numbers(self.error).into_iter().filter_map(|it| it.parse().ok());
        let lengths = lengths.filter(|length| is_about_length && (1..=LONGEST).contains(length));
        owned(lengths.map(|length| "a".repeat(length)), 2)
    }

    fn described(&self) -> Vec<String> {
        let description = self.description();
        let described = Refused { error: &description, ..*self };
        let words =
            described.choices().into_iter().chain(described.examples()).chain(described.patterns());
        owned(words.chain(owned(forms_in(&description), 2)), MOST_OF_A_KIND + 2)
    }

    fn constant_patterns(&self) -> Vec<String> {
        let mut near = self.constants.near_message(self.error);
        near.extend(
            self.constants.near_name(self.name).into_iter().filter(|it| it.starts_with('^')),
        );
        near.sort_by_key(|it| !(it.starts_with('^') && it.ends_with('$')));
        owned(near.into_iter().flat_map(pattern::samples), MOST_CONSTANTS)
    }

    fn constant_words(&self) -> Vec<String> {
        let is_word =
            |it: &&str| it.len() > 1 && !it.contains([' ', '%']) && self.may_be_a_choice(it);
        let of = |near: Vec<&str>| owned(near.into_iter().filter(is_word), MOST_CONSTANTS);
        [of(self.constants.near_message(self.error)), of(self.constants.near_name(self.name))]
            .concat()
    }

    fn longer_list(&self) -> Option<Value> {
        let count: usize = ELEMENT_COUNT.captures(self.error)?[1].parse().ok()?;
        let (_, element) = self.value.children().next().filter(|_| count <= MOST_ELEMENTS)?;
        Some(draft::collection(&self.field.ty, draft::several(element, count)))
    }

    /// The error without the value that it quotes, whose own form says nothing.
    fn complaint(&self) -> String {
        let own = self.value.children().next().map_or(self.value, |(_, element)| element);
        own.as_str().map_or(self.error.into(), |own| self.error.replace(own, ""))
    }

    fn description(&self) -> String {
        String::from_utf8_lossy(&self.field.description).into_owned()
    }
}

/// A value of the type, or a collection with one.
pub fn typed(ty: &Type, text: &str) -> Option<Value> {
    Some(match ty {
        Type::String => text.into(),
        Type::Number => Value::Number(Number::parse(text)?),
        Type::Bool => Value::Bool(text.parse().ok()?),
        _ => draft::collection(ty, vec![typed(draft::element_type(ty)?, text)?]),
    })
}

/// Go's `%q` is close enough to JSON.
pub fn quoted_words(text: &str) -> Vec<String> {
    let plain =
        |it: &str| serde_json::from_str(it).unwrap_or_else(|_| it[1..it.len() - 1].to_owned());
    QUOTED.find_iter(text).map(|found| plain(found.as_str())).collect()
}

fn numbers(text: &str) -> Vec<String> {
    let plain = |number: &str| match number.parse::<f64>() {
        Ok(float) if float.fract() == 0.0 && float.abs() < 1e15 => float.to_string(),
        _ => number.to_owned(),
    };
    owned(NUMBER.captures_iter(text).map(|found| plain(&found[1])), MOST_OF_A_KIND)
}

/// The first few that differ.
fn owned(all: impl IntoIterator<Item = impl Into<String>>, most: usize) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    all.into_iter()
        .map(Into::into)
        .filter(|it: &String| seen.insert(it.clone()))
        .take(most)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_guess_is_what_the_validator_asks_for() {
        let constants = Constants::of(PathBuf::new());
        for (ty, error, wanted) in [
            (
                Type::String,
                r#"expected a.0.mode to be one of ["FAST" "SLOW" ""], got tfbraceab"#,
                "FAST",
            ),
            (Type::String, "Path: a[0].mode\nGiven Value: tfbraceab\nValid Values: [On Off]", "On"),
            (
                Type::String,
                r#"Attribute mode value must be one of: ["a b"], got: "tfbraceab""#,
                "a b",
            ),
            (Type::String, "mode must be tcp, udp or icmp", "tcp"),
            (Type::String, r#""mode" ("tfbraceab") doesn't match regexp "^m-\\d{2}$""#, "m-11"),
            (Type::String, "expected length of mode to be in the range (12 - 20)", "aaaaaaaaaaaa"),
            (Type::String, r#""mode" contains an invalid JSON: invalid literal"#, "{}"),
            (Type::Number, "expected a.0.mode to be in the range (30.000000 - 60.5), got 1", "30"),
        ] {
            let (field, value) = (&Field::of(ty.clone()), &"tfbraceab".into());
            let refused = Refused { name: "mode", field, value, error, constants: &constants };
            assert_eq!(refused.guesses().next(), typed(&ty, wanted), "{error}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::value::testing::seeded())]

        #[test]
        fn any_error_and_description_give_a_bounded_number_of_guesses(
            text in r#"(["'`^$\[\](){}\\|*é0-9 :,.-]|one of|length|e\.g\. |3 items|a){0,40}"#,
        ) {
            let field = &Field { description: text.clone().into(), ..Field::of(Type::List(Type::String.into())) };
            let (value, constants) = (&Value::List(vec!["é".into()]), &Constants::of(PathBuf::new()));
            let refused = Refused { name: "mode", field, value, error: &text, constants };
            proptest::prop_assert!(refused.guesses().count() < 60);
        }
    }
}
