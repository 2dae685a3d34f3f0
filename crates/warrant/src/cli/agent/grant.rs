//! The library, what an agent still needs here, and granting that for good.

use std::path::{Path, PathBuf};

use clap::Args;
use warrant_core::{Error, Result};
use warrant_runtime::{Grant, Grants};
use warrant_work::refusal;

use crate::cli::Global;
use crate::cli::operator::{GrantArgs, RunOptions};
use crate::render::runs::Readiness;
use crate::{environment, terminal};

#[derive(Args)]
pub struct CheckArgs {
    /// A definition, or the name or id of one in agents/
    #[arg(value_name = "FILE")]
    agent: PathBuf,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant agent grant agents/ --allow-secret SHOP_TOKEN@api.shop.example --bind 'lint=make lint'\n\nWith no option it shows what is granted."
)]
pub struct GrantCommand {
    /// A definition, a folder for all those below it, or the name of one in agents/
    path: Option<PathBuf>,
    #[command(flatten)]
    grants: GrantArgs,
}

#[derive(Args)]
pub struct RevokeArgs {
    /// What was named to `warrant agent grant`
    path: PathBuf,
}

pub fn list(global: &Global) -> Result<()> {
    terminal::print(&global.site()?.runtime.library.all().to_vec(), global.json)
}

impl CheckArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let mut site = global.site()?;
        let options = self.options.apply(&mut site, global)?;
        let runtime = &site.runtime;
        let readiness = site.enter(async {
            let bundle = runtime
                .library
                .open(runtime, &self.agent, &options.grant)
                .await
                .map_err(refusal)?;
            let mut crew = runtime.prepare(bundle, options).map_err(refusal)?;
            runtime.probe(&mut crew).await;
            Ok(Readiness {
                ready: crew.needs.missing.is_empty(),
                agents: crew.overview(),
                grants: crew.grant_lines(runtime),
                needs: crew.needs,
            })
        })?;
        terminal::print(&readiness, global.json).map(|()| readiness.ready)
    }
}

/// Returns the real path of a file or folder, or of the agent with that name.
fn place(named: &Path, global: &Global) -> Result<PathBuf> {
    global.real(named).or_else(|missing| {
        let found = global
            .site()?
            .runtime
            .library
            .find(&named.to_string_lossy())
            .map(|agent| agent.file.clone());
        global.real(&found.map_err(|_| missing)?)
    })
}

impl GrantCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let (config, more) = (environment::config()?, self.grants.grant(global)?);
        let path = self.path.map(|path| place(&path, global)).transpose()?;
        if more != Grant::default() {
            let unnamed = || {
                Error::refused(
                    "it is not said who gets that",
                    "name a definition, or a folder such as agents/",
                )
            };
            Grants::grant(&config, path.clone().ok_or_else(unnamed)?, &more).map_err(refusal)?;
        }
        let mut all = Grants::read(&config).map_err(refusal)?;
        all.0.retain(|to, _| {
            path.as_ref().is_none_or(|path| path.starts_with(to) || to.starts_with(path))
        });
        terminal::print(&all, global.json)
    }
}

impl RevokeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        // Its file may be gone by now.
        let path = place(&self.path, global)
            .or_else(|_| global.start().map(|start| start.join(&self.path)))?;
        if !Grants::revoke(&environment::config()?, &path).map_err(refusal)? {
            let message = format!("nothing is granted to {} itself", path.display());
            return Err(Error::refused(
                message,
                "`warrant agent grant` lists the paths that have grants",
            ));
        }
        terminal::say(|out| {
            out.line(format_args!("Took back all that {} was granted.", path.display()));
        });
        if global.json {
            return terminal::data(&format!("{}\n", serde_json::json!({"id": path})));
        }
        Ok(())
    }
}
