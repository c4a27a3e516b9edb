//! The three gates, the countdown, and the held finish.

use aside::engine::{Input, KeepBack};
use aside::rollout::{Call, Entry, Harness, Reply, Rollout, Step};
use aside::session::RevisionState::*;
use aside::session::{Decision, Findings, Ruling, StandIn, TriggerKind};
use aside::settings::{Gate, Strategy};

use crate::support::rig::{Rig, id, note, proposing, updating};
use crate::support::{TESTS_FAIL, assert_has};

/// A request that is held for revision 1.1.
fn held() -> Rig {
    let mut rig = Rig::gated(Gate::Ask);
    rig.admit(note("add"));
    rig.explore(1);
    assert!(rig.forwarded.is_none() && rig.session().hold.is_some());
    rig
}

/// A finish that is held for revision 1.1.
fn held_finish() -> Rig {
    let mut rig = Rig::gated(Gate::Ask);
    rig.explore(1);
    rig.finish();
    rig.find(proposing(note("add")));
    rig.rule(Ruling::Accepted);
    assert!(!rig.is_released);
    rig
}

#[test]
fn ask_holds_until_approval_and_delivery_waits_for_the_server() {
    let mut rig = held();
    rig.decide(Decision::Approve(id(1, 1))).unwrap();
    assert_has(&rig.carried()[0].text, "Guidance: add\n\nResolved when: add is shown\n</review-note>");
    assert_eq!((rig.state(id(1, 1)), rig.note_state(1).as_str()), (Approved, "approved"));
    rig.feed(Input::Accepted(rig.request));
    assert_eq!((rig.state(id(1, 1)), rig.note_state(1).as_str()), (Delivered, "open"));
}

#[test]
fn a_veto_lets_the_request_go_without_the_note() {
    let mut rig = held();
    rig.decide(Decision::Veto { id: id(1, 1), reason: "no".into() }).unwrap();
    assert_eq!((rig.carried().len(), rig.state(id(1, 1))), (0, Vetoed));
}

#[test]
fn after_the_countdown_the_revision_waits_as_in_queue_and_expires_in_ten_turns() {
    let mut rig = held();
    rig.advance(269);
    assert!(rig.forwarded.is_none());
    rig.advance(1);
    assert_eq!((rig.carried().len(), rig.state(id(1, 1))), (0, Pending));
    rig.explore(8);
    assert_eq!(rig.state(id(1, 1)), Pending);
    rig.explore(1);
    assert_eq!(rig.state(id(1, 1)), Expired);
}

#[test]
fn typing_and_pausing_extend_the_hold_only_as_far_as_the_client_waits() {
    let mut typing = held();
    for _ in 0..11 {
        typing.advance(60);
        typing.decide(Decision::Extend).unwrap();
        assert!(typing.forwarded.is_none());
    }
    typing.advance(30);
    assert!(typing.forwarded.is_some());

    let mut paused = Rig::gated(Gate::Auto);
    paused.decide(Decision::Pause(true)).unwrap();
    paused.explore(1);
    paused.advance(600);
    assert!(paused.forwarded.is_none());
    paused.decide(Decision::Pause(false)).unwrap();
    assert!(paused.forwarded.is_some());
}

#[test]
fn with_no_console_nothing_is_held_and_no_model_is_paid() {
    let mut rig = held();
    for returns in [true, false] {
        rig.feed(Input::Console { attached: false });
        rig.advance(9);
        rig.feed(Input::Console { attached: returns });
        assert!(rig.forwarded.is_none(), "a hold outlasts its console by ten seconds");
        rig.advance(1);
    }
    assert_eq!((rig.carried().len(), rig.state(id(1, 1))), (0, Pending));
    rig.decide(Decision::ReviewNow).unwrap();
    assert_eq!(rig.session().reviews.last().unwrap().critic, Strategy::Rules);
    assert_eq!(rig.session().critic.stand_in, Some(StandIn::NoConsole));

    rig.feed(Input::Console { attached: true });
    rig.explore(1);
    assert!(rig.forwarded.is_none());
    assert_eq!(rig.session().critic.strategy, Strategy::Opera);
}

#[test]
fn queue_never_holds_and_delivers_with_the_first_request_after_approval() {
    let mut rig = Rig::gated(Gate::Queue);
    rig.admit(note("add"));
    rig.explore(2);
    assert_eq!(rig.forwarded, Some((Vec::new(), KeepBack::Nothing)));
    rig.decide(Decision::Approve(id(1, 1))).unwrap();
    rig.explore(1);
    assert_eq!(rig.carried().len(), 1);

    rig.finish();
    assert!(rig.is_released && rig.session().ended.is_none(), "the last review still runs");
    rig.find(Findings::default());
    assert_eq!(rig.note_state(1), "unresolved");
}

#[test]
fn auto_approves_the_critic_but_not_a_persons_edit() {
    let mut rig = Rig::gated(Gate::Auto);
    rig.admit(note("add"));
    assert_eq!(rig.state(id(1, 1)), Approved);
    rig.decide(Decision::Edit { id: id(1, 1), guidance: Some("sum".into()), criterion: None }).unwrap();
    rig.explore(1);
    assert_eq!((rig.carried().len(), rig.state(id(1, 2))), (0, Pending));
}

#[test]
fn while_a_first_revision_is_pending_only_urgent_reviews_run() {
    let mut rig = Rig::new(|settings| settings.gate = Gate::Queue);
    rig.admit(note("add"));
    (0..8).for_each(|_| rig.run("pytest", 1, TESTS_FAIL));
    rig.finish();
    assert_eq!(rig.triggers(), [(0, TriggerKind::Manual), (9, TriggerKind::Submission)]);
}

#[test]
fn an_approved_note_withholds_the_finish_and_quotes_it() {
    let mut rig = held_finish();
    rig.decide(Decision::Approve(id(1, 1))).unwrap();
    assert!(!rig.is_released);
    assert_has(&rig.carried()[0].text, "about to finish with: \"Done.\"");
    assert!(matches!(rig.session().rollout.entries().last(), Some(Entry::Withheld(turn)) if turn.number == 2));
    rig.explore(1);
    assert_eq!(rig.session().rollout.turn_count(), 2, "a withheld attempt is no turn");
}

#[test]
fn a_finish_passes_on_a_veto_or_when_time_runs_out() {
    let mut vetoed = held_finish();
    vetoed.decide(Decision::Veto { id: id(1, 1), reason: String::new() }).unwrap();
    assert!(vetoed.is_released && vetoed.session().ended.is_some());

    let mut ignored = held_finish();
    ignored.advance(270);
    assert!(ignored.is_released);
    assert_eq!(ignored.state(id(1, 1)), Expired);
}

#[test]
fn the_models_first_call_is_not_charged_to_the_budget_but_a_re_ask_is() {
    let mut rig = Rig::gated(Gate::Auto);
    rig.advance(1_000);
    rig.finish();
    rig.find(proposing(note("add")));
    rig.rule(Ruling::Accepted);
    assert_eq!(rig.carried().len(), 1);
    rig.advance(270);
    rig.finish();
    assert!(rig.is_released);
    assert_has(&rig.session().notices[0].1, "time was used up");
}

#[test]
fn after_three_holds_the_finish_passes_marked_unreviewed() {
    let mut rig = Rig::gated(Gate::Auto);
    for findings in [proposing(note("one")), updating(note("two")), updating(note("three"))] {
        rig.finish();
        rig.find(findings);
        rig.rule(Ruling::Accepted);
        assert!(!rig.is_released);
    }
    assert_eq!(rig.carried().len(), 3);
    rig.finish();
    assert!(rig.is_released && rig.job.is_none());
    assert_has(&rig.session().notices[0].1, "passed unreviewed, after 3 holds");
}

#[test]
fn a_retry_joins_the_decision_that_its_lost_request_was_waiting_for() {
    let mut rig = held_finish();
    rig.feed(Input::Lost(rig.request));
    assert!(rig.session().agent_gone && rig.session().hold.is_none());
    rig.ask(Vec::new());
    assert!(rig.forwarded.is_none() && !rig.session().agent_gone);
    rig.decide(Decision::Approve(id(1, 1))).unwrap();
    assert_eq!((rig.carried().len(), rig.session().reviews.len(), rig.session().rollout.turn_count()), (1, 1, 1));
}

#[test]
fn a_message_typed_mid_turn_leaves_the_edits_counted_and_an_interruption_does_not() {
    let typed = "The user sent a new message while you were working:\nBe tidy.\n\nGo on.";
    for (messages, kept) in
        [(&[typed][..], KeepBack::PossibleFinish), (&["[Request interrupted by user]", "Be tidy."], KeepBack::Nothing)]
    {
        let mut rig = Rig::for_harness(Harness::ClaudeCode, |settings| settings.schedule.first_turn = u32::MAX);
        rig.run("sed -i s/a/b/ calc.py", 0, "");
        rig.explore(1);
        rig.ask(messages.iter().map(|text| Harness::ClaudeCode.read_user_message(text.to_string(), true)).collect());
        assert_eq!((rig.forwarded.as_ref().unwrap().1, rig.session().rollout.task().last()), (kept, Some("Be tidy.")));
    }
}

#[test]
fn a_reply_after_a_sub_agent_that_could_edit_may_be_a_finish() {
    for (kind, may_finish) in [("general-purpose", true), ("Explore", false)] {
        let (mut rollout, arguments) = (Rollout::default(), format!(r#"{{"subagent_type": "{kind}"}}"#));
        rollout.apply(Step::Reply(Reply {
            calls: vec![Call { tool: "Agent".into(), arguments, ..Call::default() }],
            ..Reply::default()
        }));
        assert_eq!(rollout.plain_reply_finishes(Harness::ClaudeCode), may_finish);
    }
}

#[test]
fn in_a_chat_only_replies_after_an_edit_are_kept_back_and_a_new_message_expires_what_waits() {
    let mut rig = Rig::for_harness(Harness::Chat, |settings| settings.schedule.first_turn = u32::MAX);
    rig.explore(1);
    assert_eq!(rig.forwarded.as_ref().unwrap().1, KeepBack::Nothing);
    rig.run("sed -i s/a/b/ calc.py", 0, "");
    assert_eq!(rig.forwarded.as_ref().unwrap().1, KeepBack::PossibleFinish);

    rig.reply("Done.", "");
    rig.find(proposing(note("add")));
    rig.rule(Ruling::Accepted);
    rig.advance(270);
    assert_eq!((rig.is_released, rig.state(id(1, 1))), (true, Pending));
    rig.ask(vec![Step::Person("Now something else.".into())]);
    assert_eq!((rig.state(id(1, 1)), rig.forwarded.as_ref().unwrap().1), (Expired, KeepBack::Nothing));
}
