//! An agent that speaks Chat Completions, and pretends to run what its model asks for.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use aside::wire::chat;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{FINISH, PATIENCE, TESTS_FAIL, TESTS_PASS};

pub const KEY: &str = "sk-test-4f9a8b7c6d5e4f3a2b1c";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    /// An error if the connection was cut.
    pub body: Result<String, String>,
}

pub fn post(url: &str, headers: &[(&str, &str)], body: impl Into<reqwest::Body>) -> Answer {
    let client = aside::wire::http_client(&url.parse().unwrap()).unwrap();
    let request =
        headers.iter().fold(client.post(url).timeout(PATIENCE), |request, (name, value)| request.header(*name, *value));
    RUNTIME.block_on(async {
        match request.body(body).send().await {
            Ok(response) => {
                let (status, headers) = (response.status().as_u16(), response.headers().clone());
                Answer { status, headers, body: response.text().await.map_err(|error| error.to_string()) }
            }
            Err(error) => Answer { status: 0, headers: Default::default(), body: Err(error.to_string()) },
        }
    })
}

/// A request whose response can be read bit by bit, or abandoned.
pub struct Connection {
    stream: TcpStream,
    pub heard: String,
}

impl Connection {
    pub fn open(url: &str, head: &str, body: &str) -> Self {
        let address = url.trim_start_matches("http://");
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{head}\r\nhost: {address}\r\n\r\n{body}").as_bytes()).unwrap();
        Self { stream, heard: String::new() }
    }

    #[track_caller]
    pub fn read_until(&mut self, wanted: &str) {
        while !self.heard.contains(wanted) {
            let mut buffer = [0; 4096];
            let length = self.stream.read(&mut buffer).unwrap_or(0);
            assert!(length > 0, "the response ended without {wanted:?}: {}", self.heard);
            self.heard.push_str(&String::from_utf8_lossy(&buffer[..length]));
        }
    }
}

#[derive(Clone)]
pub struct Agent {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub messages: Vec<Value>,
    pub tools: Vec<&'static str>,
    pub is_streamed: bool,
    pub is_fixed: bool,
}

impl Agent {
    /// Finishes by printing mini-swe-agent's marker.
    pub fn new(url: &str) -> Self {
        Self::with(url, &format!("To finish, run `{FINISH}`."), vec!["bash"])
    }

    pub fn with(url: &str, system: &str, tools: Vec<&'static str>) -> Self {
        let messages = vec![
            json!({ "role": "system", "content": system }),
            json!({ "role": "user", "content": "Fix add() in calc.py." }),
        ];
        let headers = vec![("authorization", format!("Bearer {KEY}"))];
        Self { url: url.to_owned(), headers, messages, tools, is_streamed: false, is_fixed: false }
    }

    pub fn named(mut self, id: &str) -> Self {
        self.headers.push(("x-session-id", id.to_owned()));
        self
    }

    pub fn body(&self) -> String {
        let tools: Vec<_> =
            self.tools.iter().map(|name| json!({ "type": "function", "function": { "name": name } })).collect();
        let mut body = json!({ "model": "test-model", "stream": self.is_streamed, "messages": self.messages });
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        body.to_string()
    }

    pub fn send(&self) -> Answer {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
        post(&format!("{}/v1/chat/completions", self.url), &headers, self.body())
    }

    pub fn connect(&self) -> Connection {
        let body = self.body();
        let headers: String = self.headers.iter().map(|(name, value)| format!("\r\n{name}: {value}")).collect();
        Connection::open(
            &self.url,
            &format!("POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {}{headers}", body.len()),
            &body,
        )
    }

    /// One turn. False once the model has finished.
    #[track_caller]
    pub fn step(&mut self) -> bool {
        let answer = self.send();
        assert_eq!(answer.status, 200, "{answer:?}");
        let body = answer.body.unwrap();
        let reply = if self.is_streamed {
            let mut stream = chat::StreamReader::default();
            stream.push(body.as_bytes());
            stream.finish().unwrap()
        } else {
            chat::read_reply(&body).unwrap().reply
        };
        let calls: Vec<_> = reply
            .calls
            .iter()
            .map(|call| json!({ "id": call.id, "function": { "name": call.tool, "arguments": call.arguments } }))
            .collect();
        self.messages.push(json!({ "role": "assistant", "content": reply.text, "tool_calls": calls }));
        let Some(call) = reply.calls.first().filter(|call| call.tool == "bash" && !call.arguments.contains(FINISH))
        else {
            return false;
        };
        self.is_fixed |= call.arguments.contains("a + b");
        let (code, output) = match &call.arguments {
            command if command.contains("unittest") && self.is_fixed => (0, TESTS_PASS.to_owned()),
            command if command.contains("unittest") => (1, TESTS_FAIL.to_owned()),
            command if command.contains("printenv") => (0, format!("OPENAI_API_KEY={KEY}")),
            _ => (0, String::new()),
        };
        let result = json!({ "returncode": code, "output": output });
        self.messages.push(json!({ "role": "tool", "tool_call_id": call.id, "content": result.to_string() }));
        true
    }

    #[track_caller]
    pub fn steps(&mut self, count: usize) {
        for _ in 0..count {
            assert!(self.step(), "the model finished early");
        }
    }

    /// Runs to the finish, and says whether the code ended up right.
    #[track_caller]
    pub fn run(&mut self) -> bool {
        assert!((0..100).any(|_| !self.step()), "the model never finished");
        self.is_fixed
    }
}
