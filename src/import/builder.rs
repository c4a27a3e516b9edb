//! Gathers a run's steps, joining the pieces in which a format stores one reply.

use std::collections::HashMap;

use serde::de::DeserializeOwned;

use super::Recording;
use crate::rollout::{Harness, Reply, Step};
use crate::session::Agent;
use crate::wire::{Message, json};

pub struct Builder {
    pub recording: Recording,
    /// The index in the steps of each reply that has an id.
    replies: HashMap<String, usize>,
    last_reply: Option<usize>,
}

impl Builder {
    pub fn new(format: &'static str, harness: Harness) -> Self {
        let recording = Recording { format, agent: Agent { harness, model: String::new() }, ..Recording::default() };
        Self { recording, replies: HashMap::new(), last_reply: None }
    }

    /// A record that cannot be read is counted.
    pub fn parse<T: DeserializeOwned>(&mut self, record: &str) -> Option<T> {
        json::parse(record).inspect_err(|_| self.recording.skipped += 1).ok()
    }

    pub fn name_model(&mut self, model: Option<String>) {
        if let Some(model) = model.filter(|model| !model.is_empty()) {
            self.recording.agent.model = model;
        }
    }

    pub fn push(&mut self, step: Step) {
        if let Step::Reply(_) = step {
            self.last_reply = Some(self.recording.steps.len());
        }
        step.add_to(&mut self.recording.steps);
    }

    pub fn message(&mut self, message: Message) {
        match message {
            Message::System(text) if self.last_reply.is_some() => self.push(Step::Feedback(text)),
            Message::System(text) => self.system(text),
            other => {
                let step = other.into_step(self.recording.agent.harness, self.last_reply.is_some());
                step.into_iter().for_each(|step| self.push(step));
            }
        }
    }

    /// A system prompt can come in several parts.
    pub fn system(&mut self, text: String) {
        match self.recording.steps.iter_mut().find(|step| matches!(step, Step::System(_))) {
            Some(Step::System(prompt)) => *prompt = format!("{prompt}\n\n{text}"),
            _ => self.push(Step::System(text)),
        }
    }

    /// Adds `piece` to the reply with this id, or starts a reply with it.
    pub fn piece(&mut self, id: Option<String>, piece: Reply) {
        match id.as_ref().and_then(|id| self.replies.get(id)).map(|&index| &mut self.recording.steps[index]) {
            Some(Step::Reply(reply)) => reply.extend(piece),
            _ => {
                self.replies.extend(id.map(|id| (id, self.recording.steps.len())));
                self.push(Step::Reply(piece));
            }
        }
    }

    /// For formats in which a reply is an unbroken run of pieces.
    pub fn next_piece(&mut self, piece: Reply) {
        match self.recording.steps.last_mut() {
            Some(Step::Reply(reply)) => reply.extend(piece),
            _ => self.push(Step::Reply(piece)),
        }
    }

    pub fn last_reply(&mut self) -> Option<&mut Reply> {
        match &mut self.recording.steps[self.last_reply?] {
            Step::Reply(reply) => Some(reply),
            _ => None,
        }
    }
}
