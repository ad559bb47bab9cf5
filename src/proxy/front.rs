//! The gRPC server that faces the CLI.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::maybe_done;
use futures_util::{StreamExt, stream};
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Request, Response};
use tonic::Status;

use super::concern::Next;
use crate::platform::Connection;
use crate::plugin::{self, http2};
use crate::protocol::frame::{self, Data, Gather};
use crate::protocol::{Call, Diagnostic, Flow, Message, Reply, Requests, Rpc, Streams};
use crate::provider::Pool;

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
    let Ok(mut calls) = http2::server(connection).await else { return Ended::Closed };
    while let Some(Ok((request, caller))) = calls.accept().await {
        match request.uri().path() {
            // Like a provider, it stops without an answer.
            plugin::SHUTDOWN => return Ended::ShutDown,
            plugin::STDIO => tokio::spawn(side_stream(caller, pool.clone())),
            // Providers never use the broker, whose addresses would bypass the proxy.
            plugin::BROKER => tokio::spawn(side_stream(caller, None)),
            _ => tokio::spawn(answer(request, caller, stack.clone())),
        };
    }
    Ended::Closed
}

/// `None`, here and below, if the CLI has cancelled the call or has gone. The call is then dropped,
/// which cancels it in the provider too.
async fn answer(
    request: Request<RecvStream>,
    mut caller: SendResponse<Data>,
    stack: Next,
) -> Option<()> {
    let (head, mut body) = request.into_parts();
    let mut call = Call::to(head);
    if call.method.flow == Flow::Opaque {
        let next = |mut body| async { Some((http2::receive(&mut body).await?, body)) };
        return streamed(call, Some(stream::unfold(body, next).boxed()), caller, stack).await;
    }
    let body = match gather(&mut body).await {
        Ok(body) => body,
        Err(status) => return send_whole(caller, Reply::status(call.method, &status)),
    };
    let Some(message) = frame::sole_message(&body) else {
        call.method = Rpc::Unknown.method();
        return streamed(call, Some(stream::iter([Ok(body)]).boxed()), caller, stack).await;
    };
    call.message = message;
    if call.method.flow != Flow::Unary {
        return streamed(call, None, caller, stack).await;
    }
    tokio::select! {
        biased;
        _ = poll_fn(|context| caller.poll_reset(context)) => None,
        reply = stack.send(call) => send_whole(caller, reply),
    }
}

async fn gather(body: &mut RecvStream) -> Result<Bytes, Status> {
    let mut gathered = Gather::default();
    while let Some(chunk) = http2::receive(body).await {
        let chunk = chunk.map_err(|error| Status::cancelled(error.to_string()))?;
        gathered.push(&chunk).map_err(|error| Status::resource_exhausted(error.to_string()))?;
    }
    Ok(gathered.finish())
}

async fn streamed(
    mut call: Call,
    requests: Option<Requests>,
    mut caller: SendResponse<Data>,
    stack: Next,
) -> Option<()> {
    let (streams, mut headers, mut events) = Streams::new(requests);
    call.streams = Some(streams.into());
    let mut end = pin!(maybe_done(stack.send(call)));
    let headers = tokio::select! {
        biased;
        _ = poll_fn(|context| caller.poll_reset(context)) => return None,
        Ok(headers) = &mut headers => headers,
        () = &mut end => match headers.try_recv() {
            // The whole stream went by in one poll, so its events are waiting in the channel.
            Ok(headers) => headers,
            Err(_) => return send_whole(caller, end.take_output()?),
        },
    };
    let mut body = send_headers(caller, headers, false)?;
    loop {
        tokio::select! {
            biased;
            _ = poll_fn(|context| body.poll_reset(context)) => return None,
            Some(event) = events.recv() => http2::send_paced(&mut body, event).await?,
            () = &mut end => break,
        }
    }
    while let Ok(event) = events.try_recv() {
        http2::send_paced(&mut body, event).await?;
    }
    let mut reply = end.take_output()?;
    reply.trailers.get_or_insert_with(|| std::mem::take(&mut reply.headers));
    send_rest(body, reply)
}

/// A stream that stays open for as long as the connection does.
async fn side_stream(caller: SendResponse<Data>, pool: Option<Arc<Pool>>) -> Option<()> {
    let headers = Reply::ok(Rpc::Unknown.method(), Message::default()).headers;
    let mut body = send_headers(caller, headers, false)?;
    loop {
        tokio::select! {
            biased;
            _ = poll_fn(|context| body.poll_reset(context)) => return None,
            Some(output) = async { pool.as_ref()?.next_output().await } => {
                http2::send_paced(&mut body, output).await?;
            }
        }
    }
}

fn send_whole(caller: SendResponse<Data>, mut reply: Reply) -> Option<()> {
    // gRPC's "trailers only" form, which must end the stream with its headers.
    let is_all = reply.message.is_none() && reply.undecoded.is_empty() && reply.trailers.is_none();
    let body = send_headers(caller, std::mem::take(&mut reply.headers), is_all)?;
    if is_all { Some(()) } else { send_rest(body, reply) }
}

fn send_headers(
    mut caller: SendResponse<Data>,
    headers: HeaderMap,
    is_all: bool,
) -> Option<SendStream<Data>> {
    let mut response = Response::new(());
    *response.headers_mut() = headers;
    caller.send_response(response, is_all).ok()
}

/// All of the reply but its headers.
fn send_rest(mut body: SendStream<Data>, reply: Reply) -> Option<()> {
    let undecoded = (!reply.undecoded.is_empty()).then(|| frame::verbatim(reply.undecoded));
    for data in reply.message.iter().map(frame::around).chain(undecoded) {
        body.send_data(data, false).ok()?;
    }
    match reply.trailers {
        Some(trailers) => body.send_trailers(trailers).ok(),
        None => body.send_data(frame::verbatim(Bytes::new()), true).ok(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::sync::mpsc;
    use tokio::task::JoinHandle;
    use tokio::time::sleep;

    use super::*;
    use crate::plugin::Link;
    use crate::protocol::Version;

    async fn link_to(stack: Next) -> (Link, JoinHandle<Ended>) {
        let (near, far) = tokio::io::duplex(1 << 16);
        let serving = tokio::spawn(serve(Box::new(far), stack, None));
        (Link::open(Box::new(near)).await.unwrap(), serving)
    }

    #[tokio::test]
    async fn a_message_of_any_size_comes_back_whole() {
        let echo = |call: Call| async move { Reply::ok(call.method, call.message) };
        let (link, _) = link_to(Next::from_fn(echo)).await;
        // Around the sizes at which h2 stops copying, splits a frame, and waits for a window.
        for size in [0, 1, 250, 251, 252, 1019, 1020, 16_379, 16_380, 70_000, 1 << 20, 17 << 20] {
            let mut call = Call::new(Rpc::ReadResource, Version::V6);
            call.message = Vec::from_iter((0..size).map(|at| (at % 251) as u8)).into();
            let reply = link.send(&call).unwrap().finish(&call).await.unwrap();
            assert_eq!(reply.grpc_status().code(), tonic::Code::Ok);
            assert!(reply.message == Some(call.message), "{size} bytes");
        }
    }

    #[tokio::test]
    async fn a_call_is_dropped_when_the_cli_cancels_it_or_shuts_the_plugin_down() {
        let kinds =
            [(Rpc::ReadResource, false), (Rpc::InvokeAction, false), (Rpc::InvokeAction, true)];
        for ((rpc, has_begun), is_cancelled) in
            kinds.into_iter().flat_map(|it| [(it, true), (it, false)])
        {
            let (arrivals, mut arrived) = mpsc::unbounded_channel();
            let hang = move |call: Call| {
                let (alive, dropped) = tokio::sync::oneshot::channel::<()>();
                arrivals.send(dropped).unwrap();
                async move {
                    let _alive = alive;
                    call.streams
                        .iter()
                        .filter(|_| has_begun)
                        .for_each(|it| it.send_headers(&HeaderMap::new()));
                    std::future::pending().await
                }
            };
            let (link, serving) = link_to(Next::from_fn(hang)).await;
            let exchange = link.send(&Call::new(rpc, Version::V6)).unwrap();
            let dropped = arrived.recv().await.unwrap();
            if is_cancelled {
                drop(exchange);
            } else {
                let _shutdown = link.send_empty(plugin::SHUTDOWN).unwrap();
                assert!(serving.await.unwrap() == Ended::ShutDown);
            }
            dropped.await.unwrap_err();
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stream_goes_no_faster_than_the_cli_reads_and_loses_nothing() {
        const EVENTS: u8 = 40;
        let event = |number| {
            let mut data = frame::around(&vec![number; 1 << 20].into());
            bytes::Buf::copy_to_bytes(&mut data, frame::HEADER + (1 << 20))
        };
        let (progress, sent) = tokio::sync::watch::channel(0);
        let produce = move |call: Call| {
            let progress = progress.clone();
            async move {
                let streams = call.streams.unwrap();
                streams.send_headers(&HeaderMap::new());
                for number in 0..EVENTS {
                    streams.send_frame(event(number)).await;
                    progress.send_replace(number);
                }
                Reply::status(call.method, &Status::aborted("the end"))
            }
        };
        let (link, _) = link_to(Next::from_fn(produce)).await;
        let call = Call::new(Rpc::InvokeAction, Version::V6);
        let mut exchange = link.send(&call).unwrap();
        sleep(Duration::from_secs(1)).await;
        assert!((1..EVENTS / 2).contains(&sent.borrow()));
        for number in 0..EVENTS {
            assert!(exchange.next_frame().await.unwrap() == Some(event(number)));
        }
        assert_eq!(exchange.finish(&call).await.unwrap().grpc_status().message(), "the end");
    }
}
