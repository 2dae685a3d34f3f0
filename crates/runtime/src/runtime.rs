//! What all the runs of one process share.

use std::cell::{self, Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use warrant_models::{Client, Web};
use warrant_store::Store;

use crate::compliance::{Care, Detector};
use crate::engine::{Event, Slots};
use crate::library::Member;
use crate::memory::Stores;
use crate::operator::{Grant, Grants, Machine, Settings};
use crate::secrets::Secrets;
use crate::telemetry::Collectors;
use crate::text::word;
use crate::tools::{Servers, Tokens, Window};
use crate::{Audit, Error, Ledger, Library, Metrics, Result, Runs};
use warrant_aaif::integrity::PrivateKey;

pub struct Runtime {
    pub machine: Machine,
    pub runs: Runs,
    pub library: Library,
    pub budget: Budget,
    /// Cancel it to pause every run, once the writes under way have ended.
    pub interrupt: CancellationToken,
    /// Without one, no human can be asked.
    pub ledger: Option<Rc<dyn Ledger>>,
    pub observer: Box<dyn Fn(Event<'_>)>,
    pub audit: Audit,
    /// Runs are counted only where something serves the counts.
    pub metrics: Option<Metrics>,
    pub(crate) settings: Settings,
    grants: RefCell<Grants>,
    pub(crate) key: cell::OnceCell<PrivateKey>,
    pub(crate) placeholder_secret: cell::OnceCell<[u8; 64]>,
    pub(crate) detector: cell::OnceCell<Result<Detector, String>>,
    pub(crate) collectors: Collectors,
    pub(crate) web: Web,
    pub(crate) models: Client,
    pub(crate) secrets: Rc<Secrets>,
    pub(crate) stores: Stores,
    pub(crate) servers: Servers,
    pub(crate) tokens: Tokens,
    pub(crate) slots: Slots,
    /// The use of each rate-limited tool.
    pub(crate) windows: RefCell<HashMap<String, Window>>,
    /// Until when each route that failed goes last.
    pub(crate) resting: RefCell<HashMap<String, Instant>>,
}

/// What all runs together may spend. A run that finds it spent is paused.
#[derive(Debug, Default)]
pub struct Budget {
    /// Calls of a model, or of a command that stands in for an agent.
    pub steps: Option<u64>,
    pub usd: Option<f64>,
    pub steps_taken: Cell<u64>,
    pub usd_spent: Cell<f64>,
}

impl Budget {
    /// Says which limit has been reached.
    pub fn exhausted(&self) -> Option<String> {
        let steps = self.steps.filter(|&most| self.steps_taken.get() >= most);
        let usd = || self.usd.filter(|&most| self.usd_spent.get() >= most);
        let limit = steps
            .map(|most| format!("{most} step{}", if most == 1 { "" } else { "s" }))
            .or_else(|| Some(format!("${}", usd()?)));
        limit.map(|limit| format!("the budget of {limit} is spent"))
    }

    pub fn take_step(&self) -> Result<(), String> {
        self.exhausted().map_or(Ok(()), Err).map(|()| self.steps_taken.update(|taken| taken + 1))
    }
}

impl Runtime {
    pub fn new(machine: Machine, store: Option<Store>) -> Result<Self> {
        let web = Web::default();
        let runs = Runs::of(&machine.state, &machine.root, &machine.variables, store.clone());
        Ok(Self {
            audit: Audit::of(
                &machine.state,
                &runs.folder.file_name().unwrap_or_default().to_string_lossy(),
            ),
            runs,
            metrics: None,
            key: cell::OnceCell::new(),
            placeholder_secret: cell::OnceCell::new(),
            detector: cell::OnceCell::new(),
            collectors: Collectors::default(),
            library: Library::of(&machine.root),
            budget: Budget::default(),
            interrupt: CancellationToken::new(),
            ledger: None,
            observer: Box::new(|_| ()),
            settings: Settings::read(&machine.config)?,
            grants: Grants::read(&machine.config)?.into(),
            models: Client::new(web.clone()),
            secrets: Rc::new(Secrets::among(&machine.variables)),
            stores: Stores::default(),
            servers: Servers::default(),
            tokens: Tokens::default(),
            slots: Slots::new(machine.state.join("slots"), store),
            windows: RefCell::default(),
            resting: RefCell::default(),
            web,
            machine,
        })
    }

    /// Ends the servers that runs have started, sends the last spans, and leaves the fleet.
    pub async fn close(&self) {
        self.runs.store.iter().for_each(Store::leave);
        tokio::join!(self.servers.close(), self.send_last_spans());
    }

    /// Reads the grants again, for the crews that are prepared from now on. If that fails, there are none.
    pub fn reread_grants(&self) -> Result<()> {
        self.grants.take();
        Grants::read(&self.machine.config).map(|grants| _ = self.grants.replace(grants))
    }

    /// Returns how many runs of a queue the operator lets go on at once, if that is set.
    pub fn width_of(&self, queue: &str) -> Option<usize> {
        self.settings.queues.get(queue).map(|width| width.get().into())
    }

    pub(crate) fn care<'a>(
        &self,
        agents: impl Iterator<Item = &'a warrant_aaif::model::Agent>,
    ) -> Care {
        let care = Care::of(agents);
        Care { audits: care.audits || self.settings.audit, ..care }
    }

    /// Returns a setting's text, or for `$NAME` the secret in that variable.
    pub(crate) fn setting(&self, text: &str) -> Result<String> {
        let Some(name) = text.strip_prefix('$') else { return Ok(text.into()) };
        self.secret(name).ok_or_else(|| {
            Error::new(
                format!("{name} is not set"),
                format!("set it, as {} names it", Settings::FILE),
            )
        })
    }

    /// Returns text with each known secret replaced by its variable's name.
    pub fn scrubbed(&self, mut text: String) -> String {
        self.secrets.scrub(&mut text);
        text
    }

    /// Returns a variable's value, and from now on keeps it out of all that is recorded.
    pub(crate) fn secret(&self, variable: &str) -> Option<String> {
        self.machine.variable(variable).inspect(|value| self.secrets.learn(variable, value))
    }

    pub(crate) fn grant_of(&self, member: &Member, flags: &Grant) -> Grant {
        let mut grant = member.file().map(|file| self.grants.borrow().of(file)).unwrap_or_default();
        grant.add(flags);
        // An address that the operator wrote needs no second grant.
        let bound = grant.bindings.values().chain(grant.servers.values());
        let hosts: Vec<_> = bound.filter_map(|to| crate::tools::host_of(to)).collect();
        grant.hosts.extend(hosts);
        grant
    }

    /// Turns a hint that is only options into a whole instruction.
    pub(crate) fn with_advice(&self, error: Error, source: &str) -> Error {
        if !error.hint.starts_with("--") {
            return error;
        }
        let lasting = self
            .grant_command(source)
            .map(|command| format!(", or give that for good to `{command}`"));
        Error {
            hint: format!("if you trust it, pass `{}`{}", error.hint, lasting.unwrap_or_default()),
            ..error
        }
    }

    /// Returns the start of the command that grants something to a definition, if it is a file.
    pub(crate) fn grant_command(&self, source: &str) -> Option<String> {
        let file = Some(std::path::Path::new(source)).filter(|file| file.is_absolute())?;
        let near = file.strip_prefix(&self.machine.folder).unwrap_or(file);
        Some(format!("warrant agent grant {}", word(&near.to_string_lossy())))
    }
}

/// Things that are made at first use, once each however many runs ask at the same time.
pub(crate) struct Pool<T>(RefCell<HashMap<String, Rc<OnceCell<Rc<T>>>>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Pool<T> {
    /// Returns the one under a key, made anew if there is none that `is_good`.
    pub async fn get<E>(
        &self,
        key: &str,
        is_good: impl Fn(&T) -> bool,
        make: LocalBoxFuture<'_, Result<T, E>>,
    ) -> Result<Rc<T>, E> {
        let cell = {
            let mut all = self.0.borrow_mut();
            let cell = all.entry(key.into()).or_default();
            if cell.get().is_some_and(|made| !is_good(made)) {
                *cell = Rc::default();
            }
            cell.clone()
        };
        cell.get_or_try_init(|| async { make.await.map(Rc::new) }).await.cloned()
    }

    pub fn drain(&self) -> Vec<Rc<T>> {
        self.0.take().values().filter_map(|cell| cell.get().cloned()).collect()
    }
}
