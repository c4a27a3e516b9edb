//! What each agent's headers and wording mean: sub-agents, side requests, rewinds and resumptions.

use aside::rollout::{Break, Entry, Harness};
use aside::session::Session;
use aside::wire::Api;
use serde_json::json;

use super::RULES_AUTO;
use crate::support::agent::{Agent, KEY, post, user};
use crate::support::binary::Home;
use crate::support::model::Model;
use crate::support::{assert_has, assert_lacks};

fn chat(url: &str, api: Api) -> Agent {
    Agent { api, ..Agent::with(url, "Chat.", vec!["bash"]) }
}

fn claude(url: &str) -> Agent {
    chat(url, Api::Messages).sending("x-claude-code-session-id", "main")
}

fn codex(url: &str) -> Agent {
    chat(url, Api::Responses).sending("thread-id", "main")
}

fn opencode(url: &str) -> Agent {
    chat(url, Api::Chat).sending("x-opencode-session-id", "main")
}

fn breaks(session: &Session) -> Vec<Break> {
    session
        .rollout
        .entries()
        .iter()
        .filter_map(|entry| if let Entry::Break(kind) = entry { Some(*kind) } else { None })
        .collect()
}

#[test]
fn a_sub_agent_is_a_child_session_that_is_only_recorded_unless_asked_for() {
    type Pair = (fn(&str) -> Agent, &'static [(&'static str, &'static str)], Harness);
    let agents: [Pair; 3] = [
        (claude, &[("x-claude-code-agent-id", "sub")], Harness::ClaudeCode),
        (codex, &[("thread-id", "sub"), ("x-codex-parent-thread-id", "main")], Harness::Codex),
        (opencode, &[("x-opencode-session-id", "sub"), ("x-parent-session-id", "main")], Harness::OpenCode),
    ];
    for (agent, headers, harness) in agents {
        for is_asked_for in [false, true] {
            let (home, model) = (Home::new(), Model::false_finish());
            let proxy = home.serve(&model.url, &format!("{RULES_AUTO} --set critic.children={is_asked_for}"));
            agent(&proxy.url).steps(1);
            let parent = home.session();
            let is_fixed =
                headers.iter().fold(agent(&proxy.url), |child, (name, value)| child.sending(name, value)).run();
            let child = home.sessions().into_iter().find(|session| session.id() != parent.id()).unwrap();
            assert_eq!((child.header.parent.as_deref(), child.agent.harness), (Some(parent.id()), harness));
            assert_eq!((is_fixed, child.reviews.is_empty()), (is_asked_for, !is_asked_for));
        }
    }
}

#[test]
fn a_child_or_a_fork_that_starts_with_a_copy_of_the_history_carries_its_notes_even_after_a_restart() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut parent = codex(&proxy.url);
    parent.steps(4);
    let delivered = model.last().notes();
    drop(proxy);
    let proxy = home.serve(&model.url, RULES_AUTO);
    parent.url = proxy.url.clone();
    for mut copy in [
        parent.clone().sending("thread-id", "fork"),
        parent.clone().sending("thread-id", "sub").sending("x-codex-parent-thread-id", "main"),
    ] {
        assert!(copy.run());
        assert_eq!(model.last().notes(), delivered);
    }
    assert_eq!(home.journals().len(), 3);
}

#[test]
fn side_requests_are_no_turns_and_their_replies_are_no_finishes() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    type AgentAndItsSideRequest = (fn(&str) -> Agent, fn(Agent) -> Agent);
    let sides: [AgentAndItsSideRequest; 6] = [
        (claude, |agent| agent.sending("x-claude-code-request-class", "compaction")),
        (claude, |mut agent| {
            agent.messages.push(user("CRITICAL: Respond with TEXT ONLY."));
            agent
        }),
        (codex, |agent| agent.sending("x-codex-turn-metadata", r#"{"request_kind":"compaction"}"#)),
        (codex, |agent| {
            agent
                .sending("thread-id", "title")
                .sending("x-codex-turn-metadata", r#"{"request_kind":"turn","thread_source":"thread_title"}"#)
        }),
        (opencode, |agent| Agent { tools: Vec::new(), ..agent }),
        (
            |url| Agent::new(url).named("published"),
            |agent| agent.sending("x-critic-review", "off").sending("x-critic-turn", "4"),
        ),
    ];
    for (agent, aside) in sides {
        let mut agent = agent(&proxy.url);
        agent.steps(3);
        let before = (home.stored_text().matches("\"reply\":{").count(), home.journals().len(), model.requests().len());
        assert_eq!(aside(agent).send().status, 200);
        assert_eq!(
            (home.stored_text().matches("\"reply\":{").count(), home.journals().len(), model.requests().len() - 1),
            before
        );
    }
    assert_lacks(&format!("{:?}", model.last().headers), "x-critic");
}

#[test]
fn a_title_that_comes_first_starts_no_session_and_a_token_count_carries_the_notes() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    Agent { tools: Vec::new(), ..opencode(&proxy.url) }.send();
    assert_eq!(home.journals().len(), 0);

    let mut agent = claude(&proxy.url);
    agent.steps(4);
    post(&format!("{}/v1/messages/count_tokens?beta=true", proxy.url), &[], agent.body());
    assert_eq!((model.last().notes().len(), home.session().rollout.turn_count()), (1, 4));
}

#[test]
fn a_rewind_withdraws_the_note_and_a_resumed_conversation_is_the_same_session() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = claude(&format!("{}/c/one-run", proxy.url));
    agent.steps(2);
    let mut rewound = Agent { url: format!("{}/c/another-run", proxy.url), ..agent.clone() };
    agent.steps(2);
    rewound.messages.push(user("Try it another way."));
    rewound.steps(1);

    let session = home.session();
    assert_eq!(
        (breaks(&session), session.notes[0].state().to_string(), model.last().notes()),
        (vec![Break::Rewound], "withdrawn".to_owned(), vec![])
    );
    assert_eq!(session.rollout.task().last(), Some("Try it another way."));
}

#[test]
fn after_a_compaction_only_the_persons_own_words_are_the_task_and_no_turn_is_repeated() {
    const SUMMARY: &str = "This session is being continued from a previous conversation.";
    let reminder = || user("<system-reminder>The date.</system-reminder>");
    let (home, model) = (Home::new(), Model::start(|wire| wire.run("ls")));
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = claude(&proxy.url);
    agent.messages.insert(0, reminder());
    agent.steps(3);

    let mut latest = agent.messages.split_off(agent.messages.len() - 2);
    latest[0]["content"].as_array_mut().unwrap().remove(0);
    agent.messages = [vec![reminder(), user(SUMMARY)], latest].concat();
    agent.steps(1);
    agent.messages = vec![reminder(), user(&format!("{SUMMARY} Again.")), user("Now the docs.")];
    agent.steps(1);

    let session = home.session();
    assert_eq!((breaks(&session), session.rollout.turn_count()), (vec![Break::Compacted; 2], 5));
    assert_eq!(session.rollout.task().collect::<Vec<_>>(), ["Fix add() in calc.py.", "Now the docs."]);
}

#[test]
fn terminus_is_the_same_session_after_its_hand_over_though_it_has_no_id() {
    let (home, model) = (Home::new(), Model::start(|wire| wire.run("ls")));
    let proxy = home.serve(&model.url, RULES_AUTO);
    let opening = user("Answer with keystrokes and task_complete.\nTask Description:\nFix it.");
    let mut agent = Agent { messages: vec![opening.clone()], ..Agent::with(&proxy.url, "", Vec::new()) };
    for screen in ["one", "two"] {
        agent.step();
        agent.messages.push(user(&format!("New Terminal Output:\n{screen}")));
    }
    *agent.messages.last_mut().unwrap() = user("You are about to hand off your work to another AI agent.");
    agent.send();
    let questions = json!({ "role": "assistant", "content": "What is left?" });
    agent.messages = vec![
        opening,
        user("You are picking up work from a previous AI agent."),
        questions,
        user("Here are the answers the other agent provided."),
    ];
    agent.step();

    let session = home.session();
    assert_eq!(
        (breaks(&session), session.rollout.turn_count(), session.title()),
        (vec![Break::Compacted], 3, "Fix it.".to_owned())
    );
    assert_eq!(session.rollout.turn(1).unwrap().actions[0].output(), "one");
}

#[test]
fn the_published_proxys_adapters_can_give_the_agent_a_dummy_key() {
    let (mut home, model) = (Home::new(), Model::false_finish());
    home.variables.push(("REAL", KEY));
    let proxy = home.serve(&model.url, &format!("{RULES_AUTO} --upstream-key-env REAL"));
    assert!(
        Agent::new(&format!("{}/c/task__1/150", proxy.url)).sending("authorization", "Bearer opera-critic-proxy").run()
    );
    assert_eq!(model.last().header("authorization"), Some(format!("Bearer {KEY}").as_str()));
    assert_eq!(home.json(&["show", "task__1"])["turns"], 6);
}

#[test]
fn a_request_that_cannot_be_read_shows_as_unreviewed_in_its_session() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = claude(&proxy.url);
    agent.steps(1);
    agent.send_bytes(br#"{"messages": 7}"#.to_vec());
    assert_eq!(model.last().bytes, br#"{"messages": 7}"#);
    assert_has(&home.session().notices[0].1, "passed on unreviewed");
}

#[test]
fn a_paused_agent_waits_until_it_is_resumed() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = codex(&proxy.url);
    agent.steps(1);
    home.ok(&["pause", home.session().id()]);
    let agent = std::thread::spawn(move || agent.run());
    let session = home.session_when(|session| session.hold.is_some());
    assert_eq!((home.json(&["sessions"])[0]["status"].as_str(), model.requests().len()), (Some("paused"), 1));
    home.ok(&["resume", session.id()]);
    assert!(agent.join().unwrap());
}
