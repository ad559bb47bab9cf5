//! The `State:` line of an error: what was recorded, what may exist, and what the next apply does.

use super::loss::Loss;
use super::phrases::{REPLACED_OBJECT, quoted};
use crate::crash::{CrashSite, Outcome};
use crate::protocol::{Call, Operation};

pub struct StateLine<'a> {
    pub call: &'a Call,
    pub loss: &'a Loss,
    pub cli: &'a str,
    pub follows_delete: bool,
    /// The crash's fingerprint, if it happened in this call.
    pub own_crash: Option<&'a str>,
    /// Known advice says when and how to import.
    pub has_import_advice: bool,
}

impl StateLine<'_> {
    pub fn text(&self) -> String {
        let operation = self.call.operation();
        let main = match self.loss.outcome {
            Outcome::Recorded if operation == Some(Operation::Create) => self.tainted(),
            Outcome::Recorded => "the object's new ID was recorded. Part of the change may be \
                                  missing, and the next plan shows what."
                .into(),
            Outcome::Created | Outcome::MaybeCreated => self.unrecorded(),
            Outcome::MaybeChanged if operation == Some(Operation::Delete) => {
                "the prior state was kept. The object may be gone already. If it is not, the next \
                 apply deletes it."
                    .into()
            }
            Outcome::MaybeChanged => "the prior state was kept. Part of the change may have been \
                                      made, and the next plan shows the rest."
                .into(),
            Outcome::NeverSent => {
                "unchanged. This crash comes before the change is sent to the API.".into()
            }
            Outcome::Unchanged => "unchanged.".into(),
            Outcome::Unknown => {
                "unchanged. The call may have had effects of its own, so it was not sent again. \
                 Check for those effects before you repeat the command."
                    .into()
            }
        };
        let replaced = if self.follows_delete { format!(" {REPLACED_OBJECT}") } else { "".into() };
        format!("State: {main}{replaced}{}", self.block().unwrap_or_default())
    }

    fn tainted(&self) -> String {
        let id = self.loss.id.as_ref().map(|id| format!(" ({})", quoted(id))).unwrap_or_default();
        let keep = match self.loss.site {
            CrashSite::ClosingRead => "The create had finished, so to keep the new object,",
            _ => "If the new object turns out complete, or holds data that you need,",
        };
        let later_plans = match self.crashed_in_read() {
            true => {
                " The crash was in the resource's read, so plans will now crash there too. Until it \
                 is cured, this rule in the provider's block of .tfbrace.hcl gets them past it, at \
                 the cost of hiding drift:"
            }
            false => "",
        };
        format!(
            "the object{id} was recorded as tainted. The next apply destroys it and creates it \
             again. If this was a replacement under create_before_destroy, that apply also destroys \
             the old object, which is now deposed. {keep} run `{} untaint ADDRESS` first.{later_plans}",
            self.cli
        )
    }

    fn unrecorded(&self) -> String {
        let fact = match self.loss.outcome {
            Outcome::Created => "the object was created, but it is not in the state.",
            _ => "nothing was recorded, but the object may have been created.",
        };
        let step = match &self.loss.id {
            _ if self.has_import_advice => String::new(),
            _ if self.crashed_in_read() => {
                " Adding it to the state would run the read that crashed, so delete it by hand, or \
                 cure the crash first."
                    .into()
            }
            Some(_) => {
                " The provider chose this ID itself, so it may belong to an object that existed \
                 before. If the object is there and this apply made it, import it:"
                    .into()
            }
            None => format!(
                " Look for it, and if it is there, import it (`{} import ADDRESS ID`).",
                self.cli
            ),
        };
        format!("{fact} The next apply would create it again.{step}")
    }

    /// HCL to paste. The CLI does not wrap a line that is indented.
    fn block(&self) -> Option<String> {
        let lines = match self.loss.outcome {
            Outcome::Recorded if self.crashed_in_read() => format!(
                "resource {} {{\n  keep_state {{ crash = \"{}\" }}\n}}",
                quoted(self.call.type_name()?),
                self.own_crash?
            ),
            Outcome::Created | Outcome::MaybeCreated if !self.crashed_in_read() => {
                format!("import {{\n  to = ADDRESS\n  id = {}\n}}", quoted(self.loss.id.as_ref()?))
            }
            _ => return None,
        };
        Some(format!("\n\n  {}\n", lines.replace('\n', "\n  ")))
    }

    fn crashed_in_read(&self) -> bool {
        self.own_crash.is_some() && self.loss.site == CrashSite::ClosingRead
    }
}
