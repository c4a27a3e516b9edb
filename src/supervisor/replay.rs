//! Runs a recording through the engine as if it were happening, so that at each turn the critic
//! sees only what had happened by then.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::critic::Rules;
use crate::engine::{Effect, Engine, Input, Job, Replied, Request, RequestId};
use crate::import::Recording;
use crate::rollout::{Fingerprint, Step};
use crate::session::{Actor, Answer, CriticCall, Event, Header, Origin, Record, Session};
use crate::settings::{Gate, Settings, Strategy};

/// With `rules` as the critic. Writes nothing and calls nobody.
pub fn replay(id: String, parent: Option<String>, recording: Recording, settings: &Settings) -> Session {
    let mut settings = settings.clone();
    if settings.critic.strategy.needs_model() {
        settings.critic.strategy = Strategy::Rules;
    }
    let mut answer = |session: &Session, job: &Job| (Vec::new(), Rules::decide(session, &job.question));
    Replay { settings, now: Timestamp::UNIX_EPOCH, answer: &mut answer, records: None }.run(id, parent, recording)
}

/// Stands in for the critics: the calls made, and the answer.
pub type Answering<'a> = dyn FnMut(&Session, &Job) -> (Vec<CriticCall>, Answer) + 'a;

pub struct Replay<'a> {
    pub settings: Settings,
    /// The clock stands still here, so nothing ever runs out of time.
    pub now: Timestamp,
    pub answer: &'a mut Answering<'a>,
    /// Where the journal's records go, if they are wanted.
    pub records: Option<&'a mut Vec<Record>>,
}

impl Replay<'_> {
    pub fn run(mut self, id: String, parent: Option<String>, recording: Recording) -> Session {
        let origin = Origin::Recording { format: recording.format.to_owned(), outcome: recording.outcome };
        let settings = Arc::new(Settings { gate: Gate::Auto, ..self.settings.clone() });
        let mut engine = Engine::new(settings, Session::new(Header { id, name: recording.name, parent, origin }));
        self.feed(&mut engine, Input::Supervise { socket: None, inherited: Vec::new() });

        let request = |steps| {
            Input::Request(Request {
                id: RequestId(0),
                agent: recording.agent.clone(),
                messages: Vec::new(),
                steps,
                patience: Duration::ZERO,
                is_ambiguous: false,
                is_chained: false,
                model_obstacle: None,
            })
        };
        let mut steps = Vec::new();
        for step in recording.steps {
            let Step::Reply(reply) = step else {
                steps.push(step);
                continue;
            };
            self.feed(&mut engine, request(std::mem::take(&mut steps)));
            let (request, fingerprint) = (RequestId(0), Fingerprint::of([]));
            let replied = Replied { request, reply, fingerprint, stored_as: None, may_finish: true, kept_back: false };
            self.feed(&mut engine, Input::Replied(replied));
        }
        // A run that was cut short is reviewed as it would have been had the agent asked once more.
        let last = if engine.session().ended.is_some() { Input::Observe(steps) } else { request(steps) };
        self.feed(&mut engine, last);
        self.feed(&mut engine, Input::End(Actor::Rule.because("the recording ends")));
        let mut session = engine.into_session();
        for record in recording.notices.into_iter().map(|text| Record { at: self.now, event: Event::Notice(text) }) {
            self.records.iter_mut().for_each(|records| records.push(record.clone()));
            session.apply(record);
        }
        session
    }

    fn feed(&mut self, engine: &mut Engine, input: Input) {
        let mut next = Some(input);
        while let Some(input) = next.take() {
            let mut output = engine.handle(self.now, input);
            self.records.iter_mut().for_each(|records| records.append(&mut output.records));
            for effect in output.effects {
                if let Effect::Ask(job) = effect {
                    let (calls, answer) = (self.answer)(engine.session(), &job);
                    next = Some(Input::Answer { ticket: job.ticket, calls, answer });
                }
            }
        }
    }
}
