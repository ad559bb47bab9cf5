//! Mocks of the providers' APIs. They keep no state: every object exists, as it is configured.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::support::{Reply, Request};

pub const POLICY: &str = r#"path "secret/*" { capabilities = ["read"] }"#;

pub fn answer(request: &Request) -> Option<Reply> {
    kubernetes(request)
        .or_else(|| vault(request))
        .or_else(|| iam(request))
        .or_else(|| azure(request))
}

fn kubernetes(request: &Request) -> Option<Reply> {
    let rest = request.path.strip_prefix("/api/v1/namespaces/default/configmaps")?;
    // A create may come as protobuf, in which the name stands as plain text.
    let body = request.body.to_string();
    let name = rest.strip_prefix('/').map(str::to_owned).or_else(|| numbered_name(&body, "map"))?;
    let metadata = json!({ "name": name, "namespace": "default", "resourceVersion": "1" });
    Some(Reply::ok(json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "name": name },
    })))
}

fn vault(request: &Request) -> Option<Reply> {
    let data = match request.path.strip_prefix("/v1/")? {
        "auth/token/lookup-self" => json!({ "id": "offline", "policies": ["root"], "ttl": 0 }),
        path => json!({ "name": path.strip_prefix("sys/policies/acl/")?, "policy": POLICY }),
    };
    Some(Reply::ok(json!({ "data": data })))
}

fn iam(request: &Request) -> Option<Reply> {
    let form = request.body.as_str()?;
    let action = form.strip_prefix("Action=")?.split('&').next()?;
    let name = numbered_name(form, "user")?;
    let arn = format!("arn:aws:iam::123456789012:user/{name}");
    let user =
        format!("<Path>/</Path><UserName>{name}</UserName><UserId>A</UserId><Arn>{arn}</Arn>");
    let result = format!("<{action}Result><User>{user}</User></{action}Result>");
    Some(Reply(http::Response::new(
        format!("<{action}Response>{result}</{action}Response>").into(),
    )))
}

/// The token of a managed identity. The provider reads its claims, and checks no signature.
fn azure(request: &Request) -> Option<Reply> {
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    (request.path == "/token").then(|| {
        let id = "00000000-0000-0000-0000-000000000000";
        let claims = encode(json!({ "oid": id, "tid": id, "appid": id }));
        let token = format!("{}.{claims}.", encode(json!({ "alg": "none" })));
        Reply::ok(json!({ "access_token": token, "token_type": "Bearer", "expires_in": "86400" }))
    })
}

/// The first word such as `map12`.
fn numbered_name(text: &str, stem: &str) -> Option<String> {
    text.split(stem).skip(1).find_map(|after| {
        let digits = after.split(|letter: char| !letter.is_ascii_digit()).next()?;
        (!digits.is_empty()).then(|| format!("{stem}{digits}"))
    })
}
