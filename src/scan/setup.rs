//! Finds a provider block with which the provider is configured although it can reach nothing.
//!
//! Most providers that log in can be told not to, or do so only when they lack a token. So made-up
//! credentials and each `skip_…` switch are tried first, and fewer of them if that fails.

use std::sync::Arc;

use super::cli_calls::{Phase, TryOutcome};
use super::coverage::summary;
use super::draft::{self, Route};
use super::learn::{Constants, Lessons, Pin};
use super::prober::{Halt, Prober, Shared};
use super::provider_block::{ProviderBlock, replaced, secrets_in};
use super::sandbox::{self, NOWHERE};
use super::settings::Setting;
use super::target::Target;
use crate::provider::{Pool, SealedClient, Unready};
use crate::value::{Block, Field, Type, Value};

const MOST_TRIES: usize = 40;
const MADE_UP: &str = "tfbrace";

const ADDRESSES: [&str; 6] = ["address", "url", "host", "endpoint", "server", "base_url"];
const SCOPES: [&str; 6] = ["region", "project", "organization", "owner", "zone", "datacenter"];
const LOGINS: [&str; 8] = [
    "auth",
    "username",
    "password",
    "access_key",
    "secret_key",
    "api_key",
    "client_id",
    "client_secret",
];

/// What is added to the user's settings, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extra {
    Logins,
    Tokens,
    Places,
    Nothing,
}

/// With a client that is configured, if that is possible, and else with the one that was given.
pub async fn find(
    pool: &Arc<Pool>,
    unconfigured: SealedClient,
    target: Target,
    settings: &[Setting],
    constants: &Constants,
) -> anyhow::Result<(ProviderBlock, SealedClient)> {
    let root = target.root();
    let mut lessons = Lessons::default();
    let given = settings
        .iter()
        .try_fold(lessons.least(&[], root), |config, it| it.applied_to(root, config))?;
    let fixed = Vec::from_iter(settings.iter().map(|it| it.route.clone()));
    let secrets = secrets_in(root, &given, &fixed);
    let harmless = replaced(root, &given, &secrets, MADE_UP);

    let mut tries = Vec::new();
    for (config, secrets) in [(&harmless, &[][..]), (&given, &secrets)] {
        for extra in [Extra::Logins, Extra::Tokens, Extra::Places, Extra::Nothing] {
            let config = with_extras(root, config, &fixed, extra);
            if !tries.iter().any(|(earlier, _)| *earlier == config) {
                tries.push((config, secrets.to_vec()));
            }
        }
    }
    let mut setup = ProviderBlock {
        target: target.clone(),
        config: harmless.clone(),
        failure: None,
        secrets: Vec::new(),
    };
    for (config, secrets) in tries {
        let shared = Shared { constants, findings: None, until: Phase::Validate };
        let mut prober = Prober::new(&unconfigured, &target, shared, MOST_TRIES);
        let (config, failure) = match prober.settle(config, Pin::Each(&fixed), &mut lessons).await {
            Ok((config, TryOutcome::Done(_) | TryOutcome::ReachedOut(_))) => (config, None),
            Ok((config, TryOutcome::Refused(_, errors))) => (config, Some(summary(&errors))),
            Err(Halt::Unready(why)) => return Err(sandbox::unready(why)),
            _ => (setup.config, Some("it crashed or hung while it validated its settings".into())),
        };
        setup = ProviderBlock { config, failure, secrets, ..setup };
        tracing::debug!(setup.failure, "trying {:?}", draft::set_routes(root, &setup.config));
        let Some(call) = setup.configure_call() else { continue };
        let client = SealedClient::from_start(pool.clone(), vec![call]);
        setup.failure = Some(match client.ready().await {
            Ok(_) => return Ok((setup, client)),
            Err(Unready::Unconfigured(errors)) => summary(&errors),
            Err(Unready::Crashed(_)) => "it crashed while it was being configured".into(),
            Err(Unready::Hung) => "it kept trying to reach its API".into(),
            Err(why) => return Err(sandbox::unready(why)),
        });
    }
    for secret in secrets.iter().filter_map(|route| draft::get(root, &given, route)?.as_str()) {
        setup.failure = setup.failure.map(|text| text.replace(secret, crate::crash::secrets::MASK));
    }
    Ok((setup, unconfigured))
}

fn with_extras(root: &Block, config: &Value, fixed: &[Route], extra: Extra) -> Value {
    let value = |name: &str, field: &Field| -> Option<Value> {
        let ends_in = |word: &&str| {
            name.strip_suffix(word).is_some_and(|it| it.is_empty() || it.ends_with('_'))
        };
        match field.ty {
            _ if extra == Extra::Nothing => None,
            Type::Bool if name.starts_with("skip_") => Some(Value::Bool(true)),
            Type::Bool if ends_in(&"login") => Some(Value::Bool(false)),
            Type::String if ADDRESSES.contains(&name) || ends_in(&"url") => Some(NOWHERE.into()),
            Type::String if SCOPES.contains(&name) => {
                Some(crate::rehearse::form_of_name(name).unwrap_or(MADE_UP).into())
            }
            Type::String if extra <= Extra::Tokens && ends_in(&"token") => Some(MADE_UP.into()),
            Type::String if extra == Extra::Logins && LOGINS.contains(&name) => {
                Some(MADE_UP.into())
            }
            _ => None,
        }
    };
    let free = draft::settable(root)
        .filter(|(name, _)| !fixed.iter().any(|route| route.first() == Some(name)));
    free.fold(config.clone(), |config, (name, field)| match value(name, field) {
        Some(value) => draft::with(root, &config, std::slice::from_ref(name), &value),
        None => config,
    })
}
