//! `serve` and `token`.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use warrant_aaif::corpus::Corpus;
use warrant_core::{Error, Result, Workspace, text};
use warrant_dispatch::{Dispatcher, Handle};
use warrant_runtime::{Event, Metrics, Runs};
use warrant_web::{Agents, Project, Server, Settings, Tokens};
use warrant_work::refusal;

use super::operator::RunOptions;
use super::{Global, global::actor};
use crate::keys::Memory;
use crate::{environment, mcp, terminal};

const EXAMPLES: &str = "\
It prints an address with a token that is good until it stops. The API is under /api, and MCP at /mcp.

Examples:
  warrant serve
  warrant serve --agents --max-cost 20
  warrant serve --address 0.0.0.0 --port 8443 --cert chain.pem --cert-key key.pem --origin https://lab.example:8443";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ServeArgs {
    /// The port, or 0 for any [default: 9277, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Listen here; any but loopback needs --cert, --cert-key and --origin [default: loopback]
    #[arg(long, value_name = "IP")]
    address: Option<IpAddr>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "cert_key")]
    cert: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, value_name = "FILE", requires = "cert")]
    cert_key: Option<PathBuf>,
    /// The https:// address at which others reach it, directly or through a proxy
    #[arg(long, value_name = "URL")]
    origin: Option<String>,
    /// Requests a second for each token, with bursts of twice that
    #[arg(long, value_name = "N", default_value = "200")]
    rate: NonZeroU32,
    /// Make the token in the printed address one that only reads
    #[arg(long)]
    view_only: bool,
    /// Report conformance by this folder of documents [default: Warrant's own]
    #[arg(long, value_name = "FOLDER")]
    corpus: Option<PathBuf>,
    /// Also run the agents in agents/: when their triggers fire, and when a token asks
    #[arg(long, help_heading = "Agents")]
    agents: bool,
    /// Show only this folder to `file_change` triggers [default: the workspace]
    #[arg(long, value_name = "FOLDER", requires = "agents", help_heading = "Agents")]
    watch: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Agents")]
    options: RunOptions,
}

pub fn project(workspace: &Workspace) -> Result<Project> {
    Ok(Project {
        root: workspace.root().into(),
        runs: Runs::of(
            &environment::state()?,
            workspace.root(),
            &environment::variables(),
            workspace.store().cloned(),
        ),
        trust: Memory::apply,
        remember: |workspace| Memory::keep(workspace, None),
        is_agents: workspace.caller.is_agent,
    })
}

impl ServeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self {
            port,
            address,
            cert,
            cert_key,
            origin,
            rate,
            view_only,
            corpus,
            agents,
            watch,
            options,
        } = self;
        let mut workspace = global.workspace()?;
        let tls =
            cert.zip(cert_key).map(|(chain, key)| (global.located(&chain), global.located(&key)));
        let tokens = Tokens::of(&environment::config()?, &workspace);
        let corpus = corpus
            .map(|folder| Corpus::read(&global.located(&folder)))
            .transpose()
            .map_err(refusal)?;
        let mut settings = Settings {
            address,
            port,
            tls,
            origin,
            rate,
            writes: !view_only,
            tokens,
            agents: None,
            corpus,
        };
        // A fresh clone builds its index now, where the terminal shows how far it has come.
        workspace.awaiting()?;
        let project = project(&workspace)?;
        drop(workspace);
        warrant_os::allow_many_files();
        if !agents && options != RunOptions::default() {
            return Err(Error::refused(
                "those options are for the agents' runs",
                "add --agents, or leave them out",
            ));
        }
        if !agents {
            return listen(Server::bind(project, settings)?, global.json, std::future::pending());
        }
        let (mut site, (handle, orders), metrics) =
            (global.site()?, Handle::new(), Metrics::default());
        let options = options.apply(&mut site, global)?;
        let mut watched =
            watch.iter().map(|folder| global.real(folder)).collect::<Result<Vec<_>>>()?;
        watched.extend(watch.is_empty().then(|| project.root.clone()));
        site.runtime.metrics = Some(metrics.clone());
        site.runtime.observer = Box::new(|event| {
            if let Event::Notice(said) = event {
                terminal::say(|out| out.line(text::line(said, 1000)));
            }
        });
        settings.agents = Some(Agents {
            handle,
            metrics,
            manifest: site.runtime.manifest(),
            store: site.runtime.runs.store.clone(),
        });
        // It has a runtime of its own, which may not be dropped inside this one.
        let (mut server, runtime, json) =
            (Some(Server::bind(project, settings)?), &site.runtime, global.json);
        let listening = site.enter(async {
            let dispatcher =
                Dispatcher::open(runtime, warrant_dispatch::Settings { options, watched })
                    .await
                    .map_err(refusal)?;
            // Whichever of the two stops, the other does too.
            let (stop, server) =
                (runtime.interrupt.clone(), server.take().expect("it is taken once"));
            let listening = std::thread::spawn(move || {
                let _guard = stop.drop_guard_ref();
                listen(server, json, stop.cancelled())
            });
            dispatcher.run(orders).await;
            Ok(listening)
        })?;
        listening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn listen(server: Server, json: bool, stop: impl Future<Output = ()>) -> Result<()> {
    let url = &server.url;
    terminal::data(&if json { format!("{}\n", json!({"url": url})) } else { format!("{url}\n") })?;
    terminal::say(|out| {
        out.line("Open that address. Whoever has it can use this workspace until you press Ctrl-C.")
    });
    let routes = mcp::routes(&server.desk);
    server.run(routes, stop)
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TokenCommand {
    /// Make a token for this workspace's server, and print it once
    Create {
        /// Whose it is; its writes are recorded under this name
        #[arg(value_parser = actor)]
        name: String,
        /// Let it write too; no token can approve
        #[arg(long)]
        write: bool,
        /// Let it fire webhooks, and do nothing else
        #[arg(long, conflicts_with = "write")]
        webhooks: bool,
    },
    /// List the tokens
    List,
    /// End a token, also for a server that is running
    Revoke {
        /// Its name
        name: String,
    },
}

impl TokenCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let tokens = Tokens::of(&environment::config()?, &global.workspace()?);
        let (json, plain) = match self {
            Self::Create { name, write, webhooks } => {
                let secret = tokens.create(&name, write, webhooks)?;
                (json!({"id": name, "token": secret, "writes": write}), secret + "\n")
            }
            Self::List => {
                let all = tokens.list();
                let line = |token: &warrant_web::Token| {
                    let rights = match () {
                        () if token.hooks_only => "webhooks",
                        () if token.writes => "read-write",
                        () => "read-only",
                    };
                    format!(
                        "{} [{rights}] {}\n",
                        text::line(&token.name, 100),
                        text::minute(token.created)
                    )
                };
                (json!(all), all.iter().map(line).collect())
            }
            Self::Revoke { name } => {
                tokens.revoke(&name).map(|()| (json!({"id": name}), String::new()))?
            }
        };
        terminal::data(&if global.json { format!("{json}\n") } else { plain })
    }
}
