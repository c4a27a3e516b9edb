//! A request as a provider reads it, and the rules by which a provider refuses one.
//!
//! This shares no code with Aside's own reading, so that each checks the other.

use std::hash::{DefaultHasher, Hash, Hasher};

use aside::wire::Api;
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Hash)]
pub enum Item {
    System(String),
    User(String),
    Said(String),
    /// Signed reasoning, with its signature.
    Thought(String),
    Call(String),
    Result {
        id: String,
        text: String,
    },
}

impl Item {
    pub fn is_models(&self) -> bool {
        matches!(self, Self::Said(_) | Self::Thought(_) | Self::Call(_))
    }

    pub fn text(&self) -> &str {
        match self {
            Self::System(text) | Self::User(text) | Self::Said(text) | Self::Result { text, .. } => text,
            Self::Thought(_) | Self::Call(_) => "",
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

fn spoken(role: &Value, words: String) -> Item {
    match role.as_str() {
        Some("user") => Item::User(words),
        Some("assistant") => Item::Said(words),
        _ => Item::System(words),
    }
}

/// The items of each entry of the request's list.
pub fn entries(api: Api, body: &Value) -> Vec<Vec<Item>> {
    let entry = |entry: &Value| match (api, entry["type"].as_str().unwrap_or_default()) {
        (Api::Chat, _) if entry["role"] == "tool" => {
            vec![Item::Result { id: text(&entry["tool_call_id"]), text: text(&entry["content"]) }]
        }
        (Api::Chat, _) => {
            let calls = list(&entry["tool_calls"]).iter().map(|call| Item::Call(text(&call["id"])));
            [spoken(&entry["role"], text(&entry["content"]))].into_iter().chain(calls).collect()
        }
        (Api::Messages, _) if entry["content"].is_array() => {
            let block = |block: &Value| match block["type"].as_str() {
                Some("tool_use") => Item::Call(text(&block["id"])),
                Some("tool_result") => Item::Result { id: text(&block["tool_use_id"]), text: text(&block["content"]) },
                Some("thinking") => Item::Thought(text(&block["signature"])),
                _ => spoken(&entry["role"], text(&block["text"])),
            };
            list(&entry["content"]).iter().map(block).collect()
        }
        (Api::Responses, "reasoning") => vec![Item::Thought(text(&entry["encrypted_content"]))],
        (Api::Responses, kind) if kind.ends_with("_call") => vec![Item::Call(text(&entry["call_id"]))],
        (Api::Responses, kind) if kind.ends_with("_output") => {
            vec![Item::Result { id: text(&entry["call_id"]), text: text(&entry["output"]) }]
        }
        _ => vec![spoken(&entry["role"], text(&entry["content"]))],
    };
    match &body[if api == Api::Responses { "input" } else { "messages" }] {
        Value::String(words) => vec![vec![Item::User(words.clone())]],
        entries => list(entries).iter().map(entry).collect(),
    }
}

pub fn system(body: &Value) -> String {
    text(&body["system"]) + &text(&body["instructions"])
}

/// What reasoning that follows `before` is signed with. Anthropic binds reasoning to its prefix;
/// this server does so on Responses too, which is stricter than OpenAI.
pub fn signature(body: &Value, before: &[Item]) -> String {
    let mut hasher = DefaultHasher::new();
    let tools: Vec<_> = list(&body["tools"]).iter().map(|tool| tool["name"].to_string()).collect();
    let history: Vec<_> =
        before.iter().filter(|item| !matches!(item, Item::Thought(_)) && **item != Item::Said(String::new())).collect();
    (system(body), tools, history).hash(&mut hasher);
    format!("signed-{:x}", hasher.finish())
}

/// Why a provider would refuse this request. `items` includes what the server keeps for it.
pub fn violation(api: Api, body: &Value, items: &[Item]) -> Option<String> {
    let mut unanswered: Vec<&String> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &items[index]);
        match item {
            Item::Call(id) => unanswered.push(id),
            Item::Result { id, .. } if !items[..index].contains(&Item::Call(id.clone())) => {
                return Some(format!("a result for no call: {id}"));
            }
            Item::Result { id, .. } => unanswered.retain(|call| *call != id),
            Item::User(_) | Item::System(_) if !unanswered.is_empty() => {
                return Some(format!("a message comes before the result of {}", unanswered[0]));
            }
            Item::User(_) if matches!(previous, Some(Item::Thought(_))) => {
                return Some("a message parts reasoning from what follows it".to_owned());
            }
            Item::User(_) if api == Api::Messages && matches!(previous, Some(Item::System(_))) => {
                return Some("a user message follows a system entry".to_owned());
            }
            Item::Thought(signed) if signed.starts_with("signed-") && *signed != signature(body, &items[..index]) => {
                return Some("reasoning is bound to a different conversation".to_owned());
            }
            _ => {}
        }
    }
    if api == Api::Messages {
        let misplaced =
            |entry: &Vec<Item>| entry.windows(2).any(|pair| matches!(pair, [Item::User(_), Item::Result { .. }]));
        if entries(api, body).iter().any(misplaced) {
            return Some("tool results must come first".to_owned());
        }
        if body.to_string().matches("\"cache_control\":").count() > 4 {
            return Some("more than four cache markers".to_owned());
        }
    }
    // llama.cpp's rule.
    if list(&body["input"]).iter().any(|item| item["role"] == "assistant" && item["type"].is_null()) {
        return Some("a model's message has no type".to_owned());
    }
    unanswered.first().map(|id| format!("no result for {id}"))
}

/// The further rule of some chat templates: the user speaks only first, or after the model's words.
pub fn breaks_alternation(items: &[Item]) -> bool {
    items.windows(2).any(|pair| matches!(pair, [Item::User(_) | Item::Result { .. }, Item::User(_)]))
}
