//! The JSON that a model must answer with: its schemas, and a strict reading of it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use strum::VariantNames;

use super::bounded::QUOTE_MARK;
use crate::session::{Answer, CloseRequest, Content, Ending, Evidence, Findings, Operator, Proposal, Ruling};

/// A note is read by an agent in the middle of its work; a page of it is already too much.
const MAX_NOTE_BYTES: usize = 6_000;
const MAX_QUOTES: usize = 6;

/// One kind of answer.
#[derive(Clone, Copy)]
pub struct Form {
    pub name: &'static str,
    pub schema: fn() -> Value,
    /// The error tells the model what to mend.
    pub read: fn(&str) -> Result<Answer, String>,
}

pub const REVIEW: Form = Form { name: "review", schema: review_schema, read: read_review };
pub const VERDICT: Form = Form { name: "verdict", schema: verdict_schema, read: read_verdict };

#[derive(Deserialize)]
struct ReviewReply {
    analysis: String,
    #[serde(default)]
    close: Option<CloseReply>,
    // Must be present, even if null: an object that says nothing is a failure, not a `continue`.
    #[serde(deserialize_with = "Option::deserialize")]
    note: Option<NoteReply>,
}

#[derive(Deserialize)]
struct CloseReply {
    ending: Ending,
    reason: String,
}

#[derive(Deserialize)]
struct NoteReply {
    #[serde(default)]
    updates_open_note: bool,
    operator: Operator,
    evidence: Vec<Evidence>,
    diagnosis: String,
    guidance: String,
    criterion: Option<String>,
}

#[derive(Deserialize)]
struct VerdictReply {
    reason: String,
    accept: bool,
}

/// Strict modes want every property required and no others allowed.
fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false })
}

fn review_schema() -> Value {
    let string = || json!({ "type": "string" });
    let or_null = |schema| json!({ "anyOf": [{ "type": "null" }, schema] });
    let ending = json!({ "type": "string", "enum": [Ending::Resolved, Ending::Superseded, Ending::Withdrawn] });
    let evidence = object(json!({ "turn": { "type": "integer" }, "quote": string() }));
    object(json!({
        "analysis": string(),
        "close": or_null(object(json!({ "ending": ending, "reason": string() }))),
        "note": or_null(object(json!({
            "updates_open_note": { "type": "boolean" },
            "operator": { "type": "string", "enum": Operator::VARIANTS },
            "evidence": { "type": "array", "items": evidence },
            "diagnosis": string(),
            "guidance": string(),
            "criterion": or_null(string()),
        }))),
    }))
}

fn verdict_schema() -> Value {
    object(json!({ "analysis": { "type": "string" }, "reason": { "type": "string" }, "accept": { "type": "boolean" } }))
}

fn read_review(reply: &str) -> Result<Answer, String> {
    let review: ReviewReply = only_object(reply)?;
    if review.close.as_ref().is_some_and(|close| close.ending == Ending::Unresolved) {
        return Err("`close.ending` must be resolved, superseded or withdrawn; to keep the note open, `close` is null"
            .to_owned());
    }
    Ok(Answer::Findings(Box::new(Findings {
        remark: review.analysis.trim().to_owned(),
        close: review.close.map(|close| CloseRequest { ending: close.ending, reason: close.reason }),
        proposal: review.note.map(proposal).transpose()?,
    })))
}

fn proposal(note: NoteReply) -> Result<Proposal, String> {
    let criterion = note.criterion.unwrap_or_default().trim().to_owned();
    if criterion.is_empty() && !note.updates_open_note {
        return Err("a new note needs a `criterion`".to_owned());
    }
    if note.guidance.trim().is_empty() || !(1..=MAX_QUOTES).contains(&note.evidence.len()) {
        return Err(format!("a note needs `guidance`, and from 1 to {MAX_QUOTES} quotes as `evidence`"));
    }
    if note.diagnosis.len() + note.guidance.len() + criterion.len() > MAX_NOTE_BYTES {
        return Err("the note is far too long; say it in under 200 words".to_owned());
    }
    let unmarked = |evidence: Evidence| {
        let lines = evidence.quote.lines().map(|line| line.strip_prefix(QUOTE_MARK).unwrap_or(line));
        Evidence { quote: lines.collect::<Vec<_>>().join("\n"), ..evidence }
    };
    let content = Content {
        operator: note.operator,
        diagnosis: note.diagnosis.trim().to_owned(),
        evidence: note.evidence.into_iter().map(unmarked).collect(),
        guidance: note.guidance.trim().to_owned(),
        criterion,
        rule: None,
        attempt: None,
    };
    Ok(Proposal { content, updates_open_note: note.updates_open_note })
}

fn read_verdict(reply: &str) -> Result<Answer, String> {
    let verdict: VerdictReply = only_object(reply)?;
    let ruling = if verdict.accept { Ruling::Accepted } else { Ruling::Rejected };
    Ok(Answer::Verdict(ruling.because(verdict.reason.trim())))
}

/// The one object of the right shape in a reply, whatever prose or fences surround it. Two are
/// refused, since one of them may be a forgery that the model quoted from the rollout.
fn only_object<T: DeserializeOwned>(reply: &str) -> Result<T, String> {
    let is_bare = reply.trim_start().starts_with('{');
    let mut rest = reply.split_once("</think>").filter(|_| !is_bare).map_or(reply, |(_, after)| after);
    let (mut found, mut problem) = (None, None);
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let parsed = values.next().transpose().map(Option::unwrap_or_default);
        rest = &rest[start + if parsed.is_ok() { values.byte_offset() } else { 1 }..];
        match parsed.and_then(serde_json::from_value) {
            Ok(_) if found.is_some() => return Err("the reply holds more than one JSON answer".to_owned()),
            Ok(value) => found = Some(value),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    found.ok_or_else(|| problem.map_or("the reply holds no JSON object".to_owned(), |error| error.to_string()))
}
