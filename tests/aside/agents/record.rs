//! Writes `tests/captures`: each agent's requests in the false finish, with its makers' wording taken out.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Value, json};

use super::{SIX, Start, TASK};
use crate::support::binary::Home;
use crate::support::model::Model;

/// The words in a prompt by which Aside knows an agent or its task.
const KEPT_WORDS: [&str; 6] =
    ["COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "keystrokes", "task_complete", "\nTask Description:\n", TASK, "\n"];
/// Headers about the machine, or that a client of the test sets itself.
const DROPPED_HEADERS: [&str; 5] = ["host", "content-length", "connection", "accept-encoding", "x-stainless"];
const DROPPED_FIELDS: [&str; 4] = ["metadata", "client_metadata", "input_schema", "parameters"];

/// Equal texts get equal stand-ins, so that histories still compare as they did.
#[derive(Default)]
struct Scrubber(HashMap<String, usize>);

impl Scrubber {
    fn prompt(&mut self, text: &str) -> String {
        if text.starts_with("New Terminal Output:") || text.trim_matches('"') == TASK {
            return text.to_owned();
        }
        if let Some((screen, _question)) =
            text.strip_prefix("Current terminal state:").and_then(|_| text.rsplit_once('\n'))
        {
            return format!("{screen}\n[question]");
        }
        let next = self.0.len() + 1;
        let tag = text
            .split_inclusive('>')
            .next()
            .filter(|tag| tag.starts_with('<') && !tag.contains(' '))
            .unwrap_or_default();
        let kept: Vec<_> = KEPT_WORDS.into_iter().filter(|word| text.contains(word)).collect();
        format!("{tag}[prompt {}] {}", self.0.entry(text.to_owned()).or_insert(next), kept.join(" "))
    }

    fn scrub(&mut self, value: &mut Value, is_prompt: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item, is_prompt)),
            Value::Object(fields) => {
                fields.retain(|name, _| !DROPPED_FIELDS.contains(&name.as_str()));
                let role = fields
                    .get("role")
                    .and_then(Value::as_str)
                    .map(|role| matches!(role, "system" | "developer" | "user"));
                let is_result = fields.contains_key("tool_use_id") || fields.contains_key("call_id");
                let is_prompt = role.unwrap_or(is_prompt) && !is_result;
                for (name, value) in fields {
                    match (name.as_str(), value.as_str()) {
                        ("description" | "definition", Some(_)) => *value = "…".into(),
                        ("text" | "content" | "system" | "instructions", Some(text)) if is_prompt => {
                            *value = self.prompt(text).into()
                        }
                        _ => self.scrub(value, is_prompt),
                    }
                }
            }
            _ => {}
        }
    }
}

#[test]
#[ignore = "needs ASIDE_AGENTS, and rewrites tests/captures"]
fn captures() {
    let interpreter = Regex::new(r"\[Python interpreter: [^\]]*\]").unwrap();
    let shell_prompt = Regex::new(r"\\n[a-z]+@[A-Za-z0-9._-]+:~").unwrap();
    for (name, agent) in SIX {
        // With no proxy there is no note, so this model puts its mistake right by itself.
        let model = Model::start(|wire| super::captures::play(wire, true));
        let home = Home::new();
        assert!(agent.solve(&home, Start::At(&model.url)));
        let mut scrubber = Scrubber::default();
        let line = |mut request: crate::support::model::Received| {
            request.headers.retain(|(name, _)| !DROPPED_HEADERS.iter().any(|dropped| name.starts_with(dropped)));
            scrubber.scrub(&mut request.json, true);
            format!("{}\n", json!({ "path": request.path, "headers": request.headers, "body": request.json }))
        };
        let lines: String =
            model.requests().into_iter().filter(|request| !request.bytes.is_empty()).map(line).collect();
        let lines = lines.replace(home.path().to_str().unwrap(), "/home/user");
        let lines = interpreter.replace_all(&lines, "[Python interpreter: python]");
        let lines = shell_prompt.replace_all(&lines, r"\nuser@host:~");
        std::fs::write(super::captures::path(name), lines.as_bytes()).unwrap();
    }
}
