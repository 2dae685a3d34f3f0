//! `init` and `sync`: where a workspace's ledger is kept.

use std::path::Path;

use clap::Args;
use serde_json::json;
use warrant_core::ops::{Side, SyncLedger, Synced};
use warrant_core::{Error, Result, Workspace, text};
use warrant_runtime::{Report, Runs, Status};
use warrant_store::{Config, Store};
use warrant_work::refusal;

use super::{Global, choice};
use crate::{environment, terminal};

#[derive(Args)]
pub struct InitArgs {
    /// Keep the ledger in this PostgreSQL database, and name that, without its password, in a committed file [default: `WARRANT_STORE`, which is not named]
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// A usage error would print its password.
    #[arg(hide = true, conflicts_with = "store")]
    url: Option<String>,
}

impl InitArgs {
    pub fn run(mut self, global: &Global) -> Result<()> {
        self.store = self.store.or(self.url);
        let root = global.start()?;
        let (outer, created) =
            (root.parent().and_then(Workspace::root_of), Workspace::init(&root)?);
        let (caller, mut store) = (global.caller()?, None);
        let url = self.store.as_deref().or(caller.database.as_deref());
        if let Some(config) = Config::read(&root)? {
            let own = store.insert(Store::open(&config, url)?);
            own.migrate(Store::SCHEMA).and_then(|()| own.expect_ready())?;
        } else if url.is_some() {
            if root.join(".warrant/ledger").read_dir().is_ok_and(|mut all| all.next().is_some()) {
                return Err(Error::refused(
                    "this workspace has a ledger in its folder",
                    "move that to the database with `warrant sync`",
                ));
            }
            // A workspace that failed to be shared must not be taken for one that is.
            SyncLedger { to: None, url: self.store.clone() }.run(&root, &caller).inspect_err(
                |_| _ = created.then(|| std::fs::remove_dir_all(root.join(".warrant"))),
            )?;
            store = Store::of(&root, url)?;
        }
        terminal::say(|out| {
            let place = outer.iter().filter(|_| created);
            place.for_each(|place| {
                out.line(format_args!(
                    "This is inside the workspace {}, and apart from it.",
                    place.display()
                ))
            });
        });
        if global.json {
            let mut reply = json!({"root": root, "created": created});
            store.inspect(|store| {
                (reply["id"], reply["database"]) = (store.id().into(), store.place().into())
            });
            return terminal::data(&format!("{reply}\n"));
        }
        terminal::say(|out| {
            out.line(match created {
                true => "Made .warrant/ here; commit it with your work. Next: `warrant intent add TITLE`.",
                false => "This is a workspace already.",
            });
            store.inspect(|store| {
                out.line(format_args!("Its ledger is in the database at {}.", store.place()))
            });
        });
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  warrant sync --store postgres://db.example/lab        # move the ledger there
  warrant sync                                          # give each side what it lacks
  warrant sync --to folder                              # move it back

The exit status is 1 if a transaction is damaged or differs on the two sides. The ledger then stays where it was.")]
pub struct SyncArgs {
    /// Copy only this way, and keep the ledger there from now on [default: copy both ways, and keep it in the database]
    #[arg(long, value_name = "SIDE", value_parser = choice::<Side>())]
    to: Option<Side>,
    /// The database, which is named without its password in a committed file [default: `WARRANT_STORE`, or the one that is named]
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// A usage error would print its password.
    #[arg(hide = true, conflicts_with = "store")]
    url: Option<String>,
}

impl SyncArgs {
    pub fn run(mut self, global: &Global) -> Result<bool> {
        self.store = self.store.or(self.url);
        let (root, caller) = (Workspace::expect_root(&global.start()?)?, global.caller()?);
        let url = self.store.as_deref().or(caller.database.as_deref());
        match (Config::read(&root)?, self.to) {
            (None, _) if url.is_some() => expect_no_work(&root, None)?,
            (Some(config), Some(Side::Folder)) => {
                expect_no_work(&root, Some(Store::open(&config, url)?))?
            }
            (Some(config), _) if self.store.is_some() => {
                let (old, new) = (
                    Store::open(&config, caller.database.as_deref()).ok(),
                    Store::open(&config, url)?,
                );
                old.filter(|old| old.place() != new.place())
                    .map(|old| expect_no_work(&root, Some(old)))
                    .transpose()?;
            }
            _ => {}
        }
        let synced = SyncLedger { to: self.to, url: self.store }.run(&root, &caller)?;
        if global.json {
            terminal::data(&format!("{}\n", json!(synced)))?;
        } else {
            tell(&synced);
        }
        Ok(synced.copied.faults.is_empty())
    }
}

/// Runs do not move with the ledger, and a job whose run was left behind would repeat its writes.
fn expect_no_work(root: &Path, store: Option<Store>) -> Result<()> {
    let runs = Runs::of(&environment::state()?, root, &environment::variables(), store);
    let is_open = |run: &Report| match (&run.work, &run.queue, &run.error) {
        (None, None, _) => false,
        (work, _, Some(error)) if run.status == Status::Failed => {
            work.is_some() && error.is_outage()
        }
        _ => !run.status.is_final(),
    };
    let open = runs.list(false, 0).map_err(refusal)?.flatten().find(is_open);
    runs.store.iter().try_for_each(Store::expect_near)?;
    open.map_or(Ok(()), |run| {
        let hint = format!("let it finish, or run `warrant agent cancel {}`", run.name());
        Err(Error::refused(
            format!("run {} is {}, and would stay behind", run.name(), run.status),
            hint,
        ))
    })
}

fn tell(Synced { database, store, moved, copied, .. }: &Synced) {
    terminal::say(|out| {
        let [up, down] =
            [copied.to_database, copied.to_folder].map(|count| text::count(count, "transaction"));
        out.line(format_args!(
            "Copied {up} to the database at {database}, and {down} to .warrant/ledger."
        ));
        if let lost @ 1.. = copied.lost {
            out.line(format_args!("Rows have been deleted from the database: {lost}. Only a backup or a folder has those."));
        }
        for (id, why) in copied.faults.iter().take(20) {
            out.line(format_args!("{}: {}", text::line(id, 100), text::line(why, 300)));
        }
        match (store, moved) {
            _ if !copied.faults.is_empty() => out.line(format_args!("The ledger stays in the {store}. Restore or delete what is damaged, then sync again.")),
            (_, true) => out.line(format_args!("The ledger is in the {store} now. Commit .warrant/, so that every clone follows.")),
            _ => {}
        }
    });
}
