//! The stores that need no server. The others are in `tests/external`.

#[macro_use]
mod behaviour;
mod failures;
mod files;
mod model;

use tempfile::TempDir;
use warrant_memory::Address;

fn new_file() -> (Address, TempDir) {
    let folder = TempDir::new().unwrap();
    (Address::Sqlite(folder.path().join("state/memory.db")), folder)
}

behaves!(in_memory, (Address::InMemory, ()));
behaves!(sqlite, new_file());
