//! Copying transactions between a folder and a log, exactly as they are.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Serialize;

use crate::folder::{self, Listing, file_of};
use crate::follow::pages;
use crate::ledger::Progress;
use crate::log::{Addition, Log, Page, Row};
use crate::transaction::Transaction;
use crate::{Error, Result};

pub struct Exchange<'a> {
    /// The folder that has `ledger/` and `local/`.
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub uploads: bool,
    pub downloads: bool,
    /// Returns whether the first of two that share an id is the second with text forgotten.
    pub has_forgotten: fn(&Transaction, &Transaction) -> bool,
    pub progress: Progress<'a>,
}

#[derive(Debug, Default, Serialize)]
pub struct Exchanged {
    pub to_database: usize,
    pub to_folder: usize,
    /// The transactions that are damaged, or differ on the two sides, each with what is wrong.
    pub faults: Vec<(String, String)>,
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
        let (files, first) = (self.folder.join("ledger"), self.log.page(0, Page::BULK)?);
        let (mut own, mut done) = (ids_in(&files)?, Exchanged::default());
        let (total, mut seen) = (own.len() + usize::try_from(first.head).unwrap_or(0), 0);
        let mut step = |count| {
            seen += count;
            (self.progress)(seen.min(total.saturating_sub(1)), total);
        };
        let (head, mut numbers) = (first.head, 0);
        pages(self.log, (0, first), |rows| {
            step(rows.len());
            for (number, row) in rows {
                numbers += i64::from(number <= head);
                self.compare(&row, own.remove(&row.id), &mut done)?;
            }
            Ok(true)
        })?;
        if numbers < head && self.downloads {
            done.faults.push((
                "the database".into(),
                format!("it has lost {} transactions", head - numbers),
            ));
        }
        if done.to_folder > 0 {
            rustix::fs::sync();
        }
        let (mut new, mut bytes) = (Vec::new(), 0);
        for (id, left) in own.iter().zip((0..own.len()).rev()).filter(|_| self.uploads) {
            match folder::read(&files, id).1 {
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

    /// Forgotten text is taken out of either side, whichever way the rest goes.
    fn compare(&self, row: &Row, has_file: bool, done: &mut Exchanged) -> Result<()> {
        let files = self.folder.join("ledger");
        let ours = has_file.then(|| folder::read(&files, &row.id).1);
        let mut fault = |why: String| done.faults.push((row.id.clone(), why));
        match (ours, row.decode()) {
            (Some(Ok(ours)), Ok(theirs)) if ours.fingerprint() == theirs.fingerprint() => {}
            (Some(Ok(ours)), Ok(theirs)) if (self.has_forgotten)(&theirs, &ours) => {
                self.download(row, done)?
            }
            (Some(Ok(ours)), Ok(theirs)) if !(self.has_forgotten)(&ours, &theirs) => {
                fault("the folder and the database have it differently".into());
            }
            (Some(Ok(ours)), theirs) if !theirs.as_ref().is_err_and(crate::Fault::is_newer) => {
                self.log.add(Addition {
                    edited: &[Row::of(&ours, ours.encode())],
                    ..Addition::default()
                })?;
                done.to_database += 1;
            }
            (_, Ok(_)) if self.downloads => self.download(row, done)?,
            (_, Ok(_)) => {}
            (_, Err(cause)) => fault(format!("in the database, {cause}")),
        }
        Ok(())
    }

    /// One sync of the disk at the end does for all.
    fn download(&self, row: &Row, done: &mut Exchanged) -> Result<()> {
        let (draft, target) =
            (self.folder.join("local/draft-sync"), file_of(&self.folder.join("ledger"), &row.id));
        let written = fs::write(&draft, &row.text)
            .and_then(|()| fs::create_dir_all(target.with_file_name("")))
            .and_then(|()| fs::rename(&draft, &target));
        done.to_folder += 1;
        written.map_err(Error::io("write", &target))
    }
}
