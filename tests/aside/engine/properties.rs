//! What holds of the engine whatever it is sent, in whatever order.

use std::collections::{HashMap, HashSet};

use aside::engine::{Input, RequestId};
use aside::journal::{self, Journal, Store};
use aside::rollout::{Break, Harness, Observation, Step};
use aside::session::{
    Actor, Answer, Content, Decision, Ending, Event, Evidence, Findings, NoteState, Question, RevisionId,
    RevisionState, Ruling,
};
use aside::settings::{Gate, Placement, Strategy as Critic};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::rig::{Rig, closing, header, note, proposing, updating};
use crate::support::{FINISH, TESTS_FAIL, TESTS_PASS};

/// A fixed seed, unless `PROPTEST_RNG_SEED` gives one. `PROPTEST_CASES` makes a run longer.
pub fn seeded(cases: u32) -> ProptestConfig {
    let from_environment = ProptestConfig::default();
    ProptestConfig {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { from_environment.cases } else { cases },
        rng_seed: if from_environment.rng_seed == RngSeed::Random {
            RngSeed::Fixed(20_270_102)
        } else {
            from_environment.rng_seed
        },
        failure_persistence: None,
        ..from_environment
    }
}

const GATES: [Gate; 3] = [Gate::Ask, Gate::Queue, Gate::Auto];
const ENDINGS: [Ending; 4] = [Ending::Resolved, Ending::Superseded, Ending::Withdrawn, Ending::Unresolved];
const COMMANDS: [&str; 6] = ["cat calc.py", "pytest", "pytest", "sed -i s/a/b/ calc.py", FINISH, ""];

/// Each number picks something: which revision, which words, which ending.
#[derive(Debug, Clone)]
enum Move {
    /// Whatever the agent or its model would naturally do next.
    Proceed(usize),
    Reply(usize),
    Request(usize),
    Accept,
    Refuse,
    Lose(u64),
    Critic(usize, usize),
    Person(usize, usize, usize),
    Console(bool),
    Wait(u64),
    Restart,
    End,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let any_move = prop_oneof![
        12 => (0..60usize).prop_map(Move::Proceed),
        1 => (0..6usize).prop_map(Move::Reply),
        1 => (0..5usize).prop_map(Move::Request),
        1 => Just(Move::Accept),
        2 => Just(Move::Refuse),
        1 => (0..2u64).prop_map(Move::Lose),
        14 => (0..10usize, 0..40usize).prop_map(|(what, which)| Move::Critic(what, which)),
        12 => (0..16usize, 0..8usize, 0..40usize).prop_map(|(what, whose, which)| Move::Person(what, whose, which)),
        1 => prop::bool::weighted(0.8).prop_map(Move::Console),
        1 => select(&[1, 130, 300, 2_000][..]).prop_map(Move::Wait),
        1 => prop_oneof![Just(Move::Restart), Just(Move::End)],
    ];
    prop::collection::vec(any_move, 0..200)
}

type Setup = (Gate, Critic, Harness, Placement);

fn setups() -> impl Strategy<Value = Setup> {
    (
        select(&GATES[..]),
        select(&[Critic::Opera, Critic::Opera, Critic::Rules][..]),
        select(&[Harness::MiniSweAgent, Harness::FinishTool, Harness::Terminus, Harness::Chat][..]),
        select(&[Placement::Anchored, Placement::Anchored, Placement::Trailing][..]),
    )
}

fn content(which: usize) -> Content {
    let quote = ["Fix", "add()", "calc.py", "in calc", "Fix add", "not there"][which % 6].to_owned();
    Content {
        evidence: vec![Evidence { turn: 0, quote }],
        diagnosis: format!("fault{which}"),
        ..note(&format!("words{which}"))
    }
}

fn make(rig: &mut Rig, step: &Move) {
    match *step {
        Move::Proceed(which) if rig.forwarded.is_some() => {
            rig.reply(["", "All tests pass."][which % 5 / 4], COMMANDS[which % 6])
        }
        Move::Proceed(which) if !rig.engine.is_answering() => {
            let (exit_code, output) = if which % 2 == 0 { (0, TESTS_PASS) } else { (1, TESTS_FAIL) };
            rig.ask(vec![Step::Result(Observation {
                output: output.to_owned(),
                exit_code: Some(exit_code),
                ..Observation::default()
            })]);
        }
        Move::Proceed(_) => {}
        Move::Reply(which) => rig.reply("Done.", COMMANDS[which]),
        Move::Request(0) => rig.ask(Vec::new()),
        Move::Request(which @ (1 | 2)) => {
            rig.messages.truncate(if which == 1 { 0 } else { rig.messages.len() / 2 });
            rig.ask(vec![Step::Break(if which == 1 { Break::Compacted } else { Break::Rewound })]);
        }
        Move::Request(_) => rig.ask(vec![Step::Person("And another thing.".to_owned())]),
        Move::Accept => drop(rig.feed(Input::Accepted(rig.request))),
        Move::Refuse => drop(rig.feed(Input::Refused(rig.request))),
        Move::Lose(back) => drop(rig.feed(Input::Lost(RequestId(rig.request.0 - back)))),
        Move::Critic(what, which) => {
            let Some(job) = &rig.job else { return };
            let findings = |findings| Answer::Findings(Box::new(findings));
            rig.answer(match (&job.question, what) {
                (_, 0) => Answer::Failed("down".to_owned()),
                (Question::Review { .. }, 1) => findings(Findings::default()),
                (Question::Review { .. }, 2 | 3) => findings(updating(content(which))),
                (Question::Review { .. }, 4) => findings(closing(ENDINGS[which % 4])),
                (Question::Review { .. }, 5 | 6) => {
                    findings(Findings { proposal: proposing(content(which)).proposal, ..closing(ENDINGS[which % 4]) })
                }
                (Question::Review { .. }, 7 | 8) | (Question::Audit { .. }, 1) => findings(proposing(content(which))),
                (_, 2 | 3) => Answer::Verdict(Ruling::Rejected.because("no")),
                _ => Answer::Verdict(Ruling::Accepted.because("yes")),
            });
        }
        Move::Person(what, whose, which) => {
            let session = rig.session();
            let in_play = session.waiting().or_else(|| Some(session.open_note()?.current())).filter(|_| whose > 2);
            let id = in_play
                .or(session.revisions().nth_back(whose))
                .map_or(RevisionId { note: 9, revision: 9 }, |revision| revision.id);
            let words = Some(format!("edit{which}"));
            let _ = rig.decide(match what {
                0..=3 => Decision::Approve(id),
                4 => Decision::Veto { id, reason: String::new() },
                5 | 6 => Decision::Edit { id, guidance: words, criterion: None },
                7 => Decision::Edit { id, guidance: None, criterion: words },
                8 | 9 => Decision::Revive(id),
                10 => Decision::Write(content(which)),
                11 => Decision::Close { note: id.note, ending: ENDINGS[which % 3], reason: String::new() },
                12 if which < 10 => Decision::SetGate(GATES[which % 3]),
                12 if which < 20 => Decision::Pause(which == 10),
                12 => Decision::Extend,
                _ => Decision::ReviewNow,
            });
        }
        Move::Console(attached) => drop(rig.feed(Input::Console { attached })),
        Move::Wait(seconds) => rig.advance(seconds),
        Move::Restart => rig.restart(),
        Move::End => drop(rig.feed(Input::End(Actor::Rule.because("the agent exited")))),
    }
}

/// Plays `moves`, calling `check` after each.
fn play((gate, critic, harness, placement): Setup, moves: &[Move], mut check: impl FnMut(&Rig)) -> Rig {
    let mut rig = Rig::for_harness(harness, |settings| {
        (settings.gate, settings.critic.strategy, settings.delivery.placement) = (gate, critic, placement);
    });
    for step in moves {
        make(&mut rig, step);
        check(&rig);
    }
    rig
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn there_are_never_two_open_notes_or_two_waiting_revisions(setup in setups(), moves in moves()) {
        play(setup, &moves, |rig| {
            let session = rig.session();
            let open: Vec<_> = session.notes.iter().filter(|note| note.state() == NoteState::Open).map(|note| note.number).collect();
            let waiting: Vec<_> = session.revisions().filter(|revision| revision.state().is_waiting()).map(|revision| revision.id).collect();
            assert_eq!(open, Vec::from_iter(session.open_note().map(|note| note.number)));
            assert_eq!(waiting, Vec::from_iter(session.waiting().map(|revision| revision.id)));
            assert!(session.ended.is_none() || (open.is_empty() && waiting.is_empty()), "an ended session leaves nothing live");
        });
    }

    #[test]
    fn a_criterion_never_changes_after_delivery(setup in setups(), moves in moves()) {
        let mut fixed = HashMap::new();
        play(setup, &moves, |rig| {
            for note in rig.session().notes.iter().filter(|note| note.opened_with().is_some()) {
                let first: &String = fixed.entry(note.number).or_insert_with(|| note.criterion().to_owned());
                assert_eq!(note.criterion(), first);
                for revision in note.revisions.iter().filter(|it| it.state().is_waiting() || it.state() == RevisionState::Delivered) {
                    assert_eq!(&revision.content.criterion, first);
                }
            }
        });
    }

    /// Judged on what is forwarded, and on the records, never on the states that the fold derives.
    #[test]
    fn nothing_reaches_the_model_without_approval_outside_auto(setup in setups(), moves in moves()) {
        let (mut read, mut gate) = (0, Gate::Ask);
        let (mut contents, mut admitted, mut approved) = (HashMap::new(), HashSet::new(), HashMap::new());
        play(setup, &moves, |rig| {
            for record in &rig.records[std::mem::replace(&mut read, rig.records.len())..] {
                match &record.event {
                    Event::Gate { gate: now, .. } => gate = *now,
                    Event::Proposed { id, content, .. } => drop(contents.insert(*id, content.clone())),
                    Event::Moved { id, state: RevisionState::Pending, cause } if cause.actor == Actor::Auditor => drop(admitted.insert(*id)),
                    Event::Moved { id, state: RevisionState::Approved, cause } => {
                        assert!(cause.actor == Actor::Person || (gate == Gate::Auto && admitted.contains(id)));
                        approved.insert(*id, contents[id].clone());
                    }
                    Event::Moved { id, state: RevisionState::Delivered, .. } => assert!(approved.contains_key(id)),
                    Event::Moved { id, .. } => drop(approved.remove(id)),
                    _ => {}
                }
            }
            for insertion in rig.forwarded.iter().filter(|_| rig.engine.is_answering()).flat_map(|(insertions, _)| insertions) {
                let is_its_text = |content: &Content| [content.message(false), content.message(true), content.withdrawal()].contains(&insertion.text);
                assert!(approved.values().any(is_its_text), "never approved: {}", insertion.text);
            }
        });
    }

    #[test]
    fn the_fold_of_the_journal_equals_the_live_state(setup in setups(), moves in moves()) {
        let rig = play(setup, &moves, |_| {});
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        Journal::create(&store, &header()).unwrap().append(&rig.records).unwrap();
        let loaded = journal::load(&store.path_of(&header().id)).unwrap();
        prop_assert_eq!(loaded.skipped, 0);
        prop_assert_eq!(&loaded.session, rig.session());
    }

    #[test]
    fn no_request_waits_for_ever(setup in setups(), moves in moves()) {
        let mut rig = play(setup, &moves, |_| {});
        rig.advance(1_000);
        prop_assert!(rig.session().hold.is_none());
    }
}

/// The properties above would hold trivially if the moves never got anywhere.
#[test]
fn the_moves_reach_every_state() {
    let mut runner = TestRunner::new(seeded(1));
    let mut reached = HashSet::new();
    for _ in 0..300 {
        let (setup, moves) = (setups(), moves()).new_tree(&mut runner).unwrap().current();
        let rig = play(setup, &moves, |_| {});
        for note in &rig.session().notes {
            reached.insert(note.state().to_string());
            reached
                .extend(note.revisions.iter().flat_map(|revision| revision.trail()).map(|mark| mark.state.to_string()));
            reached.extend(note.delivered().nth(1).map(|_| "updated".to_owned()));
        }
    }
    let all = "proposed filtered rejected pending approved delivered vetoed expired replaced open resolved superseded withdrawn unresolved updated";
    assert_eq!(reached, all.split(' ').map(str::to_owned).collect());
}
