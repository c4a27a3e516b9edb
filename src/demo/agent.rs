//! The scripted agent: a client of the proxy like any other, whose commands are looked up, not run.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Outcome;
use super::story::{Beat, SYSTEM, TASK};
use crate::wire::{BaseUrl, Server};

pub async fn run(proxy: &BaseUrl) -> Result<Outcome> {
    let client = Server::new(proxy.clone()).map_err(anyhow::Error::msg)?.client;
    let url = proxy.join("/c/scripted-demo/v1/chat/completions", None);
    let tools = json!([{ "type": "function", "function": { "name": "bash" } }]);
    let mut messages = vec![json!({ "role": "system", "content": SYSTEM }), json!({ "role": "user", "content": TASK })];
    let mut outcome = Outcome::ShippedBug;
    loop {
        let body = json!({ "model": "scripted-model", "messages": messages, "tools": tools });
        let response = client.post(url.clone()).body(body.to_string()).send().await?.error_for_status()?;
        let mut reply: Value = serde_json::from_slice(&response.bytes().await?)?;
        let message = reply["choices"][0]["message"].take();
        let beat: Beat = message["tool_calls"][0]["id"].as_str().context("the scripted model made no call")?.parse()?;
        match beat {
            Beat::Finish => return Ok(outcome),
            Beat::ThirdFix => outcome = Outcome::Fixed,
            _ => {}
        }
        let line = beat.line();
        let result = json!({ "returncode": line.exit_code, "output": line.output });
        messages.extend([
            message,
            json!({ "role": "tool", "tool_call_id": beat.to_string(), "content": result.to_string() }),
        ]);
    }
}
