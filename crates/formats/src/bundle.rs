//! A whole ledger in one file: a header, each transaction on a line, and their count.

use std::io::Write;

use serde::{Deserialize, Serialize};
use warrant_core::ops::Adopted;
use warrant_core::{Result, Transaction, Workspace};

use crate::lines::Lines;
use crate::{Export, write_line};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    warrant_export: u64,
}

/// Its absence shows that a file was cut short.
#[derive(Serialize, Deserialize)]
struct Footer {
    transactions: usize,
}

pub(crate) fn export(workspace: &mut Workspace, out: &mut impl Write) -> Result<Export> {
    write_line(out, &Header { warrant_export: VERSION })?;
    let mut count = 0;
    let damaged = workspace.transactions(|transaction| {
        count += 1;
        write_line(out, &transaction)
    })?;
    write_line(out, &Footer { transactions: count })?;
    Ok(Export { count, damaged, ..Export::default() })
}

pub(crate) fn is_bundle(lines: &Lines) -> bool {
    lines.iter().next().is_some_and(|(_, line)| serde_json::from_str::<Header>(line).is_ok())
}

pub(crate) fn import(workspace: &mut Workspace, lines: &Lines) -> Result<Adopted> {
    const UPGRADE: &str = "install the latest Warrant with `cargo install`, as its README says";
    let all: Vec<_> = lines.iter().collect();
    let ((first, header), (last, footer)) = (all[0], all[all.len() - 1]);
    if lines.parse::<Header>(first, header)?.warrant_export > VERSION {
        return Err(lines.refuse(first, "this export is newer than this program", UPGRADE));
    }
    let count = serde_json::from_str::<Footer>(footer).ok().map(|footer| footer.transactions);
    let Some(body) = all.get(1..all.len() - 1).filter(|body| Some(body.len()) == count) else {
        return Err(lines.refuse(last, "the export is not whole", "export the ledger again"));
    };
    let decode = |&(number, line): &(usize, &str)| {
        Transaction::decode(line.as_bytes()).map_err(|fault| {
            let hint = if fault.is_newer() { UPGRADE } else { "export the ledger again" };
            lines.refuse(number, format!("this is no sound transaction: {fault}"), hint)
        })
    };
    body.iter().try_for_each(|line| decode(line).map(drop))?;
    workspace.adopt(body.len(), || body.iter().map(decode))
}
