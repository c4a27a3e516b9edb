//! The engine's rules, on a fake clock.

mod filters;
mod gate;
mod notes;
pub mod properties;
mod schedule;
