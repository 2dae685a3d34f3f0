//! Chainlink, an issue tracker with one database file.

use anyhow::Result;
use rusqlite::{Connection, params};

use super::{CREATED, Peer, SIZE};
use crate::data::{records, words};
use crate::harness::{Expect, Probe, Sandbox};

pub const PEER: Peer = Peer { name: "Chainlink", program: Some("chainlink/bin/chainlink") };

pub fn next(sandbox: &Sandbox) -> Result<Probe> {
    seed(sandbox)?;
    Ok(sandbox.probe(|| ["next"], Expect::text("Next: #")))
}

pub fn search(sandbox: &Sandbox) -> Result<Probe> {
    seed(sandbox)?;
    Ok(sandbox.probe(|| ["search".into(), words::rare()], Expect::text("Found ")))
}

pub fn write(sandbox: &Sandbox) -> Result<Probe> {
    seed(sandbox)?;
    let arguments = || {
        let (title, detail) = words::fresh();
        ["create".into(), title, "-d".into(), detail]
    };
    Ok(sandbox.probe(arguments, Expect::text("Created issue #")))
}

fn seed(sandbox: &Sandbox) -> Result<()> {
    sandbox.run(["init"])?;
    let mut db = Connection::open(sandbox.path("work/.chainlink/issues.db"))?;
    let db = db.transaction()?;
    for record in records::all(SIZE) {
        let id = record.number + 1;
        let (status, closed) =
            if record.is_open() { ("open", None) } else { ("closed", Some(CREATED)) };
        let priority = record.priority_name();
        db.prepare_cached(
            "INSERT INTO issues(id, title, description, status, priority, closed_at, created_at,
             updated_at) VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)",
        )?
        .execute(params![
            id,
            record.title,
            record.detail,
            status,
            priority,
            closed,
            CREATED
        ])?;
        for blocker in record.blockers() {
            db.prepare_cached("INSERT INTO dependencies(blocker_id, blocked_id) VALUES(?, ?)")?
                .execute([blocker + 1, id])?;
        }
    }
    Ok(db.commit()?)
}
