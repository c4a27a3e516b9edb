//! What a request's path says: which upstream and API it is for, and whose run it belongs to.

use hyper::Method;
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;

use super::speaker;
use crate::supervisor::Identity;
use crate::wire::Api;

/// `aside run` makes up a scope with this start, which is no name for a session.
pub const RUN_SCOPE: &str = "run.";

pub struct Route {
    /// Without Aside's own prefixes.
    pub path: String,
    /// From a `/t/TOKEN` prefix, for agents that cannot send a header of their own.
    pub token: Option<String>,
    /// From a `/p/NUMBER` prefix, where the agent has several providers.
    pub upstream: Option<usize>,
    pub identity: Identity,
    /// Set if the body is a conversation.
    pub api: Option<Api>,
}

impl Route {
    pub fn read(head: &Parts) -> Self {
        let mut path = head.uri.path();
        let is_number = |segment: &str| segment.bytes().all(|byte| byte.is_ascii_digit());
        let token = take_segment(&mut path, "/t/", |_| true);
        let upstream = take_segment(&mut path, "/p/", is_number).and_then(|number| number.parse().ok());
        let scope = take_segment(&mut path, "/c/", |_| true);
        if scope.is_some() {
            // The harness's turn limit. A critic is never told it, lest it hurry the agent.
            take_segment(&mut path, "/", is_number);
        }
        // Some clients add `/v1` to a base URL and some do not, and one URL must serve both.
        let path = if path.starts_with("/v1/v1/") { &path["/v1".len()..] } else { path };

        let api = Api::at(path).filter(|_| head.method == Method::POST);
        let mut identity = speaker::identify(&head.headers);
        identity.is_side |= api.is_some_and(|(_, asks_for_reply)| !asks_for_reply);
        let named = scope.as_ref().filter(|scope| !scope.starts_with(RUN_SCOPE));
        identity.name = named.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned()).or(identity.name);
        Self {
            path: path.to_owned(),
            token,
            upstream,
            identity: Identity { scope, ..identity },
            api: api.map(|(api, _)| api),
        }
    }

    /// Whose shape an error of the proxy's own should have.
    pub fn error_api(&self) -> Api {
        self.api.unwrap_or_default()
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
