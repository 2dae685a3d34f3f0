//! Warrant beside its peers.

use anyhow::{Context, Result};

use super::cells::{self, count, figure, millis, times, verdict};
use crate::Options;
use crate::harness::{Probe, Sandbox, medians};
use crate::peers::{Peer, SIZE, aitp, beads, chainlink, memory, task_master};
use crate::warrant::{Call, Workspace};

const BRIEFS: [(&str, Call); 2] =
    [("peers/brief-bytes", Call::Brief), ("peers/brief-scoped-bytes", Call::ScopedBrief)];
const BRIEF_BYTES: usize = 4096;
const TOOLS: &str = "peers/tools-list";
const MOST_TOOLS: usize = 10;
const TOOLS_BYTES: usize = 6000;

type PeerProbe = fn(Sandbox, &Options) -> Result<Probe>;

struct Row {
    name: &'static str,
    ours: fn(&Workspace) -> Result<Probe>,
    peer: Peer,
    /// `None` if there is no way to measure the peer.
    theirs: Option<PeerProbe>,
    /// How many times faster than this peer Warrant must be.
    factor: Option<f64>,
    /// The most CPU time, in milliseconds, for when there is no ratio to judge by.
    guide: f64,
}

/// Writes come last, so that every read finds the ledger as it was seeded.
const ROWS: &[Row] = &[
    Row {
        name: "peers/brief/process",
        ours: |warrant| Ok(warrant.process(Call::Brief)),
        peer: aitp::PEER,
        theirs: Some(aitp::brief),
        factor: Some(500.0),
        guide: 12.0,
    },
    Row {
        name: "peers/brief-scoped/process",
        ours: |warrant| Ok(warrant.process(Call::ScopedBrief)),
        peer: aitp::PEER,
        theirs: None,
        factor: Some(500.0),
        guide: 12.0,
    },
    Row {
        name: "peers/drift/process",
        ours: |warrant| Ok(warrant.process(Call::Drift)),
        peer: aitp::PEER,
        theirs: None,
        factor: None,
        guide: 100.0,
    },
    Row {
        name: "peers/start/mcp",
        ours: |warrant| Ok(warrant.server().start_probe()),
        peer: aitp::PEER,
        theirs: Some(|sandbox, options| Ok(aitp::start(sandbox, options))),
        factor: Some(20.0),
        guide: 5.0,
    },
    Row {
        name: "peers/next/mcp",
        ours: |warrant| warrant.mcp(Call::Next),
        peer: task_master::PEER,
        theirs: Some(|sandbox, _| task_master::next(sandbox)),
        factor: Some(20.0),
        guide: 1.4,
    },
    Row {
        name: "peers/search/mcp",
        ours: |warrant| warrant.mcp(Call::SearchRare),
        peer: memory::PEER,
        theirs: Some(|sandbox, _| memory::search(sandbox)),
        factor: Some(20.0),
        guide: 0.8,
    },
    Row {
        name: "peers/next/process/beads",
        ours: |warrant| Ok(warrant.process(Call::Next)),
        peer: beads::PEER,
        theirs: Some(|sandbox, _| beads::next(sandbox)),
        factor: Some(10.0),
        guide: 5.0,
    },
    Row {
        name: "peers/next/process/chainlink",
        ours: |warrant| Ok(warrant.process(Call::Next)),
        peer: chainlink::PEER,
        theirs: Some(|sandbox, _| chainlink::next(&sandbox)),
        factor: Some(10.0),
        guide: 5.0,
    },
    Row {
        name: "peers/search/process",
        ours: |warrant| Ok(warrant.process(Call::SearchRare)),
        peer: chainlink::PEER,
        theirs: Some(|sandbox, _| chainlink::search(&sandbox)),
        factor: Some(2.0),
        guide: 2.5,
    },
    Row {
        name: "peers/write/mcp/aitp",
        ours: |warrant| warrant.mcp(Call::Write),
        peer: aitp::PEER,
        theirs: Some(aitp::write),
        factor: Some(1.0),
        guide: 1.0,
    },
    Row {
        name: "peers/write/mcp/memory",
        ours: |warrant| warrant.mcp(Call::Write),
        peer: memory::PEER,
        theirs: Some(|sandbox, _| memory::write(sandbox)),
        factor: Some(1.0),
        guide: 1.0,
    },
    Row {
        name: "peers/write/process",
        ours: |warrant| Ok(warrant.process(Call::Write)),
        peer: chainlink::PEER,
        theirs: Some(|sandbox, _| chainlink::write(&sandbox)),
        factor: Some(1.0),
        guide: 2.5,
    },
];

pub fn names() -> Vec<String> {
    let sizes = BRIEFS.iter().map(|(name, _)| *name).chain([TOOLS]);
    sizes.chain(ROWS.iter().map(|row| row.name)).map(Into::into).collect()
}

pub fn print(options: &Options) -> Result<()> {
    let warrant = Workspace::warm(options, SIZE)?;
    cells::heading(
        &format!("Beside the peers, at {} records", count(SIZE)),
        "Median CPU time in ms, with wall time in brackets. The ratio is the peer's CPU time over \
         Warrant's. A guide time stands in where the peer that sets the target is not measured.",
        &["Row", "Warrant", "Peer", "Ratio", "Target", "Result"],
    );
    for (name, call) in BRIEFS.into_iter().filter(|(name, _)| options.wants(name)) {
        let bytes = warrant.process(call)().context(name)?.bytes;
        cells::row(&[
            name.into(),
            format!("{} bytes", count(bytes)),
            String::new(),
            String::new(),
            format!("{} bytes", count(BRIEF_BYTES)),
            verdict(bytes <= BRIEF_BYTES),
        ]);
    }
    if options.wants(TOOLS) {
        print_tools(&warrant, options).context(TOOLS)?;
    }
    let mut rows = ROWS.iter().filter(|row| options.wants(row.name));
    rows.try_for_each(|row| print_times(row, &warrant, options).context(row.name))
}

fn print_times(row: &Row, warrant: &Workspace, options: &Options) -> Result<()> {
    let mut probes = vec![(row.ours)(warrant)?];
    if let Some(theirs) = row.theirs
        && let Some(sandbox) = row.peer.sandbox(options)?
    {
        probes.push(theirs(sandbox, options)?);
    }
    let measured = medians(probes, options.samples)?;
    let (ours, theirs) = (measured[0], measured.get(1).copied());
    let ratio = theirs.map(|theirs| theirs.cpu.div_duration_f64(ours.cpu));
    let (target, met) = match ratio.zip(row.factor) {
        Some((ratio, factor)) => (format!("{factor}x"), ratio >= factor),
        None => (format!("{} ms (guide)", row.guide), millis(ours.cpu) <= row.guide),
    };
    cells::row(&[
        row.name.into(),
        times(ours),
        format!("{}: {}", row.peer.name, theirs.map_or("not measured".into(), times)),
        ratio.map(|ratio| format!("{}x", figure(ratio))).unwrap_or_default(),
        target,
        verdict(met),
    ]);
    Ok(())
}

fn print_tools(warrant: &Workspace, options: &Options) -> Result<()> {
    let describe = |(tools, bytes)| format!("{tools} tools, {} bytes", count(bytes));
    let (tools, bytes) = warrant.server().tools()?;
    let theirs = match task_master::PEER.sandbox(options)? {
        Some(sandbox) => describe(task_master::server(sandbox)?.tools()?),
        None => "not measured".into(),
    };
    cells::row(&[
        TOOLS.into(),
        describe((tools, bytes)),
        format!("{}: {theirs}", task_master::PEER.name),
        String::new(),
        describe((MOST_TOOLS, TOOLS_BYTES)),
        verdict(tools <= MOST_TOOLS && bytes <= TOOLS_BYTES),
    ]);
    Ok(())
}
