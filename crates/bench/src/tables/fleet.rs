//! A ledger in PostgreSQL: how work scales with workers, and what a write and a read cost there.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::cells::{self, count, figure, millis, times, verdict};
use crate::Options;
use crate::agent::{Agent, Method};
use crate::data::ledger::Shape;
use crate::data::records::{LEAF, TOPIC, id};
use crate::harness::model::Model;
use crate::harness::{Expect, Postgres, Sandbox, median, medians};
use crate::warrant::{Call, Workspace};

const WORKERS: &str = "fleet/workers";
const LEDGER: &str = "fleet/ledger";
const MODEL: Duration = Duration::from_millis(100);
const JOBS_EACH: u32 = 100;
const LEAST_GAIN: f64 = 7.0;
const WRITERS: usize = 4;
const WRITES_EACH: u32 = 1000;
const CONFIG: &str = "work/.warrant/store.toml";

pub fn names() -> Vec<String> {
    vec![WORKERS.into(), LEDGER.into()]
}

pub fn print(options: &Options) -> Result<()> {
    let sandbox = |name: &str| {
        Sandbox::at(options.scratch.join("fleet").join(name), options.warrant.clone()).emptied()
    };
    let postgres = Postgres::start(&sandbox("database")?)?;
    let machines = |config: &[u8], count: usize| {
        let join = |n: usize| {
            sandbox(&n.to_string())
                .and_then(|own| own.write(CONFIG, config).map(|()| postgres.named_in(own)))
        };
        (0..count).map(join).collect::<Result<Vec<_>>>()
    };
    if options.wants(WORKERS) {
        cells::heading(
            "Workers",
            &format!(
                "Jobs a second of wall time, from the start of the processes to their end. Each worker has a checkout of its own, and there are {JOBS_EACH} jobs for each. The model takes {MODEL:?} a call."
            ),
            &["A job", "1 worker", "8 workers", "Ratio", &format!("At least {LEAST_GAIN}x")],
        );
        for (name, steps) in [("one model call", 0), ("two, and a write", 1)] {
            let rate = |count| {
                let first = postgres.named_in(sandbox("first")?);
                first.run(["init"])?;
                jobs_a_second(&machines(&fs::read(first.path(CONFIG))?, count)?, steps)
            };
            let (one, eight) = (rate(1).context(WORKERS)?, rate(8).context(WORKERS)?);
            cells::row(&[
                name.into(),
                figure(one),
                figure(eight),
                format!("{}x", figure(eight / one)),
                verdict(eight / one >= LEAST_GAIN),
            ]);
        }
    }
    if !options.wants(LEDGER) {
        return Ok(());
    }
    cells::heading(
        "A shared ledger",
        "Each record is a transaction. `sync` and `join` are seconds of wall time, to upload the ledger and to build a machine's index. Writes are over MCP. \
         `seen` is the wall time in ms from one machine's acknowledgement to the end of another's read that shows the record. The rest are CPU time in ms, with wall time in brackets.",
        &[
            "Records",
            "sync",
            "join",
            "Writes a second, 1 machine",
            &format!("{WRITERS} machines"),
            "seen",
            "`next`, MCP",
            "`next`, process",
            "Write, process",
        ],
    );
    for &size in &options.sizes {
        let seeded = Workspace::cold(options, size, Shape::Single)?.0;
        let upload =
            seconds(|| postgres.named_in(seeded.clone()).run(["sync", "--to", "database"]))?;
        let all = fs::read(seeded.path(CONFIG))
            .map_err(Into::into)
            .and_then(|config| machines(&config, WRITERS));
        fs::remove_file(seeded.path(CONFIG))?;
        let (all, mut joins) = (all?, Vec::new());
        for machine in &all {
            std::os::unix::fs::symlink(seeded.path("work/results"), machine.path("work/results"))?;
            joins.push(seconds(|| machine.run(["next"]))?);
        }
        let first = Workspace(all[0].clone());
        let calls = medians(
            vec![first.mcp(Call::Next)?, first.process(Call::Next), first.process(Call::Write)],
            options.samples,
        )?;
        let rates = [writes_a_second(&all[..1])?, writes_a_second(&all)?];
        let figures =
            [upload, joins[0], rates[0], rates[1], millis(delay(&all[0], &all[1])?)].map(figure);
        cells::row(
            &[count(size)]
                .into_iter()
                .chain(figures)
                .chain(calls.into_iter().map(times))
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}

fn side_by_side<T: Send>(
    machines: &[Sandbox],
    work: impl Fn(&Sandbox) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    thread::scope(|threads| {
        let all: Vec<_> = machines.iter().map(|machine| threads.spawn(|| work(machine))).collect();
        all.into_iter().map(|thread| thread.join().expect("it does not panic")).collect()
    })
}

fn jobs_a_second(machines: &[Sandbox], steps: usize) -> Result<f64> {
    let total = JOBS_EACH * u32::try_from(machines.len())?;
    let record = |n: u32| {
        let intent = n.is_multiple_of(20).then(|| json!({"kind": "intent", "as": format!("g{}", n / 20), "title": format!("Shelf {n}")}));
        intent.into_iter().chain([json!({"kind": "job", "title": format!("{steps} items of box {n}"), "intent": format!("@g{}", n / 20)})])
    };
    machines[0].write("plan.json", (0..total).flat_map(record).collect::<Value>().to_string())?;
    machines[0].run(["record", "../plan.json"])?;
    let model = Model::watched(|_| {
        thread::sleep(MODEL);
        Ok(())
    })?;
    for machine in machines {
        Agent::new(machine.clone(), model.clone(), Method::Post)?;
        machine.run(["next"])?;
    }
    let work = ["work", "--agent", "clerk.json", "--allow-host", &model.address.to_string()];
    let time = seconds(|| side_by_side(machines, |machine| machine.run(work)))?;
    let (jobs, done) = (
        usize::try_from(total)?,
        machines[0].run(["--json", "list", "job", "--standing", "done"])?,
    );
    ensure!(done.parse::<Value>()?.as_array().map(Vec::len) == Some(jobs), "not every job is done");
    let calls = crate::harness::model::Calls {
        model: jobs * (steps + 1),
        posts: jobs * steps,
        ..Default::default()
    };
    model.check(&calls, jobs).map(|()| f64::from(total) / time)
}

fn writes_a_second(machines: &[Sandbox]) -> Result<f64> {
    side_by_side(machines, |machine| machine.run(["next"]))?;
    let write = |machine: &Sandbox| {
        let mut client = Workspace(machine.clone()).server().connect()?.0;
        (0..WRITES_EACH)
            .try_for_each(|_| client.call("record", &note(), &Expect::text("note")).map(drop))
    };
    Ok(f64::from(WRITES_EACH * u32::try_from(machines.len())?)
        / seconds(|| side_by_side(machines, write))?)
}

fn note() -> Value {
    json!({"records": [{"kind": "note", "text": format!("Note {}", fastrand::u64(..)), "about": id(LEAF * TOPIC)}]})
}

fn delay(writer: &Sandbox, reader: &Sandbox) -> Result<Duration> {
    let connect =
        |machine: &Sandbox| Workspace(machine.clone()).server().connect().map(|(client, _)| client);
    let (mut writer, mut reader, mut all) = (connect(writer)?, connect(reader)?, Vec::new());
    for _ in 0..201 {
        let said = writer.call("record", &note(), &Expect::text("note"))?;
        let (id, start) = (said.split_whitespace().next().context("no id")?, Instant::now());
        reader.call("show", &json!({"id": id}), &Expect::text("Note "))?;
        all.push(start.elapsed());
    }
    Ok(median(&all, |&time| time))
}
