//! `aside serve`, between a test agent and a test model.

mod apis;
mod holding;
mod identity;
mod recovery;
mod speakers;
mod traffic;

pub const RULES_AUTO: &str = "--critic rules --gate auto";
pub const RULES_ASK: &str = "--critic rules --gate ask";
