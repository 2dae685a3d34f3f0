//! A tool's `rate_limit`, over the last minute and all the runs of this process.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use warrant_aaif::model::{RateLimit, Whole};

use super::Tool;
use crate::Runtime;
use crate::crew::Agent;

const MINUTE: Duration = Duration::from_mins(1);
/// A tool counts no tokens, so they are estimated.
const BYTES_PER_TOKEN: u64 = 4;

/// The requests and tokens of the last minute, oldest first.
#[derive(Default)]
pub(crate) struct Window(VecDeque<(Instant, u64, u64)>);

impl Window {
    /// Counts a request if there is room for it, and else returns when to look again.
    fn admit(&mut self, limit: &RateLimit, tokens: u64, now: Instant) -> Option<Instant> {
        self.0.retain(|(at, ..)| *at + MINUTE > now);
        let (requests, used) =
            self.0.iter().fold((1, tokens), |sum, one| (sum.0 + one.1, sum.1 + one.2));
        let is_over =
            |sum: u64, most: &Option<Whole>| most.as_ref().is_some_and(|most| sum > most.get());
        let is_full = is_over(requests, &limit.requests_per_minute)
            || is_over(used, &limit.tokens_per_minute);
        let wait = self.0.front().filter(|_| is_full).map(|(at, ..)| *at + MINUTE);
        self.0.extend(wait.is_none().then_some((now, 1, tokens)));
        wait
    }
}

impl Runtime {
    fn window<T>(
        &self,
        agent: &Agent,
        tool: &Tool,
        work: impl FnOnce(&mut Window, &RateLimit) -> T,
    ) -> Option<T> {
        let (name, limit) = tool.limit.as_ref()?;
        Some(work(
            self.windows.borrow_mut().entry(format!("{}/{name}", agent.identity)).or_default(),
            limit,
        ))
    }

    pub(crate) async fn within_limit(&self, agent: &Agent, tool: &Tool, arguments: &Value) {
        let admit = |window: &mut Window, limit: &RateLimit| {
            window.admit(
                limit,
                arguments.to_string().len() as u64 / BYTES_PER_TOKEN,
                Instant::now(),
            )
        };
        while let Some(Some(until)) = self.window(agent, tool, admit) {
            tokio::time::sleep_until(until).await;
        }
    }

    pub(crate) fn count_result(&self, agent: &Agent, tool: &Tool, text: &str) {
        self.window(agent, tool, |window, _| {
            window.0.push_back((Instant::now(), 0, text.len() as u64 / BYTES_PER_TOKEN));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_holds_more_than_the_limit() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (requests, tokens) = (random.u64(1..20), random.u64(100..1000));
            let limit =
                serde_json::json!({"requests_per_minute": requests, "tokens_per_minute": tokens});
            let (limit, mut window, mut now) =
                (serde_json::from_value(limit).unwrap(), Window::default(), Instant::now());
            let mut sent = Vec::new();
            for _ in 0..100 {
                let size = random.u64(..100);
                now += Duration::from_millis(random.u64(..5000));
                while let Some(until) = window.admit(&limit, size, now) {
                    assert!(until > now && until <= now + MINUTE);
                    now = until;
                }
                sent.push((now, size));
                let recent: Vec<_> = sent
                    .iter()
                    .filter(|(at, _)| *at + MINUTE > now)
                    .map(|(_, size)| size)
                    .collect();
                assert!(
                    recent.len() as u64 <= requests && recent.into_iter().sum::<u64>() <= tokens,
                    "seed {seed}"
                );
            }
        }
    }
}
