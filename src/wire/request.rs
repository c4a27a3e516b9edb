//! An agent's request: its original bytes, and where its messages lie in them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::chat;
use crate::rollout::{Fingerprint, Insertion, Reply, Role};

/// About 10 MB of fingerprints, which is a hundred conversations of 4 MB.
const MAX_REMEMBERED_MESSAGES: usize = 200_000;

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("its JSON is not what the API describes ({0})")]
    Shape(#[from] serde_json::Error),
    #[error("it is not UTF-8 text")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("{0}")]
    Unsupported(&'static str),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    System(String),
    User(String),
    Assistant(Reply),
    Tool { call_id: String, content: String },
}

impl Message {
    /// Equal for two spellings of one message. `None` for system messages, which are no history.
    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(match self {
            Self::System(_) => return None,
            Self::User(text) => Fingerprint::of_message(Role::User, [text.as_str()]),
            Self::Tool { call_id, content } => Fingerprint::of_message(Role::Tool, [call_id.as_str(), content]),
            Self::Assistant(reply) => Self::reply_fingerprint(reply),
        })
    }

    /// Clients re-serialise arguments and drop reasoning, so neither spelling nor reasoning counts.
    pub fn reply_fingerprint(reply: &Reply) -> Fingerprint {
        let canonical = |arguments: &str| match serde_json::from_str::<Value>(arguments) {
            Ok(mut value) => {
                value.sort_all_objects();
                value.to_string()
            }
            Err(_) => arguments.to_owned(),
        };
        let calls =
            reply.calls.iter().flat_map(|call| [call.id.clone(), call.tool.clone(), canonical(&call.arguments)]);
        let parts: Vec<String> =
            if reply.calls.is_empty() { vec![reply.text.trim().to_owned()] } else { calls.collect() };
        Fingerprint::of_message(Role::Assistant, parts.iter().map(String::as_str))
    }
}

/// What a scan of the body finds, without decoding any message.
pub(super) struct Outline {
    pub model: String,
    pub is_streamed: bool,
    pub tools: Range<usize>,
    pub messages: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Request {
    body: Bytes,
    pub model: String,
    pub is_streamed: bool,
    tools: Range<usize>,
    system: Vec<Range<usize>>,
    /// The history: every message but the system's.
    spans: Vec<Range<usize>>,
    pub fingerprints: Vec<Fingerprint>,
}

/// Reads requests, remembering each message by its bytes so that it is decoded only once.
#[derive(Default)]
pub struct RequestReader {
    known: Mutex<HashMap<u128, Option<Fingerprint>>>,
}

impl RequestReader {
    pub fn read(&self, body: Bytes) -> Result<Request, WireError> {
        let Outline { model, is_streamed, tools, messages } = chat::outline(&body)?;
        let keys: Vec<u128> = messages.iter().map(|span| xxh3_128(&body[span.clone()])).collect();
        let lock = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered: Vec<_> = {
            let known = lock();
            keys.iter().map(|key| known.get(key).copied()).collect()
        };

        let mut request = Request {
            body,
            model,
            is_streamed,
            tools,
            system: Vec::new(),
            spans: Vec::new(),
            fingerprints: Vec::new(),
        };
        let mut learnt = Vec::new();
        for ((span, key), remembered) in messages.into_iter().zip(keys).zip(remembered) {
            let fingerprint = match remembered {
                Some(fingerprint) => fingerprint,
                None => learnt.push_mut((key, request.decode(&span)?.fingerprint())).1,
            };
            if let Some(fingerprint) = fingerprint {
                request.spans.push(span);
                request.fingerprints.push(fingerprint);
            } else if request.spans.is_empty() {
                request.system.push(span);
            }
        }
        let mut known = lock();
        if known.len() > MAX_REMEMBERED_MESSAGES {
            known.clear();
        }
        known.extend(learnt);
        if request.spans.is_empty() { Err(WireError::Unsupported("it has no conversation")) } else { Ok(request) }
    }
}

impl Request {
    fn decode(&self, span: &Range<usize>) -> Result<Message, WireError> {
        chat::read_message(std::str::from_utf8(&self.body[span.clone()])?)
    }

    /// The message of the history at `index`.
    pub fn message(&self, index: usize) -> Option<Message> {
        self.decode(self.spans.get(index)?).ok()
    }

    pub fn system_prompt(&self) -> String {
        let text = |span| match self.decode(span) {
            Ok(Message::System(text)) => Some(text),
            _ => None,
        };
        self.system.iter().filter_map(text).collect::<Vec<_>>().join("\n\n")
    }

    /// The tool schemas as they were sent, or nothing.
    pub fn tools(&self) -> &str {
        std::str::from_utf8(&self.body[self.tools.clone()]).unwrap_or_default()
    }

    pub fn tool_names(&self) -> Vec<String> {
        chat::tool_names(self.tools())
    }

    /// The body with `insertions` spliced in. With none, it is the original bytes.
    pub fn with(&self, insertions: &[Insertion]) -> Bytes {
        if insertions.is_empty() {
            return self.body.clone();
        }
        let mut ordered: Vec<_> = insertions.iter().collect();
        ordered.sort_by_key(|insertion| insertion.after);
        let added: usize = insertions.iter().map(|insertion| insertion.text.len() * 2).sum();
        let mut body = Vec::with_capacity(self.body.len() + added);
        let mut copied = 0;
        for insertion in ordered {
            let Some(span) = insertion.after.checked_sub(1).and_then(|index| self.spans.get(index)) else { continue };
            body.extend_from_slice(&self.body[copied..span.end]);
            body.push(b',');
            body.extend_from_slice(chat::user_message(&insertion.text).as_bytes());
            copied = span.end;
        }
        body.extend_from_slice(&self.body[copied..]);
        body.into()
    }
}
