//! The gRPC server that faces the CLI.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::Notify;
use tonic::Status;

use super::concern::Next;
use crate::platform::Connection;
use crate::plugin::{self, FRAME_SIZE, WINDOW};
use crate::protocol::frame::{self, Gather};
use crate::protocol::{Call, Diagnostic, Flow, Message, Reply, Rpc, Streams};
use crate::provider::Pool;

type Body = UnsyncBoxBody<Bytes, Infallible>;

#[derive(PartialEq, Eq)]
pub enum Ended {
    Closed,
    /// The CLI asked the plugin to exit.
    ShutDown,
}

/// Answers every call with one error.
pub async fn serve_refusal(connection: Connection, error: Diagnostic) -> Ended {
    let refuse = move |call: Call| std::future::ready(Reply::error(call.method, &error));
    serve(connection, Next::from_fn(refuse), None).await
}

/// The children of `pool` are the source of the stdio stream.
pub async fn serve(connection: Connection, stack: Next, pool: Option<Arc<Pool>>) -> Ended {
    let shutdown = Arc::new(Notify::new());
    let service = hyper::service::service_fn(|request: Request<Incoming>| {
        let (stack, pool, shutdown) = (stack.clone(), pool.clone(), shutdown.clone());
        async move {
            Ok::<_, Infallible>(match request.uri().path() {
                plugin::SHUTDOWN => {
                    shutdown.notify_one();
                    whole(Reply::ok(Rpc::Unknown.method(), Message::default()))
                }
                plugin::STDIO => side_stream(pool),
                // Providers never use the broker, whose addresses would bypass the proxy.
                plugin::BROKER => side_stream(None),
                _ => answer(request, stack).await,
            })
        }
    });
    let serving = http2::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_frame_size(FRAME_SIZE)
        .max_send_buf_size(WINDOW as usize)
        // `-parallelism` has no upper bound.
        .max_concurrent_streams(None)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(connection), service);
    tokio::select! {
        _ = serving => Ended::Closed,
        () = shutdown.notified() => Ended::ShutDown,
    }
}

/// Dropping the result, or the future, cancels the call in the provider too.
async fn answer(request: Request<Incoming>, stack: Next) -> Response<Body> {
    let (head, body) = request.into_parts();
    let mut call = Call::to(head);
    let method = call.method;
    if method.flow == Flow::Opaque {
        let requests = body.map_err(|error| Status::cancelled(error.to_string()));
        return streamed(call, Some(requests.boxed_unsync()), stack).await;
    }
    let body = match gather(body).await {
        Ok(body) => body,
        Err(status) => return whole(Reply::status(method, &status)),
    };
    let Some(message) = frame::sole_message(&body) else {
        call.method = Rpc::Unknown.method();
        let requests = Full::new(body).map_err(|never| match never {});
        return streamed(call, Some(requests.boxed_unsync()), stack).await;
    };
    call.message = message;
    match method.flow {
        Flow::Unary => whole(stack.send(call).await),
        _ => streamed(call, None, stack).await,
    }
}

async fn gather(mut body: Incoming) -> Result<Bytes, Status> {
    let mut gathered = Gather::default();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Status::cancelled(error.to_string()))?;
        let chunk = frame.into_data().unwrap_or_default();
        gathered.push(&chunk).map_err(|error| Status::resource_exhausted(error.to_string()))?;
    }
    Ok(gathered.finish())
}

fn whole(mut reply: Reply) -> Response<Body> {
    let headers = std::mem::take(&mut reply.headers);
    if reply.message.is_none() && reply.undecoded.is_empty() && reply.trailers.is_none() {
        // gRPC's "trailers only" form, which must end the stream with its headers.
        return with_headers(headers, Body::default());
    }
    respond(headers, stream::iter(frames(reply)))
}

async fn streamed(
    mut call: Call,
    requests: Option<UnsyncBoxBody<Bytes, Status>>,
    stack: Next,
) -> Response<Body> {
    let (streams, mut headers, events) = Streams::new(requests);
    call.streams = Some(streams.into());
    let mut end = Box::pin(async move { stack.send(call).await });
    let headers = tokio::select! {
        biased;
        Ok(headers) = &mut headers => headers,
        reply = &mut end => return match headers.try_recv() {
            // The whole stream went by in one poll, so its events are waiting in the channel.
            Ok(headers) => respond(headers, events_then(events, std::future::ready(reply))),
            Err(_) => whole(reply),
        },
    };
    respond(headers, events_then(events, end))
}

/// Every event of a stream, and then its end.
fn events_then(
    events: tokio::sync::mpsc::Receiver<Bytes>,
    end: impl Future<Output = Reply> + Send + Unpin + 'static,
) -> impl Stream<Item = Frame<Bytes>> + Send + 'static {
    let step = |state: Option<(tokio::sync::mpsc::Receiver<Bytes>, _)>| async move {
        let (mut events, mut end) = state?;
        tokio::select! {
            biased;
            Some(event) = events.recv() => Some((vec![Frame::data(event)], Some((events, end)))),
            reply = &mut end => {
                let mut reply: Reply = reply;
                reply.trailers.get_or_insert_with(|| std::mem::take(&mut reply.headers));
                let waiting = std::iter::from_fn(|| events.try_recv().ok()).map(Frame::data);
                Some((waiting.chain(frames(reply)).collect(), None))
            }
        }
    };
    stream::unfold(Some((events, end)), step).flat_map(stream::iter)
}

/// A stream that stays open for as long as the connection does.
fn side_stream(pool: Option<Arc<Pool>>) -> Response<Body> {
    let output =
        stream::unfold(pool, |pool| async { Some((pool.as_ref()?.next_output().await?, pool)) });
    let headers = Reply::ok(Rpc::Unknown.method(), Message::default()).headers;
    respond(headers, output.map(Frame::data).chain(stream::pending()))
}

fn frames(reply: Reply) -> impl Iterator<Item = Frame<Bytes>> {
    let message = reply.message.into_iter().flat_map(|m| [frame::header(&m), m.as_bytes().clone()]);
    let data = message.chain([reply.undecoded]).filter(|chunk| !chunk.is_empty());
    data.map(Frame::data).chain(reply.trailers.map(Frame::trailers))
}

fn respond(
    headers: HeaderMap,
    frames: impl Stream<Item = Frame<Bytes>> + Send + 'static,
) -> Response<Body> {
    with_headers(headers, StreamBody::new(frames.map(Ok)).boxed_unsync())
}

fn with_headers(headers: HeaderMap, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.headers_mut() = headers;
    response
}
