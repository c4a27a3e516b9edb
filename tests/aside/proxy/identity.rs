//! Which session a request belongs to.

use std::sync::atomic::{AtomicBool, Ordering};

use aside::rollout::{Break, Entry};
use serde_json::json;

use super::RULES_AUTO;
use crate::support::agent::Agent;
use crate::support::binary::Home;
use crate::support::model::Model;

fn turn_counts(home: &Home) -> Vec<u32> {
    let mut counts: Vec<_> = home.sessions().iter().map(|session| session.rollout.turn_count()).collect();
    counts.sort_unstable();
    counts
}

#[test]
fn two_runs_of_one_task_are_two_sessions_and_a_note_reaches_only_its_own() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let (mut wrong, mut lucky) = (Agent::new(&proxy.url), Agent { is_fixed: true, ..Agent::new(&proxy.url) });
    for _ in 0..3 {
        wrong.steps(1);
        lucky.steps(1);
    }
    wrong.steps(1);
    assert_eq!(model.last().notes().len(), 1);
    assert!(!lucky.step());
    assert_eq!(model.last().notes(), []);
    assert!(wrong.run());
    assert_eq!(turn_counts(&home), [4, 6]);
}

#[test]
fn an_identical_request_is_a_retry_only_after_a_failure() {
    let has_failed = AtomicBool::new(false);
    let model = Model::start(move |wire| match has_failed.swap(true, Ordering::Relaxed) {
        false => wire.respond(500, &[], "{}"),
        true => wire.run("ls"),
    });
    let home = Home::new();
    let proxy = home.serve(&model.url, RULES_AUTO);
    let agent = Agent::new(&proxy.url);
    assert_eq!((agent.send().status, agent.send().status), (500, 200));
    assert_eq!(turn_counts(&home), [1]);
    agent.send();
    assert_eq!(turn_counts(&home), [1, 1]);
}

#[test]
fn a_fork_after_a_delivery_carries_it_on() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&proxy.url);
    agent.steps(4);
    let (mut fork, delivered) = (agent.clone(), model.last().notes());
    agent.run();
    fork.steps(1);
    assert_eq!(model.last().notes(), delivered);
    assert_eq!(turn_counts(&home), [5, 6]);
}

#[test]
fn a_history_that_is_respelt_or_has_a_new_system_prompt_is_the_same_history() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&proxy.url);
    agent.steps(4);
    let delivered = model.last().notes();
    agent.system = "It is now Tuesday.".into();
    agent.messages[0]["content"] = json!([{ "type": "text", "text": "Fix add() in calc.py.", "cache_control": {} }]);
    agent.messages[1]["tool_calls"][0]["function"]["arguments"] = "{ \"command\" : \"cat calc.py\" }".into();
    agent.steps(1);
    assert_eq!((model.last().notes(), turn_counts(&home)), (delivered, vec![5]));
}

#[test]
fn a_reply_that_the_harness_drops_does_not_split_the_session() {
    let (home, model) =
        (Home::new(), Model::start(|wire| if wire.number == 1 { wire.say("Hmm.") } else { wire.run("ls") }));
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&proxy.url);
    agent.steps(1);
    agent.send();
    agent.messages.push(json!({ "role": "user", "content": "Tool call error: use the bash tool." }));
    agent.steps(1);
    let session = home.session();
    assert_eq!((session.rollout.task().count(), session.rollout.turn(2).unwrap().feedback.len()), (1, 1));
}

#[test]
fn with_an_id_a_session_survives_side_requests_and_compaction() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&proxy.url).named("one");
    agent.steps(4);
    let note = model.last().notes().remove(0);

    let mut summary = Agent { tools: Vec::new(), ..agent.clone() };
    summary.messages.push(json!({ "role": "user", "content": "Summarise all that." }));
    summary.send();
    assert_eq!((model.last().notes(), turn_counts(&home)), (vec![note.clone()], vec![4]));

    agent.messages.splice(1..7, [json!({ "role": "user", "content": "Summary: the test failed." })]);
    agent.steps(1);
    assert_eq!(model.last().notes(), [(1, note.1)]);
    let session = home.session();
    assert!(session.rollout.entries().contains(&Entry::Break(Break::Compacted)));
    assert_eq!((session.rollout.turn_count(), session.rollout.task().count()), (5, 1));
    assert!(session.rollout.turn(4).unwrap().actions[0].edited());
}

#[test]
fn a_session_first_seen_in_mid_history_gets_its_earlier_turns() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&model.url);
    agent.steps(3);
    agent.url = proxy.url.clone();
    assert!(agent.run());
    assert_eq!(turn_counts(&home), [6]);
}
