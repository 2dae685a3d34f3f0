//! Moving a ledger between its folder and a database.

use std::fs;
use std::path::Path;

use serde::Serialize;
use warrant_ledger::{Error as LedgerError, Exchange, Ledger, Transaction, write_atomically};
use warrant_store::{Config, Store};

use super::FORGOTTEN;
use crate::graph::Standings;
use crate::model::choices;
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
    pub copied: warrant_ledger::Exchanged,
}

fn has_forgotten(one: &Transaction, other: &Transaction) -> bool {
    let count =
        |own: &Transaction| String::from_utf8_lossy(&own.encode()).matches(FORGOTTEN).count();
    count(one) > count(other)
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
        if !leaves {
            store.migrate(Store::SCHEMA).and_then(|()| store.enter())?;
        }
        let exchange = Exchange {
            folder: &own,
            log: &*store.log(),
            uploads: !leaves,
            downloads: self.to != Some(Side::Database),
            has_forgotten,
            progress: &|done, total| caller.observer.progress("copying", done, total),
        };
        let (copied, file) = (exchange.run()?, Config::file(root));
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
