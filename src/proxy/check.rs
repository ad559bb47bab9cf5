//! Names a value of the wrong type by its path, and shows what crosses the wire to the masking.

use std::sync::Arc;

use super::salvage::salvage;
use super::{Concern, Next};
use crate::crash::Secrets;
use crate::protocol::{Call, Diagnostic, Message, Operation, Reply, Rpc, Slot, dynamic};
use crate::value::{DecodeError, Schema};

pub struct Check {
    pub secrets: Arc<Secrets>,
}

impl Concern for Check {
    async fn handle(&self, call: Call, next: &Next) -> Reply {
        self.remember(&call.message, call.method.request);
        if let Some(streams) = &call.streams {
            let secrets = self.secrets.clone();
            streams.observe(move |bytes| secrets.remember_phrases(bytes));
        }
        // Only the provider knows whether it can cope, so the request goes on unchanged.
        let mut reply = next.send(call.clone()).await;
        reply.message.iter().for_each(|message| self.remember(message, reply.method.reply));

        let Some(schema) = &call.schema else { return reply };
        if reply.is_error()
            && let Some(error) = mismatch(&call.message, call.method.request, schema)
        {
            reply.push(&request_mismatch(&error));
        }
        let new_state = reply.message.as_ref().filter(|_| call.rpc() == Rpc::ApplyResourceChange);
        match new_state.and_then(|message| mismatch(message, reply.method.reply, schema)) {
            Some(error) => keep_in_state(&call, reply, schema, &error),
            None => reply,
        }
    }
}

impl Check {
    fn remember(&self, message: &Message, slots: &[(Slot, u32)]) {
        let fields = slots.iter().flat_map(|&(_, number)| message.repeated(number));
        fields.for_each(|field| self.secrets.remember_phrases(field.as_ref()));
    }
}

/// The first value that certainly does not have the schema's type.
fn mismatch(message: &Message, slots: &[(Slot, u32)], schema: &Schema) -> Option<DecodeError> {
    let typed = slots.iter().filter(|(slot, _)| slot.is_typed());
    let mut values = typed.flat_map(|&(_, number)| message.repeated(number));
    values.find_map(|value| {
        dynamic::decode(&value, &schema.ty).err().filter(DecodeError::is_mismatch)
    })
}

fn request_mismatch(error: &DecodeError) -> Diagnostic {
    let detail = format!(
        "A value that the CLI sent does not have the type in the provider's schema, at {error}.\n\n\
         It was passed on unchanged. Run `init` again, so that both use the same provider version."
    );
    Diagnostic::error("Request does not match the provider's schema", detail).at(&error.path)
}

/// Given a new state of the wrong type, some CLIs forget the resource, and all lose its private data.
fn keep_in_state(call: &Call, mut reply: Reply, schema: &Schema, error: &DecodeError) -> Reply {
    let is_create = call.operation() == Some(Operation::Create);
    let saved = reply
        .field(Slot::State)
        .filter(|_| is_create)
        .and_then(|state| salvage(&state, &schema.ty));
    let outcome = match (&saved, is_create) {
        (Some(_), _) => {
            "what fits was recorded, as tainted. Check the object; if it is complete, untaint it."
        }
        (None, true) => "nothing was recorded. The object may exist already; if so, import it.",
        (None, false) => {
            "the prior state was kept. The change may have been made; plan again to see."
        }
    };
    let detail = format!(
        "The provider's new state does not have the type in its schema, at {error}. This is a bug \
         in the provider.\n\nState: {outcome}"
    );
    let diagnostic = Diagnostic::error("Provider returned a state of the wrong type", detail);
    match saved {
        Some(state) => reply.set_value(Slot::State, &state),
        None => reply.keep_only_diagnostics(),
    }
    reply.push(&diagnostic.at(&error.path));
    reply
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures_util::{StreamExt as _, stream};

    use super::*;
    use crate::protocol::{Streams, Version};
    use crate::value::{Block, Field, Type, Value};

    #[tokio::test]
    async fn a_request_that_fails_is_checked_against_the_schema() {
        let mut call = Call::new(Rpc::ValidateResourceConfig, Version::V6);
        let fields = [("tags".into(), Field::of(Type::List(Type::String.into())))].into();
        call.schema = Some(Schema::new(0, Block { fields }).into());
        call.set_value(Slot::Config, &Value::object([("tags".into(), "one".into())]));
        let refuse = Next::from_fn(|call: Call| async move {
            Reply::error(call.method, &Diagnostic::error("cannot decode", ""))
        });
        let errors = Check { secrets: Arc::default() }.handle(call, &refuse).await.errors();
        assert_eq!(errors[1].path.to_string(), "tags");
    }

    /// The values look like types, which are shown without an executable to consult.
    #[tokio::test]
    async fn what_a_state_store_writes_and_reads_is_masked() {
        let (written, read) = ("[]interface {}", "[]struct {}");
        let body = stream::iter([Ok(Bytes::from(written))]);
        let (streams, _headers, _frames) = Streams::new(Some(body.boxed()));
        let mut call = Call::new(Rpc::WriteStateBytes, Version::V6);
        call.streams = Some(streams.into());
        let provider = Next::from_fn(move |call: Call| async move {
            let streams = call.streams.unwrap();
            let mut requests = streams.requests.lock().take().unwrap();
            assert_eq!(requests.next().await.unwrap().unwrap(), written);
            streams.send_frame(read.into()).await;
            Reply::ok(call.method, Message::default())
        });
        let check = Check { secrets: Arc::default() };
        let masked = || [written, read].map(|text| check.secrets.mask(text, None));
        assert_eq!(masked(), [written, read]);
        check.handle(call, &provider).await;
        assert_eq!(masked(), ["***"; 2]);
    }
}
