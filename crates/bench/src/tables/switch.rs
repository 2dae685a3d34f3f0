//! Switching from AITP v5: importing its store, and resuming a session of it.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

use super::cells::{self, count, figure, millis, times, verdict};
use crate::Options;
use crate::data::aitp;
use crate::harness::{Expect, Sandbox, medians};
use crate::peers::aitp as v5;

const RECORDS: usize = 10_000;
const IMPORT: (&str, Duration) = ("switch/import", Duration::from_secs(2));
const BRIEF: (&str, Duration) = ("switch/brief", Duration::from_millis(12));
const WRITE: &str = "switch/write";
const BRIEF_BYTES: usize = 4096;

pub fn names() -> Vec<String> {
    vec![IMPORT.0.into(), BRIEF.0.into(), WRITE.into()]
}

pub fn print(options: &Options) -> Result<()> {
    cells::heading(
        "Switching from AITP v5",
        &format!(
            "A v5 store of {} records, in the page cache, is imported into an empty workspace. The \
             brief is that of one session, and may have {BRIEF_BYTES} bytes. Times are of the \
             whole process, and targets are for wall time. The write is v5's `record_evidence` \
             over MCP, whose target is the CPU time of v5's own.",
            count(RECORDS)
        ),
        &["Row", "CPU ms (wall)", "Bytes", "Target ms", "Result"],
    );
    let sandbox = Sandbox::at(options.scratch.join("switch"), options.warrant.clone()).emptied()?;
    let claim = aitp::seed(&sandbox, RECORDS)?;
    sandbox.run(["init"])?;

    let whole = Expect::text(format!("{RECORDS} mapped")).but_not(&[": 0 added", "not here"]);
    let (mut import, place) = (sandbox.probe(|| ["import", "."], whole), sandbox.clone());
    let afresh = Box::new(move || {
        fs::remove_dir_all(place.path("work/.warrant"))?;
        place.run(["init"])?;
        import()
    });
    let brief = sandbox.probe(|| ["brief", aitp::SESSION], Expect::text("In focus"));
    // The brief needs the import, whether or not that row is wanted.
    for ((name, target), probe) in [(IMPORT, afresh as _), (BRIEF, brief)] {
        let sample = medians(vec![probe], options.samples).context(name)?[0];
        if options.wants(name) {
            let met = verdict(sample.wall <= target && sample.bytes <= BRIEF_BYTES);
            cells::row(&[
                name.into(),
                times(sample),
                count(sample.bytes),
                figure(millis(target)),
                met,
            ]);
        }
    }
    if options.wants(WRITE) {
        let mut probes = vec![v5::record_evidence(sandbox, &["mcp", "--tools", "aitp-v5"], claim)?];
        probes.extend(v5::PEER.sandbox(options)?.map(|own| v5::write(own, options)).transpose()?);
        let measured = medians(probes, options.samples).context(WRITE)?;
        let (ours, theirs) = (measured[0], measured.get(1));
        cells::row(&[
            WRITE.into(),
            times(ours),
            count(ours.bytes),
            theirs.map_or("not measured".into(), |theirs| figure(millis(theirs.cpu))),
            theirs.map(|theirs| verdict(ours.cpu <= theirs.cpu)).unwrap_or_default(),
        ]);
    }
    Ok(())
}
