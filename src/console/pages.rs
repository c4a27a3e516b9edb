//! Pages of text laid over the panes: the keys, a note's exact message, a review or audit in full.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Theme;
use super::keys::BINDINGS;
use super::text::paragraph;
use crate::report::Upshot;
use crate::rollout::text::count;
use crate::session::{Audit, AuditSubject, Part, Purpose, Review, ReviewOutcome, Revision, Session};

const OUTPUT: &str = "Agent output";

pub struct Page {
    pub title: String,
    /// Each a heading and its text.
    sections: Vec<(String, String)>,
    pub offset: usize,
    pub is_at_end: bool,
    /// The lines, and the width that they were wrapped to.
    laid_out: (usize, Vec<Line<'static>>),
}

impl Page {
    fn new(title: String, sections: Vec<(String, String)>) -> Self {
        Self { title, sections, offset: 0, is_at_end: true, laid_out: (0, Vec::new()) }
    }

    pub fn keys() -> Self {
        let groups = BINDINGS.chunk_by(|a, b| a.group == b.group).map(|group| {
            let lines = group.iter().map(|binding| format!("{:<18}{}\n", binding.keys.join(" "), binding.help));
            (group[0].group.title().to_owned(), lines.collect())
        });
        Self::new("Keys".to_owned(), groups.collect())
    }

    pub fn output(text: &str) -> Self {
        Self { offset: usize::MAX, ..Self::new(OUTPUT.to_owned(), vec![(String::new(), text.to_owned())]) }
    }

    /// If this is the page of the agent's output, it grows, and follows if it was at its end.
    pub fn update_output(&mut self, text: &str) {
        if self.title == OUTPUT {
            *self = Self {
                offset: if self.is_at_end { usize::MAX } else { self.offset },
                is_at_end: self.is_at_end,
                ..Self::output(text)
            };
        }
    }

    pub fn message(revision: &Revision) -> Self {
        let (operator, contract) = (revision.content.operator, revision.content.operator.contract());
        let terms = format!(
            "{}\nEvidence: {}\nCorrection: {}\nResolution: {}\nNot for: {}",
            contract.diagnosis, contract.evidence, contract.correction, contract.resolution, contract.exclusions
        );
        let message = revision.content.message(revision.is_update);
        Self::new(
            format!("Revision {}", revision.id),
            vec![("What the model gets".to_owned(), message), (format!("The contract of {operator}"), terms)],
        )
    }

    pub fn review(session: &Session, review: &Review) -> Self {
        let why = review.triggers.iter().map(|trigger| format!("{}: {}\n", trigger.kind, trigger.reason));
        let said = match &review.outcome {
            Some(ReviewOutcome::Done { remark: text, .. } | ReviewOutcome::Failed(text)) => text.clone(),
            Some(ReviewOutcome::CutShort) => "The session ended first.".to_owned(),
            None => String::new(),
        };
        let mut sections =
            vec![("Why it ran".to_owned(), why.collect()), (format!("Outcome: {}", Upshot::of(session, review)), said)];
        sections.extend(calls(session, Purpose::Review(review.number)));
        Self::new(format!("Review {} · turn {} · {}", review.number, review.turn, review.critic), sections)
    }

    pub fn audit(session: &Session, audit: &Audit) -> Self {
        let asked = match &audit.subject {
            AuditSubject::Admission(id) => format!("May revision {id} go to the agent?"),
            AuditSubject::Release { note, request } => {
                format!("Is note {note} {}? The critic says: {}", request.ending, request.reason)
            }
        };
        let mut sections = vec![("Question".to_owned(), asked)];
        sections.extend(
            audit.verdict.as_ref().map(|verdict| (format!("Verdict: {}", verdict.ruling), verdict.reason.clone())),
        );
        sections.extend(calls(session, Purpose::Audit(audit.number)));
        Self::new(format!("Audit {} · turn {} · {}", audit.number, audit.turn, audit.subject.name()), sections)
    }

    pub fn lines(&mut self, theme: &Theme, width: usize) -> &[Line<'static>] {
        if self.laid_out.0 != width {
            let section = |(heading, text): &(String, String)| {
                let heading = paragraph(heading, theme.label, &Span::raw(""), width);
                heading
                    .into_iter()
                    .chain(paragraph(text, Style::new(), &Span::raw("  "), width))
                    .chain([Line::default()])
            };
            self.laid_out = (width, self.sections.iter().flat_map(section).collect());
        }
        &self.laid_out.1
    }
}

fn calls(session: &Session, purpose: Purpose) -> Vec<(String, String)> {
    let mut sections = Vec::new();
    for (call, number) in session.calls.made_for(purpose).into_iter().zip(1..) {
        let cost = format!("{}, {} ms, {}", call.model, call.millis, count(call.usage.total(), "token"));
        sections.push(match call.reply {
            Ok(raw) => (format!("Call {number}, raw reply ({cost})"), raw),
            Err(why) => (format!("Call {number} failed ({cost})"), why),
        });
        sections.extend(
            Part::messages(&call.input)
                .into_iter()
                .map(|(speaker, text)| (format!("Call {number}, input: {speaker}"), text)),
        );
    }
    sections
}
