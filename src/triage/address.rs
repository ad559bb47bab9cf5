//! The addresses of resources, and the `import` blocks that hold them.

use std::sync::LazyLock;

use regex::Regex;

/// A quoted HCL string with no template in it.
const STRING: &str =
    r#""(?:[^"\\$%\p{C}]|\\[^\p{C}]|\$\$\{|%%\{|[$%]+(?:[^"\\{$%\p{C}]|\\[^\p{C}]))*[$%]*""#;

const MODES: [&str; 4] = ["data", "ephemeral", "list", "action"];

/// The `TYPE` of `module.a["x.y"].data.TYPE.name[0]`.
pub(super) fn resource_type(address: &str) -> Option<&str> {
    let mut steps = steps(address);
    loop {
        match steps.next()? {
            "module" => _ = steps.next(),
            step if MODES.contains(&step) => {}
            step if step.contains('[') => return None,
            step => return steps.next().map(|_| step),
        }
    }
}

/// The provider's name, if all the types start with the same one.
pub(super) fn provider_of_all<'a>(addresses: impl Iterator<Item = &'a String>) -> Option<&'a str> {
    let mut names = addresses.map(|address| resource_type(address)?.split('_').next());
    let first = names.next()??;
    names.all(|name| name == Some(first)).then_some(first)
}

/// `data` for `module.a.data.TYPE.name`, and so on. None for a managed resource.
pub(super) fn mode(address: &str) -> Option<&str> {
    let mut steps = steps(address);
    loop {
        match steps.next()? {
            "module" => _ = steps.next(),
            step => return MODES.contains(&step).then_some(step),
        }
    }
}

/// The address of the block, such as `module.a.TYPE.name` for `module.a["x"].TYPE.name[0]`.
pub(super) fn without_keys(address: &str) -> String {
    steps(address).filter_map(|step| step.split('[').next()).collect::<Vec<_>>().join(".")
}

fn steps(address: &str) -> impl Iterator<Item = &str> {
    let mut in_key = false;
    address.split(move |c| {
        in_key = c == '[' || in_key && c != ']';
        c == '.' && !in_key
    })
}

/// `id` is a quoted string. Both go in as code, so anything else is left for the user to fill in.
pub(super) fn import_block(address: &str, id: Option<&str>) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let step = format!(r"[\w-]+(?:\[(?:[0-9]+|{STRING})\])?");
        Regex::new(&format!(r"^{step}(?:\.{step})+$")).expect("the pattern is valid")
    });
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^{STRING}$")).expect("the pattern is valid"));
    let to = if ADDRESS.is_match(address) { address } else { "TYPE.NAME" };
    let id = id.filter(|id| ID.is_match(id)).unwrap_or("\"\" # the object's ID, if it exists");
    format!("import {{\n  to = {to}\n  id = {id}\n}}\n")
}
