//! Keeping an index up with a log.

use std::sync::mpsc;

use rusqlite::Connection;

use crate::fill::{Filler, Projection, Rows};
use crate::ledger::Progress;
use crate::log::{Log, Page, Row};
use crate::transaction::{Fault, Transaction};
use crate::{History, Result};

/// What a first look asks for, which is enough for an index that is not far behind.
pub(crate) const GLANCE: usize = 128 << 10;

/// How far an index has come in a log.
#[derive(Default)]
pub(crate) struct Cursor {
    pub number: i64,
    rewrites: i64,
    /// The id at that number. A database that has gone back to a backup has another, or none.
    anchor: Option<String>,
}

impl Cursor {
    pub fn of(db: &Connection) -> Result<Self> {
        let mut query = db.prepare_cached("SELECT number, rewrites, anchor FROM state")?;
        let (number, rewrites, anchor) = query.query_row([], |row| row.try_into())?;
        Ok(Self { number, rewrites, anchor })
    }

    /// Returns whether a page goes on from all that the index has.
    pub fn leads_to(&self, page: &Page) -> bool {
        self.number == 0
            || self.number <= page.head
                && (self.rewrites, &self.anchor) == (page.rewrites, &page.anchor)
    }

    /// Returns whether a page's log lacks some of what the index has, and not for having forgotten it.
    pub fn is_past(&self, page: &Page) -> bool {
        self.number > page.head
            || self.rewrites > page.rewrites
            || page.anchor.is_some() && self.anchor != page.anchor && self.anchor.is_some()
    }

    /// Moves on past rows that the index has added itself.
    pub fn pass(db: &Connection, rows: &[Row]) -> Result<()> {
        let mut update = db.prepare_cached("UPDATE state SET number = number + ?, anchor = ?")?;
        update.execute((rows.len(), rows.last().map(|row| &row.id)))?;
        Ok(())
    }
}

impl Row {
    pub(crate) fn of(transaction: &Transaction, bytes: Vec<u8>) -> Self {
        Self { id: transaction.id.clone(), text: String::from_utf8(bytes).expect("JSON is text") }
    }

    pub(crate) fn decode(&self) -> Result<Transaction, Fault> {
        Transaction::decode_at(self.text.as_bytes(), &self.id)
    }
}

/// Hands on each page after a number, from one that has been fetched up to that one's head, for as
/// long as `each` says to.
pub(crate) fn pages(
    log: &dyn Log,
    (mut after, first): (i64, Page),
    mut each: impl FnMut(Vec<(i64, Row)>) -> Result<bool>,
) -> Result<()> {
    let (mut rows, mut is_bulk) = (first.rows, false);
    loop {
        after = rows.last().map_or(after + if is_bulk { Page::ROWS } else { 0 }, |row| row.0);
        if !each(rows)? || after >= first.head {
            return Ok(());
        }
        (rows, is_bulk) = (log.page(after, Page::BULK)?.rows, true);
    }
}

/// Returns whether each of a log's rows up to a number is there, sound, and as the index has it.
pub(crate) fn agrees(db: &Connection, log: &dyn Log, last: i64) -> Result<bool> {
    let mut same = 0;
    pages(log, (0, log.page(0, Page::BULK)?), |rows| {
        for (_, row) in rows.iter().filter(|row| row.0 <= last) {
            let known = History(db).fingerprint(&row.id)?;
            same += i64::from(row.decode().is_ok_and(|now| Some(now.fingerprint()) == known));
        }
        Ok(true)
    })?;
    Ok(same == last)
}

/// Brings an index up to the head of a page that goes on from it. The caller holds the lock and a
/// transaction.
pub(crate) fn follow<P: Projection>(
    db: &Connection,
    log: &dyn Log,
    first: Page,
    progress: Progress<'_>,
) -> Result<()> {
    let mut cursor = Cursor::of(db)?;
    let (start, head, rewrites) = (cursor.number, first.head, first.rewrites);
    if start >= head {
        return Ok(());
    }
    let (mut filler, count) =
        (Filler::<P>::new(db)?, |number: i64| usize::try_from(number - start).unwrap_or(0));
    let lost = |filler: &Filler<'_, P>, from: i64, to: i64| {
        let fault = Fault::Damaged(format!(
            "the database has lost its transactions {from} to {to}; restore it, or sync to the folder and back"
        ));
        if from > to { Ok(()) } else { filler.add_fault(&format!("number-{from}"), 0, &fault) }
    };
    std::thread::scope(|threads| {
        let is_near = first.rows.last().is_some_and(|row| row.0 >= head);
        let (sender, chunks) = mpsc::sync_channel(2);
        let read = move || {
            let parse = |(number, row): (i64, Row)| {
                (number, row.decode().and_then(|read| Rows::of::<P>(&read)), row.id)
            };
            let send = |rows: Vec<_>| {
                Ok(sender.send(Ok(rows.into_iter().map(parse).collect::<Vec<_>>())).is_ok())
            };
            _ = pages(log, (start, first), send).map_err(|error| sender.send(Err(error)));
        };
        if is_near {
            read()
        } else {
            _ = threads.spawn(read)
        }
        for chunk in chunks {
            for (number, read, id) in chunk? {
                lost(&filler, cursor.number + 1, number - 1)?;
                match read {
                    Ok(rows) => filler.add(rows, 0)?,
                    Err(fault) => filler.add_fault(&id, 0, &fault)?,
                }
                (cursor.number, cursor.anchor) = (number, Some(id));
            }
            if !is_near {
                progress(count(cursor.number.min(head - 1)), count(head));
            }
        }
        filler.flush()
    })?;
    progress(count(head), count(head));
    if cursor.number < head {
        lost(&filler, cursor.number + 1, head)?;
        (cursor.number, cursor.anchor) = (head, None);
    }
    let mut update = db.prepare_cached("UPDATE state SET number = ?, rewrites = ?, anchor = ?")?;
    update.execute((cursor.number, rewrites, cursor.anchor))?;
    Ok(())
}
