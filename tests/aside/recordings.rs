//! `aside show` on mini-swe-agent's files.

use serde_json::{Value, json};

use crate::support::binary::Home;
use crate::support::{FINISH, TESTS_FAIL, assert_has, assert_lacks};

const STORY: [(&str, i32, &str); 3] =
    [("cat calc.py", 0, "a - b"), ("sed -i 's/-/*/' calc.py", 0, ""), ("python -m unittest", 1, TESTS_FAIL)];

fn opening() -> Vec<Value> {
    vec![json!({ "role": "system", "content": "Be useful." }), json!({ "role": "user", "content": "Fix add()." })]
}

/// Version 1, which has one reply that the harness refuses for its two commands.
fn text_messages() -> Vec<Value> {
    let reply =
        |command: &str| json!({ "role": "assistant", "content": format!("THOUGHT: next.\n\n```bash\n{command}\n```") });
    let mut messages = opening();
    messages.extend([
        reply("ls\n```\n```bash\npwd"),
        json!({ "role": "user", "content": "Please always provide EXACTLY ONE action" }),
    ]);
    for (command, code, output) in STORY {
        let text = format!("<returncode>{code}</returncode>\n<output>\n{output}</output>");
        messages.extend([reply(command), json!({ "role": "user", "content": [{ "type": "text", "text": text }] })]);
    }
    messages.extend([reply(FINISH), json!({ "role": "user", "content": "diff --git" })]);
    messages
}

pub fn version_2() -> Value {
    let reply = |command: &str| json!({ "role": "assistant", "content": null, "extra": { "actions": [{ "command": command, "tool_call_id": "c" }] } });
    let mut messages = opening();
    for (command, code, output) in STORY {
        messages.extend([
            reply(command),
            json!({ "role": "tool", "tool_call_id": "c", "content": output, "extra": { "returncode": code } }),
        ]);
    }
    messages.extend([reply(FINISH), json!({ "role": "exit", "content": "" })]);
    json!({ "info": { "config": { "model": { "model_name": "some-model" } } }, "messages": messages, "trajectory_format": "mini-swe-agent-1.1" })
}

#[test]
fn each_version_opens_with_its_triggers_and_a_hypothetical_note() {
    let home = Home::new();
    let version_1 = json!({ "messages": text_messages(), "trajectory_format": "mini-swe-agent-1" });
    for (file, turns) in [(version_1, 5), (json!(text_messages()), 5), (version_2(), 4)] {
        let shown = home.json(&["show", &home.write("run.json", file.to_string())]);
        assert_eq!(
            [&shown["format"], &shown["turns"], &shown["tool_calls"], &shown["skipped_records"]],
            [&json!("mini-swe-agent"), &json!(turns), &json!(4), &json!(0)]
        );
        assert_eq!(
            [&shown["triggers"][1]["turn"], &shown["triggers"][1]["kind"]],
            [&json!(turns), &json!("submission")]
        );
        let note = &shown["notes"][0];
        assert_eq!(
            [&note["hypothetical"], &note["adherence"], &note["evidence"][0]["turn"]],
            [&json!(true), &Value::Null, &json!(turns - 1)]
        );
    }
    assert!(!home.store.exists(), "showing a recording writes nothing");
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let home = Home::new();
    let show = |content: &[u8]| home.ok(&["show", &home.write("run.json", content)]);
    let (compact, pretty) = (version_2().to_string(), format!("{:#}", version_2()));
    let utf16: Vec<u8> = format!("\u{feff}{compact}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let copies = [
        format!("\u{feff}{compact}"),
        format!("\n{}\n\n", pretty.replace('\n', "\r\n")),
        compact.replace("Be useful", "Be \\ud83d"),
    ];
    for copy in copies.iter().map(String::as_bytes).chain([utf16.as_slice()]) {
        assert_eq!(show(copy), show(compact.as_bytes()));
    }
}

#[test]
fn a_damaged_message_is_counted() {
    let (home, mut file) = (Home::new(), version_2());
    file["messages"].as_array_mut().unwrap().insert(2, json!(42));
    let path = home.write("run.json", file.to_string());
    assert_has(&home.ok(&["show", &path]), "4 turns · 4 tool calls · 2 reviews · 1 note · 1 damaged record skipped");
}

#[test]
fn a_file_that_cannot_be_read_gets_one_line_with_its_cause_and_remedy() {
    let home = Home::new();
    let whole = version_2().to_string();
    let cases = [
        (" \n", "the file is empty; if an agent is writing it"),
        ("# Notes", "this is plain text, not a recording"),
        ("\0\x01", "this is a binary file"),
        ("{\"a\": 1}", "JSON of another kind, not a recording that Aside reads; give an Aside journal,"),
        ("[{\"name\": \"hi\"}]", "JSON of another kind"),
        (r#"[{"role": "admin"}, {"role": "user"}]"#, "JSON of another kind"),
        (r#"{"trajectory": [[1, 2]], "history": [1]}"#, "JSON of another kind"),
        (r#"[{"source": "agent", "action": "restart"}]"#, "JSON of another kind"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (&whole[..whole.len() / 2], "stops short"),
    ];
    for (content, expected) in cases {
        for command in ["show", "open"] {
            assert_has(&home.run(&[command, &home.write("bad.json", content)]).complaint(1), expected);
        }
    }
    assert_has(&home.run(&["show", "gone.json"]).complaint(1), "gone.json: cannot read it: No such file");
    let huge = home.write("huge.json", "");
    std::fs::File::options().write(true).open(&huge).unwrap().set_len((4 << 30) + 1).unwrap();
    assert_has(&home.run(&["show", &huge]).complaint(1), "over the limit of 4 GiB");
}

#[test]
fn an_agents_escape_sequences_are_not_printed() {
    let home = Home::new();
    let file = version_2()
        .to_string()
        .replace("calc.py", "calc\\u001b]0;title\\u0007\\u009b2J.py")
        .replace("test_add", "\\u009b2J");
    let path = home.write("run.json", file);
    for shown in [home.ok(&["show", &path]), home.ok(&["show", &path, "--json"])] {
        assert_lacks(&shown, "\x1b");
        assert_lacks(&shown, "\u{9b}");
    }
}

#[test]
fn a_model_critic_is_refused_and_not_quietly_replaced() {
    let home = Home::new();
    let path = home.write("run.json", json!(text_messages()).to_string());
    assert_has(&home.run(&["show", &path, "--critic", "opera"]).complaint(1), "use `aside review`");
}
