//! `tfbrace run --rehearse`, on real CLIs and a provider that reaches for everything.

#![cfg(target_os = "linux")]

#[path = "../cli/support/mod.rs"]
mod support;

mod causes;
mod false_alarms;
mod layer;
mod seal;
mod world;

/// A `sealed_thing`, whose attributes are given on one line with `;` between them.
fn thing(name: &str, body: &str) -> String {
    format!(
        "resource \"sealed_thing\" \"{name}\" {{\nname = \"{name}\"\n{}\n}}\n",
        body.replace("; ", "\n")
    )
}

/// Things that are planned in this order.
fn in_turn(bodies: &[&str]) -> String {
    let after = |index: usize| {
        index.checked_sub(1).map(|it| format!("; depends_on = [sealed_thing.t{it}]"))
    };
    let one = |(index, body)| {
        thing(&format!("t{index}"), &format!("{body}{}", after(index).unwrap_or_default()))
    };
    bodies.iter().enumerate().map(one).collect()
}
