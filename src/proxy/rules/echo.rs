//! Replies that tfbrace makes from the request alone.

use crate::protocol::{Call, Message};

/// Copies fields of the request. Each pair is a field's number there, and its number in the reply.
pub fn fields(call: &Call, numbers: &[(u32, u32)]) -> Message {
    let present = numbers.iter().filter_map(|(from, to)| Some((*to, call.message.get(*from)?)));
    present.fold(Message::default(), |message, (to, field)| message.append(to, field))
}
