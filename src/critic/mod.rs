//! The critics, behind one trait. A critic reads a session and answers a question; what is done
//! with the answer is the engine's business.

mod bounded;
mod endpoints;
mod inquiry;
mod opera;
mod prompts;
mod replies;
mod rules;

use std::time::Duration;

use futures_util::future::BoxFuture;

pub use endpoints::{Endpoints, Loan};
pub use prompts::BUILT_IN as BUILT_IN_PROMPTS;
pub use rules::Rules;

use crate::session::{Answer, CriticCall, Question, Session};
use crate::settings::{Settings, Strategy};

pub trait Critic: Send + Sync {
    /// Takes all that it needs from the session now, because the session moves on meanwhile.
    fn answer(&self, case: &Case) -> Response;

    /// About how many tokens an answer would send to a model.
    fn input_tokens(&self, _: &Case) -> u64 {
        0
    }
}

pub struct Case<'a> {
    pub session: &'a Session,
    pub question: &'a Question,
    pub limit: Duration,
    /// The agent's own endpoint, where it may be borrowed.
    pub loan: Option<&'a Loan>,
}

pub enum Response {
    Now(Answer),
    /// Ends within the case's limit, with every call that it made.
    Later(BoxFuture<'static, (Vec<CriticCall>, Answer)>),
}

/// A setting that keeps a critic from starting. The text names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

pub struct Critics {
    opera: opera::Opera,
}

impl Critics {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        Ok(Self { opera: opera::Opera::new(settings)? })
    }

    pub fn get(&self, strategy: Strategy) -> &dyn Critic {
        match strategy {
            Strategy::Opera => &self.opera,
            Strategy::Rules | Strategy::Off => &Rules,
        }
    }

    pub fn endpoints(&self) -> &Endpoints {
        &self.opera.endpoints
    }
}
