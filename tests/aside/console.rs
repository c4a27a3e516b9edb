//! Keys in, screen out: the console over an engine on a fake clock.

use std::path::PathBuf;

use aside::console::{App, Feed, Theme};
use aside::rollout::Harness;
use aside::session::{Content, Decision, Ending, Evidence, Findings, RevisionState, Ruling, Session};
use aside::settings::Gate;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;

use crate::support::rig::{Rig, closing, header, id, note, proposing};
use crate::support::{TESTS_FAIL, assert_has, assert_lacks};

const SIZES: [(u16, u16); 2] = [(80, 24), (160, 45)];

struct Desk {
    rig: Rig,
    app: App,
    terminal: Terminal<TestBackend>,
    records_sent: usize,
}

impl Desk {
    fn new((width, height): (u16, u16)) -> Self {
        let mut app = App::new(Theme::default());
        app.on_feed(Feed::Supervisors(["rig.sock".to_owned()].into()));
        app.on_feed(Feed::Opened { path: PathBuf::new(), session: Box::new(Session::new(header())), skipped: 0 });
        app.on_feed(Feed::CaughtUp);
        let mut rig = Rig::gated(Gate::Ask);
        rig.run("cat calc.py", 0, "def add(a, b):\n\treturn a - b");
        rig.run("python -m unittest", 1, TESTS_FAIL);
        Self { rig, app, terminal: Terminal::new(TestBackend::new(width, height)).unwrap(), records_sent: 0 }
    }

    /// The agent is held for revision 1.1, which has been on screen for a second.
    fn held(size: (u16, u16)) -> Self {
        let mut desk = Self::new(size);
        desk.rig.admit(Content {
            evidence: vec![Evidence { turn: 2, quote: "AssertionError: 2 != 3".into() }],
            ..note("Add")
        });
        desk.rig.explore(1);
        desk.look();
        desk
    }

    /// Carries out the console's decisions, feeds it what happened, and draws.
    fn screen(&mut self) -> String {
        for command in self.app.take_commands(self.rig.now) {
            let outcome = self.rig.decide(command.decision.clone()).map_err(|refusal| refusal.0);
            self.app.on_feed(Feed::Decided(command.decision, outcome));
        }
        let records = self.rig.records[std::mem::replace(&mut self.records_sent, self.rig.records.len())..].to_vec();
        self.app.on_feed(Feed::Grew { path: PathBuf::new(), records, skipped: 0 });
        self.terminal.draw(|frame| self.app.draw(frame, self.rig.now)).unwrap();
        let buffer = self.terminal.backend().buffer();
        let rows = buffer.content.chunks(buffer.area.width.max(1).into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n").collect()
    }

    fn look(&mut self) -> String {
        self.screen();
        self.rig.advance(1);
        self.screen()
    }

    /// Control characters stand for their keys.
    fn press(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            let event = match key {
                '\r' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\0'..' ' => KeyEvent::new(KeyCode::Char((key as u8 + b'a' - 1).into()), KeyModifiers::CONTROL),
                _ => KeyCode::Char(key).into(),
            };
            self.app.on_input(Event::Key(event), self.rig.now);
            self.screen();
        }
        self.screen()
    }

    fn colour_of(&mut self, text: &str) -> Color {
        let screen = self.screen();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let column = line[..line.find(text).unwrap()].chars().count();
        self.terminal.backend().buffer()[(column as u16, row as u16)].fg
    }
}

/// What the pane with this title shows, without its white space.
fn inside(screen: &str, title: &str) -> String {
    let mut rows = screen.lines().skip_while(|row| !row.contains(title));
    let top = rows.next().unwrap();
    let column = top[..top.find(title).unwrap()].chars().count() - 1;
    let cells = rows.map(|row| row.chars().skip(column).take_while(|c| !"│┃".contains(*c)).collect::<String>());
    cells.take_while(|row| !row.starts_with(['─', '━'])).collect::<String>().split_whitespace().collect()
}

#[test]
fn the_four_panes_and_the_countdown_show_at_either_size() {
    for size in SIZES {
        let screen = Desk::held(size).screen();
        let parts = [
            "● held 4:29",
            " Rollout ",
            " Note 1 · pending ",
            " Triggers ",
            " Audits ",
            "✗ exit 1",
            "▌FAIL: test_add",
            "✓ accepted",
            "a approve",
        ];
        parts.iter().for_each(|part| assert_has(&screen, part));
        assert_has(&screen, "Written 1 turn ago");
    }
}

#[test]
fn no_size_is_too_small_to_draw() {
    for size in [(0, 0), (1, 1), (3, 40), (20, 5), (200, 2)] {
        let mut desk = Desk::held(size);
        desk.press("\rjk\t\r\tj\r\x1b?\x1bex\x1bvx\x1bs\r");
        assert_eq!(desk.rig.state(id(1, 1)), RevisionState::Pending);
    }
}

#[test]
fn a_decision_key_does_nothing_until_the_revision_has_been_seen() {
    let mut desk = Desk::new(SIZES[0]);
    desk.look();
    desk.rig.admit(note("Add"));
    desk.screen();
    assert_has(&desk.press("a"), "only just appeared");
    desk.press("?");
    desk.look();
    assert_has(&desk.press("\x1ba"), "only just appeared");
    assert_eq!(desk.rig.state(id(1, 1)), RevisionState::Pending);
    desk.look();
    assert_has(&desk.press("a"), "✓ 1.1 approved");
}

#[test]
fn the_preview_is_exactly_what_the_model_gets() {
    let mut desk = Desk::held(SIZES[1]);
    let editing = desk.press("e, don't multiply.\rThen test.\t\x15The test passes.");
    let preview = inside(&editing, "Preview");
    assert_has(&desk.press("\x13"), "Note 1.2 · pending");
    assert_has(&desk.look(), "unaudited");
    desk.press("a");
    let delivered = &desk.rig.carried()[0].text;
    assert_has(delivered, "Guidance: Add, don't multiply.\nThen test.\n\nResolved when: The test passes.");
    assert_eq!(preview, delivered.split_whitespace().collect::<String>());
}

#[test]
fn after_delivery_the_criterion_is_shown_locked_and_cannot_be_typed_in() {
    for size in SIZES {
        let mut desk = Desk::held(size);
        assert_lacks(&desk.press("a"), "locked");
        desk.rig.explore(1);
        assert_has(&desk.look(), "Criterion ■ locked since delivery");
        assert_has(&desk.press("e\t more"), "Criterion ■ locked since delivery");
        desk.press("\x13");
        let update = &desk.rig.session().pending().unwrap().content;
        assert_eq!((update.guidance.as_str(), update.criterion.as_str()), ("Add more", "Add is shown"));
    }
}

#[test]
fn a_veto_takes_its_reason() {
    let mut desk = Desk::held(SIZES[0]);
    assert_has(&desk.press("va quite valid test"), "Veto 1.1, because: a quite valid test");
    assert_has(&desk.press("\r"), "Note 1 · vetoed");
    assert_eq!((desk.rig.reason(id(1, 1)), desk.rig.carried().len()), ("a quite valid test", 0));
}

#[test]
fn a_draft_survives_an_arriving_note_a_refusal_and_a_cancel_and_decides_nothing() {
    let mut desk = Desk::new(SIZES[0]);
    desk.look();
    desk.press("wplease ");
    desk.rig.admit(note("Add"));
    desk.look();
    desk.press("have a ");
    desk.app.on_input(Event::Paste("vet\r\nq".into()), desk.rig.now);
    assert_has(&desk.press("\tok\x13"), "1.1 is pending; only one revision can wait");
    desk.press("\x1b");
    desk.look();
    desk.app.on_input(Event::Paste("a".into()), desk.rig.now);
    assert_has(&inside(&desk.press("w"), "Note · writing"), "pleasehaveavetq");
    assert_eq!(desk.rig.state(id(1, 1)), RevisionState::Pending);
    assert!(!desk.app.has_quit());
}

#[test]
fn typing_keeps_the_countdown_from_running_out() {
    let mut desk = Desk::held(SIZES[0]);
    desk.press("e");
    for _ in 0..10 {
        desk.rig.advance(30);
        desk.screen();
    }
    assert!(desk.rig.forwarded.is_none());
}

#[test]
fn choosing_a_trigger_an_audit_or_evidence_moves_the_other_panes() {
    let mut desk = Desk::held(SIZES[1]);
    assert_has(&desk.press("\t\r"), "│ AssertionError: 2 != 3");
    desk.press("a");
    desk.rig.explore(60);
    desk.rig.review(Findings { proposal: proposing(note("Rename")).proposal, ..closing(Ending::Resolved) });
    desk.rig.rule(Ruling::Accepted);
    desk.rig.rule(Ruling::Rejected);

    let latest = desk.press("\tg");
    assert!(
        latest.contains("Note 2 · rejected") && latest.contains(" 63 view") && !latest.contains("unittest"),
        "{latest}"
    );
    let earlier = desk.press("j");
    assert!(earlier.contains("Note 1 · resolved") && earlier.contains("unittest"), "{earlier}");
    let release = desk.press("\tk");
    assert!(release.contains("Note 1 · resolved") && release.contains(" 63 view"), "{release}");
    assert_has(&desk.press("\r"), "Is note 1 resolved?");
}

#[test]
fn the_view_follows_only_while_the_cursor_is_at_the_end() {
    let mut desk = Desk::new(SIZES[0]);
    desk.rig.explore(40);
    assert_has(&desk.screen(), " 42 view");
    desk.press("k");
    desk.rig.explore(40);
    assert_lacks(&desk.screen(), " 82 view");
    desk.press("G");
    desk.rig.explore(1);
    assert_has(&desk.screen(), " 83 view");
}

#[test]
fn silence_and_failure_look_different() {
    let mut desk = Desk::new(SIZES[1]);
    desk.rig.review(Findings::default());
    assert_lacks(&desk.screen(), "FAILED");
    desk.rig.decide(Decision::ReviewNow).unwrap();
    desk.rig.answer(aside::session::Answer::Failed("no answer in time".into()));
    let screen = desk.screen();
    assert_has(&screen, "critic opera FAILED");
    assert_eq!(inside(&screen, "Triggers"), "2manualFAILEDnoanswerintime2manualcontinue");
}

#[test]
fn code_is_highlighted_and_output_is_only_ever_text() {
    let mut desk = Desk::new(SIZES[1]);
    desk.rig.run(
        "cat > new.py <<EOF\nimport os\nEOF\nmake",
        0,
        "10%\r50%\r100%\n\x1b[31mred\x1b[0m\x1b]0;title\x07 漢字\x08",
    );
    desk.screen();
    let screen = desk.press("\rgj\r");
    assert_has(&screen, "│     return a - b");
    assert_has(&screen, "│ 100%");
    assert_has(&screen, "│ red 漢 字 \u{fffd}");
    assert_lacks(&screen, "title");
    assert_eq!(
        [desk.colour_of("def add"), desk.colour_of("import os"), desk.colour_of("100%")],
        [Color::Magenta, Color::Magenta, Color::Reset]
    );
}

#[test]
fn search_counts_and_wraps_round() {
    let mut desk = Desk::new(SIZES[0]);
    desk.screen();
    assert_has(&desk.press("/ADD\r"), "no match");
    assert_has(&desk.press("/add\r"), "match 1 of 3");
    assert_has(&desk.press("N"), "match 3 of 3");
}

#[test]
fn a_hold_is_not_shown_once_its_supervisor_has_gone() {
    let mut desk = Desk::held(SIZES[0]);
    desk.app.on_feed(Feed::Supervisors([].into()));
    let screen = desk.screen();
    assert!(screen.contains("● pending") && !screen.contains("held"), "{screen}");
}

#[test]
fn beside_an_agent_it_follows_each_new_conversation_and_counts_only_its_own_notes() {
    let mut desk = Desk::new(SIZES[1]);
    desk.app.show_only("rig.sock");
    let mut another_run = Rig::gated(Gate::Queue);
    another_run.admit(note("Elsewhere"));
    let mut elsewhere = another_run.session().clone();
    elsewhere.socket = Some("other.sock".to_owned());
    desk.app.on_feed(Feed::Opened { path: "other".into(), session: Box::new(elsewhere), skipped: 0 });

    for (second, task) in [(1, "The first task"), (2, "The second task")] {
        let mut session = Session::new(header());
        (session.socket, session.updated) = (Some("rig.sock".to_owned()), jiff::Timestamp::from_second(second).ok());
        session.agent.harness = Harness::ClaudeCode;
        for message in ["<command-name>/clear</command-name>", task] {
            session.rollout.apply(Harness::ClaudeCode.read_user_message(message.to_owned(), false));
        }
        desk.app.on_feed(Feed::Opened { path: task.into(), session: Box::new(session), skipped: 0 });
        let screen = desk.screen();
        assert_has(screen.lines().next().unwrap(), task);
        assert_lacks(&screen, "pending");
    }
}
