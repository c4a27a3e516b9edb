//! A model server's address, which people give with or without its `/v1`.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use reqwest::Url;

use super::Api;
use crate::rollout::text::pattern;

pattern!(VERSION_SEGMENT, r"/v[0-9][a-z0-9]*(?:/|$)|/deployments/|/backend-api/");

/// Shown without the password or query that it may hold.
#[derive(Clone, PartialEq, Eq)]
pub struct BaseUrl {
    url: Url,
    /// It was given with this API's own path on its end.
    named_api: Option<Api>,
    /// `/chat/completions` goes straight after it, whether or not it has a version.
    is_api_root: bool,
}

impl FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
        let mut url = url.ok_or("it is not an http or https URL; write it like https://api.openai.com/v1")?;
        let path = url.path().trim_end_matches('/').to_owned();
        let named_api = Api::at(&path).map(|(api, _)| api);
        url.set_path(named_api.and_then(|api| path.strip_suffix(api.path())).unwrap_or(&path));
        let is_api_root = named_api.is_some() || url.path().ends_with("/v1");
        Ok(Self { url, named_api, is_api_root })
    }
}

impl BaseUrl {
    /// For a URL that an agent is known to have used so.
    pub fn as_api_root(&self) -> Self {
        Self { is_api_root: true, ..self.clone() }
    }

    /// Where a request for `path`, such as `/v1/chat/completions`, goes.
    pub fn join(&self, path: &str, query: Option<&str>) -> Url {
        let base = self.url.path().trim_end_matches('/');
        let path = match path.strip_prefix("/v1/") {
            // A gateway for Anthropic's API keeps its `/v1`, whatever versions come before it.
            Some(rest) if self.is_api_root || (VERSION_SEGMENT.is_match(base) && !rest.starts_with("messages")) => {
                format!("{base}/{rest}")
            }
            _ => format!("{base}{path}"),
        };
        let query = [self.url.query(), query].into_iter().flatten().collect::<Vec<_>>().join("&");
        let mut url = self.url.clone();
        url.set_path(&path);
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The API that the URL, as it was given, names or hints at.
    pub fn suggested_api(&self) -> Option<Api> {
        let is_anthropic = self.url.host_str() == Some("api.anthropic.com") || self.url.path().contains("/anthropic");
        self.named_api.or(is_anthropic.then_some(Api::Messages))
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn same_server(&self, other: &Self) -> bool {
        self.url.origin() == other.url.origin()
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
