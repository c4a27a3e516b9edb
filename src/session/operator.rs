//! The nine kinds of note, and the contract that each must keep.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::rollout::Kind;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString, VariantArray, VariantNames, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    RepoLocalizationSearch,
    ImplementationTargetShift,
    ImplementationReadinessReview,
    FailureSignatureTriage,
    RequirementContractReview,
    DiffScopeReview,
    StateTransitionReview,
    MinimalReproOrFocusedVerifier,
    SubmissionReadinessReview,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub stage: String,
    pub diagnosis: String,
    pub evidence: String,
    pub correction: String,
    pub resolution: String,
    pub exclusions: String,
    /// The kinds of action that count as trying what the note asked.
    pub follow: Vec<Kind>,
}

static CONTRACTS: LazyLock<HashMap<Operator, Contract>> =
    LazyLock::new(|| toml::from_str(include_str!("operators.toml")).expect("the built-in contracts parse"));

impl Operator {
    pub fn contract(self) -> &'static Contract {
        &CONTRACTS[&self]
    }
}
