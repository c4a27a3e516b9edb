//! The model's response on its way to the agent.

use bytes::Bytes;
use hyper::StatusCode;
use reqwest::Response;

use super::outlet::{Closed, Outlet};
use super::upstream::end_to_end;
use crate::rollout::text::pattern;

// llama.cpp reports a chat template's complaint as its own fault.
pattern!(TEMPLATE_COMPLAINT, r"(?i-u)roles? must alternate|(?:unexpected|expected last|invalid) (?:message )?role");

/// No error that matters is longer than this.
const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Answer {
    pub response: Response,
    /// What has been read of the body, and not yet handed over.
    pub kept: Vec<Bytes>,
    /// The agent has had some of it.
    pub is_started: bool,
}

impl Answer {
    pub fn new(response: Response) -> Self {
        Self { response, kept: Vec::new(), is_started: false }
    }

    /// Whether this error says that the request itself is at fault.
    pub async fn finds_fault(&mut self) -> bool {
        if self.response.status() != StatusCode::INTERNAL_SERVER_ERROR {
            return matches!(self.response.status().as_u16(), 400 | 422);
        }
        while self.kept.iter().map(Bytes::len).sum::<usize>() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.response.chunk().await
        {
            self.kept.push(chunk);
        }
        TEMPLATE_COMPLAINT.is_match(&String::from_utf8_lossy(&self.kept.concat()))
    }

    pub async fn hand_over_kept(&mut self, outlet: &mut Outlet) -> Result<(), Closed> {
        if !std::mem::replace(&mut self.is_started, true) {
            outlet.start(self.response.status(), end_to_end(self.response.headers()))?;
        }
        for chunk in self.kept.drain(..) {
            outlet.send(chunk).await?;
        }
        Ok(())
    }

    pub async fn pass_on(mut self, outlet: &mut Outlet) -> Result<(), Closed> {
        self.hand_over_kept(outlet).await?;
        while let Some(chunk) = self.response.chunk().await.map_err(|_| Closed)? {
            outlet.send(chunk).await?;
        }
        outlet.end().await
    }
}
