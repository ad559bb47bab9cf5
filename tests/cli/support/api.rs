//! The mock API: a store of JSON objects by path, a ledger of every request, and the script that
//! tells the faulty providers when to misbehave.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::process::wait_until;
use super::server::{Reply, Request, Server};

/// A point that a faulty provider has reached, such as `plan` or `created`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Call {
    pub point: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    /// What the provider received.
    pub values: Value,
    pub pid: u32,
    /// The `label` that the provider's process was last configured with.
    pub label: String,
}

impl Call {
    /// `at` is `POINT` or `POINT:NAME`.
    pub fn is(&self, at: &str) -> bool {
        match at.split_once(':') {
            Some((point, name)) => self.point == point && self.name == name,
            None => self.point == at,
        }
    }
}

type Route = Arc<dyn Fn(&Api, &Request) -> Option<Reply> + Send + Sync>;
type Script = Arc<dyn Fn(&Api, &Call) -> Option<String> + Send + Sync>;

#[derive(Default)]
struct State {
    objects: BTreeMap<String, Value>,
    ledger: Vec<Request>,
    calls: Vec<Call>,
    routes: Vec<Route>,
    scripts: Vec<Script>,
}

/// `POST` creates (409 if the path is taken), `PUT` replaces, `GET` reads and `DELETE` removes
/// (404 if it is not). Each answers with the object.
#[derive(Clone)]
pub struct Api {
    state: Arc<Mutex<State>>,
    /// Handlers get an `Api` without it, so that the server ends with the test's own handles.
    server: Option<Arc<Server>>,
}

impl Api {
    pub fn start() -> Self {
        Self { state: Arc::default(), server: None }.listen(None)
    }

    fn listen(&self, tls: Option<rustls::ServerConfig>) -> Self {
        let api = Self { state: self.state.clone(), server: None };
        let server = Server::start(tls, Arc::new(move |request| api.answer(request)));
        Self { state: self.state.clone(), server: Some(Arc::new(server)) }
    }

    /// The same API on a second port, over TLS, and its self-signed certificate as PEM.
    pub fn with_tls(&self) -> (Self, String) {
        let signed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = signed.signing_key.serialize_der().try_into().unwrap();
        #[allow(deprecated, reason = "it lacks only post-quantum algorithms")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(crypto);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![signed.cert.der().clone()], key).unwrap();
        (self.listen(Some(config)), signed.cert.pem())
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.server.as_ref().expect("not known inside a handler").port)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    pub fn objects(&self) -> BTreeMap<String, Value> {
        self.state.lock().objects.clone()
    }

    /// The faulty providers keep an object at `/TYPE/NAME`.
    pub fn object(&self, path: &str) -> Option<Value> {
        self.state.lock().objects.get(path).cloned()
    }

    pub fn put(&self, path: &str, object: Value) {
        self.state.lock().objects.insert(path.into(), object);
    }

    pub fn remove(&self, path: &str) {
        self.state.lock().objects.remove(path);
    }

    /// Changes an object behind the CLI's back.
    pub fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        change(self.state.lock().objects.get_mut(path).expect("no such object"));
    }

    /// Changes every object as it is written, as an API that sorts or respells does.
    pub fn normalise(&self, change: impl Fn(&mut Value) + Send + Sync + 'static) {
        self.route(move |api, request| {
            let mut request = request.clone();
            request.body.is_object().then(|| {
                change(&mut request.body);
                api.store(&request)
            })
        });
    }

    /// Sees each request before the store does, newest route first. It may block, and may answer.
    pub fn route(&self, route: impl Fn(&Api, &Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().routes.push(Arc::new(route));
    }

    /// A fixed answer to one method and path.
    pub fn reply(&self, method: &str, path: &str, status: u16, body: Value) {
        let (method, path) = (method.to_owned(), path.to_owned());
        self.route(move |_, request| {
            (request.method == method && request.path == path)
                .then(|| Reply::json(status, body.clone()))
        });
    }

    /// Every request so far, but for the faulty providers' announcements.
    pub fn ledger(&self) -> Vec<Request> {
        self.state.lock().ledger.clone()
    }

    /// The requests other than `GET`, as `METHOD PATH[?QUERY]`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.ledger().into_iter().filter(|request| request.method != "GET");
        let line = |r: Request| format!("{} {}?{}", r.method, r.path, r.query);
        writes.map(|request| line(request).trim_end_matches('?').to_owned()).collect()
    }

    /// The times that a faulty provider reached `POINT` or `POINT:NAME`.
    pub fn calls(&self, at: &str) -> Vec<Call> {
        self.state.lock().calls.iter().filter(|call| call.is(at)).cloned().collect()
    }

    pub fn all_calls(&self) -> Vec<Call> {
        self.state.lock().calls.clone()
    }

    pub fn wait_for(&self, at: &str, count: usize) {
        wait_until(&format!("{count} calls at {at}"), || self.calls(at).len() >= count);
    }

    /// Sees each point that is reached. It may block, and may return acts, separated by commas.
    pub fn script(&self, script: impl Fn(&Api, &Call) -> Option<String> + Send + Sync + 'static) {
        self.state.lock().scripts.push(Arc::new(script));
    }

    /// Has the provider perform `acts` whenever it reaches `at`.
    pub fn fault(&self, at: &str, acts: &str) {
        let (at, acts) = (at.to_owned(), acts.to_owned());
        self.script(move |_, call| call.is(&at).then(|| acts.clone()));
    }

    pub fn fault_once(&self, at: &str, acts: &str) {
        let (at, acts) = (at.to_owned(), Mutex::new(Some(acts.to_owned())));
        self.script(move |_, call| if call.is(&at) { acts.lock().take() } else { None });
    }

    /// Keeps the provider at `at` until `until` has been reached `count` times.
    pub fn hold(&self, at: &str, until: &str, count: usize) {
        let (at, until) = (at.to_owned(), until.to_owned());
        self.script(move |api, call| {
            if call.is(&at) {
                api.wait_for(&until, count);
            }
            None
        });
    }

    /// Reaches a point from the test itself, to release what `hold` keeps until then.
    pub fn announce(&self, point: &str) {
        self.state.lock().calls.push(Call { point: point.into(), ..Call::default() });
    }

    /// Forgets the ledger, the calls and the scripts. Objects and routes stay.
    pub fn reset(&self) {
        let mut state = self.state.lock();
        state.ledger.clear();
        state.calls.clear();
        state.scripts.clear();
    }

    fn answer(&self, request: Request) -> Reply {
        if request.path == "/_calls" {
            return self.acts_for(serde_json::from_value(request.body).unwrap());
        }
        let routes = {
            let mut state = self.state.lock();
            state.ledger.push(request.clone());
            state.routes.clone()
        };
        let routed = routes.iter().rev().find_map(|route| route(self, &request));
        routed.unwrap_or_else(|| self.store(&request))
    }

    fn acts_for(&self, call: Call) -> Reply {
        let scripts = {
            let mut state = self.state.lock();
            state.calls.push(call.clone());
            state.scripts.clone()
        };
        let acts: Vec<_> = scripts.iter().filter_map(|script| script(self, &call)).collect();
        Reply::ok(acts.iter().flat_map(|acts| acts.split(',')).collect())
    }

    /// What the store does with a request that no route answers.
    pub fn store(&self, request: &Request) -> Reply {
        let objects = &mut self.state.lock().objects;
        let path = &request.path;
        match (request.method.as_str(), objects.contains_key(path)) {
            ("GET", _) if path == "/_poll" => Reply::ok(json!({"status": "pending"})),
            ("POST", true) => Reply::json(409, json!("it exists already")),
            ("POST", false) | ("PUT", true) => {
                objects.insert(path.clone(), request.body.clone());
                Reply::ok(request.body.clone())
            }
            ("GET", true) => Reply::ok(objects[path].clone()),
            ("DELETE", true) => Reply::ok(objects.remove(path).into()),
            _ => Reply::json(404, json!("there is no such object")),
        }
    }
}
