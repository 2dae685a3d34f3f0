//! Running an agent, beside Agno, LangGraph and OpenAI Agents.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::cells::{self, figure, megabytes, millis, verdict};
use crate::Options;
use crate::agent::{self, Agent, Method};
use crate::harness::model::Model;
use crate::harness::{Probe, Sample, median, medians};
use crate::peers::agents::FRAMEWORKS;

const START: &str = "agents/start";
const START_TARGET: f64 = 30.0;
const MEMORY: &str = "agents/memory";
const MEMORY_TARGET: f64 = 3.0;
const STEP_TARGET: f64 = 10.0;
/// The steps of a short run.
const SHORT: usize = 1;

/// Who makes a run, and how.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Warrant(Method),
    /// Warrant, with tracing and the audit log on.
    Observed(Method),
    /// An index into [`FRAMEWORKS`], and where its model is.
    Peer(usize, Place),
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Loopback,
    InProcess,
}

/// Each row, the steps of its long run, how Warrant makes it, and where the peers' model is.
const STEPS: [(&str, usize, Runner, Place); 6] = [
    ("agents/step", 20, Runner::Warrant(Method::Get), Place::Loopback),
    ("agents/step-long", 100, Runner::Warrant(Method::Get), Place::Loopback),
    ("agents/step-write", 20, Runner::Warrant(Method::Post), Place::Loopback),
    ("agents/step-in-process", 20, Runner::Warrant(Method::Get), Place::InProcess),
    ("agents/step-observed", 20, Runner::Observed(Method::Get), Place::Loopback),
    ("agents/step-observed-write", 20, Runner::Observed(Method::Post), Place::Loopback),
];

/// Makes a run of so many steps.
type Run = Rc<RefCell<dyn FnMut(usize) -> Result<Sample>>>;

pub fn names() -> Vec<String> {
    [START, MEMORY].into_iter().chain(STEPS.map(|row| row.0)).map(Into::into).collect()
}

pub fn print(options: &Options) -> Result<()> {
    let peers = FRAMEWORKS.iter().map(|framework| framework.peer.name);
    let columns = ["Row", "Warrant"].into_iter().chain(peers).chain(["Ratio", "Target", "Result"]);
    cells::heading(
        "Running an agent",
        "Median CPU time, or peak resident memory, of an agent with one tool. All four call the \
         same instant model over a kept-alive loopback connection, and the model's time is not \
         counted. Warrant has no in-process tools, so its tool is an HTTP GET on that server, \
         while the peers get a plain Python function. The peers save each step to SQLite, for \
         which Agno is set to `checkpoint=\"tool-batch\"`. The ratio is to the best peer.\n\n\
         `start` and `memory` are of a new process that calls the tool once and answers; a peer's \
         exit is not counted. A step is one model call and one tool call: the difference between \
         runs of 20 steps and of one, over 19. The peers make those runs in a warm process. \
         `step-long` has 100 steps. In `step-write` Warrant's tool is a POST, for which it syncs \
         its journal. In `step-in-process` the peers have a fake model and no HTTP at all, \
         against Warrant's figure for `step`. In the `observed` rows Warrant also sends spans \
         over OTLP, and keeps its signed audit log.",
        &columns.collect::<Vec<_>>(),
    );
    if options.wants(START) || options.wants(MEMORY) {
        print_start(options).context(START)?;
    }
    print_steps(options).context(STEPS[0].0)
}

fn print_start(options: &Options) -> Result<()> {
    let (mut probes, mut peaks) = (Vec::<Probe>::new(), Vec::new());
    let mut add = |run: Box<dyn Fn() -> Result<(Sample, u64)>>| {
        let own = Rc::new(RefCell::new(Vec::new()));
        peaks.push(own.clone());
        probes.push(Box::new(move || {
            let (sample, peak) = run()?;
            own.borrow_mut().push(peak);
            Ok(sample)
        }));
        probes.len() - 1
    };
    let ours = Agent::new(agent::sandbox(options, "start")?, Model::start()?, Method::Get)?;
    let mut places = vec![Some(add(Box::new(move || ours.run(SHORT))))];
    for framework in FRAMEWORKS {
        places.push(framework.peer.sandbox(options)?.map(|sandbox| {
            add(Box::new(move || {
                let mut process = framework.start(&sandbox, Some(Model::start()?))?;
                Ok((process.run(SHORT)?, process.peak()?))
            }))
        }));
    }
    let samples = medians(probes, options.samples)?;
    if options.wants(START) {
        let times = places.iter().map(|place| place.map(|n| millis(samples[n].cpu)));
        print_row(START, &times.collect::<Vec<_>>(), "ms", START_TARGET);
    }
    if options.wants(MEMORY) {
        let peak = |n: usize| megabytes(median(&peaks[n].borrow(), |peak| *peak));
        let peaks = places.iter().map(|place| place.map(peak));
        print_row(MEMORY, &peaks.collect::<Vec<_>>(), "MB", MEMORY_TARGET);
    }
    Ok(())
}

/// Measures the rows together, so that a run that several need is sampled for all of them at once.
fn print_steps(options: &Options) -> Result<()> {
    let rows = STEPS.into_iter().filter(|row| options.wants(row.0));
    let rows = rows.map(|(name, steps, ours, place)| {
        let peers = (0..FRAMEWORKS.len()).map(|n| Runner::Peer(n, place));
        (name, steps, [ours].into_iter().chain(peers).collect::<Vec<_>>())
    });
    let rows: Vec<_> = rows.collect();
    let (mut started, mut keys, mut probes) = (Vec::new(), Vec::new(), Vec::<Probe>::new());
    for (_, long, runners) in &rows {
        for &runner in runners {
            if started.iter().all(|(other, _)| *other != runner) {
                started.push((runner, start(runner, options)?));
            }
            let Some((_, Some(run))) = started.iter().find(|(other, _)| *other == runner) else {
                continue;
            };
            for steps in [SHORT, *long] {
                if !keys.contains(&(runner, steps)) {
                    let run = run.clone();
                    keys.push((runner, steps));
                    probes.push(Box::new(move || run.borrow_mut()(steps)));
                }
            }
        }
    }
    let samples = medians(probes, options.samples)?;
    let cpu = |key| keys.iter().position(|other| *other == key).map(|n| millis(samples[n].cpu));
    for (name, long, runners) in rows {
        let more = f64::from(u32::try_from(long - SHORT)?);
        let step = |runner| Some((cpu((runner, long))? - cpu((runner, SHORT))?) / more);
        let target =
            if matches!(runners[0], Runner::Observed(_)) { STEP_TARGET / 2.0 } else { STEP_TARGET };
        let steps: Vec<_> = runners.into_iter().map(step).collect();
        ensure!(steps.iter().flatten().all(|step| *step > 0.0), "{name} is lost in the noise");
        print_row(name, &steps, "ms", target);
    }
    Ok(())
}

/// Returns the means to make a runner's runs, or `None` if it is not there to measure.
fn start(runner: Runner, options: &Options) -> Result<Option<Run>> {
    match runner {
        Runner::Warrant(method) | Runner::Observed(method) => {
            let is_observed = runner == Runner::Observed(method);
            let name = format!(
                "{}{}",
                if method == Method::Get { "get" } else { "post" },
                if is_observed { "-observed" } else { "" }
            );
            let agent = Agent::new(agent::sandbox(options, &name)?, Model::start()?, method)?;
            let agent = if is_observed { agent.observed()? } else { agent };
            Ok(Some(Rc::new(RefCell::new(move |steps| Ok(agent.run(steps)?.0)))))
        }
        Runner::Peer(n, place) => {
            let (suffix, model) = match place {
                Place::Loopback => ("", Some(Model::start()?)),
                Place::InProcess => ("-in-process", None),
            };
            let Some(sandbox) = FRAMEWORKS[n].peer.sandbox_with(suffix, options)? else {
                return Ok(None);
            };
            let mut process = FRAMEWORKS[n].start(&sandbox, model)?;
            // The first run pays for the imports.
            process.run(SHORT)?;
            Ok(Some(Rc::new(RefCell::new(move |steps| process.run(steps)))))
        }
    }
}

/// Prints Warrant's figure, which comes first, beside the peers'. Less is better.
fn print_row(name: &str, figures: &[Option<f64>], unit: &str, target: f64) {
    let cell = |number: &Option<f64>| {
        number.map_or("not measured".into(), |number| format!("{} {unit}", figure(number)))
    };
    let best = figures[1..].iter().flatten().copied().reduce(f64::min);
    let ratio = best.zip(figures[0]).map(|(best, ours)| best / ours);
    let mut row = vec![name.into()];
    row.extend(figures.iter().map(cell));
    row.extend([
        ratio.map(|ratio| format!("{}x", figure(ratio))).unwrap_or_default(),
        format!("{target}x"),
        ratio.map(|ratio| verdict(ratio >= target)).unwrap_or_default(),
    ]);
    cells::row(&row);
}
