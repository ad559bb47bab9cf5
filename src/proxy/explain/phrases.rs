//! Words that several messages share.

use crate::crash::Code;
use crate::protocol::{Call, Diagnostic, Operation, Rpc, Subject};

pub const REPLACED_OBJECT: &str = "An object of this type was deleted earlier in this apply. If this \
    resource was being replaced, its old object is gone.";

/// Such as "creating aws_instance".
pub fn doing(call: &Call) -> String {
    let verb = match call.operation().filter(|_| call.rpc() == Rpc::ApplyResourceChange) {
        Some(Operation::Create) => "creating",
        Some(Operation::Update) => "updating",
        Some(Operation::Delete) => "deleting",
        None => call.method.doing,
    };
    let kind = match call.method.subject {
        Subject::Provider => return verb.into(),
        Subject::Resource => "",
        Subject::DataSource => "data source ",
        Subject::Ephemeral => "ephemeral resource ",
        Subject::List => "list ",
        Subject::Action => "action ",
        Subject::StateStore => "state store ",
        Subject::Function => "function ",
    };
    format!("{verb} {kind}{}", call.type_name().unwrap_or_default()).trim_end().into()
}

pub fn coded(error: Diagnostic, code: Code) -> Diagnostic {
    Diagnostic { detail: format!("{}\n{code}", error.detail), ..error }
}

/// As an HCL string, in which it is safe on a terminal too.
pub fn quoted(id: &str) -> String {
    let escaped = id.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        // `escape_debug` knows which characters do not print.
        _ if c != '\'' && c.escape_debug().len() > 1 => format!("\\U{:08x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>().replace("${", "$${").replace("%{", "%%{"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_id_stays_text() {
        let quoted = super::quoted("é\"${a}%{b}\n\u{1b}[0m");
        assert_eq!(quoted, r#""é\"$${a}%%{b}\U0000000a\U0000001b[0m""#);
    }
}
