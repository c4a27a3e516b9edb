//! What each agent's headers say: its conversation, that conversation's parent, and whether this
//! request is a turn.

use hyper::HeaderMap;
use serde::Deserialize;

use crate::rollout::Harness;
use crate::rollout::text::pattern;
use crate::supervisor::Identity;

// An id that nobody chose, such as a UUID, is a worse title than the task.
pattern!(IS_RANDOM, r"(?i-u)^[0-9a-f-]{32,}$");

#[derive(Default, Deserialize)]
struct CodexMetadata {
    request_kind: Option<String>,
    thread_source: Option<String>,
}

pub fn identify(headers: &HeaderMap) -> Identity {
    let header = |name: &str| headers.get(name)?.to_str().ok().filter(|value| !value.is_empty());
    let owned = |name: &str| header(name).map(str::to_owned);
    let mut identity = if let Some(session) = owned("x-claude-code-session-id") {
        let agent = header("x-claude-code-agent-id");
        Identity {
            id: Some(agent.map_or(session.clone(), |agent| format!("{session}/{agent}"))),
            parent: agent.map(|_| session),
            harness: Some(Harness::ClaudeCode),
            is_side: matches!(header("x-claude-code-request-class"), Some("compaction" | "auxiliary")),
            ..Identity::default()
        }
    } else if let Some(thread) = owned("thread-id") {
        let metadata: CodexMetadata =
            header("x-codex-turn-metadata").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        Identity {
            id: Some(thread),
            parent: owned("x-codex-parent-thread-id"),
            harness: Some(Harness::Codex),
            is_side: metadata.request_kind.is_some_and(|kind| kind != "turn")
                || metadata.thread_source.as_deref() == Some("thread_title"),
            ..Identity::default()
        }
    } else if let Some(session) = owned("x-opencode-session-id") {
        Identity {
            id: Some(session),
            parent: owned("x-parent-session-id"),
            harness: Some(Harness::OpenCode),
            ..Identity::default()
        }
    } else if let Some(session) = owned("x-litellm-session-id") {
        Identity { id: Some(session), harness: Some(Harness::OpenHands), ..Identity::default() }
    } else {
        let id = owned("x-session-id");
        Identity {
            name: id.clone().filter(|id| !IS_RANDOM.is_match(id)),
            id,
            parent: owned("x-parent-session-id"),
            ..Identity::default()
        }
    };
    identity.is_side |= header("x-critic-review").is_some_and(|review| review.eq_ignore_ascii_case("off"));
    identity
}
