//! Real recordings, from the folder that `ASIDE_CORPUS` names. Its `manifest.tsv` gives each
//! file's format, turns and tool calls.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::support::binary::Home;

#[test]
#[ignore = "needs ASIDE_CORPUS"]
fn every_mini_swe_agent_run_opens_with_the_manifests_counts_and_only_notes_that_were_checked() {
    let (home, corpus) = (Home::new(), PathBuf::from(std::env::var("ASIDE_CORPUS").unwrap()));
    let manifest = std::fs::read_to_string(corpus.join("manifest.tsv")).unwrap();
    let columns: Vec<_> = manifest.lines().next().unwrap().split('\t').collect();
    let rows = manifest.lines().map(|line| columns.iter().copied().zip(line.split('\t')).collect::<HashMap<_, _>>());

    let mut notes = Vec::new();
    for row in rows.filter(|row| row["format"] == "mini-swe-agent") {
        let shown = home.json(&["show", corpus.join(row["file"]).to_str().unwrap()]);
        let counts = ["turns", "tool_calls", "skipped_records"].map(|field| shown[field].to_string());
        assert_eq!(counts, [row["agent_turns"], row["tool_calls"], "0"], "{}", row["file"]);
        let describe = |note: &serde_json::Value| {
            format!("{} {} {}", note["session"], note["rule"], note["evidence"][0]["turn"]).replace('"', "")
        };
        notes.extend(shown["notes"].as_array().unwrap().iter().map(describe));
    }
    // Each of these was read against its rollout. Read any newcomer likewise before adding it.
    assert_eq!(
        notes,
        ["bare-list-github_issue unrun_edits 9", "deepseek-chat__pylint-dev__astroid-1333 unrun_edits 174"]
    );
}
