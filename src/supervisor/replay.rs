//! Runs a recording through the engine, as if it were happening, with `rules` as its critic.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::critic::Rules;
use crate::engine::{Effect, Engine, Input, Replied, Request, RequestId};
use crate::import::Recording;
use crate::rollout::{Fingerprint, Step};
use crate::session::{Actor, Header, Origin, Session};
use crate::settings::{Gate, Settings, Strategy};

/// Writes nothing and calls nobody. At each turn the critic sees only what had happened by then.
pub fn replay(id: String, parent: Option<String>, recording: Recording, settings: &Settings) -> Session {
    let mut settings = Settings { gate: Gate::Auto, ..settings.clone() };
    if settings.critic.strategy.needs_model() {
        settings.critic.strategy = Strategy::Rules;
    }
    let header = Header {
        id,
        name: recording.name,
        parent,
        origin: Origin::Recording { format: recording.format.to_owned(), outcome: recording.outcome },
    };
    let mut engine = Engine::new(Arc::new(settings), Session::new(header));
    feed(&mut engine, Input::Supervise { socket: None, inherited: Vec::new() });

    let id = RequestId(0);
    let request = |steps| {
        let agent = recording.agent.clone();
        Input::Request(Request {
            id,
            agent,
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
        feed(&mut engine, request(std::mem::take(&mut steps)));
        feed(
            &mut engine,
            Input::Replied(Replied {
                request: id,
                reply,
                fingerprint: Fingerprint::of([]),
                stored_as: None,
                may_finish: true,
                kept_back: false,
            }),
        );
    }
    // A run that was cut short is reviewed as it would have been had the agent asked once more.
    let last = if engine.session().ended.is_some() { Input::Observe(steps) } else { request(steps) };
    feed(&mut engine, last);
    feed(&mut engine, Input::End(Actor::Rule.because("the recording ends")));
    engine.into_session()
}

fn feed(engine: &mut Engine, input: Input) {
    let mut next = Some(input);
    while let Some(input) = next.take() {
        for effect in engine.handle(Timestamp::UNIX_EPOCH, input).effects {
            if let Effect::Ask(job) = effect {
                let answer = Rules::decide(engine.session(), &job.question);
                next = Some(Input::Answer { ticket: job.ticket, calls: Vec::new(), answer });
            }
        }
    }
}
