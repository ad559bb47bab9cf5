//! The way to the real API, with the TLS and proxy settings that the provider would have used.

use std::path::Path;

use reqwest::{Certificate, Client, NoProxy, Proxy, Url};

use crate::environment::Environment;
use crate::rules::{ApiReply, Setting};
use crate::value::Value;

pub struct Upstream {
    pub endpoint: Url,
    /// Whether the endpoint was written with a `/` at its end, which `Url` adds to a bare host.
    pub ends_in_slash: bool,
    pub client: Client,
}

/// The errors name no value, because a URL may hold a password.
pub fn resolve(
    api: &ApiReply,
    config: &Value,
    environment: &Environment,
    directory: &Path,
) -> Result<Upstream, String> {
    let setting = |setting: &Option<Setting>| setting.as_ref()?.resolve(config, environment);
    let written = (api.endpoint.resolve(config, environment))
        .ok_or("The endpoint is not set. If the provider has a default, give it as `default`.")?;
    let endpoint = (Url::parse(&written).ok())
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or("The endpoint is not an http or https URL.")?;

    crate::cryptography::make_default();
    // The provider decides what to follow and what to repeat.
    let mut client = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .http1_title_case_headers()
        .no_proxy();

    // These are the spellings of true that Go takes.
    let is_insecure = setting(&api.insecure)
        .is_some_and(|flag| ["1", "t", "T", "true", "True", "TRUE"].contains(&flag.as_str()));
    client = match (setting(&api.ca_file), environment.get("SSL_CERT_FILE")) {
        _ if endpoint.scheme() == "http" => client.tls_certs_only([]),
        _ if is_insecure => client.tls_danger_accept_invalid_certs(true),
        (Some(file), _) => client.tls_certs_only(certificates(&directory.join(file))?),
        (None, Some(file)) => client.tls_certs_merge(certificates(&directory.join(file))?),
        (None, None) => client,
    };

    let variable =
        |name: &str| environment.text(name).or_else(|| environment.text(&name.to_lowercase()));
    let (proxy, exceptions) = match &api.proxy {
        Some(_) => (setting(&api.proxy), None),
        // Go's default, which never sends a loopback address to a proxy.
        None => (
            variable(&format!("{}_PROXY", endpoint.scheme().to_uppercase())).map(str::to_owned),
            NoProxy::from_string(&format!(
                "localhost,127.0.0.0/8,::1,{}",
                variable("NO_PROXY").unwrap_or_default()
            )),
        ),
    };
    if let Some(proxy) = proxy {
        let proxy = Proxy::all(proxy).map_err(|_| "The proxy is not a URL.")?;
        client = client.proxy(proxy.no_proxy(exceptions));
    }
    let client =
        client.build().map_err(|error| format!("The relay cannot start: {}.", describe(error)))?;
    Ok(Upstream { endpoint, ends_in_slash: written.ends_with('/'), client })
}

fn certificates(file: &Path) -> Result<Vec<Certificate>, String> {
    let pem =
        std::fs::read(file).map_err(|error| format!("The CA file cannot be read: {error}."))?;
    (Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| "The CA file holds no PEM certificate.".to_owned())
}

/// The chain of causes, without the URL.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
