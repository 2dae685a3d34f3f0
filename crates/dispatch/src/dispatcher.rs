//! Accepting runs, and seeing each to where it stops.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use tokio::sync::{Mutex, Notify, oneshot};
use warrant_document::quote;
use warrant_runtime::{
    Crew, DEFAULT_QUEUE, Event, Journal, Options, Origin, Report, Runtime, Start, Status,
};

use crate::queues::{Queues, Ticket};
use crate::roster::Roster;
use crate::watch::Watch;
use crate::{Error, Orders, Result};

/// How many runs of a queue go on at once, unless the operator says.
const WIDTH: usize = 8;
const MAX_IN_HAND: usize = 10_000;
/// How often the clock, and the runs that wait for something outside this process, are looked at.
const TICK: Duration = Duration::from_millis(500);
/// A mark that has had no journal for this many ticks is left from a crash.
const ORPHANED: u32 = 120;

pub struct Settings {
    /// What every run gets.
    pub options: Options,
    /// The folders that `file_change` triggers see.
    pub watched: Vec<PathBuf>,
}

pub struct Dispatcher<'r> {
    pub(crate) runtime: &'r Runtime,
    pub(crate) settings: Settings,
    pub(crate) roster: Mutex<Rc<Roster>>,
    pub(crate) watch: RefCell<Watch>,
    pub(crate) queues: RefCell<Queues>,
    /// The runs that are queued or running here, and who waits for each to stop.
    pub(crate) in_hand: RefCell<HashMap<String, Vec<oneshot::Sender<()>>>>,
    /// The runs that wait for something else, as they were when their journals had these sizes.
    parked: RefCell<HashMap<String, (u64, Option<Report>)>>,
    /// The runs that this process lacks something for. They stay queued.
    pub(crate) unable: RefCell<HashSet<String>>,
    orphans: RefCell<HashMap<String, u32>>,
    /// How many runs wait in the database for any server.
    pub(crate) undrawn: Cell<usize>,
    wake: Notify,
    pub(crate) lined_up: Notify,
    _lock: File,
}

impl<'r> Dispatcher<'r> {
    /// Refuses if another process serves these agents, as both would fire each trigger.
    pub async fn open(runtime: &'r Runtime, settings: Settings) -> Result<Self> {
        let lock = File::create(runtime.runs.made()?.join("server.lock"))
            .ok()
            .filter(|file| file.try_lock().is_ok());
        let lock = lock.ok_or_else(|| {
            Error::new("another process serves the agents here", "stop it, or leave --agents out")
        })?;
        let (roster, watch, queues, in_hand, parked, unable, orphans, undrawn, wake, lined_up) =
            Default::default();
        let dispatcher = Self {
            runtime,
            settings,
            roster,
            watch,
            queues,
            in_hand,
            parked,
            unable,
            orphans,
            undrawn,
            wake,
            lined_up,
            _lock: lock,
        };
        dispatcher.look_at_files().await;
        Ok(dispatcher)
    }

    pub(crate) fn say(&self, text: &str) {
        (self.runtime.observer)(Event::Notice(&self.runtime.scrubbed(text.into())));
    }

    /// Serves until the runtime is interrupted. The runs under way then stop, and stay queued.
    pub async fn run(&self, Orders(mut orders): Orders) {
        let interrupt = &self.runtime.interrupt;
        let rest =
            async |time| interrupt.run_until_cancelled(tokio::time::sleep(time)).await.is_some();
        let mut tasks = FuturesUnordered::<LocalBoxFuture<'_, ()>>::new();
        tasks.push(Box::pin(async {
            let (mut ticks, mut fault) = (HashMap::new(), None);
            loop {
                match (self.look_at_runs().await, &fault) {
                    (Err(error), None) => self.say(fault.insert(error.message)),
                    (Ok(()), Some(_)) => fault = None,
                    _ => {}
                }
                self.wake.notify_one();
                self.look_at_clock(&mut ticks).await;
                if !rest(TICK).await {
                    break;
                }
            }
        }));
        tasks.push(Box::pin(async { while rest(self.look_at_files().await).await {} }));
        while !interrupt.is_cancelled() {
            while let Some(ticket) = self.queues.borrow_mut().next(|queue| self.width_of(queue)) {
                tasks.push(Box::pin(self.attend(ticket)));
            }
            tokio::select! {
                Some(order) = orders.recv() => tasks.push(order(self)),
                Some(()) = tasks.next() => {}
                () = self.wake.notified() => self.runtime.runs.store.iter().for_each(|store| _ = self.draw(store)),
                () = interrupt.cancelled() => {}
            }
        }
        drop(orders);
        tasks.collect::<()>().await;
    }

    pub(crate) fn width_of(&self, queue: &str) -> usize {
        self.runtime.width_of(queue).unwrap_or(WIDTH)
    }

    /// Returns the queue that a run goes to. A request may name only one that the operator has.
    pub(crate) fn queue_for(&self, crew: &Crew, asked: Option<String>) -> Result<String> {
        match asked {
            Some(name)
                if name != DEFAULT_QUEUE
                    && name != crew.queue()
                    && self.runtime.width_of(&name).is_none() =>
            {
                Err(Error::new(
                    format!("there is no queue {}", quote(&name)),
                    "add it under [queues] in agents.toml",
                ))
            }
            asked => Ok(asked.unwrap_or(crew.queue().into())),
        }
    }

    fn expect_budget(&self) -> Result<()> {
        let spent = self.runtime.budget.exhausted();
        spent.map_or(Ok(()), |why| Err(Error::new(why, "ask the operator to restart the server")))
    }

    pub(crate) fn expect_room(&self, runs: usize) -> Result<()> {
        self.expect_budget()?;
        let full = || Error::new(format!("{MAX_IN_HAND} runs are waiting"), "try again later");
        (self.in_hand.borrow().len() + self.undrawn.get() + runs <= MAX_IN_HAND)
            .then_some(())
            .ok_or_else(full)
    }

    /// Returns the id of a run that no crash can lose. With a key that has been used, that is the earlier run.
    pub(crate) async fn accept(
        &self,
        crew: &Crew,
        input: Value,
        origin: Origin,
        key: Option<&[&str]>,
    ) -> Result<String> {
        let (runtime, id) = (self.runtime, key.map(|key| self.runtime.id_for(key)));
        let is_known = |id: &&String| runtime.runs.extent(id).is_ok_and(|found| found.is_some());
        if !id.iter().any(|id| is_known(&id)) {
            self.expect_room(1)?;
            let start = Start {
                input: input.clone(),
                origin: origin.clone(),
                id: id.clone(),
                ..Start::default()
            };
            match runtime.begin(crew, start) {
                Ok(mut journal) => {
                    return self.enqueue(&mut journal).await.map(|()| journal.id().into());
                }
                // Another server may be accepting the same.
                Err(error) if id.is_none() || runtime.runs.store.is_none() => return Err(error),
                Err(error) => {
                    tokio::time::sleep(TICK).await;
                    id.as_ref().filter(is_known).ok_or(error)?;
                }
            }
        }
        let id = id.unwrap_or_default();
        let earlier = runtime.runs.read(&id)?;
        if *earlier.input() != runtime.admit(crew, input)? || earlier.origin().batch != origin.batch
        {
            return Err(Error::new(
                "that key was used with another input",
                "give each request a key of its own",
            ));
        }
        // A crash has come before it was queued.
        if earlier.report().status == Status::Interrupted {
            self.enqueue(&mut runtime.runs.hold(&id)?).await?;
        }
        Ok(id)
    }

    /// The journal must be dropped before anything is awaited, so that the run can take it.
    pub(crate) async fn enqueue(&self, journal: &mut Journal) -> Result<()> {
        if self.runtime.runs.store.is_some() {
            self.wake.notify_one();
            return self.runtime.enqueue(journal).await;
        }
        let is_new = self.claim(journal.id());
        let queued = self.runtime.enqueue(journal).await;
        match &queued {
            Ok(()) if is_new => self.line_up(journal),
            Err(_) if is_new => _ = self.in_hand.borrow_mut().remove(journal.id()),
            _ => {}
        }
        queued
    }

    pub(crate) fn claim(&self, id: &str) -> bool {
        let mut all = self.in_hand.borrow_mut();
        !all.contains_key(id) && all.insert(id.into(), Vec::new()).is_none()
    }

    pub(crate) fn line_up(&self, journal: &Journal) {
        self.queues.borrow_mut().add(Ticket { id: journal.id().into(), lane: journal.lane() });
        self.lined_up.notify_waiters();
        self.wake.notify_one();
    }

    /// Returns a run's report, with `waits` once it has stopped or the server does.
    pub(crate) async fn report(&self, id: &str, waits: bool) -> Result<Report> {
        match (waits, &self.runtime.runs.store) {
            (false, _) => Ok(self.runtime.runs.read(id)?.report()),
            (true, None) => self.stopped_here(id).await,
            (true, Some(_)) => self.follow(id).await,
        }
    }

    pub(crate) async fn stopped_here(&self, id: &str) -> Result<Report> {
        let (listener, stopped) = oneshot::channel();
        self.in_hand
            .borrow_mut()
            .get_mut(id)
            .zip(Some(listener))
            .into_iter()
            .for_each(|(all, one)| all.push(one));
        self.runtime.interrupt.run_until_cancelled(stopped).await;
        self.runtime.runs.report(id)
    }

    async fn attend(&self, ticket: Ticket) {
        let (runs, id) = (&self.runtime.runs, &ticket.id);
        let mishaps = || runs.store.as_ref().map(warrant_store::Store::mishaps);
        let before = mishaps();
        // A run that another process holds, or that the database was away for, is looked at again later.
        if let Ok(journal) = runs.hold(id)
            && let Err(error) = self.drive(journal).await
            && mishaps() == before
        {
            self.leave(id, &error);
        }
        self.wake.notify_one();
        self.queues.borrow_mut().finish(&ticket);
        self.in_hand.borrow_mut().remove(&ticket.id);
    }

    /// Leaves a run that cannot go on here to another server, or to a later one.
    pub(crate) fn leave(&self, id: &str, error: &Error) {
        self.say(&format!("run {id:.8} stays queued: {}", error.message));
        self.unable.borrow_mut().insert(id.into());
        self.runtime.runs.store.iter().for_each(|store| _ = store.give_back(id));
    }

    async fn drive(&self, mut journal: Journal) -> Result<()> {
        if !matches!(journal.report().status, Status::Queued | Status::AwaitingApproval) {
            return Ok(());
        }
        self.expect_budget()?;
        let options = self.options_to_resume(&journal);
        let crew = self.runtime.reopen(&mut journal, options, &[])?;
        let report = self.runtime.drive(&crew, &journal, false).await?;
        report.status.is_final().then(|| self.runtime.runs.unserve(&report.id));
        drop(journal);
        let is_spent = report.error.is_some() && self.expect_budget().is_err();
        if report.status == Status::Paused && (is_spent || self.runtime.interrupt.is_cancelled()) {
            return self.runtime.enqueue(&mut self.runtime.runs.hold(&report.id)?).await;
        }
        let code =
            report.error.as_ref().map(|error| format!(" ({})", error.code)).unwrap_or_default();
        self.say(&format!("run {} of {} is {}{code}", report.name(), report.agent, report.status));
        Ok(())
    }

    /// Takes up the runs that are left to the server and can go on: those of an earlier process,
    /// those that another has queued, and those whose human has answered.
    async fn look_at_runs(&self) -> Result<()> {
        let (runs, mut ready) = (&self.runtime.runs, Vec::new());
        let is_free = |id: &String| {
            !self.in_hand.borrow().contains_key(id) && !self.unable.borrow().contains(id)
        };
        let served: HashSet<_> = runs.served()?.into_iter().filter(is_free).collect();
        self.parked.borrow_mut().retain(|id, _| served.contains(id));
        self.orphans.borrow_mut().retain(|id, _| served.contains(id));
        for id in served {
            match self.parked(&id)? {
                Some(report) if report.status == Status::Queued => ready.push(report),
                Some(report)
                    if report.status == Status::AwaitingApproval
                        && !self.runtime.is_unanswered(&report).await =>
                {
                    ready.push(report)
                }
                Some(report) if has_left(report.status) => {
                    // While it is held, no other process can queue it again.
                    runs.hold(&id)
                        .iter()
                        .filter(|held| has_left(held.report().status))
                        .for_each(|_| runs.unserve(&id));
                }
                _ => {}
            }
        }
        ready.sort_by_key(|report| report.started);
        for journal in ready.iter().filter_map(|report| runs.read(&report.id).ok()) {
            self.claim(journal.id()).then(|| self.line_up(&journal));
        }
        Ok(())
    }

    /// Returns a run's report, which is read again only if it may have changed.
    fn parked(&self, id: &str) -> Result<Option<Report>> {
        let Some(size) = self.runtime.runs.extent(id)?.map(|extent| extent.size) else {
            let mut orphans = self.orphans.borrow_mut();
            let ticks = orphans.entry(id.into()).or_default();
            *ticks += 1;
            (*ticks > ORPHANED).then(|| self.runtime.runs.unserve(id));
            return Ok(None);
        };
        let mut parked = self.parked.borrow_mut();
        let is_current = |(then, report): &(u64, Option<Report>)| {
            *then == size && report.as_ref().is_none_or(|own| own.status != Status::Running)
        };
        if !parked.get(id).is_some_and(is_current) {
            let read = self.runtime.runs.read(id).inspect_err(|error| self.say(&error.message));
            self.runtime
                .runs
                .store
                .iter()
                .try_for_each(warrant_store::Store::expect_near)
                .map_err(warrant_runtime::troubled)?;
            parked.insert(id.into(), (size, read.ok().map(|journal| journal.report())));
        }
        Ok(parked[id].1.clone())
    }
}

/// Returns whether only a new order would have the server go on with a run.
fn has_left(status: Status) -> bool {
    status.is_final() || matches!(status, Status::Paused | Status::Failed)
}
