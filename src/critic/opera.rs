//! The Opera critic: a model reviews under the nine operators, and a model audits it.
//!
//! Every call has the same system prompt and starts with the same rollout, so that a review and
//! its audits share one cached prefix. Only what follows says which job this call is.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::inquiry::Inquiry;
use super::prompts::{Prompts, Values};
use super::{Case, Critic, Endpoints, Response, SetupError, bounded, replies};
use crate::session::{Answer, Part, Purpose, Question, Speaker};
use crate::settings::{self, Settings};
use crate::wire::BaseUrl;

pub struct Opera {
    pub endpoints: Endpoints,
    prompts: Arc<Prompts>,
    settings: settings::Critic,
    extra: Map<String, Value>,
}

impl Opera {
    pub fn new(settings: &Settings, upstream: &BaseUrl) -> Result<Self, SetupError> {
        let extra = serde_json::to_value(&settings.critic.request).and_then(serde_json::from_value);
        Ok(Self {
            endpoints: Endpoints::new(settings, upstream)?,
            prompts: Arc::new(Prompts::load(&settings.critic)?),
            settings: settings.critic.clone(),
            extra: extra.map_err(|cause| SetupError(format!("`critic.request` cannot be sent as JSON: {cause}")))?,
        })
    }

    fn parts(&self, Case { session, question, .. }: &Case) -> Result<Vec<Part>, String> {
        let (job, mut values) = match question {
            Question::Review { .. } => ("review", Values::new(session, None)),
            Question::Audit { subject, .. } => (subject.name(), Values::new(session, Some(subject))),
        };
        let part = |name: &str, values: &Values| {
            Ok::<_, String>(Part::new(
                name,
                Speaker::User,
                format!("\n{}", self.prompts.render(&format!("{name}.md"), values)?),
            ))
        };
        let rollout = bounded::render(&session.rollout, self.settings.rollout_tokens);
        let mut parts = vec![
            Part::new("system", Speaker::System, self.prompts.system(session.agent.harness)?),
            Part::new("rollout", Speaker::User, format!("# The rollout\n\n{rollout}")),
            part("notes", &values)?,
            part(job, &values)?,
        ];
        if let Question::Review { review, misquotes } = question
            && !misquotes.is_empty()
        {
            let first =
                session.calls.made_for(Purpose::Review(*review)).into_iter().rev().find_map(|call| call.reply.ok());
            values.misquotes = misquotes;
            parts.push(Part::new("answer", Speaker::Assistant, first.unwrap_or_default()));
            parts.push(part("misquoted", &values)?);
        }
        Ok(parts)
    }
}

impl Critic for Opera {
    fn answer(&self, case: &Case) -> Response {
        let parts = match self.parts(case) {
            Ok(parts) => parts,
            Err(problem) => return Response::Now(Answer::Failed(problem)),
        };
        let (purpose, endpoint, form) = match *case.question {
            Question::Review { review, .. } => {
                (Purpose::Review(review), self.endpoints.reviewer(case.loan), replies::REVIEW)
            }
            Question::Audit { audit, .. } => {
                (Purpose::Audit(audit), self.endpoints.auditor(case.loan), replies::VERDICT)
            }
        };
        let inquiry = Inquiry {
            endpoint,
            purpose,
            parts,
            form,
            prompts: Arc::clone(&self.prompts),
            extra: self.extra.clone(),
            attempts: self.settings.attempts,
            limit: case.limit,
        };
        Response::Later(Box::pin(inquiry.run()))
    }
}
