//! One call from the CLI.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt as _, TryStreamExt as _};
use http::{HeaderMap, HeaderValue, header, request};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::method::field_of;
use super::{Message, Method, Rpc, Schemas, Slot, Subject, Version, dynamic};
use crate::value::{DecodeError, Schema, Type, Value};

/// Cheap to clone.
#[derive(Clone)]
pub struct Call {
    pub method: &'static Method,
    /// The path and metadata, as they came.
    pub head: Arc<request::Parts>,
    /// Empty in an opaque call, whose messages are in `streams`.
    pub message: Message,
    /// The subject's schema, where the provider has one that tfbrace can read.
    pub schema: Option<Arc<Schema>>,
    /// All of the provider's schemas, for a call that has any value.
    pub schemas: Option<Arc<Schemas>>,
    pub streams: Option<Arc<Streams>>,
    /// Whether this is the read with which the CLI completes an import. The rules layer sets it.
    pub follows_import: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// The ends of a streaming call that face the CLI. Its `Reply` is only the end of the stream.
pub struct Streams {
    /// The request body of an opaque call, until it is sent.
    pub requests: Mutex<Option<Requests>>,
    headers: Mutex<Option<oneshot::Sender<HeaderMap>>>,
    frames: mpsc::Sender<Bytes>,
    has_answered: AtomicBool,
    observer: OnceLock<Observer>,
}

pub type Requests = BoxStream<'static, Result<Bytes, h2::Error>>;

type Observer = Arc<dyn Fn(&[u8]) + Send + Sync>;

impl Call {
    /// A call of tfbrace's own, with an empty request.
    pub fn new(rpc: Rpc, version: Version) -> Self {
        let method = rpc.method();
        let path = format!("/tfplugin{version}.Provider/{}", method.name_in(version));
        Self::to(Self::head_for(&path))
    }

    /// A call to the head's path, whose request is yet to be filled in.
    pub fn to(head: request::Parts) -> Self {
        let (method, message) = (Method::at(head.uri.path()), Message::default());
        Self {
            method,
            head: head.into(),
            message,
            schema: None,
            schemas: None,
            streams: None,
            follows_import: false,
        }
    }

    /// The head of a gRPC request to one of tfbrace's own fixed paths.
    pub fn head_for(path: &str) -> request::Parts {
        let (mut head, ()) = http::Request::new(()).into_parts();
        head.method = http::Method::POST;
        head.uri = format!("https://localhost{path}").parse().unwrap_or_default();
        head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        head.headers.insert(header::TE, HeaderValue::from_static("trailers"));
        head
    }

    pub fn version(&self) -> Option<Version> {
        Some(super::method::split_path(self.head.uri.path())?.0)
    }

    pub fn rpc(&self) -> Rpc {
        self.method.rpc
    }

    /// The name of the resource type, data source, function and so on.
    pub fn type_name(&self) -> Option<&str> {
        let named = self.method.subject != Subject::Provider;
        named.then(|| self.message.text(self.method.name_field))?
    }

    /// What a plan or apply call does.
    pub fn operation(&self) -> Option<Operation> {
        let is_null = |slot| self.field(slot).map(|envelope| dynamic::is_null(&envelope));
        Some(match (is_null(Slot::Planned)?, is_null(Slot::Prior)?) {
            (true, _) => Operation::Delete,
            (false, true) => Operation::Create,
            (false, false) => Operation::Update,
        })
    }

    /// Whether it is meant to change infrastructure.
    pub fn is_change(&self) -> bool {
        matches!(self.rpc(), Rpc::ApplyResourceChange | Rpc::InvokeAction)
    }

    /// A stream that has brought the CLI anything cannot start again.
    pub fn may_be_resent(&self) -> bool {
        let answered = |streams: &Arc<Streams>| streams.has_answered.load(Ordering::Relaxed);
        self.method.repeatable && !self.streams.as_ref().is_some_and(answered)
    }

    /// A field's bytes: `None` if the method has no such slot, empty if the request leaves it out.
    pub fn field(&self, slot: Slot) -> Option<Message> {
        Some(self.message.get(field_of(self.method.request, slot)?).unwrap_or_default())
    }

    pub fn set_field(&mut self, slot: Slot, payload: impl AsRef<[u8]>) {
        if let Some(number) = field_of(self.method.request, slot) {
            self.message = self.message.with(number, payload);
        }
    }

    /// `None` if the method has no such slot.
    pub fn value(&self, slot: Slot, ty: &Type) -> Option<Result<Value, DecodeError>> {
        Some(dynamic::decode(&self.field(slot)?, ty))
    }

    pub fn set_value(&mut self, slot: Slot, value: &Value) {
        self.set_field(slot, dynamic::encode(value));
    }
}

impl Streams {
    /// With the ends that receive the reply's headers and its whole frames.
    pub fn new(
        requests: Option<Requests>,
    ) -> (Self, oneshot::Receiver<HeaderMap>, mpsc::Receiver<Bytes>) {
        let (headers, headers_out) = oneshot::channel();
        let (frames, frames_out) = mpsc::channel(1);
        let (requests, headers) = (requests.into(), Some(headers).into());
        let (has_answered, observer) = (false.into(), OnceLock::new());
        (Self { requests, headers, frames, has_answered, observer }, headers_out, frames_out)
    }

    /// Shows the observer the bytes that pass in either direction. Call it once, before sending.
    pub fn observe(&self, observer: impl Fn(&[u8]) + Send + Sync + 'static) {
        let observer = self.observer.get_or_init(|| Arc::new(observer)).clone();
        let mut requests = self.requests.lock();
        *requests = requests.take().map(|all| all.inspect_ok(move |bytes| observer(bytes)).boxed());
    }

    /// Only the first headers count, if the call is sent again.
    pub fn send_headers(&self, headers: &HeaderMap) {
        if let Some(sender) = self.headers.lock().take() {
            // The CLI may have hung up, which cancels the call anyway.
            let _ = sender.send(headers.clone());
        }
    }

    pub async fn send_frame(&self, frame: Bytes) {
        self.observer.get().inspect(|observer| observer(&frame));
        self.has_answered.store(true, Ordering::Relaxed);
        let _ = self.frames.send(frame).await;
    }
}
