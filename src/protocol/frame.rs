//! gRPC's framing: a flag byte and a length before each message.

use bytes::buf::Chain;
use bytes::{Buf, Bytes, BytesMut};

use super::Message;

/// The most that a provider takes in one message.
pub const MAX_MESSAGE: usize = 256 << 20;
pub const HEADER: usize = 5;

/// Part of a body. It has two halves, so that a message needs no copy to leave with its header.
pub type Data = Chain<Bytes, Bytes>;

pub fn around(message: &Message) -> Data {
    let [a, b, c, d] = (message.as_bytes().len() as u32).to_be_bytes();
    Bytes::copy_from_slice(&[0, a, b, c, d]).chain(message.as_bytes().clone())
}

/// For bytes that have their framing already.
pub fn verbatim(bytes: Bytes) -> Data {
    bytes.chain(Bytes::new())
}

/// The message, if the body is exactly one and it is not compressed.
pub fn sole_message(body: &Bytes) -> Option<Message> {
    (body.first() == Some(&0) && length(body) == Some(body.len()))
        .then(|| body.slice(HEADER..).into())
}

/// The length of the first frame, header included, once its header has arrived.
fn length(bytes: &[u8]) -> Option<usize> {
    Some(HEADER.saturating_add(bytes.get(1..HEADER)?.get_u32() as usize))
}

/// Gathers the chunks of a body.
#[derive(Default)]
pub struct Gather(BytesMut);

#[derive(Debug, thiserror::Error)]
#[error("a message is larger than the protocol's limit of 256 MiB")]
pub struct TooLarge;

impl Gather {
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), TooLarge> {
        let needed = (self.0.len() + chunk.len()).max(length(&self.0).unwrap_or(0));
        if needed > HEADER + MAX_MESSAGE + chunk.len() {
            return Err(TooLarge);
        }
        self.0.reserve(needed - self.0.len());
        self.0.extend_from_slice(chunk);
        Ok(())
    }

    /// The first frame, if all of it has arrived.
    pub fn pop_frame(&mut self) -> Option<Bytes> {
        let length = length(&self.0).filter(|length| *length <= self.0.len())?;
        Some(self.0.split_to(length).freeze())
    }

    pub fn finish(self) -> Bytes {
        self.0.freeze()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_whole_however_they_were_cut() {
        let mut gather = Gather::default();
        let mut frames = Vec::new();
        for byte in b"\0\0\0\0\x02ab\0\0\0\0\0\x01\0\0\0\x01z\0\0" {
            gather.push(&[*byte]).unwrap();
            frames.extend(gather.pop_frame());
        }
        let messages: Vec<_> =
            frames.iter().map(|f| sole_message(f).map(|m| m.as_ref().to_vec())).collect();
        assert_eq!(messages, [Some(b"ab".to_vec()), Some(Vec::new()), None]);
        assert_eq!(gather.finish(), b"\0\0"[..]);
    }

    #[test]
    fn an_oversized_message_is_refused_from_its_header() {
        let mut gather = Gather::default();
        gather.push(b"\0\xff\xff\xff\xff").unwrap();
        assert!(gather.push(b"x").is_err());
    }
}
