//! The kinds of agent, told apart by how they act and how they finish.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::text::pattern;
use super::{Call, Observation, Reply, Step};

/// What mini-swe-agent prints to finish: today's marker, then the earliest one.
pub(super) const SUBMIT_MARKERS: [&str; 2] = ["COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT"];

pattern!(FENCED_COMMAND, r"(?s)```(?:bash|mswea_bash_command)[ \t\r\n]*\n(.*?)\n```");
pattern!(TAGGED_COMMAND, r"(?s)<mswea_bash_command>(.*?)</mswea_bash_command>");

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harness {
    /// Finishes by printing a marker. A reply with no command is a format error.
    #[strum(to_string = "mini-swe-agent")]
    MiniSweAgent,
    /// Finishes with a `finish` tool or a plain reply, as OpenHands does.
    #[strum(to_string = "finish-tool agent")]
    FinishTool,
    /// Talks with a person, so a plain reply ends a request but not the session.
    #[default]
    #[strum(to_string = "chat agent")]
    Chat,
}

impl Harness {
    /// Recognises an agent by the tools that it offers and by its opening messages.
    pub fn recognise(tools: &[String], opening: &str) -> Self {
        if tools.iter().any(|tool| tool == "finish") {
            Self::FinishTool
        } else if tools.iter().all(|tool| tool == "bash") && mentions_marker(opening) {
            Self::MiniSweAgent
        } else {
            Self::Chat
        }
    }

    /// Adds the call that a reply makes in its text, where this harness would run one.
    pub fn read_reply(self, mut reply: Reply) -> Reply {
        if self == Self::MiniSweAgent && reply.calls.is_empty() {
            let mut blocks = FENCED_COMMAND.captures_iter(&reply.text).chain(TAGGED_COMMAND.captures_iter(&reply.text));
            // With no block or with several, the harness runs nothing.
            if let (Some(block), None) = (blocks.next(), blocks.next()) {
                reply.calls = vec![Call::shell("", block[1].trim())];
            }
        }
        reply
    }

    /// What a `user` message is: the task, a command's result, or the harness talking.
    pub fn read_user_message(self, text: String, follows_a_turn: bool) -> Step {
        if self != Self::MiniSweAgent || !follows_a_turn {
            Step::Person(text)
        } else if let Some(task) = text.strip_prefix("The user added a new task:") {
            Step::Person(task.trim().to_owned())
        } else if text.starts_with("Tool call error") || text.starts_with("Please always provide EXACTLY ONE") {
            Step::Feedback(text)
        } else {
            Step::Result(Observation::read(String::new(), text))
        }
    }

    /// How long this kind of client is known to wait for one reply, given keep-alives.
    pub fn patience(self) -> Duration {
        Duration::from_secs(if self == Self::MiniSweAgent { 690 } else { 290 })
    }

    /// Whether a finish that gets through ends the session.
    pub fn ends_at_finish(self) -> bool {
        self != Self::Chat
    }
}

pub(super) fn mentions_marker(text: &str) -> bool {
    SUBMIT_MARKERS.iter().any(|marker| text.contains(marker))
}
