//! Measures Warrant beside its peers, and as its ledger grows. `bench/run` builds and starts it.
//!
//! [`data`] makes the records, [`warrant`], [`agent`] and [`peers`] turn calls into probes,
//! [`harness`] times them, and [`tables`] holds the rows and their targets. Only Linux is supported.

mod agent;
mod data;
mod harness;
mod peers;
mod tables;
mod warrant;

use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::RangedU64ValueParser;

/// Measure Warrant, and print Markdown tables. A missed target exits 0, and a wrong answer 1.
#[derive(Parser)]
struct Options {
    /// The `warrant` binary to measure
    #[arg(long, value_name = "FILE")]
    warrant: PathBuf,
    /// Where to keep seeded data. Ledgers are reused by later runs
    #[arg(long, value_name = "FOLDER")]
    scratch: PathBuf,
    /// Where the peers are installed. One that is absent is not measured
    #[arg(long, value_name = "FOLDER")]
    peers: PathBuf,
    /// Run only the rows whose names hold one of these, such as `peers/,growth/search`
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    rows: Vec<String>,
    /// Ledger sizes for the growth and rebuild tables
    #[arg(
        long,
        value_name = "RECORDS",
        value_delimiter = ',',
        default_value = "10000,100000,1000000",
        value_parser = RangedU64ValueParser::<usize>::new().range(10_000..=5_000_000),
    )]
    sizes: Vec<usize>,
    /// Samples for each median. Slow calls get fewer
    #[arg(long, default_value_t = 41, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// The command line of AITP v5's MCP server, with absolute paths. It must not fork the server
    #[arg(last = true, value_name = "AITP_COMMAND")]
    aitp: Vec<String>,
}

impl Options {
    fn wants(&self, row: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|part| row.contains(part))
    }
}

fn main() -> Result<()> {
    if let Some(reported) = harness::peak::report_if_asked() {
        return reported;
    }
    let mut options = Options::parse();
    options.warrant = options.warrant.canonicalize().context("cannot find the binary")?;
    options.scratch = path::absolute(&options.scratch)?;
    options.peers = path::absolute(&options.peers)?;
    options.sizes.sort_unstable();
    options.sizes.dedup();
    tables::print(&options)
}
