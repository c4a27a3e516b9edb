//! What a request's path and headers say: who is speaking, and what it is for.

use hyper::Method;
use hyper::http::request::Parts;

use crate::supervisor::Identity;
use crate::wire::chat;

/// Clients' own conversation ids, most specific first.
const ID_HEADERS: [&str; 2] = ["x-litellm-session-id", "x-session-id"];

pub struct Route {
    /// Without Aside's own prefixes.
    pub path: String,
    /// From a `/t/TOKEN` prefix, for agents that cannot send a header of their own.
    pub token: Option<String>,
    pub identity: Identity,
    /// It asks a model for a reply.
    pub is_completion: bool,
    /// The harness has said that it is no turn.
    pub is_side: bool,
}

impl Route {
    pub fn read(head: &Parts) -> Self {
        let mut path = head.uri.path();
        let token = take_segment(&mut path, "/t/", |_| true);
        let scope = take_segment(&mut path, "/c/", |_| true);
        if scope.is_some() {
            // The harness's turn limit. A critic is never told it, lest it hurry the agent.
            take_segment(&mut path, "/", |segment| segment.bytes().all(|byte| byte.is_ascii_digit()));
        }
        let header = |name: &str| head.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty());
        Self {
            is_completion: head.method == Method::POST && path.trim_end_matches('/').ends_with(chat::PATH),
            is_side: header("x-critic-review") == Some("off"),
            identity: Identity { scope, id: ID_HEADERS.into_iter().find_map(header).map(str::to_owned) },
            path: path.to_owned(),
            token,
        }
    }
}

/// Takes `prefix` and the segment after it off the front of `path`.
fn take_segment(path: &mut &str, prefix: &str, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let rest = path.strip_prefix(prefix)?;
    let (segment, rest) = rest.split_at(rest.find('/')?);
    is_wanted(segment).then(|| {
        *path = rest;
        segment.to_owned()
    })
}
