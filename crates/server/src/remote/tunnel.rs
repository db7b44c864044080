//! A stream of bytes over a WebSocket, so that the local sockets' protocols also pass a reverse proxy.

use std::pin::pin;
use std::time::Duration;

use axum::body::Bytes;
use futures::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex, split};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

pub(crate) const CHUNK_BYTES: usize = 256 << 10;
/// An empty message is sent after this, as a proxy closes a silent connection.
const QUIET_LIMIT: Duration = Duration::from_secs(20);
/// So a peer that is silent for this long has gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);

/// `data` gives a binary message's bytes.
pub(crate) fn open<Message, Error>(
    socket: impl Sink<Message> + Stream<Item = Result<Message, Error>> + Send + 'static,
    binary: fn(Bytes) -> Message,
    data: fn(Message) -> Option<Bytes>,
) -> DuplexStream
where
    Message: Send + 'static,
    Error: Send + 'static,
{
    let (ours, theirs) = duplex(CHUNK_BYTES);
    tokio::spawn(async move {
        let ((sink, stream), (reader, mut writer)) = (socket.split(), split(ours));
        let (mut sink, mut stream) = (pin!(sink), pin!(stream));
        let send = async {
            let mut chunks = ReaderStream::with_capacity(reader, CHUNK_BYTES);
            while let Some(Ok(chunk)) = timeout(QUIET_LIMIT, chunks.next()).await.unwrap_or(Some(Ok(Bytes::new())))
                && sink.send(binary(chunk)).await.is_ok()
            {}
            let _ = sink.close().await.is_ok();
        };
        let receive = async {
            while let Ok(Some(Ok(message))) = timeout(SILENCE_LIMIT, stream.next()).await {
                // What we have written last may still be on its way, so a reader that has gone ends nothing.
                let _ = writer.write_all(&data(message).unwrap_or_default()).await;
            }
        };
        tokio::select! {
            () = send => {}
            () = receive => {}
        }
    });
    theirs
}
