//! The same calls on larger and larger ledgers.

use anyhow::{Context, Result};

use super::cells::{self, count, figure, millis, times, verdict};
use crate::Options;
use crate::harness::{Probe, medians};
use crate::warrant::{Call, Workspace};

/// The most that a call may cost at 100,000 records, as a multiple of its cost at 10,000.
const MOST_GROWTH: f64 = 2.0;
/// The CPU time, in milliseconds, that a call must stay under at 1,000,000 records.
const CEILING: f64 = 50.0;

/// The write comes last, so that every read finds the ledger as it was seeded.
const CALLS: &[(&str, Call)] = &[
    ("show-job", Call::ShowJob),
    ("show-claim", Call::ShowClaim),
    ("next", Call::Next),
    ("search-rare", Call::SearchRare),
    ("search-common", Call::SearchCommon),
    ("search-pair", Call::SearchPair),
    ("brief-scoped", Call::ScopedBrief),
    ("write", Call::Write),
];

type Route = fn(&Workspace, Call) -> Result<Probe>;

const ROUTES: [(&str, Route); 2] =
    [("process", |warrant, call| Ok(warrant.process(call))), ("mcp", Workspace::mcp)];

fn rows() -> impl Iterator<Item = (String, Call, Route)> {
    CALLS.iter().flat_map(|&(name, call)| {
        ROUTES.map(|(via, route)| (format!("growth/{name}/{via}"), call, route))
    })
}

pub fn names() -> Vec<String> {
    rows().map(|(name, ..)| name).collect()
}

pub fn print(options: &Options) -> Result<()> {
    let workspaces = options.sizes.iter().map(|&size| Workspace::warm(options, size));
    let workspaces = workspaces.collect::<Result<Vec<_>>>()?;
    let mut columns = vec!["Row".to_owned()];
    columns.extend(options.sizes.iter().copied().map(count));
    columns.push("100k/10k".into());
    columns.extend([format!("At most {MOST_GROWTH}x"), format!("Under {CEILING} ms at 1M")]);
    cells::heading(
        "Growth",
        "Median CPU time in ms at each number of records, with wall time in brackets.",
        &columns,
    );
    for (name, call, route) in rows().filter(|(name, ..)| options.wants(name)) {
        let probes = workspaces.iter().map(|warrant| route(warrant, call)).collect::<Result<_>>();
        let measured =
            probes.and_then(|all| medians(all, options.samples)).context(name.clone())?;
        let at = |size| Some(measured[options.sizes.binary_search(&size).ok()?].cpu);
        let ratio = at(100_000).zip(at(10_000)).map(|(large, small)| large.div_duration_f64(small));
        let judged = [
            ratio.map(|ratio| format!("{}x", figure(ratio))),
            ratio.map(|ratio| verdict(ratio <= MOST_GROWTH)),
            at(1_000_000).map(|cpu| verdict(millis(cpu) < CEILING)),
        ];
        let mut row = vec![name];
        row.extend(measured.iter().copied().map(times));
        row.extend(judged.map(|cell| cell.unwrap_or("not run".into())));
        cells::row(&row);
    }
    Ok(())
}
