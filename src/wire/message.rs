//! One message of a conversation, whichever API it came in.

use serde_json::Value;

use super::Api;
use crate::rollout::{Call, Fingerprint, Harness, Observation, Reply, Role, Step};

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    System(String),
    User(String),
    /// A reply, or a piece of one: neighbouring pieces are one reply.
    Assistant(Reply),
    Tool {
        call_id: String,
        content: String,
        is_error: bool,
    },
}

impl Message {
    /// `None` for a system message.
    pub fn into_step(self, harness: Harness, follows_a_turn: bool) -> Option<Step> {
        Some(match self {
            Self::System(_) => return None,
            Self::User(text) => harness.read_user_message(text, follows_a_turn),
            Self::Assistant(reply) => Step::Reply(harness.read_reply(reply)),
            Self::Tool { call_id, content, is_error } => {
                Step::Result(Observation::read(call_id, content).flagged(is_error))
            }
        })
    }

    /// Equal for two spellings of one message. `None` for system messages, which are no history.
    pub(super) fn fingerprint(&self, api: Api) -> Option<Fingerprint> {
        Some(match self {
            Self::System(_) => return None,
            Self::User(text) => Fingerprint::of_message(Role::User, [text.as_str()]),
            Self::Tool { call_id, content, .. } => Fingerprint::of_message(Role::Tool, [call_id.as_str(), content]),
            Self::Assistant(reply) => Self::reply_fingerprint(reply, api),
        })
    }

    /// Clients re-serialise arguments and drop reasoning, so neither spelling nor reasoning counts.
    pub fn reply_fingerprint(reply: &Reply, api: Api) -> Fingerprint {
        let canonical = |arguments: &str| match serde_json::from_str::<Value>(arguments) {
            Ok(mut value) => {
                value.sort_all_objects();
                value.to_string()
            }
            Err(_) => arguments.to_owned(),
        };
        // Claude Code fills in defaults, and on its API an id is unique anyway.
        let arguments = |call: &Call| if api == Api::Messages { String::new() } else { canonical(&call.arguments) };
        let calls = reply.calls.iter().flat_map(|call| [call.id.clone(), call.tool.clone(), arguments(call)]);
        let parts: Vec<String> =
            if reply.calls.is_empty() { vec![reply.text.split_whitespace().collect()] } else { calls.collect() };
        Fingerprint::of_message(Role::Assistant, parts.iter().map(String::as_str))
    }
}

/// A call's arguments: a string by the book, and an object from some servers.
pub fn arguments_text(arguments: Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text,
        object => object.to_string(),
    }
}
