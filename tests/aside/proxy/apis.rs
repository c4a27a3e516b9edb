//! Legal placement on each API, against a server that refuses what a provider would.

use std::io::Write;

use aside::rollout::{Break, Entry, Usage};
use aside::wire::Api;
use serde_json::{Value, json};

use super::RULES_AUTO;
use crate::support::agent::{APIS, Agent, Connection, post, user};
use crate::support::binary::Home;
use crate::support::conversation::{Item, breaks_alternation};
use crate::support::model::{Model, false_finish_step};
use crate::support::{FINISH, assert_has};

#[test]
fn the_test_server_does_refuse_illegal_requests() {
    let model = Model::false_finish();
    for api in APIS {
        let mut agent = Agent { api, ..Agent::new(&model.url) };
        agent.steps(2);
        let mut parted = agent.clone();
        parted.messages.insert(parted.messages.len() - 1, user("In between."));
        assert_eq!(parted.send().status, 400);
        assert_has(&model.take_violations()[0], "comes before the result");
        if api != Api::Chat {
            agent.messages[0] = user("Another task.");
            assert_eq!(agent.send().status, 400);
            assert_has(&model.take_violations()[0], "bound to a different conversation");
        }
    }
    let mut agent = Agent { api: Api::Messages, ..Agent::new(&model.url) };
    agent.messages.extend([json!({ "role": "system", "content": "Last." }), user("After it.")]);
    assert_eq!(
        (agent.send().status, model.take_violations()),
        (400, vec!["a user message follows a system entry".to_owned()])
    );
}

#[test]
fn forty_turns_with_a_note_an_update_a_compaction_and_a_restart_never_trip_it() {
    for (api, is_streamed) in APIS.into_iter().flat_map(|api| [(api, false), (api, true)]) {
        let (home, model) = (Home::new(), Model::start(|wire| wire.run(&format!("cat {}.py", wire.number))));
        let mut proxy = home.serve(&model.url, RULES_AUTO);
        let mut agent = Agent { api, is_streamed, ..Agent::with(&proxy.url, "Chat.", vec!["bash"]).named("long") };
        let places = || model.last().notes().into_iter().map(|(turn, _)| turn).collect::<Vec<_>>();
        agent.steps(5);
        let id = home.ok(&["write", home.session().id(), "--guidance", "First.", "--criterion", "Shown."]);
        agent.steps(5);
        home.ok(&["approve", &home.ok(&["edit", &id, "--guidance", "Second."])]);
        agent.steps(5);
        assert_eq!(places(), [5, 10]);

        drop(proxy);
        proxy = home.serve(&model.url, RULES_AUTO);
        agent.url = proxy.url.clone();
        agent.steps(5);
        let mut summary = agent.clone();
        summary.messages.push(user("Your task is to create a detailed summary of the conversation."));
        assert_eq!((summary.send().status, places()), (200, vec![5, 10]));

        agent.messages = vec![user("This session is being continued from a previous conversation. We read files.")];
        agent.steps(10);
        drop(proxy);
        proxy = home.serve(&model.url, RULES_AUTO);
        agent.url = proxy.url.clone();
        agent.steps(10);
        assert_eq!(places(), [0]);
        assert_has(&model.last().notes()[0].1, "Guidance: Second.");

        let session = home.session();
        assert_eq!(
            (session.rollout.turn_count(), model.requests().len(), model.take_violations()),
            (40, 41, vec![]),
            "{api:?}"
        );
        assert_eq!(
            session.rollout.entries().iter().filter(|entry| **entry == Entry::Break(Break::Compacted)).count(),
            1
        );
        assert!(
            session.rollout.turn(20).unwrap().actions[0].result.is_some(),
            "only the request for a summary held this result"
        );
        assert_eq!(session.rollout.turn(40).unwrap().usage.map(Usage::total), Some(110));
    }
}

#[test]
fn on_messages_a_note_stays_ahead_of_a_trailing_system_entry_and_of_blocks_added_later() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent { api: Api::Messages, ..Agent::new(&proxy.url).named("one") };
    agent.steps(3);
    agent.messages.push(json!({ "role": "system", "content": "A reminder." }));
    assert!(agent.clone().run());
    assert!(matches!(&model.requests()[4].items[..], [.., Item::Result { .. }, Item::User(_), Item::System(_)]));

    agent.messages.pop();
    agent.messages.last_mut().unwrap()["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "text", "text": "Wait!" }));
    agent.send();
    assert!(
        matches!(&model.last().items[..], [.., Item::User(note), Item::User(wait)] if note.starts_with("<review-note>") && wait == "Wait!")
    );
}

#[test]
fn a_server_that_refuses_a_user_after_a_result_gets_the_note_in_that_result() {
    for (api, status) in [(Api::Chat, 400), (Api::Chat, 500), (Api::Responses, 400)] {
        let model = Model::start(move |wire| match breaks_alternation(&wire.request.items) {
            true => wire.refuse(status, "Conversation roles must alternate"),
            false => wire.run(false_finish_step(wire.request)),
        });
        let home = Home::new();
        let proxy = home.serve(&model.url, RULES_AUTO);
        assert!(Agent { api, ..Agent::new(&proxy.url) }.run());
        assert_eq!(
            model.requests().iter().filter(|request| breaks_alternation(&request.items)).count(),
            1,
            "it is found out once"
        );
        assert!(
            model
                .last()
                .items
                .iter()
                .any(|item| matches!(item, Item::Result { text, .. } if text.ends_with("</review-note>")))
        );
    }
}

#[test]
fn a_note_that_the_server_will_not_take_at_all_does_not_cost_the_agent_its_request() {
    for api in APIS {
        let model = Model::start(|wire| {
            if wire.request.notes().is_empty() {
                wire.run(false_finish_step(wire.request))
            } else {
                wire.refuse(400, "too long")
            }
        });
        let home = Home::new();
        let proxy = home.serve(&model.url, RULES_AUTO);
        assert!(!Agent { api, ..Agent::new(&proxy.url) }.run());
        let note = &home.json(&["notes"])[0];
        assert_eq!(note["state"], "expired");
        assert_has(note["reason"].as_str().unwrap(), "refused the request with the note in it");
    }
}

#[test]
fn a_request_that_is_bad_in_itself_gets_the_servers_own_error_and_keeps_its_note() {
    let (home, model) = (
        Home::new(),
        Model::start(|wire| if wire.number == 0 { wire.run("ls") } else { wire.refuse(400, "your own fault") }),
    );
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut agent = Agent::new(&proxy.url);
    agent.steps(1);
    assert_has(&agent.send().body.unwrap(), "your own fault");
    assert_eq!(model.requests().len(), 2, "with no note there is no retry");
    home.ok(&["write", home.session().id(), "--guidance", "Go.", "--criterion", "Gone."]);
    assert_eq!((agent.send().status, home.json(&["notes"])[0]["state"].as_str()), (400, Some("approved")));
}

#[test]
fn with_previous_response_id_a_note_is_sent_once_even_across_a_restart() {
    for flags in [RULES_AUTO, "--critic rules --preset paper"] {
        let (home, model) = (Home::new(), Model::false_finish());
        let proxy = home.serve(&model.url, flags);
        let mut agent = Agent { api: Api::Responses, is_chained: true, ..Agent::new(&proxy.url) };
        let mut twin = Agent { is_fixed: true, ..agent.clone() };
        twin.steps(2);
        agent.steps(4);
        drop(proxy);
        let proxy = home.serve(&model.url, flags);
        (agent.url, twin.url) = (proxy.url.clone(), proxy.url.clone());
        assert!(agent.run());
        assert_eq!(model.last().notes().len(), 1);
        twin.run();
        assert_eq!((model.last().notes(), home.journals().len()), (vec![], 2));
        assert_eq!(home.json(&["notes"])[0]["state"], "resolved");
    }
}

#[test]
fn a_compressed_request_goes_on_as_it_came_unless_it_needs_a_note() {
    let gzip = |body: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(body).and_then(|()| encoder.finish()).unwrap()
    };
    type Encoder = fn(&[u8]) -> Vec<u8>;
    let encoders: [(_, Encoder); 2] = [("gzip", gzip), ("zstd", |body| zstd::encode_all(body, 1).unwrap())];
    for (encoding, compress) in encoders {
        let (home, model) = (Home::new(), Model::false_finish());
        let proxy = home.serve(&model.url, RULES_AUTO);
        let mut agent = Agent { api: Api::Responses, ..Agent::new(&proxy.url).sending("content-encoding", encoding) };
        let first = compress(agent.body().as_bytes());
        while agent.take(agent.send_bytes(compress(agent.body().as_bytes()))) {}
        assert!(agent.is_fixed);
        assert_eq!((&model.requests()[0].bytes, model.last().header("content-encoding")), (&first, None));

        agent.send_bytes(b"damaged".to_vec());
        assert_eq!(model.last().bytes, b"damaged");
        proxy.wait_for("unreviewed, because its compression is damaged");
        assert_eq!(agent.send_bytes(compress(&vec![b' '; (64 << 20) + 1])).status, 413);
    }
}

#[test]
fn the_proxys_own_errors_are_in_the_shape_of_the_api() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    for api in APIS {
        let answer = post(&format!("{}/v1{}", proxy.url, api.path()), &[], vec![b' '; (64 << 20) + 1]);
        let error: Value = serde_json::from_str(&answer.body.unwrap()).unwrap();
        assert_eq!(
            (answer.status, &error["error"]["type"], error["type"] == "error"),
            (413, &json!("request_too_large"), api == Api::Messages)
        );
    }
    Connection::open(&proxy.url, "GET /v1/responses HTTP/1.1\r\nconnection: Upgrade\r\nupgrade: websocket", "")
        .read_until("HTTP/1.1 426");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn a_reply_that_was_cut_short_or_will_go_on_is_no_finish() {
    let text =
        json!([{ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "So far" }] }]);
    let replies = [
        (Api::Chat, json!({ "choices": [{ "message": { "content": "So far" }, "finish_reason": "length" }] })),
        (
            Api::Messages,
            json!({ "role": "assistant", "content": [{ "type": "text", "text": "So far" }], "stop_reason": "pause_turn" }),
        ),
        (Api::Responses, json!({ "status": "completed", "end_turn": false, "output": text })),
    ];
    for (api, reply) in replies {
        let model = Model::start(move |wire| match false_finish_step(wire.request) {
            FINISH => wire.respond(200, &[], reply.to_string()),
            command => wire.run(command),
        });
        let home = Home::new();
        let proxy = home.serve(&model.url, RULES_AUTO);
        Agent { api, ..Agent::with(&proxy.url, "Chat.", vec!["bash"]) }.run();
        assert_eq!((home.session().rollout.turn_count(), home.session().notes.len()), (4, 0), "{api:?}");
    }
}
