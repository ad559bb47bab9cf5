//! Reads a rule file.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use hcl_edit::structure::{Block, Body};

use super::condition::{Condition, Patterns};
use super::conflict;
use super::error::{Mistake, Origin, RuleError, RuleFile};
use super::kinds::{KINDS, Labels, RuleKind};
use super::route::Route;
use super::rule::{Notes, Rule};
use super::scope::{Scope, Stage};
use super::settings::{Settings, literal};
use super::versions::{Versions, parse_version};
use crate::value::Value;

const FORMAT_VERSION: i64 = 1;
/// Counted after a block with several labels is spread over them.
const MAX_RULES: usize = 5_000;
const MAX_CONSTRAINT_BYTES: usize = 500;
const SCOPES: [&str; 3] = ["resource", "data", "config"];
const COMMON: [&str; 4] = ["versions", "reason", "upstream", "fixed_in"];

pub(super) fn parse(mut source: RuleFile) -> Result<Vec<Arc<Rule>>, RuleError> {
    source.text = source.text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let file = Origin { source: Arc::new(source), span: 0..0 };
    if file.source.text.contains('\0') {
        return Err(file.error("this file is not UTF-8 text", "save the file as UTF-8"));
    }
    // With such line ends, a first comment would silently swallow the whole file.
    if let Some(at) = file.source.text.find('\r') {
        let here = Origin { span: at..at + 1, ..file };
        return Err(here.error("this line ends in a lone CR", "save the file with LF or CRLF"));
    }
    let body = hcl_edit::parser::parse_body(&file.source.text).map_err(|e| syntax(&file, &e))?;

    // First of all, because a later format may have words that this one lacks.
    if let Some(setting) = body.get_attribute("format_version")
        && literal(&setting.value, &file)? != Value::from(FORMAT_VERSION)
    {
        return Err(file.of(&setting.value).error(
            format!("this tfbrace reads only format_version {FORMAT_VERSION}"),
            "upgrade tfbrace",
        ));
    }
    Settings::new(&body, file.clone(), &["format_version"])?;

    let mut parsed = Parsed::default();
    for block in body.blocks() {
        if !block.has_ident("provider") {
            return Err(misplaced(block, &file, "block", ["provider"]));
        }
        provider(block, &file, &mut parsed)?;
    }
    conflict::check(&parsed.rules)?;
    Ok(parsed.rules)
}

fn syntax(file: &Origin, error: &hcl_edit::parser::Error) -> RuleError {
    let offset = error.location().offset();
    let line = error.line();
    let is_invisible = |c: char| {
        c == '\u{200b}' || ((c.is_control() || c.is_whitespace()) && !c.is_ascii_whitespace())
    };
    let hint = if line.contains(['“', '”', '‘', '’', '\'']) {
        "strings take plain double quotes"
    } else if line.contains(is_invisible) {
        "this line holds an invisible character; type it again"
    } else if line.contains("<<") {
        "nothing may follow a heredoc's marker on its line, not even a space"
    } else {
        "the file is HCL: each setting and each block goes on a line of its own, without commas"
    };
    Origin { source: file.source.clone(), span: offset..offset + 1 }.error(error.message(), hint)
}

/// What the file has held so far.
#[derive(Default)]
struct Parsed {
    rules: Vec<Arc<Rule>>,
    patterns: Patterns,
}

/// What a rule inherits from the blocks around it.
struct Context<'a> {
    providers: &'a [(String, Origin)],
    versions: &'a Versions,
    scopes: Vec<(Scope, Origin)>,
}

fn provider(block: &Block, file: &Origin, parsed: &mut Parsed) -> Result<(), RuleError> {
    let header = file.of(&block.ident);
    let hint = "name the provider by its source, as in `provider \"hashicorp/aws\" {`";
    if block.labels.is_empty() {
        return Err(header.error("this block names no provider", hint));
    }
    let providers = block.labels.iter().map(|label| {
        let parts: Vec<_> = label.as_str().split('/').collect();
        let is_name = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        if (2..=3).contains(&parts.len()) && parts.iter().all(is_name) {
            Ok((label.as_str().to_lowercase(), file.of(label)))
        } else {
            Err(file.of(label).error("this is not a provider's source", hint))
        }
    });
    let providers = providers.collect::<Result<Vec<_>, _>>()?;
    let settings = Settings::new(&block.body, header.clone(), &["versions"])?;
    let versions = versions(&settings, &Versions::default())?;
    let context = |scopes| Context { providers: &providers, versions: &versions, scopes };

    for inner in block.body.blocks() {
        if SCOPES.contains(&inner.ident.as_str()) {
            let context = context(scopes(inner, file)?);
            Settings::new(&inner.body, file.of(&inner.ident), &[])?;
            inner.body.blocks().try_for_each(|block| rule(block, &context, file, parsed))?;
        } else if inner.has_ident("advice") {
            rule(inner, &context(vec![(Scope::Provider, header.clone())]), file, parsed)?;
        } else {
            return Err(misplaced(inner, file, "block", SCOPES.into_iter().chain(["advice"])));
        }
    }
    Ok(())
}

fn scopes(block: &Block, file: &Origin) -> Result<Vec<(Scope, Origin)>, RuleError> {
    let (keyword, header) = (block.ident.as_str(), file.of(&block.ident));
    let scope = match (keyword, block.labels.first()) {
        ("config", None) => return Ok(vec![(Scope::Config, header)]),
        ("config", Some(label)) => {
            return Err(file.of(label).error("`config` takes no label", "write `config {`"));
        }
        (_, None) => {
            let hint = format!("write `{keyword} \"TYPE\" {{`");
            return Err(header.error("this block names no type", hint));
        }
        ("data", _) => Scope::Data,
        _ => Scope::Resource,
    };
    // The types of one provider share their first word, which tells one from a resource's name.
    let first_word = block.labels[0].as_str().split('_').next();
    let scopes = block.labels.iter().map(|label| {
        let name = label.as_str();
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if name.is_empty() || !is_name || name.split('_').next() != first_word {
            let hint = "a rule covers every resource of its type; narrow it with `when`";
            return Err(file.of(label).error("this is not a type of the provider", hint));
        }
        Ok((scope(name.to_owned()), file.of(label)))
    });
    scopes.collect()
}

fn rule(
    block: &Block,
    context: &Context,
    file: &Origin,
    Parsed { rules, patterns }: &mut Parsed,
) -> Result<(), RuleError> {
    let Some((kind, parse_action)) = KINDS.iter().find(|(kind, _)| block.has_ident(kind.name))
    else {
        return Err(misplaced(block, file, "rule", KINDS.iter().map(|(kind, _)| kind.name)));
    };
    let header = file.of(&block.ident);
    let settings = Settings::new(&block.body, header.clone(), &[kind.settings, &COMMON].concat())?;
    no_blocks(&block.body, file)?;

    let routes = routes(block, kind, &header)?;
    let on = stages(kind, &context.scopes[0].0, &settings)?;
    let action = Arc::new(parse_action(&settings)?);
    let when = (settings.expression("when"))
        .map(|when| Condition::compile(when, &header, kind.has_value, patterns).map(Arc::new))
        .transpose()?;
    let (quiet, versions) = (settings.flag("quiet")?, versions(&settings, context.versions)?);
    let own = kind.settings.iter().filter(|name| !["on", "when", "quiet"].contains(name));
    let encoded: Arc<[u8]> = settings.encode(own.copied())?.into();
    let notes = Arc::new(notes(&settings)?);

    for (provider, provider_origin) in context.providers {
        for (scope, scope_origin) in &context.scopes {
            for (route, origin) in &routes {
                if rules.len() == MAX_RULES {
                    let message = format!("a file holds at most {MAX_RULES} rules");
                    return Err(origin.error(message, "move some to the modules that need them"));
                }
                rules.push(Arc::new(Rule {
                    provider: provider.clone(),
                    versions: versions.clone(),
                    scope: scope.clone(),
                    route: route.clone(),
                    on: on.clone(),
                    quiet,
                    notes: notes.clone(),
                    origin: origin.clone(),
                    action: action.clone(),
                    kind,
                    when: when.clone(),
                    settings: encoded.clone(),
                    scope_origin: scope_origin.clone(),
                    provider_origin: provider_origin.clone(),
                }));
            }
        }
    }
    Ok(())
}

fn routes(
    block: &Block,
    kind: &RuleKind,
    header: &Origin,
) -> Result<Vec<(Option<Route>, Origin)>, RuleError> {
    let name = kind.name;
    match (kind.labels, block.labels.first()) {
        (Labels::Paths, None) => {
            Err(header
                .error(format!("`{name}` needs a path"), format!("write `{name} \"PATH\" {{`")))
        }
        (Labels::None, Some(label)) => Err(header
            .of(label)
            .error(format!("`{name}` takes no path"), format!("write `{name} {{`"))),
        (_, None) => Ok(vec![(None, header.clone())]),
        (_, Some(_)) => (block.labels.iter())
            .map(|label| {
                let origin = header.of(label);
                let route = Route::parse(label.as_str()).map_err(|mistake| mistake.at(&origin))?;
                Ok((Some(route), origin))
            })
            .collect(),
    }
}

fn stages(kind: &RuleKind, scope: &Scope, settings: &Settings) -> Result<Vec<Stage>, RuleError> {
    let Some(allowed) = kind.stages(scope) else {
        let hint = format!("it belongs in {}", kind.belongs_in());
        return Err(settings
            .header()
            .error(format!("`{}` does not work in {scope}", kind.name), hint));
    };
    let named: Vec<_> = allowed.iter().map(|stage| (stage.name(), *stage)).collect();
    match settings.choices("on", &named)? {
        Some(on) if on.len() > 1 && on.contains(&Stage::Upgrade) => Err(settings.at("on").error(
            "`upgrade` cannot share a rule with other calls",
            "stored state has its own schema, so give it a rule of its own",
        )),
        Some(on) => Ok(on),
        None => Ok(allowed.into_iter().filter(|stage| (kind.is_default)(*stage, scope)).collect()),
    }
}

fn versions(settings: &Settings, inherited: &Versions) -> Result<Versions, RuleError> {
    let Some(text) = settings.text("versions")? else { return Ok(inherited.clone()) };
    let hint = "write it as in required_providers, such as \">= 2.7.0, < 3.0.0\"";
    let error = |message: String| settings.at("versions").error(message, hint);
    let own = Versions::parse(&text).filter(|_| text.len() <= MAX_CONSTRAINT_BYTES);
    let versions =
        inherited.and(&own.ok_or_else(|| error("this is not a version constraint".into()))?);
    if versions.is_satisfiable() {
        Ok(versions)
    } else {
        Err(error(format!("no version is in the range {versions}")))
    }
}

fn notes(settings: &Settings) -> Result<Notes, RuleError> {
    let fixed_in = settings.text("fixed_in")?;
    if fixed_in.as_deref().is_some_and(|version| parse_version(version).is_none()) {
        return Err(settings
            .at("fixed_in")
            .error("this is not a version", "write one such as \"2.3.0\""));
    }
    Ok(Notes { reason: settings.text("reason")?, upstream: settings.text("upstream")?, fixed_in })
}

fn no_blocks(body: &Body, file: &Origin) -> Result<(), RuleError> {
    body.blocks().next().map_or(Ok(()), |block| {
        let hint = format!("for a setting, write `{} = …`", block.ident.as_str());
        Err(file.of(&block.ident).error("a rule holds no blocks", hint))
    })
}

/// A block that is unknown, or known but at another level.
fn misplaced<'k>(
    block: &Block,
    file: &Origin,
    what: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> RuleError {
    let name = block.ident.as_str();
    let belongs = match KINDS.iter().find(|(kind, _)| kind.name == name) {
        Some((kind, _)) => Some(format!("in {}, inside a `provider` block", kind.belongs_in())),
        None if SCOPES.contains(&name) => Some("directly in a `provider` block".to_owned()),
        None => (name == "provider").then(|| "at the top of the file".to_owned()),
    };
    let mistake = match belongs {
        Some(place) => {
            Mistake::new(format!("`{name}` cannot stand here"), format!("it belongs {place}"))
        }
        None => Mistake::unknown(what, name, known),
    };
    mistake.at(&file.of(&block.ident))
}
