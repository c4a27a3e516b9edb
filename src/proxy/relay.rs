//! One request's round trip: wait for the order, forward, read a copy of the reply, and either
//! hand it over or ask again.

use std::sync::Arc;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use reqwest::Response;

use super::outlet::{Closed, Outlet};
use super::route::Route;
use super::upstream::end_to_end;
use super::{MAX_REQUEST_BYTES, Shared};
use crate::critic::Loan;
use crate::engine::KeepBack;
use crate::rollout::{Classifier, Reply};
use crate::supervisor::{Arrival, Exchange, Order};
use crate::wire::{Request, Secrets, WireError, chat};

/// A reply that outgrows this is passed on unread.
const MAX_REPLY_BYTES: usize = MAX_REQUEST_BYTES;

pub async fn run(
    shared: Arc<Shared>,
    head: Parts,
    route: Route,
    body: Bytes,
    mut outlet: Outlet,
) -> Result<(), Closed> {
    let supervisor = &shared.supervisor;
    let request = route.is_completion.then(|| shared.reader.read(body.clone())).and_then(|request| {
        request
            .inspect_err(|why| supervisor.trouble(&format!("a request was passed on unreviewed, because {why}")))
            .ok()
    });
    let Some(request) = request else {
        if !route.is_completion && ["/messages", "/responses"].iter().any(|api| route.path.ends_with(api)) {
            supervisor.trouble("a request was passed on unreviewed, because only Chat Completions is supervised");
        }
        return match shared.upstream.send(&head, &route, body, false).await {
            Ok(response) => Answer::new(response).pass_on(&mut outlet).await,
            Err(why) => {
                supervisor.trouble(&why);
                outlet.refuse(StatusCode::BAD_GATEWAY, &why).await
            }
        };
    };

    let mut secrets = Secrets::default();
    secrets.add_headers(&head.headers);
    secrets.add_url(&shared.upstream.url.join(&route.path, head.uri.query()));
    secrets.add(shared.admission.token());
    let loan = Loan::new(&request.model, &head.headers);
    let exchange = supervisor.receive(Arrival {
        request: &request,
        identity: route.identity.clone(),
        is_side: route.is_side,
        loan,
        secrets,
    });
    Trip { shared: &shared, head: &head, route: &route, request: &request, exchange, outlet }.run().await
}

/// The model's response, and the part of its body that has been read but not handed over.
struct Answer {
    response: Response,
    kept: Vec<Bytes>,
    is_started: bool,
}

impl Answer {
    fn new(response: Response) -> Self {
        Self { response, kept: Vec::new(), is_started: false }
    }

    fn is_stream(&self) -> bool {
        self.response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
    }

    async fn hand_over_kept(&mut self, outlet: &mut Outlet) -> Result<(), Closed> {
        if !std::mem::replace(&mut self.is_started, true) {
            outlet.start(self.response.status(), end_to_end(self.response.headers()))?;
        }
        for chunk in self.kept.drain(..) {
            outlet.send(chunk).await?;
        }
        Ok(())
    }

    async fn pass_on(mut self, outlet: &mut Outlet) -> Result<(), Closed> {
        self.hand_over_kept(outlet).await?;
        while let Some(chunk) = self.response.chunk().await.map_err(|_| Closed)? {
            outlet.send(chunk).await?;
        }
        outlet.end().await
    }
}

struct Trip<'a> {
    shared: &'a Shared,
    head: &'a Parts,
    route: &'a Route,
    request: &'a Request,
    exchange: Exchange,
    outlet: Outlet,
}

impl Trip<'_> {
    async fn run(mut self) -> Result<(), Closed> {
        let unsupervised =
            Order { insertions: std::mem::take(&mut self.exchange.standing), keep_back: KeepBack::Nothing };
        let mut order = self.next_order().await?.unwrap_or(unsupervised);
        let answer = loop {
            let sending = self.shared.upstream.send(self.head, self.route, self.request.with(&order.insertions), true);
            let mut answer = match self.outlet.wait_for(sending).await? {
                Ok(response) => Answer::new(response),
                Err(why) => {
                    self.notice(why.clone());
                    drop(self.exchange);
                    return self.outlet.refuse(StatusCode::BAD_GATEWAY, &why).await;
                }
            };
            let status = answer.response.status();
            if !status.is_success() {
                self.notice(format!("The model's server answered {status}."));
                break answer;
            }
            self.exchange.accepted();
            match self.read_reply(&mut answer, order.keep_back).await? {
                Ok(reply) => self.exchange.replied(reply, !answer.is_started),
                Err(why) => {
                    self.notice(format!("A reply was passed on unreviewed, because {why}."));
                    break answer;
                }
            }
            match self.next_order().await? {
                Some(again) => order = again,
                None => break answer,
            }
        };
        // First, so that the session is ready for the agent's next request or its retry.
        drop(self.exchange);
        answer.pass_on(&mut self.outlet).await
    }

    fn notice(&self, text: String) {
        self.exchange.notice(&self.shared.supervisor, text);
    }

    async fn next_order(&mut self) -> Result<Option<Order>, Closed> {
        if self.exchange.is_held() {
            self.outlet.mark_held(self.request.is_streamed);
        }
        self.outlet.wait_for(self.exchange.next_order()).await
    }

    /// Reads the whole reply. A stream is handed over as it comes, unless it could be a finish;
    /// its last chunk always stays in `answer`, so that it is on record before the agent acts on it.
    async fn read_reply(
        &mut self,
        answer: &mut Answer,
        keep_back: KeepBack,
    ) -> Result<Result<Reply, WireError>, Closed> {
        let mut stream = answer.is_stream().then(chat::StreamReader::default);
        let mut is_keeping = stream.is_none() || keep_back == KeepBack::PossibleFinish;
        if stream.is_some() && is_keeping {
            self.outlet.mark_held(true);
        }
        let mut length = 0;
        loop {
            if !is_keeping {
                answer.hand_over_kept(&mut self.outlet).await?;
            }
            let chunk = match self.outlet.wait_for(answer.response.chunk()).await? {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(_) => {
                    self.notice("The model's server broke off its reply.".to_owned());
                    return answer.hand_over_kept(&mut self.outlet).await.and(Err(Closed));
                }
            };
            length += chunk.len();
            answer.kept.push(chunk.clone());
            if length > MAX_REPLY_BYTES {
                return Ok(Err(WireError::Unsupported("it is over the size limit")));
            }
            if let Some(stream) = &mut stream {
                stream.push(&chunk);
                if stream.is_done() {
                    break;
                }
                let calls = &stream.reply().calls;
                is_keeping = is_keeping && (calls.is_empty() || !calls.iter().all(Classifier::is_surely_no_finish));
            }
        }
        Ok(match stream {
            Some(stream) => stream.finish(),
            None => {
                chat::read_reply(&String::from_utf8_lossy(&answer.kept.concat())).map(|completion| completion.reply)
            }
        })
    }
}
