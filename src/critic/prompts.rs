//! The prompt templates, and the values that they are given.
//!
//! Text from a rollout or a model is only ever a value, never part of a template.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use strum::VariantArray;

use super::SetupError;
use crate::rollout::Harness;
use crate::session::{
    AuditSubject, CloseRequest, Contract, Evidence, NoteState, Operator, Revision, RevisionState, Ruling, Session,
    Trigger,
};
use crate::settings::{self, Critic};

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("prompts/", $name)))),*] };
}

/// Each file's name and text.
pub const BUILT_IN: [(&str, &str); 7] =
    templates!("system.md", "notes.md", "review.md", "admission.md", "release.md", "misquoted.md", "repair.md");

const MAX_EARLIER_NOTES: usize = 12;

pub struct Prompts {
    templates: Environment<'static>,
    task_contract: String,
}

#[derive(Serialize)]
struct OperatorValue {
    name: Operator,
    #[serde(flatten)]
    contract: &'static Contract,
}

#[derive(Serialize)]
struct SystemValues<'a> {
    harness: Harness,
    task_contract: &'a str,
    operators: Vec<OperatorValue>,
}

#[derive(Serialize)]
struct NoteValue<'a> {
    number: u32,
    state: String,
    /// When it came to that state, and why.
    turn: u32,
    reason: &'a str,
    operator: Operator,
    diagnosis: &'a str,
    evidence: &'a [Evidence],
    guidance: &'a str,
    criterion: &'a str,
    attempt: Option<&'a str>,
}

#[derive(Serialize)]
struct OpenNoteValue<'a> {
    #[serde(flatten)]
    note: NoteValue<'a>,
    updates: usize,
    adherence: Option<String>,
    /// Why the last request to close it was refused.
    refusal: Option<&'a str>,
}

/// What every template after the rollout is given.
#[derive(Default, Serialize)]
pub struct Values<'a> {
    turn: u32,
    triggers: &'a [Trigger],
    open_note: Option<OpenNoteValue<'a>>,
    waiting: Option<NoteValue<'a>>,
    earlier: Vec<NoteValue<'a>>,
    vetoes: Vec<NoteValue<'a>>,
    candidate: Option<NoteValue<'a>>,
    is_update: bool,
    close: Option<&'a CloseRequest>,
    pub misquotes: &'a [Evidence],
    problem: &'a str,
}

impl<'a> Values<'a> {
    pub fn new(session: &'a Session, audited: Option<&'a AuditSubject>) -> Self {
        let value = |revision: &'a Revision| NoteValue {
            number: revision.id.note,
            state: revision.state().to_string(),
            turn: revision.latest().turn,
            reason: &revision.latest().cause.reason,
            operator: revision.content.operator,
            diagnosis: &revision.content.diagnosis,
            evidence: &revision.content.evidence,
            guidance: &revision.content.guidance,
            criterion: &revision.content.criterion,
            attempt: revision.content.attempt.as_deref(),
        };
        let open_note = session.open_note().and_then(|note| {
            let releases = session
                .audits
                .iter()
                .filter(|audit| matches!(audit.subject, AuditSubject::Release { note: it, .. } if it == note.number));
            let refusal =
                releases.filter_map(|audit| audit.verdict.as_ref()).rfind(|verdict| verdict.ruling == Ruling::Rejected);
            Some(OpenNoteValue {
                note: value(note.delivered().next_back()?),
                updates: note.delivered().count() - 1,
                adherence: note
                    .adherence
                    .as_ref()
                    .map(|mark| format!("{} ({})", mark.state, mark.cause.reason).replace('_', " ")),
                // An auditor judges afresh; only the reviewer needs to know what was missing.
                refusal: refusal.filter(|_| audited.is_none()).map(|verdict| verdict.reason.as_str()),
            })
        });
        let earlier = session.notes.iter().rev().filter_map(|note| match (note.state(), &note.closed) {
            (_, Some(closed)) => {
                let last = value(note.delivered().next_back()?);
                Some(NoteValue {
                    state: closed.state.to_string(),
                    turn: closed.turn,
                    reason: &closed.cause.reason,
                    ..last
                })
            }
            (NoteState::Undelivered(RevisionState::Rejected), _) if !note.current().audit_failed() => {
                Some(value(note.current()))
            }
            _ => None,
        });
        let mut earlier: Vec<_> = earlier.take(MAX_EARLIER_NOTES).collect();
        earlier.reverse();
        let (candidate, close) = match audited {
            Some(AuditSubject::Admission(id)) => (session.revision(*id), None),
            Some(AuditSubject::Release { request, .. }) => (None, Some(request)),
            None => (None, None),
        };
        Self {
            turn: session.rollout.turn_count(),
            triggers: session.reviews.last().map_or(&[], |review| &review.triggers),
            open_note,
            waiting: session.waiting().filter(|_| audited.is_none()).map(value),
            earlier,
            vetoes: session
                .revisions()
                .filter(|revision| revision.state() == RevisionState::Vetoed)
                .map(value)
                .collect(),
            candidate: candidate.map(value),
            is_update: candidate.is_some_and(|revision| revision.is_update),
            close,
            ..Self::default()
        }
    }
}

impl Prompts {
    pub fn load(settings: &Critic) -> Result<Self, SetupError> {
        let read = |path: &Path, setting: &str| {
            let text = std::fs::read(path)
                .map_err(|cause| SetupError(format!("cannot read {}: {cause}; check `{setting}`", path.display())))?;
            Ok(encoding_rs::UTF_8.decode(&text).0.replace("\r\n", "\n"))
        };
        let usual = || settings::config_dir().map(|dir| dir.join("prompts")).filter(|dir| dir.is_dir());
        let folder = settings.prompts.clone().or_else(usual);
        if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(SetupError(format!(
                "`critic.prompts` is {}, which is no folder; make one with `aside prompts`",
                folder.display()
            )));
        }

        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
        templates.set_syntax(syntax.map_err(|error| SetupError(error.to_string()))?);
        for (name, built_in) in BUILT_IN {
            let own = folder.as_ref().map(|folder| folder.join(name)).filter(|path| path.exists());
            let source = own.as_deref().map_or(Ok(built_in.to_owned()), |path| read(path, "critic.prompts"))?;
            templates.add_template_owned(name, source).map_err(|error| {
                SetupError(format!("{}; mend it, or delete it to use the built-in one", describe(&error)))
            })?;
        }
        let task_contract =
            settings.task_contract.as_deref().map(|path| read(path, "critic.task_contract")).transpose()?;
        let prompts = Self { templates, task_contract: task_contract.unwrap_or_default().trim().to_owned() };
        prompts.try_out().map_err(|problem| {
            SetupError(format!("{problem}; docs/critics.md lists the values that a template gets"))
        })?;
        Ok(prompts)
    }

    /// A misspelt value should stop the start-up, not fail every review.
    fn try_out(&self) -> Result<(), String> {
        let names = |values: serde_json::Value| {
            values.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect::<Vec<_>>()
        };
        let system = names(serde_json::json!(self.system_values(Harness::Chat)));
        let others = names(serde_json::json!(Values::default()));
        for (name, template) in self.templates.templates() {
            let known = if name == "system.md" { &system } else { &others };
            let is_known =
                |used: &String| known.contains(used) || self.templates.globals().any(|(global, _)| global == used);
            if let Some(unknown) = template.undeclared_variables(false).into_iter().find(|used| !is_known(used)) {
                return Err(format!("the prompt {name} uses `{unknown}`, which it is not given"));
            }
        }
        Ok(())
    }

    fn system_values(&self, harness: Harness) -> SystemValues<'_> {
        let operators = Operator::VARIANTS.iter().map(|&name| OperatorValue { name, contract: name.contract() });
        SystemValues { harness, task_contract: &self.task_contract, operators: operators.collect() }
    }

    pub fn system(&self, harness: Harness) -> Result<String, String> {
        self.render("system.md", &self.system_values(harness))
    }

    pub fn repair(&self, problem: &str) -> Result<String, String> {
        self.render("repair.md", &Values { problem, ..Values::default() })
    }

    pub fn render(&self, name: &str, values: &impl Serialize) -> Result<String, String> {
        let rendered = self.templates.get_template(name).and_then(|template| template.render(Serde(values)));
        rendered.map_err(|error| describe(&error))
    }
}

fn describe(error: &minijinja::Error) -> String {
    format!("a prompt template is faulty: {error}")
}
