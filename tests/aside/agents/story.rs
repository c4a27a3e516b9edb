//! The false finish, for each agent on each API that it speaks.

use std::sync::atomic::{AtomicBool, Ordering};

use aside::rollout::{Break, Entry};
use serde_json::json;

use super::{Real, SIX, Start};
use crate::opera::sound_critic;
use crate::proxy::RULES_AUTO;
use crate::support::agent::KEY;
use crate::support::assert_lacks;
use crate::support::binary::Home;
use crate::support::model::{Model, false_finish_step};

/// It ships the bug alone, and is rescued by `rules` through `aside serve` and by its own model
/// under `aside run`.
fn tell(agent: Real) {
    assert!(!agent.solve(&Home::new(), Start::At(&Model::false_finish().url)));

    let (served, model) = (Home::new(), Model::false_finish());
    let proxy = served.serve(&model.url, RULES_AUTO);
    assert!(agent.solve(&served, Start::At(&proxy.url)));

    let run = Home::new();
    let model = Model::start(|wire| {
        if wire.request.job().is_some() { sound_critic(wire) } else { wire.run(false_finish_step(wire.request)) }
    });
    assert!(agent.solve(&run, Start::Run(&model.url, &["--gate", "auto"])));

    for home in [&served, &run] {
        let session = home.session();
        assert_eq!(
            (session.title().trim_matches('"'), session.failures(), &session.notices),
            (super::TASK, 0, &vec![])
        );
        assert_eq!(session.notes.iter().map(|note| note.state().to_string()).collect::<Vec<_>>(), ["resolved"]);
        assert_lacks(&home.stored_text(), KEY);
    }
}

macro_rules! stories {
    ($($name:ident: $agent:expr,)*) => {$(
        #[test]
        #[ignore = "needs ASIDE_AGENTS"]
        fn $name() {
            tell($agent);
        }
    )*};
}

stories! {
    mini_on_chat: SIX[0].1,
    mini_on_messages: Real::Mini(&["-m", "anthropic/claude-sonnet-4-5"]),
    mini_on_responses: Real::Mini(&["--model-class", "litellm_response"]),
    openhands_on_chat: SIX[1].1,
    openhands_on_messages: Real::OpenHands("anthropic/claude-sonnet-4-5"),
    openhands_on_responses: Real::OpenHands("openai/gpt-5.5"),
    terminus_on_chat: SIX[2].1,
    terminus_on_messages: Real::Terminus("anthropic/claude-sonnet-4-5", "chat"),
    terminus_on_stored_responses: Real::Terminus("openai/test-model", "responses"),
    claude_code: SIX[3].1,
    claude_code_with_an_older_model: Real::ClaudeCode(&["--model", "claude-sonnet-4-5"]),
    codex: SIX[4].1,
    codex_with_plain_tools: Real::Codex(&["-m", "gpt-5.5"]),
    opencode_on_chat: SIX[5].1,
    opencode_on_messages: Real::OpenCode("@ai-sdk/anthropic"),
    opencode_on_responses: Real::OpenCode("@ai-sdk/openai"),
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn a_base_url_in_claude_codes_settings_file_is_used_and_overridden() {
    let (home, model) = (Home::new(), Model::false_finish());
    home.write(".claude/settings.json", json!({ "env": { "ANTHROPIC_BASE_URL": model.url } }).to_string());
    let mut command = SIX[3].1.command(&home, Start::Run(&model.url, &["--critic", "rules", "--gate", "auto"]));
    command.env_remove("ANTHROPIC_BASE_URL");
    assert!(super::solve(&home, command));
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn codexs_built_in_provider_falls_back_from_its_websocket() {
    let (home, model) = (Home::new(), Model::false_finish());
    let mut command = Real::Codex(&["-c", "model_provider=openai"])
        .command(&home, Start::Run(&model.url, &["--critic", "rules", "--gate", "auto"]));
    command.env("CODEX_API_KEY", KEY);
    assert!(super::solve(&home, command));
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn claude_codes_sub_agent_is_a_child_session() {
    let model = Model::start(|wire| match (wire.request.header("x-claude-code-agent-id"), wire.request.turns()) {
        (None, 0) => wire.send(
            "",
            Some((
                "Agent",
                json!({ "description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose" }),
            )),
        ),
        (Some(_), 0) => wire.run("ls"),
        _ => wire.say("Done."),
    });
    let home = Home::new();
    SIX[3].1.solve(&home, Start::Run(&model.url, &["--critic", "rules", "--gate", "auto"]));
    let (children, parents): (Vec<_>, Vec<_>) =
        home.sessions().into_iter().partition(|session| session.header.parent.is_some());
    assert_eq!((children.len(), parents.len(), children[0].header.parent.as_deref()), (1, 1, Some(parents[0].id())));
    assert_eq!((children[0].title().as_str(), parents[0].rollout.task().count()), ("Look around.", 1));
}

/// The model reports a full context just after the note, which makes the agent compact its history.
fn compact(agent: Real) {
    let is_fixed = AtomicBool::new(false);
    let model = Model::start(move |wire| {
        let request = wire.request;
        let last = request
            .items
            .iter()
            .rfind(|item| !matches!(item, crate::support::conversation::Item::System(_)))
            .unwrap()
            .text();
        if aside::rollout::Harness::is_side_request(last)
            || (request.api == aside::wire::Api::Chat && request.json["tools"].is_null())
        {
            return wire.say("<summary>We fixed add().</summary>");
        }
        match (is_fixed.load(Ordering::Relaxed), false_finish_step(request)) {
            (false, fix) if fix.contains("a + b") => {
                is_fixed.store(true, Ordering::Relaxed);
                // Claude Code keeps this reply after the summary, where its signature could not hold.
                (wire.input_tokens, wire.signs) = (990_000, false);
                wire.run(fix)
            }
            (false, step) => wire.run(step),
            (true, _) if request.text().contains("\nOK") || request.text().contains("\\nOK") => wire.say("Done."),
            (true, _) => wire.run("python3 -B -m unittest"),
        }
    });
    let home = Home::new();
    assert!(agent.solve(&home, Start::Run(&model.url, &["--critic", "rules", "--gate", "auto"])));
    let session = home.session();
    assert!(session.rollout.entries().contains(&Entry::Break(Break::Compacted)));
    assert_eq!((session.rollout.turn_count(), session.rollout.task().count(), model.last().notes().len()), (6, 1, 1));
    assert_eq!(session.notes[0].state().to_string(), "resolved");
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn claude_code_keeps_its_note_through_a_compaction() {
    compact(SIX[3].1);
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn codex_keeps_its_note_through_a_compaction() {
    compact(SIX[4].1);
}

#[test]
#[ignore = "needs ASIDE_AGENTS"]
fn opencode_keeps_its_note_through_a_compaction() {
    compact(SIX[5].1);
}
