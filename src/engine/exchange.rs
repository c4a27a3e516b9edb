//! One request of the agent's, from its arrival to its reply: when it waits, and for how long.

use std::time::Duration;

use jiff::Timestamp;

use super::{Effect, Engine, KeepBack, Replied, Request, RequestId, schedule};
use crate::rollout::{Break, Fingerprint, Kind, Step};
use crate::session::{Event, Hold, HoldEnd, RevisionState};
use crate::settings::{Gate, Strategy};

/// How far ahead a person's typing keeps the deadline.
const TYPING_ALLOWANCE: Duration = Duration::from_secs(90);

pub(super) struct Exchange {
    id: RequestId,
    phase: Phase,
    arrived: Timestamp,
    /// When the budget for reviews, audits, the gate and re-asks runs out.
    deadline: Timestamp,
    is_ambiguous: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Arrived,
    /// With the model. The first call's time is the agent's own, and is not charged to the budget.
    Forwarded {
        first_at: Option<Timestamp>,
    },
    /// The model's reply is a finish, and is being kept back.
    Finishing(Fingerprint),
}

impl Engine {
    pub(super) fn on_request(&mut self, request: Request) {
        self.dismiss_exchange();
        self.finished = false;
        self.last_request = Some(self.now);
        self.model_obstacle = request.model_obstacle;
        if self.session.ended.is_some() {
            self.record(Event::Reopened);
        }
        if request.agent != self.session.agent {
            self.record(Event::Agent(request.agent));
        }
        let is_retry = request.steps.is_empty();
        let was_rewound = request.steps.contains(&Step::Break(Break::Rewound));
        let keep = self.session.history.shared_with(&request.messages);
        // The steps go first. If a crash tears the write, some are then repeated, but none is lost.
        self.observe(request.steps);
        self.record(Event::Requested { keep, messages: request.messages[keep..].to_vec() });
        if was_rewound {
            self.withdraw_if_unseen();
        }
        self.choose_critic();
        self.exchange = Some(Exchange {
            id: request.id,
            phase: Phase::Arrived,
            arrived: self.now,
            deadline: self.now + self.settings.hold.budget.get(),
            is_ambiguous: request.is_ambiguous,
        });
        if !is_retry {
            self.collect_review();
            self.enqueue(schedule::due(&self.session, &self.settings.schedule));
        }
    }

    pub(super) fn on_accepted(&mut self, request: RequestId) {
        if self.exchange.as_ref().is_some_and(|exchange| exchange.id == request) {
            self.confirm_sending();
        }
    }

    pub(super) fn on_lost(&mut self, request: RequestId) {
        if self.exchange.take_if(|exchange| exchange.id == request).is_some() {
            self.last_request = Some(self.now);
            self.end_hold(HoldEnd::Lost);
            self.abandon_sending();
        }
    }

    /// Lets go of a request that is still open when something else must take its place.
    pub(super) fn dismiss_exchange(&mut self) {
        if let Some(id) = self.exchange.as_ref().map(|exchange| exchange.id) {
            self.on_lost(id);
            self.output.effects.push(Effect::Dismiss(id));
        }
    }

    pub(super) fn on_reply(&mut self, replied: Replied) {
        let now = self.now;
        let Some(exchange) = self.exchange.as_mut().filter(|exchange| exchange.id == replied.request) else { return };
        let Phase::Forwarded { first_at } = exchange.phase else { return };
        if let Some(sent) = first_at {
            exchange.deadline += now.duration_since(sent);
        }
        self.confirm_sending();
        let harness = self.session.agent.harness;
        self.record(Event::Rollout(Step::Reply(harness.read_reply(replied.reply))));
        let rollout = &self.session.rollout;
        let Some(turn) = rollout.last_turn().filter(|turn| rollout.is_finish(turn, harness)) else {
            return self.release(replied.fingerprint);
        };
        let (number, trigger) = (turn.number, schedule::submission(turn));

        let max_holds = self.settings.finish.max_holds;
        if self.holds_finishes() && self.session.finishes_withheld >= max_holds {
            self.notice(format!("The finish at turn {number} passed unreviewed, after {max_holds} holds."));
            self.release(replied.fingerprint);
            return self.mark_finished();
        }
        let is_in_time = self.deadline().is_some_and(|deadline| now < deadline);
        if self.holds_finishes() && replied.kept_back && is_in_time {
            self.set_phase(Phase::Finishing(replied.fingerprint));
            self.show_hold();
        } else {
            if self.holds_finishes() {
                let why = if is_in_time { "it had already been streamed" } else { "the request's time was used up" };
                self.notice(format!("The finish at turn {number} passed before its review: {why}."));
            }
            self.release(replied.fingerprint);
            self.mark_finished();
        }
        self.collect_review();
        self.enqueue(vec![trigger]);
    }

    /// Moves the request on, unless there is a reason and the time to keep it waiting.
    pub(super) fn advance_exchange(&mut self) {
        let Some(deadline) = self.hold_deadline() else { return };
        let has_reason = self.has_reason_to_wait();
        if has_reason && self.now < deadline {
            // `rules` answers at once, and a hold that nobody could see is not worth a record.
            if self.session.paused || !self.is_awaiting_rules() {
                self.show_hold();
            }
            return;
        }
        let end = if has_reason { HoldEnd::TimedOut } else { HoldEnd::Cleared };
        let has_approved = self.session.waiting().is_some_and(|revision| revision.state() == RevisionState::Approved);
        match self.exchange.as_ref().map(|exchange| exchange.phase) {
            Some(Phase::Finishing(_)) if has_approved => {
                self.due.clear();
                self.end_hold(HoldEnd::Reasked);
                self.forward(None);
            }
            Some(Phase::Finishing(reply)) => {
                self.end_hold(end);
                self.release(reply);
                self.mark_finished();
            }
            _ => {
                self.end_hold(end);
                self.forward(Some(self.now));
            }
        }
    }

    fn forward(&mut self, first_at: Option<Timestamp>) {
        let Some(&Exchange { id: request, is_ambiguous, .. }) = self.exchange.as_ref() else { return };
        self.set_phase(Phase::Forwarded { first_at });
        let insertions = if is_ambiguous {
            self.notice("A request matched more than one session, so it was sent with no note.".to_owned());
            Vec::new()
        } else {
            self.place_messages()
        };
        let harness = self.session.agent.harness;
        let could_finish = harness.ends_at_finish() || self.session.rollout.plain_reply_finishes(harness);
        let holds_are_left = self.session.finishes_withheld < self.settings.finish.max_holds;
        let keep_back = match could_finish && holds_are_left && self.holds_finishes() {
            true => KeepBack::PossibleFinish,
            false => KeepBack::Nothing,
        };
        self.output.effects.push(Effect::Forward { request, insertions, keep_back });
    }

    fn release(&mut self, reply: Fingerprint) {
        if let Some(exchange) = self.exchange.take() {
            self.last_request = Some(self.now);
            self.record(Event::Answered(reply));
            self.output.effects.push(Effect::Release(exchange.id));
        }
    }

    fn mark_finished(&mut self) {
        let actions = self.session.rollout.last_turn().map_or(&[][..], |turn| &turn.actions);
        self.finished = self.session.agent.harness.ends_at_finish()
            || actions.iter().any(|action| action.class.kind == Kind::Submit);
    }

    fn set_phase(&mut self, phase: Phase) {
        if let Some(exchange) = &mut self.exchange {
            exchange.phase = phase;
        }
    }

    fn show_hold(&mut self) {
        let Some(until) = self.hold_deadline() else { return };
        let hold = Hold { is_finish: self.is_holding_finish(), until };
        if self.session.hold != Some(hold) {
            self.record(Event::Held(hold));
        }
    }

    pub(super) fn end_hold(&mut self, end: HoldEnd) {
        let Some(hold) = self.session.hold else { return };
        if hold.is_finish && matches!(end, HoldEnd::Reasked | HoldEnd::Lost) {
            self.record(Event::Rollout(Step::Withheld));
        }
        self.record(Event::Unheld(end));
    }

    /// Waiting for a review only pays if what it finds could go out with this very request.
    pub(super) fn can_deliver_at_once(&self) -> bool {
        let is_certain = self.exchange.as_ref().is_none_or(|exchange| !exchange.is_ambiguous);
        is_certain
            && match self.session.gate {
                Gate::Auto => true,
                Gate::Ask => self.console_attached,
                Gate::Queue => false,
            }
    }

    fn holds_finishes(&self) -> bool {
        self.settings.finish.hold
            && self.settings.critic.strategy != Strategy::Off
            && !self.session.is_recording()
            && self.can_deliver_at_once()
    }

    fn has_reason_to_wait(&self) -> bool {
        self.session.paused || (self.can_deliver_at_once() && (self.is_review_awaited() || self.is_gate_holding()))
    }

    /// Whether a pending revision is keeping the agent waiting.
    pub(super) fn is_gate_holding(&self) -> bool {
        self.session.gate == Gate::Ask
            && self.console_attached
            && self.hold_deadline().is_some()
            && self.session.pending().is_some_and(|revision| !revision.waited_out)
    }

    pub(super) fn is_holding_finish(&self) -> bool {
        self.exchange.as_ref().is_some_and(|exchange| matches!(exchange.phase, Phase::Finishing(_)))
    }

    fn deadline(&self) -> Option<Timestamp> {
        let exchange = self.exchange.as_ref()?;
        Some(if self.session.paused { self.latest_deadline(exchange) } else { exchange.deadline })
    }

    /// The deadline of a request or finish that is waiting now.
    pub(super) fn hold_deadline(&self) -> Option<Timestamp> {
        let is_waiting = !matches!(self.exchange.as_ref()?.phase, Phase::Forwarded { .. });
        self.deadline().filter(|_| is_waiting)
    }

    fn latest_deadline(&self, exchange: &Exchange) -> Timestamp {
        exchange.deadline.max(exchange.arrived + self.session.agent.harness.patience())
    }

    pub(super) fn extend_hold(&mut self) {
        let Some(latest) = self.exchange.as_ref().map(|exchange| self.latest_deadline(exchange)) else { return };
        if let Some(exchange) = &mut self.exchange {
            exchange.deadline = exchange.deadline.max(latest.min(self.now + TYPING_ALLOWANCE));
        }
    }
}
