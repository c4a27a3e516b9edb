//! The scripted model. It knows only what is in the request, so a note changes its course only if
//! the proxy really delivered it.

use serde_json::{Value, json};

use super::story::Beat;

pub fn reply(messages: &[Value]) -> Value {
    let last_beat = messages.iter().rev().find_map(|message| message["tool_call_id"].as_str()?.parse::<Beat>().ok());
    let guidance = messages.last().and_then(|message| {
        let note = message["content"].as_str()?.strip_prefix("<review-note>")?;
        Some(note.split_once("\nGuidance: ")?.1.rsplit_once("\n\nResolved when: ")?.0)
    });
    let beat = last_beat.map_or(Beat::Search, |last| last.next(guidance.is_some()));
    let line = beat.line();
    let says =
        guidance.map_or(line.says.to_owned(), |guidance| format!("The reviewer says: “{guidance}” {}", line.says));
    let function = json!({ "name": "bash", "arguments": json!({ "command": line.command }).to_string() });
    json!({ "role": "assistant", "content": says, "tool_calls": [{ "id": beat.to_string(), "type": "function", "function": function }] })
}
