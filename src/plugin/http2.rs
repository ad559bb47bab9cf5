//! HTTP/2, as both legs of the proxy speak it.

use std::future::poll_fn;

use bytes::Bytes;
use h2::{RecvStream, SendStream, client, server};

use crate::platform::Connection;
use crate::protocol::frame::{self, Data};

/// Windows and frames are large enough that a schema needs few round trips.
const WINDOW: u32 = 16 << 20;
const FRAME_SIZE: u32 = 1 << 20;

pub async fn client(connection: Connection) -> Result<client::SendRequest<Data>, h2::Error> {
    let (sender, driver) = client::Builder::new()
        .initial_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_frame_size(FRAME_SIZE)
        .handshake(connection)
        .await?;
    // Its failure reaches every open stream.
    tokio::spawn(driver);
    Ok(sender)
}

/// It takes any number of calls at once, since `-parallelism` has no upper bound.
pub async fn server(
    connection: Connection,
) -> Result<server::Connection<Connection, Data>, h2::Error> {
    server::Builder::new()
        .initial_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_frame_size(FRAME_SIZE)
        .handshake(connection)
        .await
}

/// The next chunk of a body.
pub async fn receive(body: &mut RecvStream) -> Option<Result<Bytes, h2::Error>> {
    let chunk = body.data().await?;
    Some(chunk.and_then(|chunk| body.flow_control().release_capacity(chunk.len()).map(|()| chunk)))
}

/// Passes on bytes no faster than the peer takes them. `None` if the stream has ended.
pub async fn send_paced(stream: &mut SendStream<Data>, mut bytes: Bytes) -> Option<()> {
    while !bytes.is_empty() {
        stream.reserve_capacity(bytes.len());
        if stream.capacity() == 0 {
            poll_fn(|context| stream.poll_capacity(context)).await?.ok()?;
        }
        let part = bytes.split_to(stream.capacity().min(bytes.len()));
        stream.send_data(frame::verbatim(part), false).ok()?;
    }
    Some(())
}
