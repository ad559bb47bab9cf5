//! Forwards the provider's HTTP requests to one API, and converts the replies that rules name.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use reqwest::{Body, Url};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Position;

use super::upstream::{Upstream, describe};
use crate::rules::Rule;

const MAX_CONVERTED_BYTES: usize = 256 << 20;
/// After a failed `accept`, such as for want of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);
/// The headers that describe one connection, and not the message.
const HOP_BY_HOP: [&str; 7] =
    ["connection", "host", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

pub struct ApiRelay {
    upstream: Upstream,
    address: SocketAddr,
    rules: Vec<Arc<Rule>>,
}

impl ApiRelay {
    /// The URL to give the provider, and the task that serves it.
    pub fn start(
        upstream: Upstream,
        rules: Vec<Arc<Rule>>,
    ) -> io::Result<(String, impl Future<Output = ()> + use<>)> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let relay = Arc::new(Self { upstream, address: listener.local_addr()?, rules });
        let mut url = relay.local(&relay.upstream.endpoint);
        if !relay.upstream.ends_in_slash && url.ends_with('/') {
            url.pop();
        }
        Ok((url, relay.serve(TcpListener::from_std(listener)?)))
    }

    /// The same URL at the relay. Any user name stays, so that the provider sends its own
    /// credentials and the relay holds none.
    fn local(&self, url: &Url) -> String {
        let user = &url[Position::BeforeUsername..Position::BeforeHost];
        format!("http://{user}{}{}", self.address, &url[Position::BeforePath..])
    }

    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let relay = self.clone();
            connections.spawn(async move {
                if crate::platform::is_another_user(&stream).await {
                    return;
                }
                let service = hyper::service::service_fn(|request| async {
                    Ok::<_, Infallible>(relay.forward(request).await.unwrap_or_else(bad_gateway))
                });
                let mut server = hyper::server::conn::http1::Builder::new();
                // The provider sees for itself when its connection breaks.
                let _ = server
                    .auto_date_header(false)
                    .serve_connection(TokioIo::new(stream), service)
                    .await;
            });
        }
    }

    async fn forward(&self, request: Request<Incoming>) -> Result<Response<Body>, String> {
        let (mut head, body) = request.into_parts();
        let matches = |rule: &&Arc<Rule>| {
            rule.api_reply().is_some_and(|api| api.matches(head.method.as_str(), head.uri.path()))
        };
        let rules: Vec<_> = self.rules.iter().filter(matches).collect();
        strip_hop_by_hop(&mut head.headers);
        if !rules.is_empty() {
            head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        // Whatever the request names, it goes to the one host.
        let origin = self.upstream.endpoint.origin();
        let mut url =
            Url::parse(&origin.ascii_serialization()).map_err(|error| error.to_string())?;
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());

        let request = self.upstream.client.request(head.method, url).headers(head.headers);
        let reply = request.body(Body::wrap(body)).send().await.map_err(describe)?;
        let (mut head, mut body) = Response::from(reply).into_parts();
        strip_hop_by_hop(&mut head.headers);
        head.version = http::Version::HTTP_11;
        // Go would drop its credentials on a redirect from the relay to the API's own name.
        if let Some(location) = head.headers.get_mut(header::LOCATION)
            && let Some(url) = location.to_str().ok().and_then(|text| Url::parse(text).ok())
            && url.origin() == origin
            && let Ok(local) = self.local(&url).try_into()
        {
            *location = local;
        }

        if !rules.is_empty() && head.status.is_success() {
            let collected = Limited::new(body, MAX_CONVERTED_BYTES).collect().await;
            let mut bytes = collected.map_err(|error| error.to_string())?.to_bytes();
            for rule in rules {
                let converted = rule
                    .api_reply()
                    .zip(rule.route.as_ref())
                    .and_then(|(api, at)| api.convert(at, &bytes));
                if let Some(converted) = converted {
                    head.headers.insert(header::CONTENT_LENGTH, converted.len().into());
                    bytes = converted.into();
                }
            }
            body = bytes.into();
        }
        Ok(Response::from_parts(head, body))
    }
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

/// Providers report either the status line or the body, so the cause goes in both.
fn bad_gateway(cause: String) -> Response<Body> {
    let text = format!("tfbrace's relay failed: {cause}");
    let mut reply = Response::new(Body::from(text.clone()));
    *reply.status_mut() = StatusCode::BAD_GATEWAY;
    if let Ok(phrase) = ReasonPhrase::try_from(text) {
        reply.extensions_mut().insert(phrase);
    }
    reply
}
