//! What counts as a change to a pinned file or folder.

use std::os::unix::fs::symlink;

use serde_json::json;
use warrant_core::model::Standing::{Contested, Reported, Supported, Suspect, Validated};

use crate::world::{World, assert_has};

#[test]
fn a_check_without_inputs_rests_on_all_that_git_does_not_ignore() {
    let mut world = World::in_git();
    world.put(".gitignore", "*.log\n");
    world.put("src/a.c", "1");
    world.put("forced.log", "1");
    world.git("add -f forced.log");
    let claim = world.claim("x", json!({"check": "true"}));
    world.verify(&claim);
    world.put("build.log", "1");
    world.intent("a write to the ledger is no change");
    world.git("add -A");
    world.git("commit -qm first");
    assert_eq!(world.standing(&claim), Validated);
    for (file, before) in [("src/a.c", Some("1")), ("forced.log", Some("1")), ("src/new.c", None)] {
        world.put(file, "2");
        assert_has(world.why(&claim), format!("{file} changed since its check passed"));
        before.map_or_else(|| world.remove(file), |before| world.put(file, before));
        assert_eq!(world.standing(&claim), Validated, "{file}");
    }
}

#[test]
fn a_folder_holds_the_files_of_a_repository_inside_it() {
    let mut world = World::in_git();
    world.put("lib/nested/file", "1");
    let claim = world.claim("x", json!({}));
    world.support(&claim, "t", &["lib"]);
    world.git("init -q lib/nested");
    assert_eq!(world.standing(&claim), Supported);
    world.put("lib/nested/file", "2");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn many_folders_are_each_pinned_apart() {
    let mut world = World::in_git();
    let folders = ["a", "a-b", "a/c", "b", "nested"];
    folders.iter().for_each(|folder| world.put(&format!("{folder}/file"), "1"));
    world.git("init -q nested");
    let claims = folders.map(|folder| {
        let claim = world.claim(folder, json!({}));
        world.support(&claim, "t", &[folder]);
        claim
    });
    world.put("a/c/file", "2");
    world.put("nested/file", "2");
    world.brief(None);
    assert_eq!(
        claims.map(|claim| world.standing(&claim)),
        [Suspect, Supported, Suspect, Supported, Suspect]
    );
}

#[test]
fn line_ends_matter_only_in_binary_and_ignored_files() {
    let mut world = World::in_git();
    world.put(".gitignore", "ignored\n");
    for (file, tail, expected) in
        [("text", "", Supported), ("binary", "\0", Suspect), ("ignored", "", Suspect)]
    {
        world.put(file, format!("a\nb\n{tail}"));
        let claim = world.claim(file, json!({}));
        world.support(&claim, "t", &[file]);
        world.put(file, format!("a\r\nb\r\n{tail}"));
        assert_eq!(world.standing(&claim), expected, "{file}");
    }
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let mut world = World::new();
    world.put("a", "1");
    let path = world.root().join("a");
    std::thread::sleep(std::time::Duration::from_millis(40));
    let claim = world.claim("x", json!({}));
    world.support(&claim, "t", &["a"]);
    let modified = path.metadata().unwrap().modified().unwrap();
    world.put("a", "2");
    std::fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn an_ignored_file_that_this_machine_never_had_is_neither_missing_nor_verified() {
    crate::world::in_folders();
    let mut ours = World::in_git();
    ours.put(".gitignore", "data/\n");
    ours.put("data/big", "bad");
    let claim = ours.claim("x", json!({"check": "grep -rq good data", "inputs": ["data"]}));
    ours.verify(&claim);
    let mut theirs = ours.fork();
    theirs.git("init -q");
    theirs.put(".gitignore", "data/\n");
    assert_eq!(theirs.standing(&claim), Contested);

    ours.put("data/big", "good");
    ours.verify(&claim);
    theirs.pull(&ours);
    assert_eq!(theirs.standing(&claim), Reported);
    assert_has(theirs.why(&claim), "data: not on this machine");
    assert_has(&theirs.verify(&claim).checks[0].text, "its input data is not here");
    theirs.put("data/big", "good");
    assert_eq!(theirs.standing(&claim), Validated);
    std::fs::remove_dir_all(theirs.root().join("data")).unwrap();
    std::fs::remove_dir_all(theirs.root().join(".warrant/local")).unwrap();
    assert_has(theirs.why(&claim), "data vanished");
}

#[test]
fn paths_stay_inside_the_workspace() {
    let (mut world, outside) = (World::in_git(), World::new());
    outside.put("secret", "1");
    symlink(outside.root(), world.root().join("link")).unwrap();
    let claim = world.claim("x", json!({}));
    let entry = |path: &str| json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "files": [path]});
    let absolute = outside.root().join("secret").display().to_string();
    for (path, cause) in [
        ("../secret", "outside"),
        (&absolute, "outside"),
        (".git/HEAD", "belongs to git"),
        ("none", "does not exist"),
    ] {
        assert_has(world.refusal(entry(path)), cause);
    }
    world.workspace.caller.confined = true;
    assert_has(world.refusal(entry("link/secret")), "leads out of the workspace");
    world.workspace.caller.confined = false;
    let inside = world.root().join("link/secret").display().to_string();
    world.write(entry(&inside));
    assert!(!world.text_below(".warrant/ledger").contains(world.root().to_str().unwrap()));
    outside.put("secret", "2");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn a_folder_of_nothing_but_ignored_files_is_pinned_whole() {
    let mut world = World::in_git();
    world.put(".gitignore", "*.csv\n");
    world.put("data/.gitkeep", "");
    world.put("data/a.csv", "1");
    let claim = world.claim("x", json!({"check": "true", "inputs": ["data"]}));
    world.verify(&claim);
    let mut clone = world.fork();
    clone.put("data/.gitkeep", "");
    world.put("data/a.csv", "2");
    assert_eq!([world.standing(&claim), clone.standing(&claim)], [Suspect, Reported]);
}

#[test]
fn a_file_that_cannot_be_read_holds_nothing_up() {
    let mut world = World::new();
    world.put("a", "1");
    let claim = world.claim("x", json!({}));
    world.support(&claim, "t", &["a"]);
    world.remove("a");
    symlink("a", world.root().join("a")).unwrap();
    assert_eq!(world.standing(&claim), Suspect);
    assert_has(world.why(&claim), "a became unreadable");
}
