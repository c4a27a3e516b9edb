//! The store: locks, damage, permissions and following.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use aside::journal::{self, Follower, Journal, JournalError, Store, Update};
use tempfile::TempDir;

use crate::support::rig::{Rig, header};
use crate::support::{PATIENCE, assert_has};

fn written() -> (TempDir, PathBuf, Rig) {
    let folder = tempfile::tempdir().unwrap();
    let (store, mut rig) = (Store::at(folder.path().join("store")), Rig::with_rules());
    rig.explore(3);
    store.create().unwrap();
    Journal::create(&store, &header()).unwrap().append(&rig.records).unwrap();
    (folder, store.path_of("rig"), rig)
}

fn append(path: &Path, text: &str) {
    OpenOptions::new().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_journal_is_private_and_has_one_writer() {
    let (_folder, path, _) = written();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    let _writer = Journal::open(&path).unwrap();
    assert!(matches!(Journal::open(&path), Err(JournalError::Locked(_))));
}

#[test]
fn a_journal_reads_the_same_however_it_was_saved_or_torn() {
    let (_folder, path, rig) = written();
    let clean = fs::read_to_string(&path).unwrap();
    let copies = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n\r\n"),
        clean.trim_end().to_owned(),
        format!("{clean}{{\"at\":"),
    ];
    for copy in copies {
        fs::write(&path, copy).unwrap();
        let loaded = journal::load(&path).unwrap();
        assert_eq!((&loaded.session, loaded.skipped), (rig.session(), 0));

        Journal::open(&path).unwrap().0.append(&rig.records[..1]).unwrap();
        let appended = journal::load(&path).unwrap();
        assert_eq!((appended.session.rollout.turn_count(), appended.skipped), (3, 0));
    }
}

#[test]
fn any_one_damaged_line_is_counted_and_the_rest_is_read() {
    let (_folder, path, _) = written();
    let clean = fs::read_to_string(&path).unwrap();
    for damaged in 1..clean.lines().count() {
        let lines = clean
            .lines()
            .enumerate()
            .map(|(number, line)| format!("{}\n", if number == damaged { &line[..20] } else { line }));
        fs::write(&path, lines.collect::<String>()).unwrap();
        let loaded = journal::load(&path).unwrap();
        assert!(loaded.skipped == 1 && loaded.session.rollout.turn_count() >= 2, "line {damaged}");
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let (_folder, path, _) = written();
    fs::write(&path, "{\"aside_journal\":2,\"session\":\"who knows\"}\n").unwrap();
    assert_has(
        &journal::load(&path).unwrap_err().to_string(),
        "journal format 2, and this Aside reads format 1; upgrade",
    );
}

#[test]
fn following_waits_for_whole_lines_and_notices_a_replaced_file() {
    let (_folder, path, rig) = written();
    let (sender, updates) = mpsc::channel();
    let follower = Follower { stores: vec![Store::at(path.parent().unwrap())], ..Follower::default() };
    std::thread::spawn(move || follower.run(|update| sender.send(update).is_ok()));
    let next = || updates.recv_timeout(PATIENCE).unwrap();
    assert!(matches!((next(), next()), (Update::Opened(..), Update::CaughtUp)));

    let line = serde_json::to_string(&rig.records[0]).unwrap() + "\n";
    append(&path, &line[..10]);
    assert!(matches!(next(), Update::Grew { records, skipped: 0, .. } if records.is_empty()));
    append(&path, &line[10..]);
    assert!(matches!(next(), Update::Grew { records, skipped: 0, .. } if records == rig.records[..1]));

    let draft = path.with_extension("tmp");
    fs::write(&draft, fs::read_to_string(&path).unwrap().lines().next().unwrap()).unwrap();
    fs::rename(draft, &path).unwrap();
    assert!(matches!(next(), Update::Opened(_, loaded) if loaded.session.rollout.turn_count() == 0));
}
