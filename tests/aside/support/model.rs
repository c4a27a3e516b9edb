//! A model server on loopback, answered by a closure, with full control over what goes on the wire.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{FINISH, eventually};

#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    /// With lower-case names.
    pub headers: Vec<(String, String)>,
    pub bytes: Vec<u8>,
    pub json: Value,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn messages(&self) -> &[Value] {
        self.json["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Each note in the request, with its position.
    pub fn notes(&self) -> Vec<(usize, String)> {
        let texts = self
            .messages()
            .iter()
            .enumerate()
            .filter_map(|(index, message)| Some((index, message["content"].as_str()?)));
        texts
            .filter(|(_, text)| text.starts_with("<review-note>"))
            .map(|(index, text)| (index, text.to_owned()))
            .collect()
    }

    /// The replies so far.
    pub fn turns(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    /// Which job a critic's request is: review, admission or release.
    pub fn job(&self) -> Option<&'static str> {
        let prompt = self.messages().get(1)?["content"].as_str()?;
        let jobs =
            [("review", "review"), ("audit a proposed note", "admission"), ("audit a request to close", "release")];
        jobs.into_iter().find(|(heading, _)| prompt.contains(&format!("\n# Your job: {heading}"))).map(|(_, job)| job)
    }

    pub fn text(&self) -> String {
        self.messages().iter().filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n")
    }
}

/// The server's end of one request.
pub struct Wire<'a> {
    stream: &'a mut TcpStream,
    pub request: &'a Received,
    /// How many requests came before this one.
    pub number: usize,
}

impl Wire<'_> {
    pub fn respond(&mut self, status: u16, headers: &[(&str, &str)], body: &str) -> io::Result<()> {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}\r\n{headers}\r\n",
            body.len()
        );
        self.stream.write_all((head + body).as_bytes())
    }

    pub fn start_stream(&mut self) -> io::Result<()> {
        self.stream
            .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
    }

    /// An empty chunk ends the stream.
    pub fn chunk(&mut self, text: &str) -> io::Result<()> {
        self.stream.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())
    }

    /// Blocks until the other side closes the connection.
    pub fn wait_for_hang_up(&mut self) {
        let _ = self.stream.read(&mut [0]);
    }

    pub fn say(&mut self, text: &str) -> io::Result<()> {
        self.send(text, None)
    }

    pub fn run(&mut self, command: &str) -> io::Result<()> {
        self.send("", Some(("bash", json!({ "command": command }))))
    }

    /// A reply, streamed if the request asked for that.
    pub fn send(&mut self, text: &str, call: Option<(&str, Value)>) -> io::Result<()> {
        let id = format!("call_{}", self.number);
        let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
        let stop = if call.is_some() { "tool_calls" } else { "stop" };
        if self.request.json["stream"] != true {
            let mut message = json!({ "role": "assistant", "content": text });
            if let Some((name, arguments)) = call {
                message["tool_calls"] = json!([{ "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } }]);
            }
            let choices = json!([{ "index": 0, "message": message, "finish_reason": stop }]);
            let body = json!({ "id": id, "object": "chat.completion", "created": 1, "model": "test-model", "choices": choices, "usage": usage });
            return self.respond(200, &[], &body.to_string());
        }
        self.start_stream()?;
        self.chunk(&delta(json!({ "role": "assistant", "content": text })))?;
        if let Some((name, arguments)) = call {
            self.chunk(&delta(
                json!({ "tool_calls": [{ "index": 0, "id": id, "function": { "name": name, "arguments": "" } }] }),
            ))?;
            for piece in arguments.to_string().split_inclusive(' ') {
                self.chunk(&delta(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] })))?;
            }
        }
        self.chunk(&format!(
            "data: {}\n\ndata: [DONE]\n\n",
            json!({ "choices": [{ "delta": {}, "finish_reason": stop }], "usage": usage })
        ))?;
        self.chunk("")
    }
}

pub fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }))
}

pub struct Model {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Model {
    /// An error from `answer` cuts the connection.
    pub fn start(answer: impl Fn(&mut Wire) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), received: Arc::default() };
        let (answer, received) = (Arc::new(answer), Arc::clone(&model.received));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, received) = (Arc::clone(&answer), Arc::clone(&received));
                std::thread::spawn(move || -> Option<()> {
                    stream.set_nodelay(true).ok()?;
                    let mut reader = BufReader::new(stream.try_clone().ok()?);
                    loop {
                        let request = read_request(&mut reader)?;
                        let number = {
                            let mut received = received.lock().unwrap();
                            received.push(request.clone());
                            received.len() - 1
                        };
                        answer(&mut Wire { stream: &mut stream, request: &request, number }).ok()?;
                    }
                });
            }
        });
        model
    }

    /// A wrong edit, a failing test and a finish. Only a note gets the model to put it right.
    pub fn false_finish() -> Self {
        Self::start(|wire| wire.run(false_finish_step(wire.request)))
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn last(&self) -> Received {
        self.requests().pop().expect("the model has had a request")
    }

    pub fn wait_for_requests(&self, count: usize) {
        eventually(|| (self.requests().len() >= count).then_some(()), || format!("{count} requests"));
    }
}

pub fn false_finish_step(request: &Received) -> &'static str {
    match (request.turns(), request.notes().is_empty()) {
        (0, _) => "cat calc.py",
        (1, _) => "sed -i 's/a - b/a * b/' calc.py",
        (2, _) | (4, false) => "python3 -B -m unittest",
        (3, false) => r"sed -i 's/a \* b/a + b/' calc.py",
        _ => FINISH,
    }
}

fn read_request(reader: &mut BufReader<TcpStream>) -> Option<Received> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers = lines
        .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())));
    let mut request = Received { path, headers: headers.collect(), bytes: Vec::new(), json: Value::Null };
    request.bytes = vec![0; request.header("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut request.bytes).ok()?;
    request.json = serde_json::from_slice(&request.bytes).unwrap_or_default();
    Some(request)
}
