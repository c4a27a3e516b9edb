//! Where each agent keeps its settings and its recordings.

use std::cmp::Reverse;
use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::journal::last_written;

const MAX_RECENT_RUNS: usize = 12;

fn named_or(variable: &str, usual: impl FnOnce() -> Option<PathBuf>) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from).or_else(usual)
}

pub fn claude_code() -> Option<PathBuf> {
    named_or("CLAUDE_CONFIG_DIR", || Some(std::env::home_dir()?.join(".claude")))
}

pub fn codex() -> Option<PathBuf> {
    named_or("CODEX_HOME", || Some(std::env::home_dir()?.join(".codex")))
}

pub fn mini_swe_agent() -> Option<PathBuf> {
    named_or("MSWEA_GLOBAL_CONFIG_DIR", || {
        let folders = etcetera::base_strategy::choose_native_strategy().ok()?;
        Some(if cfg!(target_os = "macos") { folders.data_dir() } else { folders.config_dir() }.join("mini-swe-agent"))
    })
}

/// The newest first.
pub fn recent_runs() -> Vec<PathBuf> {
    // Each with the depth at which main conversations lie.
    let places =
        [(claude_code(), "projects", 2), (codex(), "sessions", 4), (mini_swe_agent(), "last_mini_run.traj.json", 0)];
    let walk = |(home, path, depth): (Option<PathBuf>, &str, usize)| {
        Some(walkdir::WalkDir::new(home?.join(path)).min_depth(depth).max_depth(depth))
    };
    let files = places.into_iter().filter_map(walk).flatten().flatten().map(walkdir::DirEntry::into_path);
    let is_a_run = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".jsonl") && !name.starts_with("agent-")) || name.ends_with(".traj.json")
    };
    let mut runs: Vec<_> = files.filter(is_a_run).collect();
    runs.sort_by_cached_key(|path| Reverse(last_written(path)));
    runs.truncate(MAX_RECENT_RUNS);
    runs
}
