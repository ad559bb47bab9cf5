//! Finds the names of types in a message: Go's, and those that the SDKs print for values.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const PREDECLARED: &str = "bool|string|u?int(?:8|16|32|64)?|float(?:32|64)|error";
const QUALIFIED: &str = r"[a-z][a-z0-9_]*\.[A-Za-z][A-Za-z0-9_]*";

/// As `%T` prints it.
static GO_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let named =
        format!(r"(?:interface \{{\}}|struct \{{\}}|(?:{QUALIFIED}|{PREDECLARED})(?-u:\b))");
    pattern(&format!(r"(?:\*|\[\]|map\[{named}\])*{named}"))
});
static QUALIFIED_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(QUALIFIED));

/// One step of a description such as `tftypes.Object["tags":tftypes.List[tftypes.String]]`.
static SDK_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = "Object|List|Set|Map|Tuple|String|Number|Bool|DynamicPseudoType";
    pattern(&format!(
        r#"(?:"([^"]*)":|(?-u:\b))(?:tftypes|cty)\.(?:{kinds})(?-u:\b)[\[\]]*(?:, )?"#
    ))
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The names with a package, such as `schema.Set`, in what has the form of a type. A host's name
/// has that form too, so only the executable can tell.
pub fn qualified_names(text: &str) -> Vec<&str> {
    let names = go_types(text).flat_map(|range| QUALIFIED_NAME.find_iter(&text[range]));
    names.map(|name| name.as_str()).collect()
}

/// What has the form of a Go type, and is no part of a longer word.
pub fn go_types(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_apart = |c: char| c.is_whitespace() || "\"'`()[]{}<>,:&".contains(c);
    GO_TYPE.find_iter(text).map(|found| found.range()).filter(move |range| {
        let mut after = text[range.end..].trim_start_matches('.').chars();
        text[..range.start].chars().next_back().is_none_or(is_apart)
            && after.next().is_none_or(is_apart)
    })
}

/// Each step of an SDK's description of a type, and the attribute's name within it.
pub fn sdk_types(text: &str) -> impl Iterator<Item = (Range<usize>, Option<Range<usize>>)> {
    let steps = SDK_TYPE.captures_iter(text);
    steps.map(|step| (step.get_match().range(), step.get(1).map(|name| name.range())))
}
