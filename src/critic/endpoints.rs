//! Which model reviews, which audits, and whose key pays.
//!
//! The agent's key goes only to the agent's own server, and a subscription log-in goes nowhere.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reqwest::Client;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::SetupError;
use crate::settings::Settings;
use crate::wire::{BaseUrl, Endpoint, Secrets, http_client};

/// What a critic may borrow from the agent's latest request.
#[derive(Clone)]
pub struct Loan {
    model: String,
    credentials: HeaderMap,
    is_subscription: bool,
}

impl Loan {
    pub fn new(model: &str, headers: &HeaderMap) -> Self {
        let is_lent =
            |name: &str| Secrets::is_credential(name) || matches!(name, "openai-organization" | "openai-project");
        let lent = headers.iter().filter(|(name, _)| is_lent(name.as_str()));
        let authorization = headers.get(AUTHORIZATION).map_or(&[][..], HeaderValue::as_bytes);
        Self {
            model: model.to_owned(),
            credentials: lent.map(|(name, value)| (name.clone(), value.clone())).collect(),
            is_subscription: authorization.starts_with(b"Bearer sk-ant-oat")
                || headers.contains_key("chatgpt-account-id")
                || headers.contains_key("copilot-integration-id"),
        }
    }
}

#[derive(Clone)]
struct Route {
    client: Client,
    url: BaseUrl,
    model: Option<String>,
    key: Key,
    refuses_schemas: Arc<AtomicBool>,
}

#[derive(Clone)]
enum Key {
    Borrowed,
    Named { variable: String, header: HeaderMap },
    None,
}

pub struct Endpoints {
    reviewer: Route,
    auditor: Route,
}

impl Endpoints {
    pub(super) fn new(settings: &Settings, upstream: &BaseUrl) -> Result<Self, SetupError> {
        let (critic, auditor) = (&settings.critic, &settings.auditor);
        let agent = Route {
            client: client(upstream)?,
            url: upstream.clone(),
            model: None,
            key: Key::Borrowed,
            refuses_schemas: Arc::default(),
        };
        if !critic.strategy.needs_model() {
            return Ok(Self { reviewer: agent.clone(), auditor: agent });
        }
        let reviewer = agent.with("critic", &critic.url, &critic.model, &critic.key_env)?;
        let auditor = reviewer.with("auditor", &auditor.url, &auditor.model, &auditor.key_env)?;
        Ok(Self { reviewer, auditor })
    }

    pub(super) fn reviewer(&self, loan: Option<&Loan>) -> Endpoint {
        self.reviewer.endpoint(loan)
    }

    pub(super) fn auditor(&self, loan: Option<&Loan>) -> Endpoint {
        self.auditor.endpoint(loan)
    }

    /// Why no model can review the agent that made this loan, if none can.
    pub fn obstacle(&self, loan: &Loan) -> Option<String> {
        let borrows = [&self.reviewer, &self.auditor].iter().any(|route| matches!(route.key, Key::Borrowed));
        (borrows && loan.is_subscription)
            .then(|| "the agent uses a subscription log-in, which is never borrowed; set --critic-key-env".to_owned())
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for route in [&self.reviewer, &self.auditor] {
            secrets.add_url(route.url.url());
            if let Key::Named { header, .. } = &route.key {
                secrets.add_headers(header);
            }
        }
        secrets
    }

    /// For the start-up message.
    pub fn describe(&self) -> String {
        let (reviewer, auditor) = (self.reviewer.describe(), self.auditor.describe());
        if reviewer == auditor { reviewer } else { format!("{reviewer}; audits by {auditor}") }
    }
}

fn client(url: &BaseUrl) -> Result<Client, SetupError> {
    http_client(url).map_err(|cause| {
        SetupError(format!(
            "cannot make a client for {url}: {}; check the system's CA certificates",
            crate::wire::root_cause(cause)
        ))
    })
}

impl Route {
    /// This route with one table's settings laid over it. A key never follows to another server.
    fn with(
        &self,
        table: &str,
        url: &Option<String>,
        model: &Option<String>,
        key_env: &Option<String>,
    ) -> Result<Self, SetupError> {
        let mut route =
            Self { model: model.clone().or(self.model.clone()), refuses_schemas: Arc::default(), ..self.clone() };
        if let Some(url) = url {
            route.url =
                url.parse().map_err(|problem| SetupError(format!("`{table}.url` has a bad value: {problem}")))?;
            if !route.url.same_server(&self.url) {
                (route.client, route.key) = (client(&route.url)?, Key::None);
            }
        }
        if let Some(variable) = key_env {
            let bearer = std::env::var(variable)
                .ok()
                .filter(|key| !key.trim().is_empty())
                .map(|key| format!("Bearer {}", key.trim()));
            let mut value = bearer.and_then(|bearer| HeaderValue::try_from(bearer).ok()).ok_or_else(|| {
                SetupError(format!("the variable that `{table}.key_env` names is not set to a key; export it first"))
            })?;
            value.set_sensitive(true);
            route.key =
                Key::Named { variable: variable.clone(), header: HeaderMap::from_iter([(AUTHORIZATION, value)]) };
        }
        Ok(route)
    }

    fn endpoint(&self, loan: Option<&Loan>) -> Endpoint {
        let credentials = match (&self.key, loan) {
            (Key::Named { header, .. }, _) => header.clone(),
            (Key::Borrowed, Some(loan)) if !loan.is_subscription => loan.credentials.clone(),
            _ => HeaderMap::new(),
        };
        Endpoint {
            client: self.client.clone(),
            url: self.url.clone(),
            model: self.model.clone().or_else(|| Some(loan?.model.clone())).unwrap_or_default(),
            credentials,
            refuses_schemas: Arc::clone(&self.refuses_schemas),
        }
    }

    fn describe(&self) -> String {
        let key = match &self.key {
            Key::Borrowed => "paid for with the agent's own key".to_owned(),
            Key::Named { variable, .. } => format!("paid for with the key in ${variable}"),
            Key::None => "with no key".to_owned(),
        };
        format!("{} at {}, {key}", self.model.as_deref().unwrap_or("the agent's own model"), self.url)
    }
}
