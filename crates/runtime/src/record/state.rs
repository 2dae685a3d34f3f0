//! A run as an AAIF Agent State document, and back.
//!
//! The standard's fields show the first agent's conversation. They cannot hold past arguments or
//! reasoning signatures, so the journal goes along under one `x-` key, and a restore reads that.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_aaif::integrity::{self, Checksum};
use warrant_models::{Message, Turn};

use super::entry::Entry;
use super::{FORMAT, Fact, Journal, Opening, Status, WaitKind};
use crate::text::{canonical, digest};
use crate::{Bundle, Error, Options, Result, Runtime};

const OWN: &str = "x-warrant";

/// It has no path, grant or salt: whoever restores it gives their own, and approves anew.
#[derive(Serialize, Deserialize)]
struct Own {
    format: u32,
    agent: String,
    definitions: String,
    work: Option<String>,
    /// These two are JSON in a string, as a checksum would refuse a large number in them.
    start: String,
    journal: Vec<String>,
}

fn fingerprint(bundle: &Bundle) -> String {
    digest(&[&canonical(&bundle.0.iter().map(|member| member.definition.clone()).collect())])
}

impl Journal {
    pub fn export(&self) -> Result<Value> {
        let (report, first) = (self.report(), &self.opening.bundle.0[0]);
        let status = match report.status {
            Status::Running => {
                return Err(Error::new(
                    "it is running",
                    "stop it first with `warrant agent pause`",
                ));
            }
            Status::Interrupted => Status::Paused,
            Status::Cancelled => Status::Failed,
            status => status,
        };
        let is_kept = |entry: &&Entry| !matches!(entry.fact, Fact::Resumed(_));
        let plain = |entry: &Entry| {
            json!(
                Some(entry)
                    .filter(is_kept)
                    .unwrap_or(&Entry { at: entry.at, fact: Fact::Resumed(Box::default()) })
            )
            .to_string()
        };
        let own = Own {
            format: FORMAT,
            agent: first.name().into(),
            definitions: fingerprint(&self.opening.bundle),
            work: self.opening.work.clone(),
            start: json!([self.opening.input, self.opening.history]).to_string(),
            journal: self.past.iter().map(plain).collect(),
        };
        let (conversation, iteration) = self.conversation();
        let pending = report.waits.iter().map(|wait| {
            let status = match wait.kind {
                WaitKind::Approval => "pending",
                WaitKind::Outcome => "in_flight",
                WaitKind::Result => "awaiting_result",
            };
            json!({"id": wait.call, "tool_name": wait.tool, "arguments": wait.arguments, "status": status})
        });
        let mut state = json!({
            "x-sc-schema": "agent-state.schema.json",
            "sc_standard": "SC-006",
            "sc_version": warrant_aaif::VERSION,
            "state_id": uuid::Uuid::new_v4().to_string(),
            "agent_id": first.definition["agent_id"].as_str().unwrap_or(first.name()),
            "run_id": report.id,
            "checkpoint_at": Timestamp::now(),
            "status": status,
            "iteration": iteration,
            "conversation": conversation,
            "pending_tool_calls": pending.collect::<Vec<_>>(),
            "provenance": {"source_platform": "Warrant", "source_runtime_version": env!("CARGO_PKG_VERSION")},
            OWN: own,
        });
        if let Some(wait) = report.waits.iter().find(|wait| wait.kind != WaitKind::Result) {
            state["approval_request"] =
                json!({"pending_action": {"tool_name": wait.tool, "arguments": wait.arguments}});
        }
        if status == Status::Failed {
            let (code, message) = report
                .error
                .map_or(("cancelled".into(), "it was cancelled".into()), |e| (e.code, e.message));
            state["error"] = json!({"code": code, "message": message});
        }
        integrity::seal(&mut state)?;
        Ok(state)
    }

    /// Returns the first agent's messages, and how many turns it has taken.
    fn conversation(&self) -> (Vec<Value>, usize) {
        let said = |key: &str| {
            self.outcome(key)
                .map(|text| json!({"role": "user", "content": text.get("text").unwrap_or(text)}))
        };
        let mut messages = Vec::from_iter(said("opening"));
        let turns = (0..).map_while(|n| Turn::deserialize(self.outcome(&format!("t{n}"))?).ok());
        let mut taken = 0;
        for (n, turn) in turns.enumerate() {
            messages.extend(said(&format!("t{n}:repair")));
            messages.push(json!({"role": "assistant", "content": turn.text}));
            for (index, call) in turn.calls.iter().enumerate() {
                let answer = |outcome: &Value| json!({"role": "tool", "content": outcome["text"], "tool_call_id": call.id, "tool_name": call.name});
                messages.extend(self.outcome(&format!("t{n}.{index}")).map(answer));
            }
            taken += 1;
        }
        (messages, taken)
    }
}

impl Runtime {
    /// Makes a run here from a valid state that Warrant exported, and returns its id. `agent`
    /// gives the definitions, which must be those that it ran on.
    pub async fn restore(
        &self,
        state: &Value,
        agent: impl AsyncFnOnce(&str) -> Result<Bundle>,
    ) -> Result<String> {
        if !matches!(integrity::checksum_of(state)?, Checksum::Matches) {
            return Err(Error::new(
                "its checksum is absent or wrong",
                "if you changed it on purpose, run `warrant agent seal`",
            ));
        }
        let foreign = || {
            Error::new(
                "it is not a state that this Warrant can go on from",
                "use one from `warrant agent export`",
            )
        };
        let own = Own::deserialize(&state[OWN])
            .ok()
            .filter(|own| own.format <= FORMAT)
            .ok_or_else(foreign)?;
        let id = state["run_id"]
            .as_str()
            .and_then(|id| uuid::Uuid::parse_str(id).ok())
            .ok_or_else(foreign)?
            .to_string();
        let (input, history): (Value, Vec<Message>) =
            serde_json::from_str(&own.start).map_err(|_| foreign())?;
        let entries = own
            .journal
            .iter()
            .map(|line| serde_json::from_str::<Entry>(line).map_err(|_| foreign()));
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        if self.runs.has(&id) {
            return Err(Error::new(
                "that run is on this machine already",
                format!("run `warrant agent resume {}`", &id[..8]),
            ));
        }
        let bundle = agent(&own.agent).await?;
        if fingerprint(&bundle) != own.definitions {
            return Err(Error::new(
                "the definitions here differ from those that it ran on",
                "name the right file with --agent",
            ));
        }
        let (salt, root) = (uuid::Uuid::new_v4().to_string(), self.machine.root.clone());
        let opening = Opening {
            format: FORMAT,
            id: id.clone(),
            salt,
            root,
            work: own.work,
            input,
            history,
            options: Options::default(),
            bundle,
        };
        for entry in &mut entries {
            if matches!(entry.fact, Fact::Opened(_) | Fact::Resumed(_)) {
                entry.fact = Fact::Resumed(Box::default());
            }
        }
        self.runs.adopt(opening, &entries, &self.secrets).await.map(|()| id)
    }
}
