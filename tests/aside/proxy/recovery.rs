//! After `kill -9`.

use std::fs::OpenOptions;
use std::io::Write;
use std::thread;

use super::{RULES_ASK, RULES_AUTO};
use crate::support::agent::{Agent, KEY};
use crate::support::assert_lacks;
use crate::support::binary::Home;
use crate::support::model::Model;

/// The agent, and the id of the revision for which its finish was held.
fn kill_while_held(home: &Home, model: &Model) -> (Agent, String) {
    let proxy = home.serve(&model.url, RULES_ASK);
    let _console = home.attach();
    let mut agent = Agent::new(&proxy.url);
    agent.steps(3);
    let _held = agent.connect();
    let pending = home.pending();
    drop(proxy);
    (agent, pending)
}

#[test]
fn a_pending_revision_is_still_pending_and_holds_the_retry() {
    let (home, model) = (Home::new(), Model::false_finish());
    let (mut agent, pending) = kill_while_held(&home, &model);
    assert_eq!(
        (home.json(&["notes"])[0]["state"].as_str(), home.json(&["sessions"])[0]["status"].as_str()),
        (Some("pending"), Some("pending"))
    );

    let proxy = home.serve(&model.url, RULES_ASK);
    let _console = home.attach();
    agent.url = proxy.url.clone();
    let agent = thread::spawn(move || agent.run());
    home.session_when(|session| session.hold.is_some_and(|hold| !hold.is_finish));
    assert_eq!(home.pending(), pending);
    home.ok(&["approve", &pending]);
    assert!(agent.join().unwrap());
    assert_eq!(home.json(&["notes"])[0]["state"], "resolved");
    assert_lacks(&home.stored_text(), KEY);
}

#[test]
fn a_decision_made_while_no_proxy_runs_takes_effect_when_one_does() {
    let (home, model) = (Home::new(), Model::false_finish());
    let (mut agent, pending) = kill_while_held(&home, &model);
    home.ok(&["approve", &pending]);

    let proxy = home.serve(&model.url, RULES_ASK);
    agent.url = proxy.url.clone();
    assert!(agent.run());
    assert_eq!(home.session().rollout.turn_count(), 6);
}

#[test]
fn a_delivered_note_returns_at_the_same_place_even_past_a_torn_line() {
    for id in [None, Some("named")] {
        let (home, model) = (Home::new(), Model::false_finish());
        let proxy = home.serve(&model.url, RULES_AUTO);
        let mut agent = id.into_iter().fold(Agent::new(&proxy.url), Agent::named);
        agent.steps(4);
        let delivered = model.last().notes();
        drop(proxy);
        OpenOptions::new().append(true).open(&home.journals()[0]).unwrap().write_all(b"{\"at\":\"20").unwrap();

        let proxy = home.serve(&model.url, RULES_AUTO);
        agent.url = proxy.url.clone();
        assert!(agent.run());
        assert_eq!((model.last().notes(), delivered.len()), (delivered, 1));
        let shown = home.json(&["show", home.session().id()]);
        assert_eq!(
            (shown["skipped_records"].as_u64(), shown["notes"][0]["state"].as_str()),
            (Some(0), Some("resolved"))
        );
    }
}

#[test]
fn decisions_reach_a_store_whose_path_is_too_long_for_a_socket() {
    let (mut home, model) = (Home::new(), Model::false_finish());
    home.store = home.path().join("long".repeat(40));
    let proxy = home.serve(&model.url, RULES_ASK);
    let _console = home.attach();
    let mut agent = Agent::new(&proxy.url);
    let agent = thread::spawn(move || agent.run());
    home.ok(&["approve", &home.pending()]);
    assert!(agent.join().unwrap());
}

#[test]
fn when_no_journal_can_be_written_the_agent_goes_on_with_no_note_and_the_user_is_told() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    std::fs::remove_dir_all(&home.store).unwrap();
    assert!(!Agent::new(&proxy.url).run());
    proxy.wait_for("the agent goes on unsupervised");
}
