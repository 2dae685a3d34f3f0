//! Which waiting run goes next.

use std::collections::{BTreeMap, HashMap, VecDeque};

pub(crate) struct Ticket {
    pub id: String,
    pub queue: String,
    pub agent: String,
    /// How many runs of that agent may go on at once.
    pub most: u64,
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
        let queue = self.all.entry(ticket.queue.clone()).or_default();
        queue.lines.entry(ticket.agent.clone()).or_default().push_back((self.added, ticket));
    }

    /// Returns the oldest run that its queue and its agent have room for.
    pub fn next(&mut self, width: impl Fn(&str) -> usize) -> Option<Ticket> {
        let open = self.all.iter().filter(|(name, queue)| queue.running < width(name));
        let firsts = open.flat_map(|(_, queue)| queue.lines.values().filter_map(VecDeque::front));
        let may_run = |(_, ticket): &&(u64, Ticket)| {
            self.running.get(&ticket.agent).is_none_or(|&count| count < ticket.most)
        };
        let (_, first) = firsts.filter(may_run).min_by_key(|(number, _)| *number)?;
        let (queue, agent) = (first.queue.clone(), first.agent.clone());
        let queue = self.all.get_mut(&queue)?;
        let (_, ticket) = queue.lines.get_mut(&agent)?.pop_front()?;
        queue.running += 1;
        *self.running.entry(agent).or_default() += 1;
        Some(ticket)
    }

    pub fn finish(&mut self, ticket: &Ticket) {
        self.all.entry(ticket.queue.clone()).or_default().running -= 1;
        *self.running.entry(ticket.agent.clone()).or_default() -= 1;
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.all
            .values()
            .flat_map(|queue| queue.lines.values().flatten())
            .any(|(_, ticket)| ticket.id == id)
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
                queue: queue.clone(),
                agent: most.to_string(),
                most,
            };
            if random.bool() {
                queues.add(ticket());
                waiting.push(ticket());
            } else if !running.is_empty() {
                queues.finish(&running.swap_remove(random.usize(..running.len())));
            }
            let has_room = |ticket: &Ticket| {
                running.iter().filter(|other| other.queue == ticket.queue).count()
                    < width(&ticket.queue)
                    && (running.iter().filter(|other| other.agent == ticket.agent).count() as u64)
                        < ticket.most
            };
            let wanted = waiting.iter().position(has_room).map(|at| waiting.remove(at).id);
            let next = queues.next(width);
            assert_eq!(next.as_ref().map(|ticket| &ticket.id), wanted.as_ref());
            running.extend(next);
        }
    }
}
