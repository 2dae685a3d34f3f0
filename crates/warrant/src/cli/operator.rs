//! What the operator gives to runs: grants, a model, a budget, and the runtime that they go to.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::Args;
use warrant_core::{Caller, Error, Result, Workspace};
use warrant_runtime::{Budget, Grant, HostName, Machine, Options, Report, Runtime, SecretUse};
use warrant_store::Store;
use warrant_work::{Books, refusal};

use super::Global;
use crate::keys::Memory;
use crate::render::Render;
use crate::{environment, terminal};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Grants")]
pub struct GrantArgs {
    /// Let it reach a host; `*.DOMAIN` covers those below a domain
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<HostName>,
    /// Let it send a secret to a host: that in a variable, or at `VAULT:PATH[#KEY]`
    #[arg(long, value_name = "SECRET@HOST[:PORT]")]
    allow_secret: Vec<SecretUse>,
    /// Let it read a file, or the files in a folder, as context or as a definition
    #[arg(long, value_name = "PATH")]
    allow_file: Vec<PathBuf>,
    /// Carry out a tool, `hook:NAME` or `context:NAME` with a shell command, `[METHOD] URL` or `mcp://SERVER/TOOL`
    #[arg(long, value_name = "NAME=TARGET", value_parser = pair)]
    bind: Vec<(String, String)>,
    /// Name an MCP server: the command that starts it, or its URL
    #[arg(long, value_name = "SERVER=TARGET", value_parser = pair)]
    mcp: Vec<(String, String)>,
    /// Say that a tool changes nothing, so that it is retried, cached and not gated
    #[arg(long, value_name = "TOOL")]
    read_only: Vec<String>,
    /// CEL that must hold for each call, over `tool.name`, `tool.target`, `tool.arguments`, `tool.writes` and `input`
    #[arg(long, value_name = "CEL", value_parser = rule)]
    call_rule: Vec<String>,
    /// CEL that must hold for the answer, over `output` and `input`
    #[arg(long, value_name = "CEL", value_parser = rule)]
    answer_rule: Vec<String>,
    /// Run it though it is deprecated, or has a signature that does not verify
    #[arg(long, value_name = "WHAT", value_parser = ["deprecated", "signature"])]
    waive: Vec<String>,
    /// Share its memories with the same agent in other folders and on other machines, under this name
    #[arg(long, value_name = "NAME")]
    share_memory: Option<String>,
}

#[derive(Args, Default, PartialEq)]
pub struct RunOptions {
    /// Use this model in place of those that the definitions name
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Whose `user` memories and cached results to use [default: your own]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Pause after this many calls of a model
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Pause once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    #[command(flatten)]
    grants: GrantArgs,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').map(|(name, target)| (name.trim(), target.trim()));
    let parts = parts.filter(|(name, target)| !name.is_empty() && !target.is_empty());
    if text.ends_with("=COMMAND") {
        return Err("put your own command in place of COMMAND");
    }
    parts
        .map(|(name, target)| (name.into(), target.into()))
        .ok_or("write NAME=TARGET, quoted as one word")
}

fn rule(source: &str) -> Result<String, String> {
    warrant_cel::Expression::parse(source).map(|_| source.into())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("write an amount such as 2.50")
}

impl GrantArgs {
    pub fn grant(self, global: &Global) -> Result<Grant> {
        Ok(Grant {
            hosts: self.allow_host.into_iter().collect(),
            secrets: self.allow_secret.into_iter().collect(),
            files: self.allow_file.iter().map(|path| global.real(path)).collect::<Result<_>>()?,
            bindings: self.bind.into_iter().collect(),
            servers: self.mcp.into_iter().collect(),
            read_only: self.read_only.into_iter().collect(),
            call_rules: self.call_rule.into_iter().collect(),
            answer_rules: self.answer_rule.into_iter().collect(),
            waived: self.waive.into_iter().collect(),
            memory: self.share_memory,
        })
    }
}

impl RunOptions {
    /// Keeps the budget that a run had, where no other is given.
    pub fn after(self, earlier: &Options) -> Self {
        Self {
            max_steps: self.max_steps.or(earlier.max_steps),
            max_cost: self.max_cost.or(earlier.max_cost),
            ..self
        }
    }

    pub fn apply(self, site: &mut Site, global: &Global) -> Result<Options> {
        site.runtime.budget =
            Budget { steps: self.max_steps, usd: self.max_cost, ..Budget::default() };
        Ok(Options {
            grant: self.grants.grant(global)?,
            model: self.model,
            user: self.user,
            max_steps: self.max_steps,
            max_cost: self.max_cost,
            ..Options::default()
        })
    }
}

/// A runtime in a folder, with its workspace if it is in one.
pub struct Site {
    pub runtime: Runtime,
    pub books: Option<Books>,
    /// The name under which `work` holds jobs here.
    pub holder: String,
    cancel: Arc<AtomicBool>,
}

impl Global {
    pub(super) fn real(&self, path: &std::path::Path) -> Result<PathBuf> {
        let failed = |error| {
            Error::refused(format!("cannot open {}: {error}", path.display()), "check the path")
        };
        self.located(path).canonicalize().map_err(failed)
    }

    pub(super) fn site(&self) -> Result<Site> {
        self.site_at(self.start()?)
    }

    /// Returns the site at which a run was started, or this one if that is gone.
    pub(super) fn site_of_run(&self, name: &str) -> Result<(Site, Report)> {
        let here = self.site()?;
        let journal = here.runtime.runs.read(name).map_err(refusal)?;
        let is_elsewhere = journal.root() != here.runtime.machine.root && journal.root().is_dir();
        Ok((
            if is_elsewhere { self.site_at(journal.root().into())? } else { here },
            journal.report(),
        ))
    }

    pub(super) fn site_at(&self, folder: PathBuf) -> Result<Site> {
        let workspace = Workspace::root_of(&folder);
        let store = workspace
            .as_ref()
            .map(|root| Store::of(root, environment::database().as_deref()))
            .transpose()?
            .flatten();
        let root = workspace.clone().unwrap_or(folder);
        let (config, state) = (environment::config()?, environment::state()?);
        let machine = Machine {
            variables: environment::variables(),
            config,
            state,
            root: root.clone(),
            folder: self.start()?,
        };
        let mut runtime = Runtime::new(machine, store.clone()).map_err(refusal)?;
        let place = runtime.runs.folder.file_name().unwrap_or_default().to_string_lossy();
        // Every worker of a fleet holds jobs under one name, so that any can take over from another.
        let place = store.as_ref().map_or(&*place, Store::id);
        let holder = self.name.clone().unwrap_or(format!("work-{place:.4}"));
        let (actor, cancel) =
            (self.name.clone().unwrap_or("work".into()), Arc::<AtomicBool>::default());
        let caller = {
            let (holder, cancel) = (Some(holder.clone()), cancel.clone());
            move || {
                let (holder, cancel, observer) =
                    (holder.clone(), cancel.clone(), Box::new(terminal::Watcher::new(true)));
                Caller {
                    holder,
                    cancel,
                    observer,
                    is_agent: true,
                    supervises: true,
                    private: environment::private(),
                    ..Caller::named(&actor)
                }
            }
        };
        let books =
            workspace.map(|_| Books::new((root, store), caller, Memory::apply, Render::plain));
        runtime.ledger = books.clone().map(|books| Rc::new(books) as _);
        Ok(Site { runtime, books, holder, cancel })
    }
}

impl Site {
    /// Does work on the runtime. Ctrl-C pauses the runs, and a second one ends the process.
    pub fn enter<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let tokio = builder.enable_all().max_blocking_threads(32).build();
        let tokio =
            tokio.map_err(|error| Error::refused(format!("cannot start: {error}"), "try again"))?;
        warrant_os::allow_many_files();
        warrant_os::exit_at_second_interrupt(&self.cancel);
        let watch = async {
            while !self.cancel.load(Ordering::Relaxed) {
                tokio::time::sleep(Duration::from_millis(50)).await;
                self.runtime.send_spans();
            }
            self.runtime.interrupt.cancel();
            std::future::pending().await
        };
        tokio.block_on(async {
            let outcome = tokio::select! { outcome = work => outcome, never = watch => never };
            self.runtime.close().await;
            outcome
        })
    }
}
