//! The proxy's handle on one request of an agent's.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::live::Live;
use super::{Supervisor, lock};
use crate::critic::Loan;
use crate::engine::{Input, KeepBack, Replied, Request, RequestId};
use crate::rollout::{Fingerprint, Insertion, Reply};
use crate::session::Agent;
use crate::wire::{self, Message, Secrets};

/// What the client says about who is speaking.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    /// The name in a `/c/NAME` prefix.
    pub scope: Option<String>,
    /// The client's own conversation id.
    pub id: Option<String>,
}

impl Identity {
    pub(super) fn family(&self, messages: &[Fingerprint]) -> Fingerprint {
        let scope = self.scope.as_deref().unwrap_or_default();
        match &self.id {
            Some(id) => Fingerprint::of(["id", scope, id]),
            None => {
                Fingerprint::of(["history", scope, &messages.first().map(Fingerprint::to_string).unwrap_or_default()])
            }
        }
    }
}

pub struct Arrival<'a> {
    pub request: &'a wire::Request,
    pub identity: Identity,
    /// The client has said that this is no turn.
    pub is_side: bool,
    pub loan: Loan,
    pub secrets: Secrets,
}

/// Send the request to the model, with these messages in it.
#[derive(Debug)]
pub struct Order {
    pub insertions: Vec<Insertion>,
    pub keep_back: KeepBack,
}

/// Dropping it before the reply is released tells the session that the request was lost.
pub struct Exchange {
    session: Option<(Arc<Live>, RequestId)>,
    orders: mpsc::UnboundedReceiver<Order>,
    /// What the request carries if no order comes.
    pub standing: Vec<Insertion>,
}

impl Supervisor {
    pub fn receive(self: &Arc<Self>, arrival: Arrival) -> Exchange {
        let Arrival { request, identity, is_side, loan, secrets } = arrival;
        let messages = &request.fingerprints;
        let (sender, orders) = mpsc::unbounded_channel();
        let shared = Arc::clone(lock(&self.families).entry(identity.family(messages)).or_default());
        // Held until the session has taken the request, so that a twin cannot take the same one.
        let mut family = lock(&shared);

        let offers_tools = |live: &Arc<Live>| !lock(&live.state).engine.session().rollout.tools.is_empty();
        // Titles and summaries share the agent's id, but not its tools.
        let is_side =
            is_side || (identity.id.is_some() && request.tools().is_empty() && family.running.iter().any(offers_tools));
        let placed = (!is_side).then(|| family.place(self, &identity, messages)).and_then(|placed| {
            placed
                .inspect_err(|error| self.trouble(&format!("{error}. Until then the agent goes on unsupervised")))
                .ok()
        });
        let Some((live, is_ambiguous)) = placed else {
            let standing = family.standing_insertions(self, &identity, messages);
            let is_empty = family.running.is_empty();
            drop(family);
            let mut families = lock(&self.families);
            if is_empty && Arc::strong_count(&shared) == 2 && lock(&shared).running.is_empty() {
                families.remove(&identity.family(messages));
            }
            return Exchange { session: None, orders, standing };
        };

        let id = RequestId(self.next_number());
        let mut state = lock(&live.state);
        state.secrets.add_all(&secrets);
        let session = state.engine.session();
        let standing = session.standing_insertions(messages);
        let (harness, steps) =
            wire::catch_up(request, &session.history, &session.rollout, session.agent.harness, &state.secrets);
        let agent = Agent { harness, model: request.model.clone() };
        let model_obstacle = self.critics.endpoints().obstacle(&loan);
        state.loan = Some(loan);
        live.feed(&mut state, Input::Console { attached: self.is_watched(&live.id) });
        if !state.is_closed() {
            state.waiters.insert(id, sender);
        }
        live.feed(
            &mut state,
            Input::Request(Request { id, agent, messages: messages.clone(), steps, is_ambiguous, model_obstacle }),
        );
        drop(state);
        Exchange { session: Some((live, id)), orders, standing }
    }
}

impl Exchange {
    /// `None` means that there is nothing more to wait for: let through whatever is in hand.
    pub async fn next_order(&mut self) -> Option<Order> {
        self.orders.recv().await
    }

    /// Whether [`Self::next_order`] would wait.
    pub fn is_held(&self) -> bool {
        self.orders.is_empty() && !self.orders.is_closed()
    }

    pub fn accepted(&self) {
        if let Some((live, id)) = &self.session {
            live.handle(Input::Accepted(*id));
        }
    }

    pub fn replied(&self, mut reply: Reply, kept_back: bool) {
        if let Some((live, id)) = &self.session {
            let fingerprint = Message::reply_fingerprint(&reply);
            let mut state = lock(&live.state);
            state.secrets.mask_reply(&mut reply);
            live.feed(&mut state, Input::Replied(Replied { request: *id, reply, fingerprint, kept_back }));
        }
    }

    /// Tells whoever is watching, in the journal if there is one.
    pub fn notice(&self, supervisor: &Supervisor, text: String) {
        match &self.session {
            Some((live, _)) => drop(live.handle(Input::Notice(text))),
            None => supervisor.trouble(&text),
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some((live, id)) = &self.session {
            let mut state = lock(&live.state);
            if state.waiters.remove(id).is_some() {
                live.feed(&mut state, Input::Lost(*id));
            }
        }
    }
}
