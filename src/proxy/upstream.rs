//! The request as the model's server gets it.

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, EXPECT, HOST};
use hyper::http::request::Parts;
use reqwest::{Client, Response};

use super::admission::TOKEN_HEADER;
use super::route::Route;
use crate::wire::{self, BaseUrl};

/// Headers about one connection, which a proxy must not pass on.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct Upstream {
    pub client: Client,
    pub url: BaseUrl,
}

impl Upstream {
    /// The error is one line for a person, with its remedy.
    pub async fn send(
        &self,
        head: &Parts,
        route: &Route,
        body: Bytes,
        will_read_reply: bool,
    ) -> Result<Response, String> {
        let mut headers = end_to_end(&head.headers);
        for own in [HOST.as_str(), CONTENT_LENGTH.as_str(), EXPECT.as_str(), TOKEN_HEADER] {
            headers.remove(own);
        }
        if will_read_reply {
            headers.remove(ACCEPT_ENCODING);
        }
        let mut request =
            self.client.request(head.method.clone(), self.url.join(&route.path, head.uri.query())).headers(headers);
        if !body.is_empty() || head.headers.contains_key(CONTENT_LENGTH) {
            request = request.body(body);
        }
        request.send().await.map_err(|error| {
            format!(
                "cannot reach the upstream {}: {}; check that it is running, or correct --upstream",
                self.url,
                wire::root_cause(error)
            )
        })
    }
}

pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut kept = headers.clone();
    let named =
        headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','));
    for name in named.map(str::trim).chain(HOP_BY_HOP) {
        kept.remove(name);
    }
    kept
}
