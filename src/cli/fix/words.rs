//! What `fix` says of a crash's cause, and of what a rule would do about it.

use super::terminal::remark;
use crate::crash::{Shape, Suspect, advice};
use crate::rules::fix::{Basis, Finding};

pub fn needs_no_rule(fix: &str) -> String {
    format!("The crash was fixed in {fix}, so it needs no rule.")
}

pub fn introduce(finding: &Finding<'_>) {
    for known in &finding.known {
        let cause = known.cause.iter().map(|cause| format!("Known cause: {cause}\n"));
        remark(&format!("{}{}\n{}", cause.collect::<String>(), known.next, known.notes.lines()));
    }
    if finding.cures.len() > 1 {
        remark("The evidence does not tell these causes apart.");
    } else if finding.cures.is_empty() && finding.known.is_empty() {
        remark("Nothing in the request points to a cause, so no edit is proposed.");
        finding.report.trace.iter().for_each(|trace| remark(&advice(trace, None)));
    }
    if finding.report.accused().any(|call| call.follows_import) {
        remark(
            "It came in the read that completes an import, where there is no prior state to keep.",
        );
    }
}

pub fn cause(basis: Basis<'_>) -> String {
    let subject = basis.call().and_then(|call| call.type_name.as_deref());
    let subject = subject.filter(|name| !name.is_empty()).unwrap_or("the provider block");
    let suspect = match basis {
        Basis::Suspect(_, suspect) => suspect,
        Basis::Advice => return "The advice holds a rule for it.".into(),
        Basis::EarlierRule { .. } => return "A rule of yours may have prevented it before.".into(),
        Basis::Race(_) => {
            return format!("Likely cause: calls for {subject} raced inside the provider.");
        }
        Basis::Refresh(_) => {
            return format!("While the refresh of {subject} crashes, it blocks every plan.");
        }
    };
    // Only a cure that costs nothing is the better one.
    let opening = match suspect.is_droppable() {
        true => "The better cure is in the configuration",
        false => "To avoid it",
    };
    let cure = suspect.cure().map(|cure| format!("\n{opening}: {cure}."));
    let place = if suspect.in_provider { String::new() } else { format!("in {subject}, ") };
    format!("Likely cause: {place}{suspect}.{}", cure.unwrap_or_default())
}

/// Advice says itself what its rule does.
pub fn effect(basis: Basis<'_>) -> Option<String> {
    match basis {
        Basis::Suspect(_, suspect) => Some(before_and_after(suspect)),
        Basis::Race(_) => Some("The provider then receives the same calls, one at a time.".into()),
        Basis::Refresh(_) => {
            Some("When a refresh hits this crash, the prior state then stands.".into())
        }
        Basis::Advice | Basis::EarlierRule { .. } => None,
    }
}

fn before_and_after(suspect: &Suspect) -> String {
    let name = suspect.path.names().last().unwrap_or_default();
    let (before, after) = match &suspect.within {
        Some(all @ Shape::List(items)) => {
            let kept = items.iter().filter(|item| !item.is_empty_element()).cloned().collect();
            (all.to_string(), Shape::List(kept).to_string())
        }
        _ => ("[…, null]".to_owned(), "[…]".to_owned()),
    };
    let mut text =
        format!("The provider receives\n  before: {name} = {before}\n  after:  {name} = {after}");
    if suspect.empties_block {
        text +=
            "\nThe block around it is then empty. If the provider crashes on that, run this again.";
    }
    text
}
