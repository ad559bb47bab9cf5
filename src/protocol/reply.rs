//! The answer to one call.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use tonic::{Code, Status};

use super::method::field_of;
use super::{Diagnostic, Errors, Message, Method, Rpc, Severity, Slot, dynamic};
use crate::value::{DecodeError, Type, Value};

#[derive(Clone)]
pub struct Reply {
    pub method: &'static Method,
    pub headers: HeaderMap,
    /// `None` after a gRPC error, and at the end of a stream.
    pub message: Option<Message>,
    /// A body that is not one plain message. It is passed on as it is.
    pub undecoded: Bytes,
    /// `None` if the status came with the headers.
    pub trailers: Option<HeaderMap>,
    /// The fingerprint of the crash, if this reply stands in for the call that crashed.
    pub crash: Option<String>,
}

impl Reply {
    pub fn ok(method: &'static Method, message: Message) -> Self {
        Self { message: Some(message), ..Self::status(method, &Status::ok("")) }
    }

    pub fn status(method: &'static Method, status: &Status) -> Self {
        let content_type = (header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        let mut trailers = HeaderMap::new();
        // Only metadata can be invalid, and tfbrace's own statuses have none.
        let _ = status.add_header(&mut trailers);
        let headers = [content_type].into_iter().collect();
        let (undecoded, trailers) = (Bytes::new(), Some(trailers));
        Self { method, headers, message: None, undecoded, trailers, crash: None }
    }

    /// Nothing but an error. To the CLI this is the one form of failure that keeps both the prior
    /// state and its private data.
    pub fn error(method: &'static Method, error: &Diagnostic) -> Self {
        let empty = Message::default();
        let message = match method.errors {
            Errors::In(field) => Self::least_message(method).append(field, error.encode()),
            Errors::InLastEvent(field) => empty.append(field, empty.append(1, error.encode())),
            Errors::AsText(field) => empty.append(field, empty.append(1, error.to_string())),
            Errors::AsStatus => return Self::status(method, &Status::aborted(error.to_string())),
        };
        Self::ok(method, message)
    }

    /// Terraform reads a state store's capabilities before its errors, and panics without them.
    fn least_message(method: &Method) -> Message {
        const CAPABILITIES: u32 = 2;
        match method.rpc {
            Rpc::ConfigureStateStore => Message::default().append(CAPABILITIES, []),
            _ => Message::default(),
        }
    }

    /// Adds a diagnostic, if the reply is a message that can hold one.
    pub fn push(&mut self, diagnostic: &Diagnostic) {
        if let (Some(message), Errors::In(field)) = (&mut self.message, self.method.errors) {
            *message = message.append(field, diagnostic.encode());
        }
    }

    /// Drops the state and everything else that the provider said, but for its diagnostics.
    pub fn keep_only_diagnostics(&mut self) {
        if let (Some(message), Errors::In(field)) = (&mut self.message, self.method.errors) {
            *message = message
                .repeated(field)
                .fold(Self::least_message(self.method), |kept, one| kept.append(field, one));
        }
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        match (&self.message, self.method.errors) {
            (Some(message), Errors::In(field)) => {
                message.repeated(field).filter_map(|bytes| Diagnostic::decode(&bytes)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn grpc_status(&self) -> Status {
        let status = Status::from_header_map(self.status_fields());
        status.unwrap_or_else(|| Status::unknown("the reply has no status"))
    }

    fn status_fields(&self) -> &HeaderMap {
        self.trailers.as_ref().unwrap_or(&self.headers)
    }

    /// Why the CLI will take the call for failed, if it will.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let mut errors = self.diagnostics();
        errors.retain(|found| found.severity == Severity::Error);
        let code = self.status_fields().get(Status::GRPC_STATUS);
        if code.is_none_or(|code| Code::from_bytes(code.as_bytes()) != Code::Ok) {
            errors.push(Diagnostic::error(self.grpc_status().message(), ""));
        }
        errors
    }

    pub fn is_error(&self) -> bool {
        !self.errors().is_empty()
    }

    /// A field's bytes: `None` if there is no message or the method has no such slot, empty if the
    /// message leaves it out.
    pub fn field(&self, slot: Slot) -> Option<Message> {
        Some(self.message.as_ref()?.get(field_of(self.method.reply, slot)?).unwrap_or_default())
    }

    pub fn value(&self, slot: Slot, ty: &Type) -> Option<Result<Value, DecodeError>> {
        Some(dynamic::decode(&self.field(slot)?, ty))
    }

    pub fn has_value(&self, slot: Slot) -> bool {
        self.field(slot).is_some_and(|envelope| !dynamic::is_null(&envelope))
    }

    pub fn set_value(&mut self, slot: Slot, value: &Value) {
        self.set_field(slot, dynamic::encode(value));
    }

    pub fn set_field(&mut self, slot: Slot, payload: impl AsRef<[u8]>) {
        if let (Some(message), Some(number)) =
            (&mut self.message, field_of(self.method.reply, slot))
        {
            *message = message.with(number, payload);
        }
    }
}
