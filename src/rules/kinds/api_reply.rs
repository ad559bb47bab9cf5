//! `api_reply`: converts a field of the remote API's JSON replies. `proxy` runs the relay.

use super::coerce::{Form, convert};
use super::syntax::RuleKind;
use crate::environment::Environment;
use crate::rules::containers::entries;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::route::{Route, unknown_attribute};
use crate::rules::scope::Stage;
use crate::rules::settings::Settings;
use crate::rules::walk::Walk;
use crate::rules::walk::json::{parse_json, rewrite_json};
use crate::value::{Schema, Type, Value};

const SETTINGS: &[&str] =
    &["when", "quiet", "to", "request", "endpoint", "insecure", "ca_file", "proxy"];

pub const KIND: RuleKind = RuleKind {
    calls: |stage, _| stage == Stage::Configure,
    ..RuleKind::new("api_reply", SETTINGS)
};

#[derive(Debug)]
pub struct ApiReply {
    to: Form,
    method: String,
    /// The last segments of a request's path. `*` is any one.
    segments: Vec<String>,
    pub endpoint: Setting,
    pub insecure: Option<Setting>,
    pub ca_file: Option<Setting>,
    pub proxy: Option<Setting>,
}

/// Where the provider looks for one of its settings, in this order.
#[derive(Debug, PartialEq)]
pub struct Setting {
    pub attribute: Option<String>,
    variables: Vec<String>,
    default: Option<String>,
}

pub fn parse(settings: &Settings) -> Result<ApiReply, RuleError> {
    let example = "\"GET /things/*\"";
    let request = settings.text("request")?.ok_or_else(|| settings.missing("request", example))?;
    let (method, path) = match request.split_whitespace().collect::<Vec<_>>()[..] {
        [method, path] if path.starts_with('/') && !path.contains('?') => (method, path),
        _ => {
            return Err(settings.wrong("request", &format!("a method and a path, as in {example}")));
        }
    };
    let endpoint = (Setting::parse(settings, "endpoint")?.filter(|it| it.attribute.is_some()))
        .ok_or_else(|| settings.missing("endpoint", "{ attribute = \"…\" }"))?;
    let proxy = Setting::parse(settings, "proxy")?;
    if proxy.as_ref().is_some_and(|proxy| proxy.attribute.is_none()) {
        return Err(settings.wrong("proxy", "an `attribute` too, by which tfbrace can turn it off"));
    }
    Ok(ApiReply {
        to: settings.choice("to", &Form::NAMED)?,
        method: method.to_ascii_uppercase(),
        segments: segments(path).map(str::to_owned).collect(),
        endpoint,
        insecure: Setting::parse(settings, "insecure")?,
        ca_file: Setting::parse(settings, "ca_file")?,
        proxy,
    })
}

fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

impl ApiReply {
    /// All that decides how the API is reached.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let optional = [&self.insecure, &self.ca_file, &self.proxy];
        [&self.endpoint].into_iter().chain(optional.into_iter().flatten())
    }

    pub fn matches(&self, method: &str, path: &str) -> bool {
        let mut found = segments(path).rev();
        method == self.method
            && (self.segments.iter().rev())
                .all(|wanted| found.next().is_some_and(|found| wanted == "*" || wanted == found))
    }

    /// The new body, if there was anything to convert. A value of any other form stays as it is.
    pub fn convert(&self, route: &Route, body: &[u8]) -> Option<String> {
        let walk = Walk { route, ty: None, is_elementwise: self.to.is_plain() };
        let visit = |value: &Value, []: [Option<&Value>; 0]| convert(value, self.to).or(Ok(None));
        let old = parse_json(body)?;
        rewrite_json(body, &old, &walk.rewrite(&old, [], visit).ok()?.value?)
    }

    pub(in crate::rules) fn fit(&self, schema: &Schema) -> Result<(), Mistake> {
        let fields = &schema.block.fields;
        let replaced = [Some(&self.endpoint), self.proxy.as_ref()].map(|it| (it, true));
        let read = [self.insecure.as_ref(), self.ca_file.as_ref()].map(|it| (it, false));
        for (setting, is_replaced) in replaced.into_iter().chain(read) {
            let Some(name) = setting.and_then(|it| it.attribute.as_deref()) else { continue };
            let field = fields.get(name).ok_or_else(|| unknown_attribute(name, fields.keys()))?;
            if is_replaced && field.ty != Type::String {
                return Err(Mistake::new(
                    format!("`{name}` is not a string"),
                    "name the URL's attribute",
                ));
            }
        }
        Ok(())
    }
}

impl Setting {
    const KEYS: [&str; 3] = ["attribute", "env", "default"];

    /// A string is short for `{ attribute = … }`.
    fn parse(settings: &Settings, name: &str) -> Result<Option<Self>, RuleError> {
        let Some(value) = settings.value(name)? else { return Ok(None) };
        if let Some(attribute) = value.as_str() {
            return Ok(Some(Self {
                attribute: Some(attribute.into()),
                variables: Vec::new(),
                default: None,
            }));
        }
        let wrong = || settings.wrong(name, "{ attribute = \"…\", env = \"…\", default = … }");
        let mut keys = entries(&value).ok_or_else(wrong)?.map(|(key, _)| key);
        if let Some(key) = keys.find(|key| !Self::KEYS.contains(key)) {
            return Err(Mistake::unknown("key", key, Self::KEYS).at(&settings.at(name)));
        }
        let part = |key| value.get(key).map(|it| text(it).ok_or_else(wrong)).transpose();
        let variables =
            value.get("env").map(|it| it.elements().unwrap_or(std::slice::from_ref(it)));
        let variables = variables.unwrap_or_default().iter().map(|it| text(it).ok_or_else(wrong));
        Ok(Some(Self {
            attribute: part("attribute")?,
            variables: variables.collect::<Result<_, _>>()?,
            default: part("default")?,
        }))
    }

    /// The setting as the provider would find it. `""` in the configuration turns it off.
    pub fn resolve(&self, config: &Value, environment: &Environment) -> Option<String> {
        (self.configured(config).and_then(text))
            .or_else(|| {
                self.variables.iter().find_map(|name| environment.text(name)).map(Into::into)
            })
            .or_else(|| self.default.clone())
            .filter(|text| !text.is_empty())
    }

    pub fn is_unknown(&self, config: &Value) -> bool {
        self.configured(config).is_some_and(Value::is_unknown)
    }

    fn configured<'v>(&self, config: &'v Value) -> Option<&'v Value> {
        config.get(self.attribute.as_ref()?)
    }
}

fn text(value: &Value) -> Option<String> {
    let converted = convert(value, Form::String).ok()?;
    converted.as_ref().unwrap_or(value).as_str().map(Into::into)
}
