//! `serve` and `token`.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use warrant_core::{Result, Workspace, text};
use warrant_runtime::Runs;
use warrant_web::{Project, Server, Settings, Tokens};

use super::{Global, actor};
use crate::keys::Memory;
use crate::{environment, mcp, terminal};

const EXAMPLES: &str = "\
It prints an address with a token that is good until it stops. The API is under /api, and MCP at /mcp.

Examples:
  warrant serve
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
    read_only: bool,
}

pub fn project(workspace: &Workspace) -> Result<Project> {
    Ok(Project {
        root: workspace.root().into(),
        runs: Runs::of(&environment::state()?, workspace.root()),
        trust: Memory::apply,
        remember: |workspace| Memory::keep(workspace, None),
        is_agents: workspace.caller.is_agent,
    })
}

impl ServeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { port, address, cert, cert_key, origin, rate, read_only } = self;
        let mut workspace = global.workspace()?;
        let tls =
            cert.zip(cert_key).map(|(chain, key)| (global.located(&chain), global.located(&key)));
        let tokens = Tokens::of(&environment::config()?, &workspace);
        let server = Server::bind(
            project(&workspace)?,
            Settings { address, port, tls, origin, rate, writes: !read_only, tokens },
        )?;
        // A fresh clone builds its index now, where the terminal shows how far it has come.
        workspace.awaiting()?;
        drop(workspace);
        environment::allow_many_files();
        let url = &server.url;
        terminal::data(&if global.json {
            format!("{}\n", json!({"url": url}))
        } else {
            format!("{url}\n")
        })?;
        terminal::say(|out| {
            out.line(
                "Open that address. Whoever has it can use this workspace until you press Ctrl-C.",
            )
        });
        let routes = mcp::routes(&server.desk);
        server.run(routes)
    }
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
            Self::Create { name, write } => {
                let secret = tokens.create(&name, write)?;
                (json!({"id": name, "token": secret, "writes": write}), secret + "\n")
            }
            Self::List => {
                let all = tokens.list();
                let line = |token: &warrant_web::Token| {
                    let rights = if token.writes { "read-write" } else { "read-only" };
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
