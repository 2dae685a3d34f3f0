//! The rows, their targets, and the Markdown that reports them.

mod agents;
mod cells;
mod fleet;
mod growth;
mod hooks;
mod pages;
mod rebuild;
mod scale;
mod switch;
mod validate;
mod versus;

use anyhow::{Result, bail};

use crate::Options;

/// Measures the rows that were asked for, and prints each as soon as it is known.
pub fn print(options: &Options) -> Result<()> {
    let names = [
        versus::names(),
        growth::names(),
        rebuild::names(),
        switch::names(),
        validate::names(),
        hooks::names(),
        pages::names(),
        agents::names(),
        scale::names(),
        fleet::names(),
    ];
    let all = names.concat();
    if let Some(part) = options.rows.iter().find(|part| !all.iter().any(|n| n.contains(*part))) {
        bail!("no row's name holds {part:?}. The rows are:\n{}", all.join("\n"));
    }
    for (names, print) in names.iter().zip([
        versus::print,
        growth::print,
        rebuild::print,
        switch::print,
        validate::print,
        hooks::print,
        pages::print,
        agents::print,
        scale::print,
        fleet::print,
    ]) {
        if names.iter().any(|name| options.wants(name)) {
            print(options)?;
        }
    }
    Ok(())
}
