//! Real agents held for over four minutes: through the silence, and into the keep-alives.

use std::time::Duration;

use super::{Real, SIX, Start};
use crate::proxy::RULES_ASK;
use crate::support::binary::Home;
use crate::support::model::Model;

const HOLD: Duration = Duration::from_secs(255);

fn hold(agent: Real) {
    let (home, model) = (Home::new(), Model::false_finish());
    let proxy = home.serve(&model.url, RULES_ASK);
    let _console = home.attach();
    std::thread::scope(|scope| {
        let work = scope.spawn(|| agent.solve(&home, Start::At(&proxy.url)));
        let pending = home.pending();
        let asked = model.requests().len();
        // The time itself is what is tested.
        std::thread::sleep(HOLD);
        assert!(
            home.session().hold.is_some_and(|hold| hold.is_finish) && model.requests().len() == asked,
            "the same finish is still held"
        );
        home.ok(&["approve", &pending]);
        assert!(work.join().unwrap());
    });
    assert!(!home.stored_text().contains("\"unheld\":\"lost\""), "the agent never hung up");
}

#[test]
#[ignore = "needs ASIDE_AGENTS, and over four minutes"]
fn mini() {
    hold(SIX[0].1);
}

#[test]
#[ignore = "needs ASIDE_AGENTS, and over four minutes"]
fn claude_code() {
    hold(SIX[3].1);
}

#[test]
#[ignore = "needs ASIDE_AGENTS, and over four minutes"]
fn codex() {
    hold(SIX[4].1);
}
