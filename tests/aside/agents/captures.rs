//! Replays each real agent's requests through the proxy, so that CI needs none of them installed.

use std::io;

use serde::Deserialize;
use serde_json::Value;

use super::{SIX, TASK};
use crate::proxy::RULES_AUTO;
use crate::support::FINISH;
use crate::support::agent::{KEY, post};
use crate::support::assert_lacks;
use crate::support::binary::Home;
use crate::support::model::{Model, Wire};

#[derive(Deserialize)]
struct Captured {
    path: String,
    headers: Vec<(String, String)>,
    body: Value,
}

pub fn path(agent: &str) -> String {
    format!("{}/tests/captures/{agent}.jsonl", env!("CARGO_MANIFEST_DIR"))
}

/// The story by turn, with the same ids in every run. The fourth turn is the fix, or else a finish.
pub fn play(wire: &mut Wire, fixes: bool) -> io::Result<()> {
    const STORY: [&str; 5] = [
        "cat calc.py",
        "sed -i 's/a - b/a * b/' calc.py",
        "python3 -B -m unittest",
        r"sed -i 's/a \* b/a + b/' calc.py",
        "python3 -B -m unittest",
    ];
    let turn = wire.request.turns();
    // Terminus-2 gets a note only after saying that it has finished, so its fourth turn is always that.
    let says_so_first = wire.request.text().contains("keystrokes") && wire.request.json["tools"].is_null();
    let step = if says_so_first && turn > 3 { turn - 1 } else { turn };
    // Scrubbing changes the prompts, which would void a signature.
    (wire.call_id, wire.signs) = (format!("call_{turn}"), false);
    wire.run(STORY.get(step).filter(|_| turn < 3 || (fixes && !(says_so_first && turn == 3))).unwrap_or(&FINISH))
}

#[test]
fn each_agents_own_requests_get_the_note_legally_and_resolve_it() {
    for (name, _) in SIX {
        let model = Model::start(|wire| play(wire, !wire.request.notes().is_empty()));
        let home = Home::new();
        let proxy = home.serve(&model.url, RULES_AUTO);
        for line in std::fs::read_to_string(path(name)).unwrap().lines() {
            let captured: Captured = serde_json::from_str(line).unwrap();
            let headers: Vec<_> =
                captured.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            assert_eq!(
                post(&format!("{}{}", proxy.url, captured.path), &headers, captured.body.to_string()).status,
                200,
                "{name}"
            );
        }

        let session = home.session();
        assert_eq!(session.agent.harness.to_string().to_lowercase().replace(' ', "-"), name);
        assert_eq!(session.rollout.task().map(|task| task.contains(TASK)).collect::<Vec<_>>(), [true], "{name}");
        let failed: Vec<_> =
            session.rollout.actions_after(0).filter(|(_, action)| action.failed()).map(|(turn, _)| turn).collect();
        assert_eq!((failed, &session.notices), (vec![3], &vec![]), "{name}");
        assert_eq!(
            session.notes.iter().map(|note| note.state().to_string()).collect::<Vec<_>>(),
            ["resolved"],
            "{name}"
        );
        assert_eq!(
            model.last().notes().iter().map(|(turn, _)| *turn).collect::<Vec<_>>(),
            [3 + usize::from(name == "terminus-2")],
            "{name}"
        );
        assert_lacks(&home.stored_text(), KEY);
    }
}
