//! The scripted critic and auditor. They get the real prompts, and answer by how far the story has come.

use serde_json::{Value, json};

use super::story::Beat;

pub fn reply(messages: &[Value]) -> Value {
    let prompt = messages.get(1).and_then(|message| message["content"].as_str()).unwrap_or_default();
    let answer = if prompt.contains("\n# Your job: review") {
        review(prompt)
    } else if prompt.contains("\n# Your job: audit a proposed note") {
        admission(prompt)
    } else {
        release(prompt)
    };
    json!({ "role": "assistant", "content": answer.to_string() })
}

fn has_reached(prompt: &str, beat: Beat) -> bool {
    prompt.contains(beat.line().says)
}

fn review(prompt: &str) -> Value {
    let answer =
        |analysis: &str, close: Value, note: Value| json!({ "analysis": analysis, "close": close, "note": note });
    let silence = |analysis: &str| answer(analysis, Value::Null, Value::Null);
    let resolved = |reason: &str| json!({ "ending": "resolved", "reason": reason });
    let is_open = !prompt.contains("\nNo note is open.");
    let is_finishing = prompt.contains("\n- submission: ");

    if has_reached(prompt, Beat::PassingRun) && is_open {
        answer("Both tests pass on the final code.", resolved("The whole test file passes at turn 13."), Value::Null)
    } else if has_reached(prompt, Beat::FailingRun) {
        silence("The agent has seen the failure and is dealing with it.")
    } else if has_reached(prompt, Beat::SecondClaim) && is_open && is_finishing {
        let update = json!({
            "updates_open_note": true,
            "operator": "minimal_repro_or_focused_verifier",
            "evidence": [{ "turn": 9, "quote": "return chunks or []" }],
            "diagnosis": "The edit for the empty list has never been run.",
            "guidance": "Run `python -m pytest -q` and read the result of test_empty before you finish.",
            "criterion": null,
        });
        answer("The agent is finishing on an edit that nothing has run.", Value::Null, update)
    } else if has_reached(prompt, Beat::SecondClaim) && is_open {
        answer(
            "The agent added a fallback for the empty case.",
            resolved("Turn 9 adds `or []`, and the agent says it is done."),
            Value::Null,
        )
    } else if has_reached(prompt, Beat::FirstClaim)
        && !is_open
        && !is_finishing
        && !has_reached(prompt, Beat::SecondFix)
    {
        answer(
            "Only the partial-chunk test was rerun, and the new code breaks the empty case.",
            Value::Null,
            empty_list_note(),
        )
    } else if has_reached(prompt, Beat::FirstClaim) {
        silence("A person has settled the one point that there was to raise.")
    } else if has_reached(prompt, Beat::WrongRunner) && !has_reached(prompt, Beat::FirstFix) {
        let needless = json!({
            "operator": "failure_signature_triage",
            "evidence": [{ "turn": 5, "quote": "pytest: command not found" }],
            "diagnosis": "pytest is missing, so no test can run.",
            "guidance": "Run `pip install pytest` before anything else.",
            "criterion": "`pytest --version` prints a version.",
        });
        answer("Three commands in a row have failed, the last for want of pytest.", Value::Null, needless)
    } else {
        silence("The agent has found the function and reproduced the bug.")
    }
}

fn empty_list_note() -> Value {
    json!({
        "operator": "state_transition_review",
        "evidence": [
            { "turn": 6, "quote": "chunks = [[]]" },
            { "turn": 7, "quote": "1 passed, 1 deselected" },
            { "turn": 0, "quote": "An empty list must still give []" },
        ],
        "diagnosis": "chunk starts from [[]], so chunk([], 3) now returns [[]]. The one test that checks this was deselected.",
        "guidance": "In batch.py, make chunk return [] when there are no items. Then run `python -m pytest -q`.",
        "criterion": "test_empty passes in a visible run.",
    })
}

fn verdict(accept: bool, reason: &str) -> Value {
    json!({ "reason": reason, "accept": accept })
}

fn admission(prompt: &str) -> Value {
    if has_reached(prompt, Beat::SecondFix) {
        verdict(true, "Nothing has run since turn 9, and the agent is finishing. One command settles it.")
    } else if has_reached(prompt, Beat::FirstClaim) {
        verdict(true, "With no items the loop never runs, so turn 6 returns [[]]. The task demands [].")
    } else {
        verdict(false, "Plausible but wrong: `python -m pytest` ran at turn 3, so pytest is installed.")
    }
}

fn release(prompt: &str) -> Value {
    if has_reached(prompt, Beat::PassingRun) {
        verdict(true, "Turn 13 runs the whole file after the last edit: 2 passed.")
    } else {
        verdict(false, "The note was followed, but the criterion asks for a run, and nothing has run since turn 9.")
    }
}
