//! What one call cost, and the medians of many.

use std::time::Duration;

use anyhow::{Result, ensure};

/// A probe that has taken this long, and has [`FEWEST`] samples, is called no more.
const BUDGET: Duration = Duration::from_secs(4);
const FEWEST: usize = 5;
/// Calls that go uncounted, so that caches are full and a JIT compiler has seen the code.
const WARM_UP: usize = 5;

#[derive(Clone, Copy)]
pub struct Sample {
    /// User and system time, over all threads.
    pub cpu: Duration,
    pub wall: Duration,
    /// The answer's size.
    pub bytes: usize,
}

/// Makes one call, and fails unless the answer is sensible.
pub type Probe = Box<dyn FnMut() -> Result<Sample>>;

/// What marks an answer as sensible, so that a failure cannot pass as speed.
#[derive(Clone)]
pub struct Expect {
    with: String,
    without: &'static [&'static str],
}

impl Expect {
    pub fn text(with: impl Into<String>) -> Self {
        Self { with: with.into(), without: &[] }
    }

    pub fn but_not(self, without: &'static [&'static str]) -> Self {
        Self { without, ..self }
    }

    pub fn check(&self, answer: &str) -> Result<()> {
        ensure!(answer.contains(&self.with), "the answer lacks {:?}: {answer:.600}", self.with);
        for without in self.without {
            ensure!(!answer.contains(without), "the answer has {without:?}: {answer:.600}");
        }
        Ok(())
    }
}

/// Returns each probe's medians. They take turns, so that a busy spell falls on all alike.
pub fn medians(mut probes: Vec<Probe>, samples: u16) -> Result<Vec<Sample>> {
    let spent = |taken: &[Sample]| taken.iter().map(|sample| sample.wall).sum::<Duration>();
    for probe in &mut probes {
        let mut taken = Vec::new();
        while taken.len() < WARM_UP && spent(&taken) < BUDGET / 2 {
            taken.push(probe()?);
        }
    }
    let mut all = vec![Vec::new(); probes.len()];
    for _ in 0..samples {
        for (probe, taken) in probes.iter_mut().zip(&mut all) {
            if taken.len() < FEWEST || spent(taken) < BUDGET {
                taken.push(probe()?);
            }
        }
    }
    let middle = |taken: &Vec<Sample>| Sample {
        cpu: median(taken, |sample| sample.cpu),
        wall: median(taken, |sample| sample.wall),
        bytes: median(taken, |sample| sample.bytes),
    };
    Ok(all.iter().map(middle).collect())
}

pub fn median<T, V: Ord + Copy>(all: &[T], value: impl Fn(&T) -> V) -> V {
    let mut values: Vec<_> = all.iter().map(value).collect();
    values.sort_unstable();
    values[values.len() / 2]
}
