//! When reviews run, and who waits for them.

use aside::engine::Input;
use aside::rollout::{Harness, Step, Usage};
use aside::session::TriggerKind::*;
use aside::session::{Answer, AuditSubject, CriticCall, Decision, Findings, Purpose, Question, ReviewOutcome, Ruling};
use aside::settings::{Gate, Strategy};

use crate::support::rig::{Rig, note, proposing};
use crate::support::{TESTS_FAIL, assert_has};

/// `rules`, with no periodic reviews in the way.
fn events_only() -> Rig {
    Rig::new(|settings| {
        (settings.gate, settings.critic.strategy, settings.schedule.interval) = (Gate::Auto, Strategy::Rules, 0)
    })
}

#[test]
fn periodic_reviews_start_at_turn_three_and_any_review_restarts_the_timer() {
    let mut rig = Rig::with_rules();
    rig.explore(10);
    rig.decide(Decision::ReviewNow).unwrap();
    rig.explore(5);
    assert_eq!(rig.triggers(), [(3, Periodic), (8, Periodic), (10, Manual), (15, Periodic)]);
}

#[test]
fn three_failures_in_a_row_fire_once_and_must_then_build_up_again() {
    let mut rig = events_only();
    for attempt in 0..6 {
        rig.run(&format!("python try{attempt}.py"), 1, "KeyError: 'a'");
    }
    assert_eq!(rig.triggers(), [(3, Error), (6, Error)]);
    assert_has(
        &rig.session().reviews[0].triggers[0].reason,
        "3 actions in a row failed, the last being `python try2.py`",
    );
}

#[test]
fn a_search_that_finds_nothing_is_an_error_only_under_strict_streaks() {
    for (strict, expected) in [(false, vec![]), (true, vec![(3, Error)])] {
        let mut rig = Rig::new(|settings| {
            (settings.critic.strategy, settings.schedule.interval, settings.schedule.strict_streaks) =
                (Strategy::Rules, 0, strict);
        });
        ["a", "b", "c"].iter().for_each(|word| rig.run(&format!("grep -r {word} ."), 1, ""));
        assert_eq!(rig.triggers(), expected);
    }
}

#[test]
fn a_repeat_need_not_be_consecutive_and_ignores_timings() {
    let mut rig = events_only();
    for time in ["0.11", "0.27"] {
        rig.run("pytest", 0, &format!("2 passed in {time}s"));
        rig.explore(1);
    }
    rig.run("pytest", 0, "2 passed in 0.12s");
    assert_eq!(rig.triggers(), [(5, Repeat)]);
}

#[test]
fn rerunning_after_an_edit_polling_and_changing_results_are_no_repeat() {
    let betweens = [("sed -i s/a/b/ calc.py", false), ("sleep 5", false), ("", true)];
    for (between, result_changes) in betweens {
        let mut rig = events_only();
        for round in 0..3 {
            rig.run("cat status", 0, &if result_changes { round.to_string() } else { "same".to_owned() });
            if !between.is_empty() {
                rig.run(between, 0, "");
            }
        }
        assert_eq!(rig.triggers(), [], "{between}");
    }
}

#[test]
fn idle_needs_six_actions_with_no_edit_and_little_that_is_new() {
    let mut rereading = events_only();
    (0..6).for_each(|line| rereading.run(&format!("sed -n {line}p {}.py", line % 3), 0, "code"));
    assert_eq!(rereading.triggers(), [(6, Idle)]);

    let mut exploring = events_only();
    (0..6).for_each(|line| exploring.run(&format!("sed -n {line}p {}.py", line % 4), 0, "code"));
    assert_eq!(exploring.triggers(), []);
}

#[test]
fn a_claim_made_within_the_gap_is_reviewed_when_the_gap_ends() {
    let mut rig = Rig::with_rules();
    rig.explore(3);
    rig.say_and_run("All tests pass.", "git diff", 0, "");
    assert_eq!(rig.triggers(), [(3, Periodic)]);
    rig.explore(3);
    assert_eq!(rig.triggers(), [(3, Periodic), (5, Claim)]);
}

#[test]
fn a_submission_ignores_the_start_and_ends_the_session() {
    let mut rig = Rig::with_rules();
    rig.finish();
    assert_eq!(rig.triggers(), [(1, Submission)]);
    assert!(rig.is_released && rig.session().ended.is_some());
}

#[test]
fn in_a_chat_a_plain_reply_is_a_finish_only_after_an_edit() {
    let mut rig = Rig::for_harness(Harness::Chat, |settings| settings.critic.strategy = Strategy::Rules);
    rig.reply("Which file?", "");
    assert_eq!(rig.triggers(), []);
    rig.ask(vec![Step::Person("README.md".to_owned())]);
    rig.run("echo hi >> README.md", 0, "");
    rig.reply("Done.", "");
    assert_eq!(rig.triggers(), [(3, Submission)]);
    assert!(rig.is_released && rig.session().ended.is_none());
}

#[test]
fn a_models_periodic_review_runs_beside_the_call_and_is_audited_on_the_next_turn() {
    let mut rig = Rig::new(|settings| settings.gate = Gate::Auto);
    rig.explore(3);
    assert!(rig.forwarded.is_some(), "the agent does not wait for it");
    rig.find(proposing(note("add")));
    assert!(rig.job.is_none());

    rig.explore(1);
    assert!(rig.forwarded.is_none());
    assert!(matches!(rig.job.as_ref().unwrap().question, Question::Audit { subject: AuditSubject::Admission(_), .. }));
    rig.rule(Ruling::Accepted);
    assert_eq!((rig.session().audits[0].turn, rig.carried().len()), (4, 1));
}

#[test]
fn a_review_that_the_agents_exit_overtakes_is_no_failure() {
    let mut rig = Rig::new(|settings| settings.gate = Gate::Auto);
    rig.explore(3);
    rig.feed(Input::End(aside::session::Actor::Rule.because("the agent exited")));
    assert_eq!((&rig.session().reviews[0].outcome, rig.session().failures()), (&Some(ReviewOutcome::CutShort), 0));
    assert!(rig.job.is_none(), "its call is cancelled");
}

#[test]
fn an_event_review_runs_before_the_request_and_triggers_that_fire_meanwhile_merge() {
    let mut rig = Rig::new(|settings| settings.gate = Gate::Auto);
    (0..3).for_each(|attempt| rig.run(&format!("pytest -k {attempt}"), 1, TESTS_FAIL));
    assert!(rig.forwarded.is_none());
    rig.decide(Decision::ReviewNow).unwrap();
    rig.decide(Decision::ReviewNow).unwrap();
    rig.find(Findings::default());
    rig.find(Findings::default());
    assert_eq!(rig.triggers(), [(3, Error), (3, Manual)]);
    assert!(rig.forwarded.is_some());
}

#[test]
fn a_critic_that_never_answers_fails_visibly_and_the_agent_goes_on() {
    let mut rig = Rig::gated(Gate::Auto);
    rig.finish();
    rig.advance(120);
    assert!(!rig.is_released);
    rig.advance(10);
    assert!(rig.is_released && rig.job.is_none());
    assert!(matches!(rig.session().reviews[0].outcome, Some(ReviewOutcome::Failed(_))));
}

#[test]
fn rules_takes_over_when_the_token_budget_is_spent() {
    let mut rig = Rig::new(|settings| (settings.gate, settings.critic.budget) = (Gate::Auto, 1_000));
    for (input, next_critic) in [(999, Strategy::Opera), (1, Strategy::Rules)] {
        rig.decide(Decision::ReviewNow).unwrap();
        let usage = Usage { input, ..Usage::default() };
        let call = CriticCall {
            purpose: Purpose::Review(1),
            model: String::new(),
            input: Vec::new(),
            reply: Ok(String::new()),
            usage,
            millis: 0,
        };
        let ticket = rig.job.take().unwrap().ticket;
        rig.feed(Input::Answer { ticket, calls: vec![call], answer: Answer::Findings(Box::default()) });
        rig.explore(1);
        assert_eq!(rig.session().critic.strategy, next_critic);
    }
    assert_has(rig.session().critic.stand_in.as_ref().unwrap().to_string().as_str(), "budget of 1000");
}

#[test]
fn with_the_critic_off_nothing_is_reviewed_or_held() {
    let mut rig = Rig::new(|settings| settings.critic.strategy = Strategy::Off);
    (0..4).for_each(|_| rig.run("pytest", 1, TESTS_FAIL));
    rig.finish();
    assert!(rig.is_released && rig.triggers().is_empty());
    assert_eq!(rig.session().rollout.turn_count(), 5);
}
