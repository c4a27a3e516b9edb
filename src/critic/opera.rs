//! The Opera critic: a model reviews under the nine operators, and a model audits it.
//!
//! Every call has the same system prompt and starts with the same rollout, so that a review and
//! its audits share one cached prefix. Only what follows says which job this call is.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::inquiry::{Inquiry, Quirks};
use super::prompts::{Prompts, Values};
use super::{Case, Critic, Endpoints, Response, SetupError, bounded, replies};
use crate::lock;
use crate::session::{Answer, Part, Purpose, Question, Speaker};
use crate::settings::{self, Settings};
use crate::wire::Endpoint;

pub struct Opera {
    pub endpoints: Endpoints,
    prompts: Arc<Prompts>,
    settings: settings::Critic,
    extra: Map<String, Value>,
    /// By server and model.
    quirks: Mutex<HashMap<(String, String), Arc<Quirks>>>,
}

impl Opera {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let extra = serde_json::to_value(&settings.critic.request).and_then(serde_json::from_value);
        Ok(Self {
            endpoints: Endpoints::new(settings)?,
            prompts: Arc::new(Prompts::load(&settings.critic)?),
            settings: settings.critic.clone(),
            extra: extra.map_err(|cause| SetupError(format!("`critic.request` cannot be sent as JSON: {cause}")))?,
            quirks: Mutex::default(),
        })
    }

    fn quirks_of(&self, endpoint: &Endpoint) -> Arc<Quirks> {
        let unknown =
            || Arc::new(Quirks { refuses_schemas: false.into(), rollout_tokens: self.settings.rollout_tokens.into() });
        let mut quirks = lock(&self.quirks);
        Arc::clone(quirks.entry((endpoint.server.url.to_string(), endpoint.model.clone())).or_insert_with(unknown))
    }

    fn inquiry(&self, &Case { session, question, limit, loan }: &Case) -> Result<Inquiry, String> {
        let loan = loan.ok_or("the agent has made no request yet, so its model is not known")?;
        let (purpose, endpoint, form, job, mut values) = match question {
            Question::Review { review, .. } => (
                Purpose::Review(*review),
                self.endpoints.reviewer(loan),
                replies::REVIEW,
                "review",
                Values::new(session, None),
            ),
            Question::Audit { audit, subject } => (
                Purpose::Audit(*audit),
                self.endpoints.auditor(loan),
                replies::VERDICT,
                subject.name(),
                Values::new(session, Some(subject)),
            ),
        };
        let part = |name: &str, values: &Values| {
            Ok::<_, String>(Part::new(
                name,
                Speaker::User,
                format!("\n{}", self.prompts.render(&format!("{name}.md"), values)?),
            ))
        };
        let mut corrections = Vec::new();
        if let Question::Review { misquotes, .. } = question
            && !misquotes.is_empty()
        {
            let first = session.calls.made_for(purpose).into_iter().rev().find_map(|call| call.reply.ok());
            values.misquotes = misquotes;
            corrections.push([
                Part::new("answer", Speaker::Assistant, first.unwrap_or_default()),
                part("misquoted", &values)?,
            ]);
        }
        let quirks = self.quirks_of(&endpoint);
        Ok(Inquiry {
            rollouts: bounded::at_halving_budgets(&session.rollout, quirks.rollout_tokens.load(Ordering::Relaxed)),
            system: Part::new("system", Speaker::System, self.prompts.system(session.agent.harness)?),
            question: vec![part("notes", &values)?, part(job, &values)?],
            corrections,
            endpoint,
            quirks,
            purpose,
            form,
            prompts: Arc::clone(&self.prompts),
            extra: self.extra.clone(),
            attempts: self.settings.attempts,
            limit,
        })
    }
}

impl Critic for Opera {
    fn input_tokens(&self, case: &Case) -> u64 {
        self.inquiry(case).map_or(0, |inquiry| inquiry.input_tokens())
    }

    fn answer(&self, case: &Case) -> Response {
        match self.inquiry(case) {
            Ok(inquiry) => Response::Later(Box::pin(inquiry.run())),
            Err(problem) => Response::Now(Answer::Failed(problem)),
        }
    }
}
