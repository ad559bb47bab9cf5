//! The HTTP/2 connection to a plugin. It is built on h2, because hyper hides the stream IDs by
//! which a panic is tied to its call.

use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Uri, request, uri};
use http_body_util::BodyExt;
use tonic::Status;

use crate::platform::Connection;
use crate::protocol::frame::{self, Gather, TooLarge};
use crate::protocol::{Call, Message, Reply};

/// HTTP/2 windows and frames on both legs, large enough that a schema needs few round trips.
pub const WINDOW: u32 = 16 << 20;
pub const FRAME_SIZE: u32 = 1 << 20;

pub struct Link(SendRequest<Bytes>);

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
        let (sender, driver) = h2::client::Builder::new()
            .initial_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME_SIZE)
            .handshake(connection)
            .await?;
        // Its failure reaches every open stream.
        tokio::spawn(driver);
        Ok(Self(sender))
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

    fn begin(&self, head: &request::Parts) -> Result<(Exchange, SendStream<Bytes>), h2::Error> {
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
fn send_only(stream: &mut SendStream<Bytes>, message: &Message) {
    let _ = stream.send_data(frame::header(message), false);
    let _ = stream.send_data(message.as_bytes().clone(), true);
}

/// Passes on a request body no faster than the plugin takes it.
async fn relay(
    mut requests: impl http_body::Body<Data = Bytes, Error = Status> + Unpin,
    mut stream: SendStream<Bytes>,
) -> Option<()> {
    while let Some(frame) = requests.frame().await {
        let Ok(frame) = frame else {
            stream.send_reset(h2::Reason::CANCEL);
            return None;
        };
        let mut chunk = frame.into_data().unwrap_or_default();
        while !chunk.is_empty() {
            stream.reserve_capacity(chunk.len());
            if stream.capacity() == 0 {
                std::future::poll_fn(|context| stream.poll_capacity(context)).await?.ok()?;
            }
            stream.send_data(chunk.split_to(stream.capacity().min(chunk.len())), false).ok()?;
        }
    }
    stream.send_data(Bytes::new(), true).ok()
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
        let Some(chunk) = body.data().await.transpose()? else { return Ok(false) };
        body.flow_control().release_capacity(chunk.len())?;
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
