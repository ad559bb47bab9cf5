//! The connection to a plugin. It shows the HTTP/2 stream IDs, by which a panic is tied to its call.

use bytes::Bytes;
use futures_util::StreamExt;
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Uri, request, uri};
use tonic::Status;

use super::http2;
use crate::platform::Connection;
use crate::protocol::frame::{self, Data, Gather, TooLarge};
use crate::protocol::{Call, Message, Reply, Requests};

pub struct Link(SendRequest<Data>);

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(transparent)]
    Http(#[from] h2::Error),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

/// A request that is on its way. Dropping it cancels the call.
pub struct Exchange {
    response: Option<ResponseFuture>,
    body: Option<RecvStream>,
    gathered: Gather,
    headers: HeaderMap,
    pub stream_id: u32,
}

impl Link {
    pub async fn open(connection: Connection) -> Result<Self, h2::Error> {
        http2::client(connection).await.map(Self)
    }

    /// After an error, nothing has been sent.
    pub fn send(&self, call: &Call) -> Result<Exchange, h2::Error> {
        let (exchange, mut stream) = self.begin(&call.head)?;
        match call.streams.as_ref().and_then(|streams| streams.requests.lock().take()) {
            Some(requests) => _ = tokio::spawn(relay(requests, stream)),
            None => send_only(&mut stream, &call.message),
        }
        Ok(exchange)
    }

    /// Calls a side service, whose requests are all empty.
    pub fn send_empty(&self, path: &str) -> Result<Exchange, h2::Error> {
        let (exchange, mut stream) = self.begin(&Call::head_for(path))?;
        send_only(&mut stream, &Message::default());
        Ok(exchange)
    }

    fn begin(&self, head: &request::Parts) -> Result<(Exchange, SendStream<Data>), h2::Error> {
        // The CLI's authority is a socket's name, which need not be a valid one.
        let mut target = head.uri.clone().into_parts();
        target.scheme = Some(uri::Scheme::HTTPS);
        target.authority = Some(uri::Authority::from_static("localhost"));
        let mut request = http::Request::from_parts(head.clone(), ());
        *request.uri_mut() = Uri::from_parts(target).unwrap_or_default();

        // A fresh handle is always ready: h2 queues the stream if the peer has no room for it.
        let (response, stream) = self.0.clone().send_request(request, false)?;
        let exchange = Exchange {
            stream_id: response.stream_id().as_u32(),
            response: Some(response),
            body: None,
            gathered: Gather::default(),
            headers: HeaderMap::new(),
        };
        Ok((exchange, stream))
    }
}

/// A failure shows in the response too, so it is handled there.
fn send_only(stream: &mut SendStream<Data>, message: &Message) {
    let _ = stream.send_data(frame::around(message), true);
}

async fn relay(mut requests: Requests, mut stream: SendStream<Data>) -> Option<()> {
    while let Some(chunk) = requests.next().await {
        let Ok(chunk) = chunk else {
            stream.send_reset(h2::Reason::CANCEL);
            return None;
        };
        http2::send_paced(&mut stream, chunk).await?;
    }
    stream.send_data(frame::verbatim(Bytes::new()), true).ok()
}

impl Exchange {
    pub async fn headers(&mut self) -> Result<&HeaderMap, LinkError> {
        if let Some(response) = &mut self.response {
            let (head, body) = response.await?.into_parts();
            (self.response, self.headers, self.body) = (None, head.headers, Some(body));
        }
        Ok(&self.headers)
    }

    /// The next whole frame of a streamed reply.
    pub async fn next_frame(&mut self) -> Result<Option<Bytes>, LinkError> {
        loop {
            if let Some(frame) = self.gathered.pop_frame() {
                return Ok(Some(frame));
            }
            if !self.gather().await? {
                return Ok(None);
            }
        }
    }

    /// All of the reply that has not been taken yet.
    pub async fn finish(mut self, call: &Call) -> Result<Reply, LinkError> {
        while self.gather().await? {}
        let trailers = match &mut self.body {
            Some(body) => body.trailers().await?,
            None => None,
        };
        let body = self.gathered.finish();
        let message = frame::sole_message(&body);
        let undecoded = if message.is_some() { Bytes::new() } else { body };
        Ok(Reply {
            method: call.method,
            headers: self.headers,
            message,
            undecoded,
            trailers,
            crash: None,
        })
    }

    /// Whether there was more.
    async fn gather(&mut self) -> Result<bool, LinkError> {
        self.headers().await?;
        let Some(body) = &mut self.body else { return Ok(false) };
        let Some(chunk) = http2::receive(body).await.transpose()? else { return Ok(false) };
        self.gathered.push(&chunk)?;
        Ok(true)
    }
}

impl LinkError {
    /// The status of a call that failed alone. `None` if the whole connection is lost.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Http(error) if error.is_reset() => Some(Status::internal(error.to_string())),
            Self::Http(_) => None,
            Self::TooLarge(error) => Some(Status::resource_exhausted(error.to_string())),
        }
    }
}
