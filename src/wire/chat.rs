//! The Chat Completions API.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::json::{self, Text, or_default};
use super::request::Outline;
use super::{Completion, Message, Prompt, WireError, sse};
use crate::rollout::{Call, Reply, Usage};

pub const PATH: &str = "/chat/completions";
/// Every client ignores a comment. A `ping` event is fatal to some.
pub const STREAM_KEEP_ALIVE: &[u8] = b": waiting\n\n";

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    model: Option<Cow<'a, str>>,
    stream: Option<bool>,
    n: Option<u32>,
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

/// A message, or one delta of a streamed message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ChatMessage {
    #[serde(deserialize_with = "or_default")]
    role: String,
    content: Text,
    reasoning_content: Text,
    reasoning: Text,
    #[serde(deserialize_with = "or_default")]
    tool_calls: Vec<ToolCall>,
    #[serde(deserialize_with = "or_default")]
    tool_call_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall {
    index: Option<usize>,
    #[serde(deserialize_with = "or_default")]
    id: String,
    #[serde(deserialize_with = "or_default", alias = "custom")]
    function: Function,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    #[serde(deserialize_with = "or_default")]
    name: String,
    /// A string by the book, and an object from some servers.
    #[serde(alias = "input")]
    arguments: Value,
}

#[derive(Deserialize)]
struct Response {
    #[serde(default, deserialize_with = "or_default")]
    choices: Vec<Choice>,
    usage: Option<ChatUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<ChatMessage>,
    delta: Option<ChatMessage>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct ChatUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
}

#[derive(Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
}

impl From<ChatUsage> for Usage {
    fn from(usage: ChatUsage) -> Self {
        Self {
            input: usage.prompt_tokens.unwrap_or(0),
            cached: usage.prompt_tokens_details.and_then(|details| details.cached_tokens).unwrap_or(0),
            output: usage.completion_tokens.unwrap_or(0),
        }
    }
}

impl From<ToolCall> for Call {
    fn from(call: ToolCall) -> Self {
        let arguments = match call.function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            object => object.to_string(),
        };
        Self { id: call.id, tool: call.function.name, arguments }
    }
}

impl From<ChatMessage> for Reply {
    fn from(message: ChatMessage) -> Self {
        let Text(reasoning) =
            if message.reasoning_content.0.is_empty() { message.reasoning } else { message.reasoning_content };
        Self {
            text: message.content.0,
            reasoning,
            calls: message.tool_calls.into_iter().map(Call::from).collect(),
            usage: None,
        }
    }
}

pub(super) fn outline(bytes: &[u8]) -> Result<Outline, WireError> {
    let body: Body = serde_json::from_slice(bytes)?;
    if body.n.is_some_and(|replies| replies > 1) {
        return Err(WireError::Unsupported("it asks for several replies at once"));
    }
    let span = |raw: &RawValue| -> Range<usize> {
        let start = raw.get().as_ptr().addr() - bytes.as_ptr().addr();
        start..start + raw.get().len()
    };
    Ok(Outline {
        model: body.model.unwrap_or_default().into_owned(),
        is_streamed: body.stream.unwrap_or(false),
        tools: body.tools.map_or(0..0, span),
        messages: body.messages.into_iter().map(span).collect(),
    })
}

pub(super) fn read_message(json: &str) -> Result<Message, WireError> {
    let message: ChatMessage = json::parse(json)?;
    Ok(match message.role.as_str() {
        "system" | "developer" => Message::System(message.content.0),
        "user" => Message::User(message.content.0),
        "assistant" => Message::Assistant(message.into()),
        "tool" | "function" => Message::Tool { call_id: message.tool_call_id, content: message.content.0 },
        _ => return Err(WireError::Unsupported("one of its messages has an unknown role")),
    })
}

pub(super) fn tool_names(schemas: &str) -> Vec<String> {
    let tools: Vec<ToolCall> = json::parse(schemas).unwrap_or_default();
    tools.into_iter().map(|tool| tool.function.name).collect()
}

pub(super) fn user_message(text: &str) -> String {
    json!({ "role": "user", "content": text }).to_string()
}

pub fn error_body(message: &str, code: &str) -> String {
    json!({ "error": { "message": message, "type": "proxy_error", "param": null, "code": code } }).to_string()
}

pub fn read_reply(json: &str) -> Result<Completion, WireError> {
    let response: Response = json::parse(json)?;
    let choice = response.choices.into_iter().next().ok_or(WireError::Unsupported("it holds no reply"))?;
    let message = choice.message.ok_or(WireError::Unsupported("it holds no message"))?;
    let reply = Reply { usage: response.usage.map(Usage::from), ..message.into() };
    Ok(Completion { reply, is_truncated: choice.finish_reason.as_deref() == Some("length") })
}

pub(super) fn call_body(model: &str, prompt: &Prompt, with_schema: bool) -> Value {
    let messages: Vec<_> =
        prompt.messages.iter().map(|(role, text)| json!({ "role": role, "content": text })).collect();
    let mut body = json!({ "model": model, "messages": messages });
    if with_schema {
        let schema = json!({ "name": prompt.schema_name, "strict": true, "schema": prompt.schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
    }
    body
}

/// Builds the reply from a copy of its stream.
#[derive(Debug, Default)]
pub struct StreamReader {
    decoder: sse::Decoder,
    progress: Progress,
}

#[derive(Debug, Default)]
struct Progress {
    reply: Reply,
    /// The stream's own number for each call in `reply`.
    indexes: Vec<Option<usize>>,
    has_stopped: bool,
    is_done: bool,
    is_damaged: bool,
}

impl StreamReader {
    pub fn push(&mut self, bytes: &[u8]) {
        self.decoder.push(bytes, |data| self.progress.take(data));
    }

    /// The reply so far.
    pub fn reply(&self) -> &Reply {
        &self.progress.reply
    }

    /// The stream has said that nothing more will come.
    pub fn is_done(&self) -> bool {
        self.progress.is_done
    }

    pub fn finish(mut self) -> Result<Reply, WireError> {
        self.push(b"\n\n");
        match self.progress {
            Progress { is_damaged: true, .. } => {
                Err(WireError::Unsupported("its stream holds an error or an unreadable event"))
            }
            Progress { has_stopped: false, is_done: false, .. } => {
                Err(WireError::Unsupported("its stream ended early"))
            }
            Progress { reply, .. } => Ok(reply),
        }
    }
}

impl Progress {
    fn take(&mut self, data: &str) {
        if data == "[DONE]" {
            self.is_done = true;
            return;
        }
        let Ok(Response { choices, usage, error: None }) = json::parse(data) else {
            self.is_damaged |= !data.is_empty();
            return;
        };
        self.reply.usage = usage.map(Usage::from).or(self.reply.usage);
        let Some(choice) = choices.into_iter().next() else { return };
        self.has_stopped |= choice.finish_reason.is_some();
        let mut delta = choice.delta.unwrap_or_default();
        std::mem::take(&mut delta.tool_calls).into_iter().for_each(|call| self.add_to_call(call));
        let delta = Reply::from(delta);
        self.reply.text.push_str(&delta.text);
        self.reply.reasoning.push_str(&delta.reasoning);
    }

    fn add_to_call(&mut self, piece: ToolCall) {
        let (index, piece) = (piece.index, Call::from(piece));
        // Some servers number every call 0, or none at all, and tell them apart only by id.
        let mut calls = self.indexes.iter().zip(&mut self.reply.calls);
        match calls.rfind(|(at, call)| **at == index && (piece.id.is_empty() || piece.id == call.id)) {
            Some((_, call)) => {
                call.arguments.push_str(&piece.arguments);
                if call.tool.is_empty() {
                    call.tool = piece.tool;
                }
            }
            None => {
                self.indexes.push(index);
                self.reply.calls.push(piece);
            }
        }
    }
}
