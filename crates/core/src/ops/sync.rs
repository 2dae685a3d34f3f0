//! Moving a ledger between its folder and a database.

use std::fs;
use std::path::Path;

use serde::Serialize;
use warrant_ledger::{
    Error as LedgerError, Exchange, Exchanged, Ledger, Transaction, write_atomically,
};
use warrant_store::{Config, Store};

use crate::graph::Standings;
use crate::model::{Kind, choices};
use crate::{Caller, Error, Result};

choices! {
    Side { Database, Folder, }
}

/// Copy what either side lacks to it. The ledger is then kept in the database, unless it goes `to`
/// the folder.
#[derive(Default)]
pub struct SyncLedger {
    /// Copy only this way.
    pub to: Option<Side>,
    /// The database's URL, which the workspace is to name without its password.
    pub url: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Synced {
    /// The workspace's id in the database.
    pub id: String,
    pub database: String,
    /// Where the ledger is kept now, and whether that has changed.
    pub store: Side,
    pub moved: bool,
    #[serde(flatten)]
    pub copied: Exchanged,
}

fn rewrote(transaction: &Transaction) -> Vec<String> {
    let tombstones =
        transaction.changes.iter().filter(|change| change.kind.parse() == Ok(Kind::Tombstone));
    let named =
        tombstones.filter_map(|change| change.fields.get("transactions")?.as_array()).flatten();
    named.filter_map(|id| id.as_str().map(Into::into)).collect()
}

fn exchange(own: &Path, store: &Store, to: Option<Side>, caller: &Caller) -> Result<Exchanged> {
    let (uploads, downloads) = (to != Some(Side::Folder), to != Some(Side::Database));
    let progress = &|done, total| caller.observer.progress("copying", done, total);
    Ok(Exchange { folder: own, log: &*store.log(), uploads, downloads, rewrote, progress }.run()?)
}

impl SyncLedger {
    /// It takes a root, as a workspace that is about to move cannot be opened.
    pub fn run(self, root: &Path, caller: &Caller) -> Result<Synced> {
        let own = root.join(".warrant");
        let _lock = Ledger::<Standings>::at(&own, None).take_lock()?;
        let (known, leaves) = (Config::read(root)?, self.to == Some(Side::Folder));
        let url = self.url.as_deref().or(caller.database.as_deref());
        if known.is_none() && (leaves || url.is_none()) {
            let hint = "to move it to a database, name that with --store URL, or in WARRANT_STORE";
            return Err(Error::refused("this workspace's ledger is in its folder", hint));
        }
        let fresh = Config::fresh(self.url.as_deref())?;
        let config = known.clone().unwrap_or(fresh.clone());
        let store = Store::open(&config, url)?;
        // The ledger is wherever the workspace has looked for it so far.
        let earlier =
            known.as_ref().and_then(|known| Store::open(known, caller.database.as_deref()).ok());
        let earlier = earlier.filter(|earlier| earlier.place() != store.place());
        let source = if leaves { Some(&store) } else { earlier.as_ref() };
        let was_closed = source
            .map(|source| source.expect_ready().and_then(|()| source.close(true)))
            .transpose()?;
        let copy = || {
            let fetched = source
                .map(|source| exchange(&own, source, Some(Side::Folder), caller))
                .transpose()?;
            if let Some(fetched) = fetched.filter(|fetched| leaves || !fetched.faults.is_empty()) {
                return Ok(fetched);
            }
            store.migrate(Store::SCHEMA)?;
            known.is_none().then(|| expect_first(&own, &store)).transpose()?;
            store.enter()?;
            source.map(|_| store.close(false)).transpose()?;
            exchange(&own, &store, self.to, caller)
        };
        let (copied, file): (Result<_>, _) = (copy(), Config::file(root));
        if was_closed == Some(false)
            && !copied.as_ref().is_ok_and(|copied| copied.faults.is_empty())
        {
            source.map(|source| source.close(false)).transpose()?;
        }
        let copied = copied?;
        let moved = copied.faults.is_empty() && (leaves || known.is_none());
        if moved && leaves {
            fs::remove_file(&file).map_err(LedgerError::io("remove", &file))?;
        } else if copied.faults.is_empty()
            && (moved || fresh.url.is_some() && fresh.url != config.url)
        {
            write_atomically(&file, config.at(fresh.url).text().as_bytes())?;
        }
        let side = if file.exists() { Side::Database } else { Side::Folder };
        Ok(Synced {
            id: store.id().into(),
            database: store.place().into(),
            store: side,
            moved,
            copied,
        })
    }
}

/// Refuses to make a second workspace of a ledger that a clone has moved to this database already.
fn expect_first(own: &Path, store: &Store) -> Result<()> {
    let ids = Ledger::<Standings>::at(own, Some(store.log())).copies()?;
    let Some(other) = ids.first().map(|id| store.other_with(id)).transpose()?.flatten() else {
        return Ok(());
    };
    let hint = format!(
        "to join it, pull the commit that has {0}, or put `workspace = \"{other}\"` there; for a separate ledger, put another name there. Then sync again",
        Config::FILE
    );
    Err(Error::refused(format!("this ledger is in {} already", store.place()), hint))
}
