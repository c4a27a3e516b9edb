//! Aside's own calls to a model.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect};
use serde_json::{Map, Value};

use super::{BaseUrl, Secrets, chat};
use crate::rollout::{Reply, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: usize = 8 << 20;

/// A client that follows no redirect, since one could carry a key to another server.
pub fn http_client(url: &BaseUrl) -> reqwest::Result<Client> {
    let mut builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    if url.is_loopback() {
        builder = builder.no_proxy();
    }
    if url.url().scheme() == "http" && url.is_loopback() {
        // Loading the system's certificates is slow, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

/// The innermost reason for a failed request. The outer ones say little, and quote the URL.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[derive(Clone)]
pub struct Endpoint {
    pub client: Client,
    pub url: BaseUrl,
    pub model: String,
    /// Held in memory only.
    pub credentials: HeaderMap,
    /// Set once this server has refused a schema and answered without one.
    pub refuses_schemas: Arc<AtomicBool>,
}

pub struct Prompt {
    /// Each with its role.
    pub messages: Vec<(String, String)>,
    pub schema_name: &'static str,
    pub schema: Value,
    /// Further fields for the request's body.
    pub extra: Map<String, Value>,
}

#[derive(Debug)]
pub struct Completion {
    pub reply: Reply,
    /// The model ran out of output tokens.
    pub is_truncated: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("the server answered {status}: {message}")]
    Refused { status: StatusCode, message: String, retry_after: Option<Duration> },
    #[error("the server's answer is not a completion: {0}")]
    Unreadable(String),
}

impl CallError {
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Refused { status, .. } => status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429),
            Self::Unreadable(_) => false,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl Endpoint {
    /// Asks with the schema, and without it if the server will not take one.
    pub async fn complete(&self, prompt: &Prompt) -> Result<Completion, CallError> {
        let with_schema = !self.refuses_schemas.load(Ordering::Relaxed);
        match self.send(prompt, with_schema).await {
            Err(CallError::Refused { status, .. }) if with_schema && matches!(status.as_u16(), 400 | 422) => {
                self.send(prompt, false).await.inspect(|_| self.refuses_schemas.store(true, Ordering::Relaxed))
            }
            answer => answer,
        }
    }

    async fn send(&self, prompt: &Prompt, with_schema: bool) -> Result<Completion, CallError> {
        let mut body = chat::call_body(&self.model, prompt, with_schema);
        prompt.extra.iter().for_each(|(name, value)| body[name] = value.clone());
        let unreachable = |error| CallError::Unreachable { url: self.url.to_string(), cause: root_cause(error) };
        let request = self.client.post(self.url.join(&format!("/v1{}", chat::PATH), None));
        let request = request.headers(self.credentials.clone()).header(CONTENT_TYPE, "application/json");
        let mut response = request.body(body.to_string()).send().await.map_err(unreachable)?;

        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_REPLY_BYTES {
                return Err(CallError::Unreadable(format!("it is over {} MiB long", MAX_REPLY_BYTES >> 20)));
            }
        }
        let answer = String::from_utf8_lossy(&bytes);
        let status = response.status();
        let error_message = |body: &str| self.error_message(body);
        if !status.is_success() {
            return Err(CallError::Refused {
                status,
                message: error_message(&answer),
                retry_after: retry_after(response.headers()),
            });
        }
        chat::read_reply(&answer).map_err(|_| CallError::Unreadable(error_message(&answer)))
    }

    fn error_message(&self, body: &str) -> String {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let mut message = parsed.pointer("/error/message").and_then(Value::as_str).unwrap_or(body).to_owned();
        // Before it is shortened, or half a key could survive.
        let mut secrets = Secrets::default();
        secrets.add_headers(&self.credentials);
        secrets.add_url(self.url.url());
        secrets.mask(&mut message);
        text::one_line(&message, 240)
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}
