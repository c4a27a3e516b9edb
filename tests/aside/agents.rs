//! The real mini-swe-agent, unmodified, at the path that `ASIDE_MINI` gives.

use std::process::{Command, Stdio};

use crate::opera::sound_critic;
use crate::proxy::RULES_AUTO;
use crate::support::agent::KEY;
use crate::support::assert_lacks;
use crate::support::binary::Home;
use crate::support::model::{Model, false_finish_step};
use crate::terminal::decide_by_keys;

const TEST: &str = "import unittest, calc\n\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n";

/// Runs mini on the task in a throw-away home, and says whether the code ended up right.
fn mini(url: &str, flags: &[&str]) -> (bool, Home) {
    let home = Home::new();
    let source = home.write("calc.py", "def add(a, b):\n    return a - b\n");
    home.write("test_calc.py", TEST);
    let mini = std::path::PathBuf::from(std::env::var("ASIDE_MINI").unwrap());
    let output = Command::new(&mini)
        .args([
            "-m",
            "openai/test-model",
            "-t",
            "Fix add() in calc.py.",
            "-y",
            "--exit-immediately",
            "-o",
            "run.traj.json",
        ])
        .args(flags)
        .current_dir(home.path())
        .env_clear()
        .env("HOME", home.path())
        .env("PATH", format!("{}:/usr/bin:/bin", mini.parent().unwrap().display()))
        .env("OPENAI_BASE_URL", format!("{url}/v1"))
        .envs([
            ("OPENAI_API_KEY", KEY),
            ("MSWEA_CONFIGURED", "true"),
            ("MSWEA_COST_TRACKING", "ignore_errors"),
            ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (std::fs::read_to_string(source).unwrap().contains("a + b"), home)
}

#[test]
#[ignore = "needs ASIDE_MINI"]
fn alone_it_ships_the_bug_and_its_own_file_shows_why() {
    let (is_fixed, home) = mini(&Model::false_finish().url, &[]);
    assert!(!is_fixed);
    assert_eq!(home.json(&["show", "run.traj.json"])["notes"][0]["rule"], "failing_tests");
}

#[test]
#[ignore = "needs ASIDE_MINI"]
fn either_critic_rescues_it() {
    let critic = Model::start(sound_critic);
    for flags in [RULES_AUTO.to_owned(), format!("--gate auto --critic-url {}", critic.url)] {
        let (home, model) = (Home::new(), Model::false_finish());
        let proxy = home.serve(&model.url, &flags);
        assert!(mini(&proxy.url, &[]).0);
        assert_eq!(home.json(&["notes"])[0]["state"], "resolved");
        assert_lacks(&home.stored_text(), KEY);
    }
    assert_eq!(critic.last().job(), Some("release"));
}

#[test]
#[ignore = "needs ASIDE_MINI"]
fn it_is_rescued_when_it_writes_its_commands_as_text() {
    let model = Model::start(|wire| {
        wire.say(&format!("THOUGHT: Next.\n\n```mswea_bash_command\n{}\n```", false_finish_step(wire.request)))
    });
    let home = Home::new();
    let proxy = home.serve(&model.url, RULES_AUTO);
    assert!(mini(&proxy.url, &["-c", "mini_textbased.yaml", "--model-class", "litellm_textbased"]).0);
    assert_eq!(home.json(&["notes"])[0]["state"], "resolved");
}

#[test]
#[ignore = "needs ASIDE_MINI"]
fn it_is_held_and_gets_exactly_the_text_edited_by_keys() {
    decide_by_keys(true, |url| mini(&url, &[]).0);
}

#[test]
#[ignore = "needs ASIDE_MINI"]
fn it_never_gets_a_note_vetoed_by_keys() {
    decide_by_keys(false, |url| mini(&url, &[]).0);
}
