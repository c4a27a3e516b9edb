//! One question put to a model, through its retries and its one repair, within a deadline.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout_at};

use super::bounded::BYTES_PER_TOKEN;
use super::prompts::Prompts;
use super::replies::Form;
use crate::rollout::Usage;
use crate::session::{Answer, CriticCall, Part, Purpose, Speaker};
use crate::wire::{Completion, Endpoint, Prompt};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);

pub struct Inquiry {
    pub endpoint: Endpoint,
    pub purpose: Purpose,
    pub parts: Vec<Part>,
    pub form: Form,
    pub prompts: Arc<Prompts>,
    pub extra: Map<String, Value>,
    pub attempts: u32,
    pub limit: Duration,
}

impl Inquiry {
    pub async fn run(mut self) -> (Vec<CriticCall>, Answer) {
        let mut calls = Vec::new();
        let answer = self.ask(&mut calls).await.unwrap_or_else(Answer::Failed);
        (calls, answer)
    }

    async fn ask(&mut self, calls: &mut Vec<CriticCall>) -> Result<Answer, String> {
        let deadline = Instant::now() + self.limit;
        let first = self.complete(deadline, calls).await?;
        let problem = match self.read(&first) {
            Ok(answer) => return Ok(answer),
            Err(problem) => problem,
        };
        let said = Some(first.reply.text).filter(|text| !text.trim().is_empty());
        self.parts.push(Part::new("unusable", Speaker::Assistant, said.unwrap_or_else(|| "(nothing)".to_owned())));
        self.parts.push(Part::new("repair", Speaker::User, self.prompts.repair(&problem)?));
        let second = self.complete(deadline, calls).await?;
        self.read(&second).map_err(|problem| format!("the reply was unusable twice: {problem}"))
    }

    fn read(&self, completion: &Completion) -> Result<Answer, String> {
        if completion.is_truncated {
            return Err("the reply was cut off at the output limit".to_owned());
        }
        (self.form.read)(&completion.reply.text)
    }

    async fn complete(&self, deadline: Instant, calls: &mut Vec<CriticCall>) -> Result<Completion, String> {
        let prompt = Prompt {
            messages: Part::messages(&self.parts)
                .into_iter()
                .map(|(speaker, text)| (speaker.to_string(), text))
                .collect(),
            schema_name: self.form.name,
            schema: (self.form.schema)(),
            extra: self.extra.clone(),
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let started = Instant::now();
            let mut log = |reply, usage| {
                let (model, input) = (self.endpoint.model.clone(), self.parts.clone());
                calls.push(CriticCall {
                    purpose: self.purpose,
                    model,
                    input,
                    reply,
                    usage,
                    millis: started.elapsed().as_millis() as u64,
                });
            };
            let error = match timeout_at(deadline, self.endpoint.complete(&prompt)).await {
                Ok(Ok(completion)) => {
                    let reply = &completion.reply;
                    log(Ok(reply.text.clone()), reply.usage.unwrap_or_else(|| self.estimate(&reply.text)));
                    return Ok(completion);
                }
                Ok(Err(error)) => error,
                Err(_) => {
                    let why = format!("no answer within {:.0} s", self.limit.as_secs_f64());
                    // The server has read the prompt, and will charge for it.
                    log(Err(why.clone()), self.estimate(""));
                    return Err(why);
                }
            };
            log(Err(error.to_string()), Usage::default());
            if !error.is_transient() || attempt >= self.attempts {
                return Err(error.to_string());
            }
            let wait = error.retry_after().unwrap_or(FIRST_BACKOFF * 2u32.pow(attempt.min(6) - 1));
            if wait >= deadline.saturating_duration_since(Instant::now()) {
                return Err(format!("{error} (a retry in {:.0} s would be too late)", wait.as_secs_f64()));
            }
            sleep(wait).await;
        }
    }

    /// For servers that report no usage, so that the budget still binds.
    fn estimate(&self, reply: &str) -> Usage {
        let input: usize = self.parts.iter().map(|part| part.text.len()).sum();
        Usage { input: (input / BYTES_PER_TOKEN) as u64, cached: 0, output: (reply.len() / BYTES_PER_TOKEN) as u64 }
    }
}
