//! Damage to the ledger itself: what the folder holds, against its hashes and against git.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use warrant_ledger::{History, SALVAGE, Transaction};

use super::FORGOTTEN;
use crate::files::Git;
use crate::model::{Id, Kind, Record, Tombstone, choices};
use crate::view::View;
use crate::{Result, text};

const LEDGER: &str = ".warrant/ledger";

choices! {
    Level {
        /// Something that was recorded, or that a claim rests on, is lost.
        Damage,
        Warning,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub level: Level,
    pub code: &'static str,
    pub new: bool,
    /// The file or record.
    pub subject: String,
    pub message: String,
}

impl Finding {
    pub(super) fn new(level: Level, code: &'static str, subject: &str, message: &str) -> Self {
        Self {
            level,
            code,
            new: true,
            subject: text::line(subject, 300),
            message: text::line(message, 200),
        }
    }
}

/// Returns a transaction's file, from the workspace's root.
pub(super) fn file_of(transaction: &str) -> String {
    format!("{LEDGER}/{transaction}.json")
}

pub(super) fn transaction_in(file: &str) -> Option<&str> {
    file.strip_prefix(LEDGER)?.strip_prefix('/')?.strip_suffix(".json")
}

/// Returns the transactions that are damaged, and those that git had otherwise.
pub(super) fn damage(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let history = view.graph.history();
    let broken = |problem: warrant_ledger::Problem| {
        let message = format!("it counts for nothing until it is restored: {}", problem.cause);
        Finding::new(Level::Damage, "damaged_transaction", &file_of(&problem.id), &message)
    };
    let mut findings: Vec<_> = history.problems()?.into_iter().map(broken).collect();
    // Asking git is slow, so it is done only when something may have left the folder.
    if history.has_departures()? {
        let (db, known) = (view.writable()?, findings.len());
        let tombstones = tombstones(view)?;
        match Git::at(view.root).map_or(Ok(Vec::new()), |git| altered(&git)) {
            Ok(altered) => findings.extend(losses(view, altered, &tombstones)?),
            Err(error) => findings.push(Finding::new(
                Level::Warning,
                "git_unavailable",
                ".git",
                &error.to_string(),
            )),
        }
        findings.extend(revived(view, &tombstones)?);
        History(db).set_departures(findings.len() > known)?;
    }
    Ok(findings)
}

/// Tells of what this machine has kept from a database that went back in time.
pub(super) fn salvaged(view: &View<'_, '_>) -> Option<Finding> {
    let folder = format!(".warrant/{SALVAGE}");
    let message = format!(
        "the database has gone back in time; move what it lacks from here into {LEDGER} and run `warrant sync`, or give that up. Then delete this folder"
    );
    view.store
        .filter(|_| view.root.join(&folder).exists())
        .map(|_| Finding::new(Level::Damage, "database_went_back", &folder, &message))
}

/// Tells of the files beside a database that it lacks, as after the merge of an older branch.
pub(super) fn unsynced(view: &View<'_, '_>, copies: &BTreeSet<String>) -> Result<Vec<Finding>> {
    let lacks = |id: &String| Ok(usize::from(view.graph.history().fingerprint(id)?.is_none()));
    let count = copies.iter().map(lacks).sum::<Result<usize>>()?;
    let message = format!(
        "the database lacks {} from here; run `warrant sync`",
        text::count(count, "transaction")
    );
    Ok(Vec::from_iter(
        (count > 0).then(|| Finding::new(Level::Warning, "unsynced", LEDGER, &message)),
    ))
}

fn tombstones(view: &View<'_, '_>) -> Result<Vec<Tombstone>> {
    let mut all = Vec::new();
    for id in view.graph.filed(&Id::ALL, |slot| slot.holds(Kind::Tombstone))? {
        if let Record::Tombstone(tombstone) = view.get(&id)?.record {
            all.push(tombstone);
        }
    }
    Ok(all)
}

/// Returns the transactions that git has had and that changed since, with their files and objects.
fn altered(git: &Git) -> io::Result<Vec<(PathBuf, String, Transaction)>> {
    let altered = git.altered(LEDGER, ".warrant/.gitignore")?;
    let contents =
        git.objects(&altered.iter().map(|(_, object)| object.as_str()).collect::<Vec<_>>())?;
    let sound = |((path, object), bytes): (_, Vec<u8>)| {
        Some((path, object, Transaction::decode(&bytes).ok()?))
    };
    Ok(altered.into_iter().zip(contents).filter_map(sound).collect())
}

fn losses(
    view: &View<'_, '_>,
    altered: Vec<(PathBuf, String, Transaction)>,
    tombstones: &[Tombstone],
) -> Result<Vec<Finding>> {
    let named = |gives_up: bool| -> BTreeSet<_> {
        tombstones
            .iter()
            .filter(|t| t.records.is_empty() == gives_up)
            .flat_map(|t| &t.transactions)
            .collect()
    };
    let (given_up, rewritten) = (named(true), named(false));
    let mut findings = BTreeMap::new();
    for (path, object, had) in altered {
        let restore = format!("put it back from `git show {}`", &object[..12]);
        let (code, message) = match view.graph.history().fingerprint(&had.id)? {
            None if view.root.join(&path).exists() || given_up.contains(&had.id) => continue,
            None => (
                "lost_transaction",
                format!(
                    "git has it and the folder does not; {restore}, or give it up with `warrant forget FILE`"
                ),
            ),
            Some(now) if now == had.fingerprint() || rewritten.contains(&had.id) => continue,
            Some(_) => ("edited_transaction", format!("it differs from what git had; {restore}")),
        };
        findings.entry(had.id).or_insert(Finding::new(
            Level::Damage,
            code,
            &path.to_string_lossy(),
            &message,
        ));
    }
    Ok(findings.into_values().collect())
}

/// Returns the records that a tombstone names and that have their text back.
fn revived(view: &View<'_, '_>, tombstones: &[Tombstone]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for id in tombstones.iter().flat_map(|tombstone| &tombstone.records).collect::<BTreeSet<_>>() {
        let versions = view.graph.history().of(id.as_str())?;
        let is_erased = |v: &warrant_ledger::Version| {
            [Some(&v.fields), Some(&v.actor), v.why.as_ref()]
                .into_iter()
                .flatten()
                .any(|text| text.contains(FORGOTTEN))
        };
        if let Some(first) = versions.first().filter(|_| !versions.iter().any(is_erased)) {
            let message =
                format!("text that was forgotten is back in {id}; run `warrant forget` again");
            findings.push(Finding::new(
                Level::Damage,
                "revived_text",
                &file_of(&first.transaction),
                &message,
            ));
        }
    }
    Ok(findings)
}
