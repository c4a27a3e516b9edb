//! `aside serve`

use std::collections::HashSet;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{Context, block_on, stop_signal, tell};
use crate::critic::Critics;
use crate::proxy::Proxy;
use crate::report::narrate;
use crate::rollout::text::count;
use crate::session::{Event, RevisionState, Session};
use crate::settings::{Gate, Settings, Strategy};
use crate::supervisor::{Supervisor, Witness};
use crate::wire::BaseUrl;

#[derive(clap::Args)]
#[command(after_help = "Example: aside serve --upstream https://api.openai.com/v1")]
pub struct Serve {
    /// The model's server, with or without /v1
    #[arg(long, value_name = "URL")]
    upstream: BaseUrl,
    /// Where agents reach the proxy; port 0 takes any free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8790", value_parser = address)]
    listen: SocketAddr,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().ok();
    addresses.and_then(|found| found.min_by_key(SocketAddr::is_ipv6)).ok_or("write it like 127.0.0.1:8790")
}

impl Serve {
    pub fn run(self, context: &Context) -> Result<()> {
        let (store, settings) = (context.store()?, &context.settings);
        let critics = Critics::new(settings, &self.upstream)?;
        // Each session holds its journal and two sockets, and the usual soft limit is 256 or 1,024.
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum.or(Some(10_240)), ..files });

        block_on(async {
            let stop = stop_signal()?;
            let proxy = Proxy::bind(self.listen, self.upstream.clone(), &settings.proxy).await?;
            let critic = match settings.critic.strategy {
                Strategy::Opera => format!("opera, by {}", critics.endpoints().describe()),
                Strategy::Rules => "rules, which needs no model".to_owned(),
                Strategy::Off => "off; sessions are only recorded".to_owned(),
            };
            let log = Arc::new(Log { invocation: context.invocation(), tally: Mutex::default() });
            let (supervisor, _control) = Supervisor::start(store.clone(), settings.clone(), critics, log.clone())?;

            tell(&format!("listening on http://{}/v1, for {}", proxy.address(), self.upstream));
            tell(&format!("the critic is {critic}"));
            tell(&gate_advice(settings, &log.invocation));
            tell(&format!("journals are in {}", store.dir().display()));
            tokio::spawn(warn_if_down(self.upstream));
            tokio::select! {
                never = proxy.serve(supervisor) => match never {},
                () = stop => log.sum_up(settings),
            }
            Ok(())
        })
    }
}

fn gate_advice(settings: &Settings, invocation: &str) -> String {
    match settings.gate {
        Gate::Auto => "the gate is auto: admitted notes reach the agent with nobody's approval".to_owned(),
        Gate::Queue => {
            format!("the gate is queue: nothing is held, and notes wait for you in the console (`{invocation}`)")
        }
        Gate::Ask => {
            let instead = if settings.critic.strategy.needs_model() {
                ", no model is paid and `rules` reviews instead"
            } else {
                ""
            };
            format!(
                "the gate is ask: with no console attached nothing is held{instead}. Attach one with `{invocation}`, or choose --gate auto"
            )
        }
    }
}

/// Only on loopback: a server further off may be reachable through a proxy alone.
async fn warn_if_down(upstream: BaseUrl) {
    let addresses = upstream.is_loopback().then(|| upstream.url().socket_addrs(|| None).ok()).flatten();
    if let Some(addresses) = addresses
        && let Err(cause) = tokio::net::TcpStream::connect(&addresses[..]).await
    {
        tell(&format!("nothing answers at the upstream {upstream} yet: {cause}; start it, or correct --upstream"));
    }
}

/// Tells the terminal what happens.
struct Log {
    invocation: String,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    sessions: usize,
    delivered: usize,
    expired: usize,
    pending: HashSet<String>,
    /// So that a fault which every request meets is not said for every request.
    last_trouble: String,
}

impl Log {
    fn tally(&self) -> std::sync::MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sum_up(&self, settings: &Settings) {
        let tally = self.tally();
        let (sessions, delivered) = (count(tally.sessions, "session"), count(tally.delivered, "revision"));
        tell(&format!(
            "stopped after {sessions}: {delivered} delivered, {} expired, {} still pending",
            tally.expired,
            tally.pending.len()
        ));
        if settings.gate == Gate::Ask && settings.critic.strategy != Strategy::Off {
            tell(&gate_advice(settings, &self.invocation));
        }
    }
}

impl Witness for Log {
    fn event(&self, session: &Session, event: &Event) {
        match event {
            Event::Supervised { .. } => {
                self.tally().sessions += 1;
                tell(&format!(
                    "{}: {}",
                    session.id(),
                    if session.rollout.entries().is_empty() { "started" } else { "resumed" }
                ));
            }
            Event::Moved { state, .. } => {
                let mut tally = self.tally();
                tally.delivered += usize::from(*state == RevisionState::Delivered);
                tally.expired += usize::from(*state == RevisionState::Expired);
                match session.pending() {
                    Some(_) => tally.pending.insert(session.id().to_owned()),
                    None => tally.pending.remove(session.id()),
                };
            }
            _ => {}
        }
        if let Some(line) = narrate(session, event) {
            tell(&format!("{}: {}", session.id(), line.replace("`aside ", &format!("`{} ", self.invocation))));
        }
    }

    fn trouble(&self, line: &str) {
        if std::mem::replace(&mut self.tally().last_trouble, line.to_owned()) != line {
            tell(line);
        }
    }
}
