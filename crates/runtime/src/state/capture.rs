//! Writing a run that has stopped as a state.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use warrant_aaif::convert::present;
use warrant_aaif::integrity;
use warrant_aaif::model::each;
use warrant_models::Turn;

use super::{Body, Carried, OWN, Own, Prior};
use crate::record::{Entry, FORMAT, Fact};
use crate::text::plain;
use crate::{
    Crew, Error, Grant, Journal, Options, Report, Result, Runtime, Status, Wait, WaitKind,
};

impl Runtime {
    /// Returns a checkpoint. The run stays here, and no other machine takes it unless it is told to.
    pub async fn export(&self, journal: &Journal) -> Result<Value> {
        let crew = self.prepare(journal.opening.bundle.clone(), journal.options())?;
        let mut state = self.capture(journal, &crew).await?;
        integrity::seal(&mut state)?;
        let event = || json!({"event": "exported", "state": state["state_id"]});
        self.attest(crew.care, Some(journal.id()), event).map(|()| state)
    }

    /// Returns a state that has no token or checksum yet.
    pub(super) async fn capture(&self, journal: &Journal, crew: &Crew) -> Result<Value> {
        let (report, first, opening) = (journal.report(), &crew.agents[0], &journal.opening);
        let status = match report.status {
            Status::Running => {
                return Err(Error::new(
                    "it is running",
                    "stop it first with `warrant agent pause`",
                ));
            }
            Status::Migrating | Status::Moved => return Err(report.is_elsewhere()),
            Status::Interrupted | Status::Queued => Status::Paused,
            Status::Cancelled => Status::Failed,
            status => status,
        };
        let (id, memories) =
            (uuid::Uuid::new_v4().to_string(), self.memories(journal, crew).await?);
        let mut shown = journal.shown(&report, crew, &memories);
        let plain = |entry: &Entry| match entry.fact {
            Fact::Resumed(_) => Entry { at: entry.at, fact: Fact::Resumed(Box::default()) },
            _ => entry.clone(),
        };
        // What lasts only for the run is in the journal.
        let memories =
            memories.into_iter().filter(|item| crate::memory::lasts(item.scope)).collect();
        let body = Body {
            work: opening.work.clone(),
            input: opening.input.clone(),
            history: opening.history.clone(),
            options: Options { grant: Grant::default(), model: None, ..journal.options() },
            traceparent: opening.origin.traceparent.clone(),
            filter: opening.origin.filter.clone(),
            prior: Prior { state: id.clone(), memories, ..opening.prior.clone() },
            journal: journal.entries().iter().map(plain).collect(),
        };
        let mut body = self.scrubbed(serde_json::to_string(&body).expect("it is JSON"));
        let is_sealed =
            crew.care.encrypts || crew.care.anonymizes && !self.detector()?.find(&body).is_empty();
        if is_sealed {
            body = self.runs.cipher.seal(&body)?;
        }
        if crew.care.encrypts {
            shown = json!({"iteration": shown["iteration"], "pipeline_position": shown["pipeline_position"], "variables": {}});
        } else if crew.care.anonymizes {
            self.anonymize(&mut shown)?;
        }
        integrity::make_exact(&mut shown);
        self.secrets.scrub_value(&mut shown);
        let mut state = json!({
            "x-sc-schema": "agent-state.schema.json", "sc_standard": "SC-006", "sc_version": warrant_aaif::VERSION,
            "state_id": id, "agent_id": first.id(), "run_id": report.id, "checkpoint_at": Timestamp::now(), "status": status,
        });
        first.version.iter().for_each(|version| state["agent_version"] = json!(version));
        shown.as_object().into_iter().flatten().for_each(|(key, value)| state[key] = value.clone());
        state["provenance"] = json!({"source_platform": "Warrant", "source_runtime_version": env!("CARGO_PKG_VERSION")});
        let (agent, definitions) = (first.name.clone(), opening.bundle.fingerprint());
        state[OWN] =
            json!(Own { format: FORMAT, state_id: id, agent, definitions, is_sealed, body });
        Ok(state)
    }
}

impl Journal {
    /// Returns the standard's own fields, for other platforms and for people.
    fn shown(&self, report: &Report, crew: &Crew, memories: &[Carried]) -> Value {
        let (mut conversation, mut pending, iteration) = self.conversation(report);
        conversation.insert(
            0,
            json!({"role": "system", "content": warrant_aaif::convert::prompt(&crew.agents[0])}),
        );
        // A subagent's call is no part of this conversation, but it is what the run waits for.
        let deeper = report.waits.iter().filter(|wait| wait.call.contains('/'));
        pending.extend(deeper.map(|wait| json!({"id": wait.call, "tool_name": wait.tool, "arguments": wait.arguments, "status": status_of(wait)})));
        let remembered = memories.iter().filter(|item| item.member == 0).map(|item| {
            let left = item.expires.map_or(0, |end| Timestamp::now().duration_until(end).as_secs().max(1));
            json!({"scope": item.scope, "key": item.key, "content": item.text, "captured_at": item.written, "ttl_remaining_seconds": left})
        });
        let approval = report.waits.iter().find(|wait| wait.kind != WaitKind::Result).map(|wait| {
            let why = if wait.kind == WaitKind::Outcome { "Its outcome is unknown." } else { "A human must approve it." };
            present(json!({"trigger_description": why, "pending_action": {"tool_name": wait.tool, "arguments": wait.arguments}, "timeout_at": wait.until}))
        });
        let error = match (report.status, &report.error) {
            (Status::Failed, Some(error)) => json!({"code": error.code, "message": error.message}),
            (Status::Cancelled, _) => json!({"code": "cancelled", "message": "it was cancelled"}),
            _ => Value::Null,
        };
        let (subagents, position) = self.subagents(crew);
        present(json!({
            "iteration": iteration, "pipeline_position": position, "conversation": conversation,
            "memory_snapshot": remembered.collect::<Value>(), "pending_tool_calls": pending, "subagent_states": subagents,
            "variables": self.opening.prior.variables, "approval_request": approval, "error": error,
        }))
    }

    /// Returns the first agent's messages, its calls that have no result, and how many turns it has taken.
    fn conversation(&self, report: &Report) -> (Vec<Value>, Vec<Value>, u64) {
        let said = |key: &str| {
            self.outcome(key)
                .map(|text| json!({"role": "user", "content": text.get("text").unwrap_or(text)}))
        };
        let first = said("opening")
            .unwrap_or_else(|| json!({"role": "user", "content": plain(self.input())}));
        let (mut messages, mut pending, mut n) = (vec![first], Vec::new(), self.opening.prior.turn);
        while let Some(turn) =
            self.outcome(&format!("t{n}")).and_then(|turn| Turn::deserialize(turn).ok())
        {
            messages.extend(said(&format!("t{n}:repair")));
            messages.extend(
                (!turn.text.is_empty()).then(|| json!({"role": "assistant", "content": turn.text})),
            );
            for (index, call) in turn.calls.iter().enumerate() {
                let about = |role, content: &Value| json!({"role": role, "content": plain(content), "tool_call_id": call.id, "tool_name": call.name});
                let key = format!("t{n}.{index}");
                messages.push(about("assistant", &call.arguments));
                let status = match report.waits.iter().find(|wait| wait.call == key) {
                    Some(wait) => status_of(wait),
                    None if self.trace(&key).is_open => "in_flight",
                    None => "pending",
                };
                match self.outcome(&key) {
                    Some(outcome) => messages.push(about("tool", &outcome["text"])),
                    None if call.arguments.is_object() => {
                        pending.push(json!({"id": call.id, "tool_name": call.name, "arguments": call.arguments, "status": status}));
                    }
                    None => {}
                }
            }
            n += 1;
        }
        (messages, pending, n)
    }

    /// Returns how each subagent of the first agent stands, and where its pipeline is.
    fn subagents(&self, crew: &Crew) -> (Vec<Value>, Value) {
        let started = self.outcomes().filter_map(|(key, value)| {
            let name =
                key.strip_suffix(crate::engine::STARTED).filter(|name| !name.contains('/'))?;
            let (alias, member) = <(String, usize)>::deserialize(value).ok()?;
            Some((
                name,
                alias,
                crew.agents.get(member)?.id(),
                self.outcome(&format!("{name}/answer")),
            ))
        });
        let started: Vec<_> = started.collect();
        let all = started.iter().map(|(_, alias, id, output)| {
            let status = if output.is_some() { "completed" } else { "paused" };
            present(json!({"alias": alias, "agent_id": id, "status": status, "output": output}))
        });
        let steps: Vec<_> =
            crew.agents[0].orchestration.iter().flat_map(|plan| each(&plan.pipeline)).collect();
        let is_done =
            |n: &usize| started.iter().any(|one| one.0 == format!("s{n}") && one.3.is_some());
        let next = match self.outcome("opening") {
            Some(_) => steps.len(),
            None => (0..steps.len()).rfind(is_done).map_or(0, |n| n + 1),
        };
        let completed: Vec<_> = (0..next).filter(is_done).map(|n| steps[n]).collect();
        let remaining = steps.get(next + 1..).unwrap_or_default();
        let position = json!({"current_step": steps.get(next), "completed_steps": completed, "remaining_steps": remaining});
        (all.collect(), present(position))
    }
}

fn status_of(wait: &Wait) -> &'static str {
    match wait.kind {
        WaitKind::Approval => "pending",
        WaitKind::Outcome => "in_flight",
        WaitKind::Result => "awaiting_result",
    }
}
