//! Adding text to JSON without disturbing a byte of what is there.

use std::ops::Range;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::rollout::{Insertion, Seat};

/// Text to put at an offset.
pub(super) type Edit = (usize, String);

/// Where `part`, which was borrowed from `whole`, lies in it.
pub(super) fn span(whole: &[u8], part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.get().len()
}

#[derive(Deserialize)]
struct Holder<'a> {
    #[serde(borrow)]
    role: Option<&'a RawValue>,
    #[serde(borrow, alias = "output")]
    content: Option<&'a RawValue>,
}

/// An entry's content, and whether the entry is from the user. A bare string is its own content.
pub(super) fn content(entry: &str) -> Option<(&RawValue, bool)> {
    if entry.starts_with('"') {
        return Some((serde_json::from_str(entry).ok()?, true));
    }
    let holder: Holder = serde_json::from_str(entry).ok()?;
    Some((holder.content?, holder.role.is_some_and(|role| role.get() == "\"user\"")))
}

pub(super) fn text_part(kind: &str, text: &str) -> String {
    json!({ "type": kind, "text": text }).to_string()
}

/// For the two OpenAI APIs, whose text parts are of type `part_kind`. After a tool's result a note
/// is a message of its own. After the user's it joins that message, since some chat templates
/// demand that roles alternate.
pub(super) fn after_entry(entry: &str, notes: &[&Insertion], part_kind: &str) -> Vec<Edit> {
    let content = content(entry).filter(|(content, _)| content.get().starts_with(['"', '[']));
    let edit = |note: &&Insertion| match content {
        Some((content, is_user)) if is_user || note.seat == Seat::Joined => {
            let last_byte = span(entry.as_bytes(), content).end - 1;
            if content.get().starts_with('"') {
                let quoted = json!(format!("\n\n{}", note.text)).to_string();
                return (last_byte, quoted[1..quoted.len() - 1].to_owned());
            }
            let is_first = content.get()[1..].trim_start() == "]" && std::ptr::eq(*note, notes[0]);
            (last_byte, format!("{}{}", if is_first { "" } else { "," }, text_part(part_kind, &note.text)))
        }
        _ => (entry.len(), format!(",{}", json!({ "role": "user", "content": note.text }))),
    };
    notes.iter().map(edit).collect()
}
