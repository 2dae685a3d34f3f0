//! What many runs at once, and a long conversation, cost an agent.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::cells::{self, count, figure, megabytes, verdict};
use crate::Options;
use crate::agent::{self, Agent, Method};
use crate::harness::model::Model;

const CONCURRENT: &str = "agents/concurrent";
const RUNS: usize = 1000;
const MOST_MEGABYTES: f64 = 300.0;
/// The longest wait for all the runs to reach the model.
const PATIENCE: Duration = Duration::from_mins(1);

const JOURNAL: &str = "agents/journal";
const EARLY: usize = 10;
const LATE: usize = 100;
/// A step's four lines each have a number, and a time whose trailing zeros are dropped.
const DIGITS: usize = 16;

pub fn names() -> Vec<String> {
    vec![CONCURRENT.into(), JOURNAL.into()]
}

pub fn print(options: &Options) -> Result<()> {
    cells::heading(
        "Many runs, and long ones",
        &format!(
            "`concurrent` is the peak resident memory of one process with {} runs. The model \
             holds its first replies until all have asked, and each then calls the tool and \
             answers. `journal` is what one step adds to a run's journal; up to {DIGITS} bytes \
             of difference are digits of step numbers and times.",
            count(RUNS)
        ),
        &["Row", "Warrant", "Target", "Result"],
    );
    if options.wants(CONCURRENT) {
        print_concurrent(options).context(CONCURRENT)?;
    }
    if options.wants(JOURNAL) {
        print_journal(options).context(JOURNAL)?;
    }
    Ok(())
}

fn print_concurrent(options: &Options) -> Result<()> {
    // The model holds a socket for each run, and the usual soft limit is 1,024 files.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let (arrived, all_here) = (Mutex::new(0), Condvar::new());
    let deadline = Instant::now() + PATIENCE;
    let model = Model::watched(move |done| {
        if done == 0 {
            let mut arrived = arrived.lock().unwrap();
            *arrived += 1;
            if *arrived == RUNS {
                all_here.notify_all();
            }
            let left = deadline.saturating_duration_since(Instant::now());
            let (arrived, _) = all_here.wait_timeout_while(arrived, left, |n| *n < RUNS).unwrap();
            ensure!(*arrived >= RUNS, "only {arrived} runs were under way at once");
        }
        Ok(())
    })?;
    let agent = Agent::new(agent::sandbox(options, "concurrent")?, model, Method::Get)?;
    let peak = megabytes(agent.run_many(RUNS, 1)?.1);
    cells::row(&[
        CONCURRENT.into(),
        format!("{} MB", figure(peak)),
        format!("{MOST_MEGABYTES} MB"),
        verdict(peak <= MOST_MEGABYTES),
    ]);
    Ok(())
}

fn print_journal(options: &Options) -> Result<()> {
    let sandbox = agent::sandbox(options, "journal")?;
    // The journal's size at each call of the model, so after each number of steps.
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let model = Model::watched({
        let (sandbox, sizes) = (sandbox.clone(), sizes.clone());
        move |_| {
            let journal = agent::journals(&sandbox)?.pop().context("the run has no journal")?;
            sizes.lock().unwrap().push(usize::try_from(journal.metadata()?.len())?);
            Ok(())
        }
    })?;
    Agent::new(sandbox, model, Method::Get)?.run(LATE)?;
    let sizes = sizes.lock().unwrap();
    let [early, late] = [EARLY, LATE].map(|step| sizes[step].saturating_sub(sizes[step - 1]));
    ensure!(early > 0 && late > 0, "a step added nothing to the journal");
    cells::row(&[
        JOURNAL.into(),
        format!("step {EARLY}: {} bytes; step {LATE}: {} bytes", count(early), count(late)),
        "no growth".into(),
        verdict(late <= early + DIGITS),
    ]);
    Ok(())
}
