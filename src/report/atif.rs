//! A session in Harbor's Agent Trajectory Interchange Format, version 1.7.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::NoteJson;
use crate::rollout::{Action, Entry, Turn};
use crate::session::{Note, Session, TaskOutcome};

#[derive(Serialize)]
pub struct Trajectory<'a> {
    schema_version: &'static str,
    session_id: &'a str,
    trajectory_id: &'a str,
    agent: Agent<'a>,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagent_trajectories: Vec<Trajectory<'a>>,
    extra: Extra<'a>,
}

#[derive(Serialize)]
struct Agent<'a> {
    name: String,
    version: &'static str,
    model_name: &'a str,
}

#[derive(Serialize)]
struct Extra<'a> {
    aside_notes: Vec<NoteJson<'a>>,
    aside_outcome: Option<TaskOutcome>,
}

#[derive(Default, Serialize)]
struct Step {
    step_id: usize,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    /// Even an empty list, which says that no command in the text was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<Vec<ToolCall>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
}

#[derive(Serialize)]
struct ToolCall {
    tool_call_id: String,
    function_name: String,
    arguments: Map<String, Value>,
}

#[derive(Serialize)]
struct Observation {
    results: Vec<ToolResult>,
}

#[derive(Serialize)]
struct ToolResult {
    source_call_id: String,
    content: String,
    /// The format has no field for these.
    extra: Value,
}

#[derive(Serialize)]
struct Metrics {
    prompt_tokens: u64,
    cached_tokens: u64,
    completion_tokens: u64,
}

impl<'a> Trajectory<'a> {
    /// Any of `others` that are its sub-agents' are embedded.
    pub fn new(session: &'a Session, others: &'a [Session]) -> Self {
        let children = others.iter().filter(|other| other.header.parent.as_deref() == Some(session.id()));
        let children = children.filter(|child| !child.rollout.entries().is_empty());
        let name = session.agent.harness.to_string().to_lowercase().replace(' ', "-");
        Self {
            schema_version: "ATIF-v1.7",
            session_id: session.id(),
            trajectory_id: session.id(),
            agent: Agent { name, version: "unknown", model_name: &session.agent.model },
            steps: (1..).zip(steps(session)).map(|(step_id, step)| Step { step_id, ..step }).collect(),
            subagent_trajectories: children.map(|child| Self::new(child, others)).collect(),
            extra: Extra {
                aside_outcome: session.outcome(),
                aside_notes: session.notes.iter().map(|note| NoteJson::new(session, note)).collect(),
            },
        }
    }
}

fn said(source: &'static str, message: &str) -> Step {
    Step { source, message: message.to_owned(), ..Step::default() }
}

/// The conversation as the model had it: with the delivered notes, and without the withheld finishes.
fn steps(session: &Session) -> Vec<Step> {
    let rollout = &session.rollout;
    let opening = [&rollout.system].into_iter().chain(&rollout.context).filter(|text| !text.is_empty());
    let mut steps: Vec<_> = opening.map(|text| said("system", text)).collect();
    let delivered = session.notes.iter().flat_map(Note::delivered).filter(|_| !session.is_recording());
    let mut notes = delivered.peekable();
    for (index, entry) in rollout.entries().iter().enumerate() {
        while let Some(note) = notes.next_if(|note| note.latest().entries <= index) {
            steps.push(said("user", &note.content.message(note.is_update)));
        }
        match entry {
            Entry::Person(text) => steps.push(said("user", text)),
            Entry::Break(kind) => steps.push(said("system", kind.describe())),
            Entry::Withheld(_) => {}
            Entry::Turn(turn) => {
                steps.push(reply(turn));
                steps.extend(turn.feedback.iter().map(|text| said("system", text)));
            }
        }
    }
    steps
}

fn reply(turn: &Turn) -> Step {
    let id = |index: usize, action: &Action| match action.call.id.as_str() {
        "" => format!("call_{}_{index}", turn.number),
        id => id.to_owned(),
    };
    let call = |(index, action): (usize, &Action)| {
        let free_form = |_| Map::from_iter([("input".to_owned(), action.call.arguments.as_str().into())]);
        let arguments = serde_json::from_str(&action.call.arguments).unwrap_or_else(free_form);
        ToolCall { tool_call_id: id(index, action), function_name: action.call.tool.clone(), arguments }
    };
    let result = |(index, action): (usize, &Action)| {
        let result = action.result.as_ref()?;
        let extra = json!({ "exit_code": result.exit_code, "is_error": result.is_error });
        Some(ToolResult { source_call_id: id(index, action), content: result.output.clone(), extra })
    };
    let results: Vec<_> = turn.actions.iter().enumerate().filter_map(result).collect();
    Step {
        timestamp: turn.at,
        reasoning_content: turn.reasoning.clone(),
        tool_calls: Some(turn.actions.iter().enumerate().map(call).collect()),
        observation: (!results.is_empty()).then_some(Observation { results }),
        metrics: turn.usage.map(|usage| Metrics {
            prompt_tokens: usage.input,
            cached_tokens: usage.cached,
            completion_tokens: usage.output,
        }),
        ..said("agent", &turn.text)
    }
}
