//! Codex's rollout files.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::builder::Builder;
use super::{Recording, messages};
use crate::rollout::{Break, Harness, Step, Usage};
use crate::wire::json::{self, Text, Time};

#[derive(Deserialize)]
struct Line {
    r#type: String,
    #[serde(default)]
    timestamp: Time,
    payload: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    model: Option<String>,
    #[serde(alias = "instructions")]
    base_instructions: Text,
}

#[derive(Deserialize)]
struct Event {
    info: Option<TokenCount>,
}

#[derive(Deserialize)]
struct TokenCount {
    total_token_usage: Tokens,
    last_token_usage: Tokens,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

pub fn read(records: &[&str]) -> Recording {
    let mut run = Builder::new("codex", Harness::Codex);
    let (mut total, mut uncharged) = (Tokens::default(), Usage::default());
    for record in records {
        let Some(Line { r#type: kind, timestamp, payload: Some(payload) }) = run.parse(record) else { continue };
        match kind.as_str() {
            "response_item" => messages::add_item(&mut run, payload.get(), timestamp.0),
            "compacted" => run.push(Step::Break(Break::Compacted)),
            "session_meta" | "turn_context" => {
                let Context { model, base_instructions: Text(prompt) } = run.parse(payload.get()).unwrap_or_default();
                run.name_model(model);
                if run.recording.steps.is_empty() && !prompt.is_empty() {
                    run.system(prompt);
                }
            }
            // The others repeat what the items say.
            "event_msg" => {
                let count = json::parse::<Event>(payload.get()).ok().and_then(|event| event.info);
                // Some versions report each reply twice.
                if let Some(TokenCount { total_token_usage: new_total, last_token_usage: last }) =
                    count.filter(|count| count.total_token_usage != total)
                {
                    total = new_total;
                    uncharged += Usage {
                        input: last.input_tokens,
                        cached: last.cached_input_tokens,
                        output: last.output_tokens,
                    };
                }
            }
            _ => {}
        }
        if let Some(reply) = run.last_reply().filter(|_| uncharged != Usage::default()) {
            *reply.usage.get_or_insert_default() += std::mem::take(&mut uncharged);
        }
    }
    run.recording
}
