//! How a session starts, grows, ends, and recovers from a crash.

use jiff::Timestamp;

use super::Engine;
use crate::rollout::{Break, Step};
use crate::session::{Actor, Cause, CriticChoice, Delivery, Ending, Event, HoldEnd};
use crate::settings::{Gate, Strategy};

impl Engine {
    pub(super) fn recover(&mut self) {
        self.fail_unfinished("the supervisor stopped before this finished");
        self.end_hold(HoldEnd::Lost);
        self.abandon_sending();
    }

    pub(super) fn supervise(&mut self, socket: Option<String>, inherited: Vec<Delivery>) {
        if let Some(socket) = socket {
            self.record(Event::Supervised { socket });
        }
        if self.session.gate != self.settings.gate {
            self.set_gate(self.settings.gate, Actor::Rule.because("the supervisor's settings"));
        }
        if !inherited.is_empty() {
            inherited.into_iter().for_each(|delivery| self.record(Event::Sending(delivery)));
            self.record(Event::Sent { accepted: true });
        }
    }

    pub(super) fn observe(&mut self, steps: Vec<Step>) {
        for step in steps {
            let cause = match step {
                Step::Person(_) => Some("the person has spoken to the agent since"),
                Step::Break(Break::Rewound) => Some(Break::Rewound.describe()),
                _ => None,
            };
            self.record(Event::Rollout(step));
            if let Some(reason) = cause {
                self.expire_waiting(Actor::Rule.because(reason));
            }
        }
        self.expire_if_old();
        self.judge_adherence();
    }

    pub(super) fn on_console(&mut self, attached: bool) {
        self.console_attached = attached;
        // Before the first request it is not yet known whether a model could review.
        if self.session.ended.is_none() && !self.session.rollout.entries().is_empty() {
            self.choose_critic();
        }
    }

    /// Puts `rules` in the place of a model that cannot, or should not, be paid.
    pub(super) fn choose_critic(&mut self) {
        let wanted = self.settings.critic.strategy;
        let stand_in = if !wanted.needs_model() {
            None
        } else if self.model_obstacle.is_some() {
            self.model_obstacle.clone()
        } else if self.session.calls.usage.total() >= self.settings.critic.budget {
            Some(format!("the budget of {} critic tokens is spent", self.settings.critic.budget))
        } else if self.session.gate == Gate::Ask && !self.console_attached {
            Some("no console is attached".to_owned())
        } else {
            None
        };
        let choice = CriticChoice { strategy: if stand_in.is_some() { Strategy::Rules } else { wanted }, stand_in };
        if choice != self.session.critic {
            self.record(Event::Critic(choice));
        }
    }

    pub(super) fn idle_deadline(&self) -> Option<Timestamp> {
        let is_idle = self.session.ended.is_none() && self.exchange.is_none() && self.work_deadline().is_none();
        Some(self.last_request? + self.settings.session.idle.get()).filter(|_| is_idle)
    }

    pub(super) fn end_if_over(&mut self) {
        if self.finished && self.work.is_none() {
            self.end(Actor::Rule.because("the agent finished"));
        } else if self.idle_deadline().is_some_and(|deadline| deadline <= self.now) {
            let idle = self.settings.session.idle.0;
            let span = if idle < 120 { format!("{idle} s") } else { format!("{} minutes", idle / 60) };
            self.end(Actor::Clock.because(format!("no request for {span}")));
        }
    }

    pub(super) fn end(&mut self, cause: Cause) {
        self.finished = false;
        if self.session.ended.is_some() {
            return;
        }
        self.dismiss_exchange();
        self.due.clear();
        self.fail_work("the session ended first");
        let ending = Cause { actor: cause.actor, reason: format!("the session ended: {}", cause.reason) };
        self.expire_waiting(ending.clone());
        self.settle_adherence();
        self.close_note(Ending::Unresolved, ending);
        self.record(Event::Ended(cause));
    }
}
