//! How to start an agent so that its model calls come to the proxy, and where they then go.
//!
//! Each server that the agent could have called gets a URL of its own on the proxy, so a key always
//! ends up where the agent would have sent it.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use tempfile::NamedTempFile;

use super::{claude, codex, opencode, variables};
use crate::proxy::{RUN_SCOPE, Upstream};
use crate::wire::{BaseUrl, Provider};

/// Programs that only start another.
const WRAPPERS: [&str; 10] = ["env", "timeout", "time", "nice", "nohup", "stdbuf", "sudo", "npx", "bunx", "pnpx"];

pub struct Plan {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub variables: Vec<(String, String)>,
    pub upstreams: Vec<Upstream>,
    /// The keys in the environment, by name, which must go to no server but their own.
    pub foreign_keys: Vec<(String, String)>,
    /// From `--upstream`.
    pub chosen: Option<BaseUrl>,
    /// Settings handed to the agent, which last as long as it runs.
    pub file: Option<NamedTempFile>,
    proxy: String,
    scope: String,
}

impl Plan {
    pub fn new(proxy: String, mut command: Vec<OsString>, chosen: Option<BaseUrl>) -> Result<Self> {
        let mut plan = Self {
            program: command.remove(0),
            arguments: command,
            variables: Vec::new(),
            upstreams: Vec::new(),
            foreign_keys: Vec::new(),
            chosen,
            file: None,
            proxy,
            scope: format!("{RUN_SCOPE}{:08x}", fastrand::u32(..)),
        };
        match plan.name().as_str() {
            "claude" => claude::point(&mut plan)?,
            "codex" => codex::point(&mut plan)?,
            "opencode" => opencode::point(&mut plan)?,
            name => {
                if let Some(agent) = plan.wrapped_agent().filter(|_| WRAPPERS.contains(&name)) {
                    bail!(
                        "{agent} cannot be pointed at the proxy through {name}; put `{name} …` before `aside run`, or name {agent}'s own program"
                    );
                }
                variables::point(&mut plan)?
            }
        }

        let url = format!("{}/c/{}/v1", plan.proxy, plan.scope);
        for argument in &mut plan.arguments {
            if let Some(text) = argument.to_str().filter(|text| text.contains("{ASIDE_URL}")) {
                *argument = text.replace("{ASIDE_URL}", &url).into();
            }
        }
        plan.set("ASIDE_URL", url);
        plan.bypass_web_proxies();
        Ok(plan)
    }

    pub fn name(&self) -> String {
        Path::new(&self.program).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// An agent among the arguments that variables alone would not reach.
    fn wrapped_agent(&self) -> Option<&'static str> {
        let is_named = |agent: &&str| {
            self.words().iter().any(|word| {
                let last = word.rsplit('/').next().unwrap_or_default();
                last.split('@').next().is_some_and(|name| name.trim_end_matches("-ai") == *agent)
            })
        };
        ["codex", "opencode"].into_iter().find(is_named)
    }

    /// Adds an upstream, and returns the proxy's URL for it, without `/v1`.
    pub fn route(&mut self, upstream: Upstream) -> String {
        let number = self.upstreams.iter().position(|known| *known == upstream).unwrap_or_else(|| {
            self.upstreams.push(upstream);
            self.upstreams.len() - 1
        });
        format!("{}/p/{number}/c/{}", self.proxy, self.scope)
    }

    pub fn set(&mut self, variable: &str, value: String) {
        self.variables.push((variable.to_owned(), value));
    }

    /// The agent's own options, as far as they are text, up to any `--`.
    pub fn words(&self) -> Vec<String> {
        self.arguments.iter().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--").collect()
    }

    /// Each value given to the option that has these names, with the index of its word.
    pub fn values_of(&self, names: &[&str]) -> Vec<(usize, String)> {
        let words = self.words();
        let value = |(index, word): (usize, &String)| match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => Some((index, value.to_owned())),
            _ => names.contains(&word.as_str()).then(|| Some((index + 1, words.get(index + 1)?.clone())))?,
        };
        words.iter().enumerate().filter_map(value).collect()
    }

    /// A web proxy on another machine could not reach this one's loopback.
    fn bypass_web_proxies(&mut self) {
        if ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]
            .iter()
            .any(|name| variable(name).is_some())
        {
            let exempt = variable("NO_PROXY").or_else(|| variable("no_proxy"));
            let exempt =
                exempt.map_or(
                    "127.0.0.1".to_owned(),
                    |hosts| if hosts == "*" { hosts } else { format!("{hosts},127.0.0.1") },
                );
            self.set("NO_PROXY", exempt.clone());
            self.set("no_proxy", exempt);
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        command
    }

    pub fn only_upstream(&self) -> Option<&BaseUrl> {
        self.upstreams
            .first()
            .map(|first| &first.url)
            .filter(|first| self.upstreams.iter().all(|other| other.url.same_server(first)))
    }

    pub fn describe(&self) -> String {
        let is_likely = |upstream: &&Upstream| !upstream.is_assumed || upstream.key.is_some();
        let has_likely = self.upstreams.iter().any(|upstream| is_likely(&upstream));
        let likely = self.upstreams.iter().filter(|upstream| !has_likely || is_likely(upstream));
        let mut urls: Vec<String> = likely.map(|upstream| upstream.url.to_string()).collect();
        urls.dedup();
        format!("supervising {}, whose model is at {}", self.name(), urls.join(" or "))
    }
}

/// An environment variable that is set to something.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A base URL that the agent already had. `source` says where it was found.
pub fn existing(url: &str, source: &str) -> Result<BaseUrl> {
    url.trim().parse().map_err(|problem| anyhow!("{source} cannot be used: {problem}, or give --upstream"))
}

/// The named server, or else the provider's own.
pub fn named_or_usual(url: Option<BaseUrl>, provider: Provider) -> Upstream {
    Upstream { is_assumed: url.is_none(), ..url.unwrap_or_else(|| provider.url()).into() }
}
