//! A model server's address, which people give with or without its `/v1`.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use reqwest::Url;

use crate::rollout::text::pattern;

pattern!(VERSION_SEGMENT, r"/v[0-9][a-z0-9]*(?:/|$)|/deployments/");

/// Shown without the password or query that it may hold.
#[derive(Clone, PartialEq, Eq)]
pub struct BaseUrl(Url);

impl FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
        let mut url = url.ok_or("it is not an http or https URL; write it like https://api.openai.com/v1")?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&path);
        Ok(Self(url))
    }
}

impl BaseUrl {
    /// Where a request for `path`, such as `/v1/chat/completions`, goes.
    pub fn join(&self, path: &str, query: Option<&str>) -> Url {
        let base = self.0.path().trim_end_matches('/');
        let path = match path.strip_prefix("/v1/") {
            Some(rest) if VERSION_SEGMENT.is_match(base) => format!("{base}/{rest}"),
            _ => format!("{base}{path}"),
        };
        let query = [self.0.query(), query].into_iter().flatten().collect::<Vec<_>>().join("&");
        let mut url = self.0.clone();
        url.set_path(&path);
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn same_server(&self, other: &Self) -> bool {
        self.0.origin() == other.0.origin()
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.origin().ascii_serialization(), self.0.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
