//! Copying transactions between a folder and a log, exactly as they are.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use warrant_os::{Access, Draft, sync_tree};

use crate::folder::{self, Listing, file_of};
use crate::follow::pages;
use crate::ledger::Progress;
use crate::log::{Addition, Log, Page, Row};
use crate::transaction::Transaction;
use crate::{Error, Fault, Result};

pub struct Exchange<'a> {
    /// The folder that has `ledger/` and `local/`.
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub uploads: bool,
    pub downloads: bool,
    /// Returns the transactions from which this one says that text was taken.
    pub rewrote: fn(&Transaction) -> Vec<String>,
    pub progress: Progress<'a>,
}

#[derive(Debug, Default, Serialize)]
pub struct Exchanged {
    pub to_database: usize,
    pub to_folder: usize,
    /// How many rows have been deleted from the database.
    pub lost: i64,
    /// The transactions that are damaged, or differ on the two sides, each with what is wrong.
    pub faults: Vec<(String, String)>,
}

/// What waits until all rows have been seen.
#[derive(Default)]
struct Open {
    /// Each row that differs from its file.
    differing: Vec<Row>,
    /// The rows that have no file and tell of a rewrite, with what they name.
    tombstones: Vec<(Row, Vec<String>)>,
}

/// Returns the id that each file of a ledger would have.
pub(crate) fn ids_in(files: &Path) -> Result<BTreeSet<String>> {
    let (mut ids, mut folders) = (BTreeSet::new(), vec![String::new()]);
    while let Some(path) = folders.pop() {
        let listing = Listing::read(&files.join(&path))?;
        folders.extend(listing.folders.iter().map(|name| format!("{path}{name}/")));
        ids.extend(listing.files.iter().map(|name| format!("{path}{name}")));
    }
    Ok(ids)
}

impl Exchange<'_> {
    pub fn run(&self) -> Result<Exchanged> {
        let first = self.log.page(0, Page::BULK)?;
        let (mut own, mut open, head) =
            (ids_in(&self.folder.join("ledger"))?, Open::default(), first.head);
        let (total, mut seen) = (own.len() + usize::try_from(head).unwrap_or(0), 0);
        let mut step = |count| {
            seen += count;
            (self.progress)(seen.min(total.saturating_sub(1)), total);
        };
        let mut done = Exchanged { lost: head, ..Exchanged::default() };
        pages(self.log, (0, first), |rows| {
            step(rows.len());
            for (number, row) in rows {
                done.lost -= i64::from(number <= head);
                let ours = own.remove(&row.id).then(|| self.read(&row.id));
                self.compare(row, ours, &mut open, &mut done)?;
            }
            Ok(true)
        })?;
        self.settle(&open, &own, &mut done)?;
        let files = self.folder.join("ledger");
        let synced = (done.to_folder > 0).then(|| sync_tree(&files));
        synced.transpose().map_err(Error::io("write", &files))?;
        let (mut new, mut bytes) = (Vec::new(), 0);
        for (id, left) in own.iter().zip((0..own.len()).rev()).filter(|_| self.uploads) {
            match self.read(id) {
                Ok(transaction) => new.push(Row::of(&transaction, transaction.encode())),
                Err(fault) => done.faults.push((id.clone(), format!("in the folder, {fault}"))),
            }
            bytes += new.last().map_or(0, |row| row.text.len());
            if bytes > Page::BULK || left == 0 {
                self.log.add(Addition { new: &new, ..Addition::default() })?;
                step(new.len());
                done.to_database += new.len();
                (new, bytes) = (Vec::new(), 0);
            }
        }
        (self.progress)(total, total);
        Ok(done)
    }

    fn read(&self, id: &str) -> Result<Transaction, Fault> {
        folder::read(&self.folder.join("ledger"), id).1
    }

    /// A sound copy replaces a damaged one.
    fn compare(
        &self,
        row: Row,
        ours: Option<Result<Transaction, Fault>>,
        open: &mut Open,
        done: &mut Exchanged,
    ) -> Result<()> {
        match (ours, row.decode()) {
            (Some(Ok(ours)), Ok(theirs)) if ours.fingerprint() == theirs.fingerprint() => {}
            (Some(Ok(_)), Ok(_)) => open.differing.push(row),
            (Some(Ok(ours)), Err(cause)) if !cause.is_newer() => self.replace_row(&ours, done)?,
            (_, Err(cause)) => done.faults.push((row.id, format!("in the database, {cause}"))),
            (_, Ok(theirs)) => match (self.rewrote)(&theirs) {
                named if !named.is_empty() => open.tombstones.push((row, named)),
                _ if self.downloads => self.download(&row, done)?,
                _ => {}
            },
        }
        Ok(())
    }

    /// Of two that differ, that one counts whose side alone has a tombstone for it, whichever way
    /// the rest goes. Tombstones go over last, so that this still holds after a crash.
    fn settle(
        &self,
        open: &Open,
        only_files: &BTreeSet<String>,
        done: &mut Exchanged,
    ) -> Result<()> {
        let files = only_files
            .iter()
            .filter(|_| !open.differing.is_empty())
            .filter_map(|id| self.read(id).ok());
        let here: BTreeSet<_> = files.flat_map(|own| (self.rewrote)(&own)).collect();
        let there: BTreeSet<_> = open.tombstones.iter().flat_map(|(_, named)| named).collect();
        for row in &open.differing {
            match (here.contains(&row.id), there.contains(&row.id), self.read(&row.id)) {
                (true, false, Ok(ours)) => self.replace_row(&ours, done)?,
                (false, true, _) => self.download(row, done)?,
                _ => {
                    let why = "its file differs from the database's; delete that, sync, and repeat any `forget` that was made in it";
                    done.faults.push((row.id.clone(), why.into()));
                }
            }
        }
        open.tombstones
            .iter()
            .filter(|_| self.downloads)
            .try_for_each(|(row, _)| self.download(row, done))
    }

    fn replace_row(&self, ours: &Transaction, done: &mut Exchanged) -> Result<()> {
        done.to_database += 1;
        self.log
            .add(Addition { edited: &[Row::of(ours, ours.encode())], ..Addition::default() })?;
        Ok(())
    }

    /// One sync of the disk at the end does for all.
    fn download(&self, row: &Row, done: &mut Exchanged) -> Result<()> {
        let target = file_of(&self.folder.join("ledger"), &row.id);
        let written = Draft::new(&self.folder.join("local"), Access::Usual)
            .and_then(|draft| draft.with(row.text.as_bytes())?.place(&target));
        done.to_folder += 1;
        written.map_err(Error::io("write", &target))
    }
}
