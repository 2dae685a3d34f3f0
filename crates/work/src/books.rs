//! A workspace, used from asynchronous code.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use warrant_core::model::{Kind, Standing};
use warrant_core::ops::{Act, Action, Ask, Briefing, Operation};
use warrant_core::{Caller, Error, Result, Workspace};
use warrant_runtime::{Answer, Ledger, LedgerTool, Question};
use warrant_store::Store;

use crate::tools;

#[derive(Clone)]
pub struct Books {
    root: PathBuf,
    store: Option<Store>,
    /// Each use gets its own, as a worker's tools narrow theirs.
    caller: Arc<dyn Fn() -> Caller + Send + Sync>,
    /// Has a workspace trust only the root key that the user does now.
    trust: fn(&mut Workspace) -> Result<()>,
    idle: Arc<Mutex<Vec<Workspace>>>,
    /// Writes a brief as text.
    pub(crate) render: fn(&Briefing) -> String,
}

impl Books {
    pub fn new(
        (root, store): (PathBuf, Option<Store>),
        caller: impl Fn() -> Caller + Send + Sync + 'static,
        trust: fn(&mut Workspace) -> Result<()>,
        render: fn(&Briefing) -> String,
    ) -> Self {
        Self { root, store, caller: Arc::new(caller), trust, idle: Arc::default(), render }
    }

    /// Uses the workspace on another thread, as a check may take minutes.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Workspace) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { root, store, caller, trust, idle, .. } = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
            let used = idle().pop();
            let mut workspace =
                used.unwrap_or_else(|| Workspace::at(root, store, Caller::named("")));
            workspace.caller = caller();
            let outcome = trust(&mut workspace).and_then(|()| work(&mut workspace));
            idle().push(workspace);
            outcome
        });
        let done = done.await;
        done.map_err(|error| Error::refused(error.to_string(), "try again"))?
    }

    pub(crate) async fn run<O: Operation<Reply: Send> + Send + 'static>(
        &self,
        request: O,
    ) -> Result<O::Reply> {
        self.with(|workspace| workspace.run(request)).await
    }
}

pub(crate) fn act(id: &impl ToString, action: Action, why: Option<String>) -> Act {
    Act { id: id.to_string(), action, why, ttl: None, kind: None }
}

fn outward<T>(outcome: Result<T>) -> warrant_runtime::Result<T> {
    outcome.map_err(|error| warrant_runtime::Error::new(error.to_string(), error.hint()))
}

impl Ledger for Books {
    fn ask(
        &self,
        Question { text, call, options, is_confidential }: Question,
    ) -> LocalBoxFuture<'_, warrant_runtime::Result<(String, Answer)>> {
        Box::pin(async move {
            let asked = outward(self.run(Ask { text, call, options, is_confidential }).await)?;
            let answer = match (asked.standing, asked.decided) {
                (Standing::Pending, _) => Answer::Pending,
                (Standing::Approved, Some(at)) => Answer::Approved { at, option: asked.option },
                (Standing::Rejected, _) if asked.why.is_empty() => {
                    Answer::Denied { why: "a human rejected it".into() }
                }
                (Standing::Rejected, _) => {
                    Answer::Denied { why: format!("a human rejected it: {}", asked.why) }
                }
                _ => Answer::Denied { why: "its request was withdrawn".into() },
            };
            Ok((asked.id.to_string(), answer))
        })
    }

    fn is_pending(&self, request: String) -> LocalBoxFuture<'_, bool> {
        let look = move |workspace: &mut Workspace| workspace.record(&request, &[Kind::Request]);
        Box::pin(async {
            self.with(look).await.is_ok_and(|found| found.standing == Standing::Pending)
        })
    }

    fn withdraw(
        &self,
        request: String,
        why: String,
    ) -> LocalBoxFuture<'_, warrant_runtime::Result<()>> {
        let retract = move |workspace: &mut Workspace| {
            let found = workspace.record(&request, &[Kind::Request])?;
            workspace.discard_call(&found.record);
            let is_pending = found.standing == Standing::Pending;
            is_pending
                .then(|| workspace.run(act(&request, Action::Retract, Some(why))))
                .transpose()
                .map(drop)
        };
        Box::pin(async { outward(self.with(retract).await) })
    }

    fn tools(&self, work: &str) -> Vec<LedgerTool> {
        tools::offered(work)
    }

    fn call(
        &self,
        work: String,
        tool: String,
        arguments: Value,
    ) -> LocalBoxFuture<'_, warrant_runtime::Result<String>> {
        let render = self.render;
        Box::pin(async move {
            outward(
                self.with(move |workspace| {
                    tools::call(workspace, render, &work, &tool, &arguments)
                })
                .await,
            )
        })
    }
}
