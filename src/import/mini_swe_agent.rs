//! mini-swe-agent trajectories: version 1 (commands in the text), version 2 (tool calls), and the
//! bare list of messages that came before both.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Problem, Recording};
use crate::rollout::{Call, Harness, Observation, Reply, Step};
use crate::session::Agent;
use crate::wire::Api;
use crate::wire::json::{self, Text, or_default};

const HARNESS: Harness = Harness::MiniSweAgent;

#[derive(Deserialize)]
struct Trajectory<'a> {
    trajectory_format: String,
    instance_id: Option<String>,
    #[serde(borrow)]
    info: Option<&'a RawValue>,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(deserialize_with = "or_default")]
    role: String,
    content: Text,
    reasoning_content: Text,
    #[serde(deserialize_with = "or_default", alias = "call_id")]
    tool_call_id: String,
    /// With a Responses model, a reply's items or a call's result stand here, and there is no role.
    output: Text,
    #[serde(deserialize_with = "or_default")]
    extra: Extra,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extra {
    actions: Option<Vec<Command>>,
    response: Option<Box<RawValue>>,
    returncode: Option<i32>,
    interrupt_type: Option<String>,
}

#[derive(Deserialize)]
struct Command {
    command: String,
    tool_call_id: Option<String>,
}

pub fn read(text: &str) -> Option<Result<Recording, Problem>> {
    let mut recording = Recording {
        format: "mini-swe-agent",
        agent: Agent { harness: HARNESS, model: String::new() },
        ..Recording::default()
    };
    let is_bare = text.trim_start().starts_with('[');
    let messages: Vec<&RawValue> = if is_bare {
        serde_json::from_str(text).ok()?
    } else {
        let trajectory: Trajectory = serde_json::from_str(text).ok()?;
        trajectory.trajectory_format.starts_with("mini-swe-agent").then_some(())?;
        recording.name = trajectory.instance_id;
        recording.agent.model = trajectory.info.and_then(model_name).unwrap_or_default();
        trajectory.messages
    };

    let mut follows_a_turn = false;
    for raw in messages {
        match json::parse(raw.get()).ok().and_then(|message| step(message, follows_a_turn)) {
            Some(Some(step)) => {
                follows_a_turn |= matches!(step, Step::Reply(_));
                recording.steps.push(step);
            }
            Some(None) => {}
            None => recording.skipped += 1,
        }
    }
    (!is_bare || looks_like_mini(&recording.steps)).then_some(Ok(recording))
}

/// A bare list says nothing of itself, and other programs write lists of messages too.
fn looks_like_mini(steps: &[Step]) -> bool {
    steps.iter().any(|step| match step {
        Step::System(text) | Step::Person(text) => Harness::recognise(&[], text) == HARNESS,
        Step::Result(result) => result.exit_code.is_some() && result.call_id.is_empty(),
        _ => false,
    })
}

fn model_name(info: &RawValue) -> Option<String> {
    let info: serde_json::Value = json::parse(info.get()).ok()?;
    Some(info.pointer("/config/model/model_name")?.as_str()?.to_owned())
}

/// `None` for a message that is not understood, and `Some(None)` for one that adds nothing.
fn step(message: Message, follows_a_turn: bool) -> Option<Option<Step>> {
    let Message { role, content: Text(content), extra, .. } = &message;
    let is_result = extra.returncode.is_some() || !message.tool_call_id.is_empty();
    Some(Some(match role.as_str() {
        "exit" => return Some(None),
        "system" => Step::System(content.clone()),
        "assistant" => Step::Reply(reply(message)),
        "" if extra.actions.is_some() => Step::Reply(reply(message)),
        "tool" => Step::Result(result(message)),
        "user" | "" if is_result => Step::Result(result(message)),
        "user" if extra.interrupt_type.as_deref() == Some("FormatError") => Step::Feedback(message.content.0),
        "user" => HARNESS.read_user_message(message.content.0, follows_a_turn),
        _ => return None,
    }))
}

fn reply(message: Message) -> Reply {
    let raw = message.extra.response.and_then(|response| Api::Chat.read_reply(response.get()).ok());
    let raw = raw.map(|completion| completion.reply).unwrap_or_default();
    let reasoning = Some(message.reasoning_content.0).filter(|text| !text.is_empty()).unwrap_or(raw.reasoning);
    let reply = Reply { text: message.content.0, reasoning, calls: Vec::new(), usage: raw.usage };
    match message.extra.actions {
        Some(actions) => {
            let call = |action: Command| Call::shell(action.tool_call_id.unwrap_or_default(), &action.command);
            Reply { calls: actions.into_iter().map(call).collect(), ..reply }
        }
        None => HARNESS.read_reply(reply),
    }
}

fn result(message: Message) -> Observation {
    let Text(content) = if message.content.0.is_empty() { message.output } else { message.content };
    let result = Observation::read(message.tool_call_id, content);
    // The template around a result is the user's to change, but this field is not.
    Observation { exit_code: message.extra.returncode.or(result.exit_code), ..result }
}
