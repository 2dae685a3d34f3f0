//! Which waiting run goes next.

use std::collections::{BTreeMap, HashMap, VecDeque};

use warrant_runtime::Lane;

pub(crate) struct Ticket {
    pub id: String,
    pub lane: Lane,
}

#[derive(Default)]
struct Queue {
    /// Each agent has a line, so that one which is at its limit holds no other up.
    lines: BTreeMap<String, VecDeque<(u64, Ticket)>>,
    running: usize,
}

#[derive(Default)]
pub(crate) struct Queues {
    all: BTreeMap<String, Queue>,
    running: HashMap<String, u64>,
    added: u64,
}

impl Queues {
    pub fn add(&mut self, ticket: Ticket) {
        self.added += 1;
        let queue = self.all.entry(ticket.lane.queue.clone()).or_default();
        queue.lines.entry(ticket.lane.agent.clone()).or_default().push_back((self.added, ticket));
    }

    /// Returns the oldest run that its queue and its agent have room for.
    pub fn next(&mut self, width: impl Fn(&str) -> usize) -> Option<Ticket> {
        let open = self.all.iter().filter(|(name, queue)| queue.running < width(name));
        let firsts = open.flat_map(|(_, queue)| queue.lines.values().filter_map(VecDeque::front));
        let may_run = |(_, ticket): &&(u64, Ticket)| {
            self.running.get(&ticket.lane.agent).is_none_or(|&count| count < ticket.lane.most)
        };
        let (_, first) = firsts.filter(may_run).min_by_key(|(number, _)| *number)?;
        let (queue, agent) = (first.lane.queue.clone(), first.lane.agent.clone());
        let queue = self.all.get_mut(&queue)?;
        let (_, ticket) = queue.lines.get_mut(&agent)?.pop_front()?;
        queue.running += 1;
        *self.running.entry(agent).or_default() += 1;
        Some(ticket)
    }

    pub fn finish(&mut self, ticket: &Ticket) {
        self.all.entry(ticket.lane.queue.clone()).or_default().running -= 1;
        *self.running.entry(ticket.lane.agent.clone()).or_default() -= 1;
    }

    /// Returns how many more runs of a lane could start at once.
    pub fn room(&self, lane: &Lane, width: usize) -> usize {
        let Some(queue) = self.all.get(&lane.queue) else {
            return width.min(lane.most.try_into().unwrap_or(width));
        };
        let waiting = queue.lines.get(&lane.agent).map_or(0, VecDeque::len) as u64;
        let of_agent =
            lane.most.saturating_sub(self.running.get(&lane.agent).unwrap_or(&0) + waiting);
        let taken = queue.running + queue.lines.values().map(VecDeque::len).sum::<usize>();
        width.saturating_sub(taken).min(of_agent.try_into().unwrap_or(width))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_run_that_has_room_goes_next() {
        let (mut random, width) = (fastrand::Rng::with_seed(9), |queue: &str| queue.len());
        let (mut queues, mut waiting, mut running) =
            (Queues::default(), Vec::<Ticket>::new(), Vec::<Ticket>::new());
        for id in 0..3000 {
            let (queue, most) = ("q".repeat(random.usize(1..4)), random.u64(1..4));
            let ticket = || Ticket {
                id: id.to_string(),
                lane: Lane { queue: queue.clone(), agent: most.to_string(), most },
            };
            if random.bool() {
                queues.add(ticket());
                waiting.push(ticket());
            } else if !running.is_empty() {
                queues.finish(&running.swap_remove(random.usize(..running.len())));
            }
            let has_room = |ticket: &Ticket| {
                running.iter().filter(|other| other.lane.queue == ticket.lane.queue).count()
                    < width(&ticket.lane.queue)
                    && (running.iter().filter(|other| other.lane.agent == ticket.lane.agent).count()
                        as u64)
                        < ticket.lane.most
            };
            let wanted = waiting.iter().position(has_room).map(|at| waiting.remove(at).id);
            let next = queues.next(width);
            assert_eq!(next.as_ref().map(|ticket| &ticket.id), wanted.as_ref());
            running.extend(next);
        }
    }
}
