//! Claude Code's transcripts, and the `stream-json` output of its headless mode.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Recording;
use super::builder::Builder;
use crate::rollout::{Break, Harness, Reply, Step};
use crate::wire::json::{self, Time, or_default};
use crate::wire::{Api, Message};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    subtype: Option<String>,
    uuid: Option<String>,
    message: Option<Box<RawValue>>,
    timestamp: Time,
    #[serde(deserialize_with = "or_default")]
    is_sidechain: bool,
    #[serde(deserialize_with = "or_default")]
    is_meta: bool,
    agent_id: Option<String>,
    #[serde(rename = "parent_tool_use_id")]
    parent_tool_use_id: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    id: Option<String>,
    model: Option<String>,
}

fn start() -> Builder {
    Builder::new("claude-code", Harness::ClaudeCode)
}

pub fn read(records: &[&str]) -> Recording {
    let (mut main, mut seen) = (start(), HashSet::new());
    let mut children: Vec<(String, Builder)> = Vec::new();
    for record in records {
        let Some(mut line) = main.parse::<Line>(record) else { continue };
        // A resumed session repeats lines.
        if line.uuid.take().is_some_and(|uuid| !seen.insert(uuid)) {
            continue;
        }
        let sub_agent = line.is_sidechain.then(|| line.agent_id.take().unwrap_or_default());
        let run = match line.parent_tool_use_id.take().or(sub_agent) {
            Some(id) => {
                let known = children.iter().position(|(known, _)| *known == id);
                let index = known.unwrap_or_else(|| {
                    children.push((id, start()));
                    children.len() - 1
                });
                &mut children[index].1
            }
            None => &mut main,
        };
        if add(run, line).is_none() {
            main.recording.skipped += 1;
        }
    }
    let mut children: Vec<_> = children.into_iter().map(|(_, child)| child.recording).collect();
    let skipped = main.recording.skipped;
    // A sub-agent's own file.
    let has_turns = main.last_reply().is_some();
    let own = if has_turns || children.is_empty() { main.recording } else { children.remove(0) };
    Recording { children, skipped, ..own }
}

/// `None` for a line that is damaged.
fn add(run: &mut Builder, line: Line) -> Option<()> {
    match (line.r#type.as_str(), line.subtype.as_deref()) {
        ("assistant", _) => {
            let message = line.message?;
            let head: Head = json::parse(message.get()).ok()?;
            let piece = Api::Messages.read_reply(message.get()).ok()?.reply;
            if head.model.as_deref() == Some("<synthetic>") {
                run.push(Step::Feedback(piece.text));
            } else {
                run.name_model(head.model);
                run.piece(head.id, Reply { at: line.timestamp.0, ..piece });
            }
        }
        ("user", _) => {
            for message in Api::Messages.read_entry(line.message?.get()).ok()? {
                match message {
                    Message::User(text) if line.is_meta => run.push(Step::Feedback(text)),
                    message => run.message(message),
                }
            }
        }
        ("system", Some("compact_boundary")) => run.push(Step::Break(Break::Compacted)),
        _ => {}
    }
    Some(())
}
