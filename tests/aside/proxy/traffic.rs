//! What passes through unchanged, and what is refused.

use std::io;
use std::sync::{Mutex, mpsc};

use serde_json::json;

use super::RULES_AUTO;
use crate::support::agent::{Agent, Connection, KEY, post};
use crate::support::binary::Home;
use crate::support::model::Model;
use crate::support::replies::delta;
use crate::support::{PATIENCE, assert_has, assert_lacks};

#[test]
fn a_request_and_its_reply_pass_byte_for_byte() {
    const REPLY: &str = "{ \"choices\" : [{\"message\": {\"content\": \"hi\"}}], \"extra\": 1e0 }";
    let (home, model) = (Home::new(), Model::start(|wire| wire.respond(200, &[("x-request-id", "r1")], REPLY)));
    let proxy = home.serve(&format!("{}/v1/", model.url), RULES_AUTO);
    let body = "{\"seed\":1000000000000000000000000000001,\n \"messages\" : [ {\"role\":\"user\",\"content\":\"half \\ud83d\",\"x\":1} ]}";
    let answer = post(&format!("{}/c/run/50/v1/chat/completions?a=b", proxy.url), &[("x-custom", "kept")], body);

    assert_eq!((answer.body.unwrap().as_str(), answer.headers["x-request-id"].to_str().unwrap()), (REPLY, "r1"));
    let received = model.last();
    assert_eq!((received.bytes.as_slice(), received.header("x-custom")), (body.as_bytes(), Some("kept")));
    assert_eq!(received.path, "/v1/chat/completions?a=b");
    assert_eq!(home.session().rollout.task().collect::<Vec<_>>(), ["half \u{fffd}"]);
}

#[test]
fn an_upstream_error_comes_back_as_it_is_with_no_retry() {
    let (home, model) = (Home::new(), Model::start(|wire| wire.respond(429, &[("retry-after", "7")], "slow down")));
    let proxy = home.serve(&model.url, RULES_AUTO);
    let answer = Agent::new(&proxy.url).send();
    assert_eq!((answer.status, answer.headers["retry-after"].to_str().unwrap()), (429, "7"));
    assert_eq!((answer.body.unwrap().as_str(), model.requests().len()), ("slow down", 1));
}

#[test]
fn what_is_not_understood_is_passed_on_and_said_so() {
    let (home, model) = (Home::new(), Model::start(|wire| wire.respond(200, &[], "not a completion")));
    let proxy = home.serve(&model.url, RULES_AUTO);
    for (path, body) in [("/v1/embeddings", "{}"), ("/v1/chat/completions", "not JSON")] {
        assert_eq!(post(&format!("{}{path}", proxy.url), &[], body).body.unwrap(), "not a completion");
        assert_eq!((model.last().path.as_str(), model.last().bytes.as_slice()), (path, body.as_bytes()));
    }
    proxy.wait_for("A request was passed on unreviewed");
    assert_eq!(Agent::new(&proxy.url).send().body.unwrap(), "not a completion");
    assert_has(&home.session().notices[0].1, "A reply was passed on unreviewed");
}

#[test]
fn a_dead_upstream_is_a_502_that_names_the_cause_and_the_remedy() {
    let home = Home::new();
    // Bound and not listening, so that no other test can be given this port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let proxy = home.serve(&format!("http://user:hunter2hunter2@{address}"), RULES_AUTO);
    proxy.wait_for("nothing answers at the upstream");
    let answer = Agent::new(&proxy.url).send();
    assert_eq!(answer.status, 502);
    let body = answer.body.unwrap();
    assert_has(&body, &format!("cannot reach the upstream http://{address}: Connection refused"));
    assert_has(&body, "that this URL is right");
    assert_lacks(&(body + &proxy.log() + &home.stored_text()), "hunter2");
}

#[test]
fn a_stream_is_relayed_as_it_comes_and_a_client_that_leaves_cancels_it() {
    let (hung_up, has_hung_up) = mpsc::channel();
    let model = Model::start(move |wire| {
        wire.start_stream()?;
        wire.chunk(&delta(json!({ "content": "first words" })))?;
        wire.wait_for_hang_up();
        hung_up.send(()).map_err(io::Error::other)
    });
    let home = Home::new();
    let proxy = home.serve(&model.url, RULES_AUTO);
    let mut connection = Agent { is_streamed: true, ..Agent::with(&proxy.url, "Chat.", vec!["bash"]) }.connect();
    connection.read_until("first words");
    drop(connection);
    has_hung_up.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn a_reply_that_could_be_a_finish_flows_once_a_tool_call_shows_that_it_is_none() {
    let (resume, may_resume) = mpsc::channel::<()>();
    let may_resume = Mutex::new(may_resume);
    let model = Model::start(move |wire| {
        wire.start_stream()?;
        wire.chunk(&delta(json!({ "content": "Let me look." })))?;
        wire.chunk(&delta(
            json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "read", "arguments": "{" } }] }),
        ))?;
        may_resume.lock().unwrap().recv().map_err(io::Error::other)
    });
    let home = Home::new();
    let proxy = home.serve(&model.url, RULES_AUTO);
    Agent { is_streamed: true, ..Agent::with(&proxy.url, "", vec!["read", "finish"]) }
        .connect()
        .read_until("Let me look.");
    drop(resume);
}

#[test]
fn an_upstream_that_dies_mid_stream_cuts_the_connection() {
    let model = Model::start(|wire| {
        wire.start_stream()?;
        wire.chunk(&delta(json!({ "content": "half" })))?;
        Err(io::ErrorKind::Other.into())
    });
    let home = Home::new();
    let proxy = home.serve(&model.url, RULES_AUTO);
    assert!(Agent { is_streamed: true, ..Agent::new(&proxy.url) }.send().body.is_err());
    assert_eq!(home.session().rollout.turn_count(), 0);
}

#[test]
fn web_pages_and_oversized_requests_are_refused_before_the_upstream() {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_AUTO);
    Connection::open(&proxy.url, "GET /healthz HTTP/1.1", "").read_until("200 OK");
    for header in [("origin", "https://example.com"), ("sec-fetch-site", "cross-site"), ("host", "rebound.example.com")]
    {
        assert_eq!(post(&format!("{}/v1/chat/completions", proxy.url), &[header], "{}").status, 403);
    }
    Connection::open(&proxy.url, "POST /v1/chat/completions HTTP/1.1\r\ncontent-length: 67108865", "")
        .read_until("over the limit of 64 MiB");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn a_token_is_demanded_once_set_and_goes_no_further() {
    let (mut home, model) = (Home::new(), Model::false_finish());
    home.variables.push(("PROXY_TOKEN", "open-sesame-1"));
    let proxy = home.serve(&model.url, "--critic off --set proxy.token_env=PROXY_TOKEN");
    let mut agent = Agent::new(&proxy.url);
    assert_eq!((agent.send().status, Agent::new(&format!("{}/t/wrong", proxy.url)).send().status), (401, 401));
    agent.headers.push(("x-aside-token", "open-sesame-1".to_owned()));
    assert_eq!((agent.send().status, Agent::new(&format!("{}/t/open-sesame-1", proxy.url)).send().status), (200, 200));
    assert_lacks(&format!("{:?}", model.requests()), "sesame");
}

#[test]
fn the_agents_key_reaches_the_model_and_never_the_store_even_if_the_agent_prints_it() {
    let (home, model) = (Home::new(), Model::start(|wire| wire.run("printenv")));
    let proxy = home.serve(&model.url, RULES_AUTO);
    Agent::new(&proxy.url).steps(2);
    assert_eq!(model.last().header("authorization"), Some(format!("Bearer {KEY}").as_str()));
    assert_has(&home.stored_text(), "OPENAI_API_KEY=[key removed]");
    assert_lacks(&(home.stored_text() + &proxy.log()), KEY);
}
