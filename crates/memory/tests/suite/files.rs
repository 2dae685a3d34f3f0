//! What a store in a file leaves on the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use warrant_memory::{Item, Store};

use crate::behaviour::{self, Shelf, at, item};
use crate::new_file;

#[tokio::test]
async fn expired_items_are_deleted() {
    let (address, _folder) = new_file();
    behaviour::expired_items_are_deleted(address).await;
}

#[tokio::test]
async fn racing_stores_agree() {
    for _ in 0..10 {
        let (address, _folder) = new_file();
        behaviour::racing_stores_agree(address).await;
    }
}

#[tokio::test]
async fn files_are_private() {
    let (address, folder) = new_file();
    let shelf = Shelf::at(address).await;
    shelf.add([item("a", "", 0)]).await;
    let paths = ["state", "state/memory.db", "state/memory.db-wal", "state/memory.db-shm"];
    let mode = |path| folder.path().join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(paths.map(mode), [0o700, 0o600, 0o600, 0o600]);
}

#[tokio::test]
async fn expired_text_leaves_the_file() {
    let (address, folder) = new_file();
    let holds_it = || {
        let files = fs::read_dir(folder.path().join("state")).unwrap();
        files
            .map(|file| fs::read(file.unwrap().path()).unwrap())
            .any(|bytes| String::from_utf8_lossy(&bytes).contains("marzipan"))
    };
    let old = Item { expires: Some(Timestamp::UNIX_EPOCH), ..item("a", "marzipan", 0) };
    Shelf::at(address.clone()).await.add([old]).await;
    assert!(holds_it());
    Store::open(address).await.unwrap().get("other", "", at(0)).await.unwrap();
    assert!(!holds_it());
}

#[tokio::test]
async fn another_kind_of_file_is_refused_and_kept() {
    let (address, folder) = new_file();
    let path = folder.path().join("state/memory.db");
    fs::create_dir(folder.path().join("state")).unwrap();
    fs::write(&path, "my notes").unwrap();
    let error = Store::open(address).await.err().unwrap().to_string();
    assert!(error.contains("memory.db: file is not a database; check"), "{error}");
    assert_eq!(fs::read_to_string(path).unwrap(), "my notes");
}
