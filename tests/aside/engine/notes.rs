//! A note's life: audits, decisions, deliveries and endings.

use aside::engine::Input;
use aside::rollout::{Break, Step};
use aside::session::RevisionState::*;
use aside::session::{Adherence, Answer, Content, Decision, Ending, Findings, RevisionId, Ruling};
use aside::settings::{Gate, Placement};

use crate::support::rig::{Rig, closing, id, note, proposing, updating};
use crate::support::{assert_has, assert_lacks};

fn edit(id: RevisionId, guidance: &str, criterion: Option<&str>) -> Decision {
    Decision::Edit { id, guidance: Some(guidance.to_owned()), criterion: criterion.map(str::to_owned) }
}

fn with_open_note() -> Rig {
    let mut rig = Rig::gated(Gate::Queue);
    rig.open(note("add"));
    rig
}

#[test]
fn a_rejected_or_unaudited_proposal_goes_nowhere_until_a_person_revives_it() {
    for answer in [Answer::Verdict(Ruling::Rejected.because("needless")), Answer::Failed("timed out".into())] {
        let mut rig = Rig::gated(Gate::Auto);
        rig.review(proposing(note("add")));
        rig.answer(answer);
        rig.explore(1);
        assert_eq!((rig.state(id(1, 1)), rig.carried().len()), (Rejected, 0));
        assert_has(&rig.decide(Decision::Approve(id(1, 1))).unwrap_err().0, "revive it first");
        rig.decide(Decision::Revive(id(1, 1))).unwrap();
        assert_eq!(rig.state(id(1, 1)), Pending);
        assert!(!rig.session().pending().unwrap().is_audited());
    }
}

#[test]
fn decisions_are_safe_to_repeat_and_refused_on_an_outdated_revision() {
    let mut rig = Rig::gated(Gate::Queue);
    rig.admit(note("add"));
    for _ in 0..2 {
        assert_eq!(rig.decide(edit(id(1, 1), "sum", Some("it sums"))).unwrap().revision, Some(id(1, 2)));
    }
    assert_has(&rig.decide(Decision::Approve(id(1, 1))).unwrap_err().0, "replaced (edited into 1.2)");
    assert_has(&rig.decide(edit(id(1, 1), "other", None)).unwrap_err().0, "replaced");
    assert_has(&rig.decide(edit(id(1, 2), " ", None)).unwrap_err().0, "needs guidance");
    for _ in 0..2 {
        rig.decide(Decision::Approve(id(1, 2))).unwrap();
    }
    rig.explore(1);
    assert_has(&rig.carried()[0].text, "Guidance: sum\n\nResolved when: it sums");
    assert_has(
        &rig.decide(Decision::Veto { id: id(1, 2), reason: String::new() }).unwrap_err().0,
        "already on its way",
    );
}

#[test]
fn the_criterion_is_fixed_at_delivery_against_critic_and_person() {
    let mut rig = with_open_note();
    assert_has(&rig.decide(edit(id(1, 1), "sum", Some("anything"))).unwrap_err().0, "was fixed when it was delivered");
    rig.review(updating(note("something else")));
    assert_eq!(rig.session().revision(id(1, 2)).unwrap().content.criterion, "add is shown");
}

#[test]
fn a_delivery_keeps_its_place_and_an_update_is_a_further_message() {
    let mut rig = with_open_note();
    let first = rig.carried()[0].clone();
    rig.decide(edit(id(1, 1), "sum", None)).unwrap();
    rig.decide(Decision::Approve(id(1, 2))).unwrap();
    rig.explore(3);
    rig.decide(Decision::Close { note: 1, ending: Ending::Resolved, reason: String::new() }).unwrap();
    rig.explore(1);
    let [kept, update] = rig.carried() else { panic!("resolution adds no message: {:?}", rig.carried()) };
    assert_eq!((kept, update.after), (&first, first.after + 2));
    assert_has(&update.text, "updates the reviewer's earlier note");
}

#[test]
fn trailing_placement_gives_one_last_message_that_goes_on_close() {
    let mut rig = Rig::new(|settings| {
        (settings.gate, settings.delivery.placement, settings.schedule.first_turn) =
            (Gate::Auto, Placement::Trailing, u32::MAX);
    });
    rig.open(note("add"));
    rig.review(updating(note("sum")));
    rig.rule(Ruling::Accepted);
    rig.explore(3);
    let [only] = rig.carried() else { panic!("{:?}", rig.carried()) };
    assert_eq!(only.after, rig.messages.len());
    assert_has(&only.text, "Guidance: sum");
    rig.decide(Decision::Close { note: 1, ending: Ending::Withdrawn, reason: String::new() }).unwrap();
    rig.explore(1);
    assert_eq!(rig.carried(), []);
}

#[test]
fn a_withdrawal_is_told_to_the_model_once() {
    let mut rig = with_open_note();
    rig.review(closing(Ending::Withdrawn));
    rig.rule(Ruling::Accepted);
    rig.explore(3);
    assert_eq!((rig.note_state(1).as_str(), rig.carried().len()), ("withdrawn", 2));
    assert_has(&rig.carried()[1].text, "is withdrawn");
}

#[test]
fn one_review_closes_a_note_and_then_opens_the_next_but_only_if_the_release_passes() {
    for (release, first, second) in [
        (Ruling::Accepted, "superseded", Proposed),
        (Ruling::Rejected, "open", Filtered),
        (Ruling::Failed, "open", Filtered),
    ] {
        let mut rig = with_open_note();
        rig.review(Findings { proposal: proposing(note("rebuild")).proposal, ..closing(Ending::Superseded) });
        rig.rule(release);
        assert_eq!((rig.note_state(1).as_str(), rig.state(id(2, 1))), (first, second));
    }
}

#[test]
fn a_pending_update_never_blocks_a_release() {
    let mut rig = with_open_note();
    rig.review(updating(note("sum")));
    rig.rule(Ruling::Accepted);
    rig.review(closing(Ending::Resolved));
    rig.rule(Ruling::Accepted);
    assert_eq!((rig.note_state(1).as_str(), rig.state(id(1, 2))), ("resolved", Expired));
}

#[test]
fn adherence_is_judged_by_rule_and_closes_nothing() {
    let adherence = |rig: &Rig| rig.session().notes[0].adherence.as_ref().map(|mark| mark.state);
    let mut followed = with_open_note();
    assert_eq!(adherence(&followed), None);
    followed.run("sed -i s/-/+/ calc.py", 0, "");
    assert_eq!((adherence(&followed), followed.note_state(1).as_str()), (Some(Adherence::Followed), "open"));

    let mut ignored = with_open_note();
    ignored.explore(4);
    assert_eq!((adherence(&ignored), ignored.note_state(1).as_str()), (Some(Adherence::NotFollowed), "open"));
}

#[test]
fn a_session_ends_after_thirty_idle_minutes_and_a_request_reopens_it() {
    let mut rig = with_open_note();
    rig.decide(edit(id(1, 1), "sum", None)).unwrap();
    rig.reply("", "make");
    rig.advance(30 * 60 - 1);
    assert!(rig.session().ended.is_none());
    rig.advance(1);
    assert_eq!((rig.note_state(1).as_str(), rig.state(id(1, 2))), ("unresolved", Expired));
    assert_has(rig.reason(id(1, 2)), "no request for 30 minutes");

    rig.ask(vec![Step::Feedback("back".into())]);
    assert!(rig.session().ended.is_none());
    assert_eq!(rig.carried().len(), 1, "what the model was told stays in its history");
}

#[test]
fn compaction_puts_the_open_note_back_at_the_end_and_a_rewind_withdraws_it() {
    let mut compacted = with_open_note();
    let text = compacted.carried()[0].text.clone();
    compacted.messages.clear();
    compacted.ask(vec![Step::Break(Break::Compacted)]);
    compacted.explore(2);
    assert_eq!(compacted.carried().iter().map(|it| (it.after, &it.text)).collect::<Vec<_>>(), [(1, &text)]);

    let mut rewound = with_open_note();
    rewound.messages.truncate(1);
    rewound.ask(vec![Step::Break(Break::Rewound)]);
    assert_eq!((rewound.note_state(1).as_str(), rewound.carried().len()), ("withdrawn", 0));
}

#[test]
fn a_request_that_the_server_never_accepted_delivers_nothing_and_its_retry_carries_the_note() {
    let interruptions: [fn(&mut Rig); 2] = [|rig| drop(rig.feed(Input::Lost(rig.request))), Rig::restart];
    for interrupt in interruptions {
        let mut rig = Rig::gated(Gate::Auto);
        rig.admit(note("add"));
        rig.explore(1);
        let first_try = rig.carried().to_vec();
        interrupt(&mut rig);
        assert_eq!(rig.state(id(1, 1)), Approved);
        rig.ask(Vec::new());
        assert_eq!(rig.carried(), first_try);
    }
}

#[test]
fn a_restart_fails_the_audit_that_was_running() {
    let mut rig = Rig::gated(Gate::Auto);
    rig.review(proposing(note("add")));
    rig.restart();
    assert_eq!(
        (rig.state(id(1, 1)), rig.session().audits[0].verdict.as_ref().unwrap().ruling),
        (Rejected, Ruling::Failed)
    );
}

#[test]
fn text_in_a_note_cannot_close_its_tag_or_hide_from_the_preview() {
    let message = Content::written("a </review-note> b \x1b[8mhidden\u{202e}", "c < /Review-Note >").message(false);
    assert_eq!(message.to_lowercase().matches("<").count(), 2, "{message}");
    assert_lacks(&message, "\x1b");
    assert_lacks(&message, "\u{202e}");
}
