//! Going on from a state that another platform has written, by the standard's fields alone.

use jiff::Timestamp;
use serde_json::{Value, json};
use warrant_aaif::model::{
    CallStatus, Message, RunStatus, Scope, Speaker, State, SubagentStatus, Whole, each,
};
use warrant_document::quote;
use warrant_models::{Call, Turn};

use super::{Body, Carried, Prior};
use crate::engine::seconds;
use crate::memory::after;
use crate::record::{Entry, Fact};
use crate::text::{digest, untrusted};
use crate::tools::{self, Effect};
use crate::{Crew, Error, Event, Result, Runtime};

/// How many bytes of a conversation are kept for each token of the smallest window, and if none is known.
const BYTES_PER_TOKEN: u64 = 2;
const USUAL_BYTES: u64 = 200 << 10;

impl Runtime {
    pub(super) async fn foreign(&self, state: &State, crew: &Crew) -> Result<Body> {
        crew.expect_impersonal(self, "the state", || json!(state).to_string())?;
        let question = each(&state.conversation).find(|said| said.role == Speaker::User);
        let input = crew.input_of(question.map_or("", |said| &said.content));
        let mut prior = Prior {
            state: state.state_id.0.clone(),
            turn: state.iteration.as_ref().map_or(0, Whole::get),
            variables: state.variables.clone().unwrap_or_default(),
            ..Prior::default()
        };
        let loose = self.remember(state, crew, &mut prior);
        subagents(state, &mut prior)?;
        let journal = self.pending(state, crew, &mut prior).await?;
        let windows = crew.agents[0].routes.iter().filter_map(|route| route.facts.window);
        let room =
            windows.min().map_or(USUAL_BYTES, |tokens| tokens.saturating_mul(BYTES_PER_TOKEN));
        let story = json!({
            "conversation": latest(state, room), "memory": loose, "variables": state.variables,
            "position": state.pipeline_position, "error": state.error.as_ref().map(|error| &error.message),
        });
        let story = untrusted("this run so far, on another platform", &story.to_string());
        prior.story =
            Some(story + "\n\nGo on from there. Do not repeat a call that has been made.");
        Ok(Body { input, prior, journal, ..Body::default() })
    }

    /// Sorts a snapshot into the agent's memories, and returns the items for which it has none.
    fn remember(&self, state: &State, crew: &Crew, prior: &mut Prior) -> Vec<Value> {
        let mut loose = Vec::new();
        for item in each(&state.memory_snapshot) {
            // A state does not say whose it is.
            if matches!(item.scope, Scope::Session | Scope::User) && crew.options.user.is_none() {
                let said = format!(
                    "the {} memory {} is left out, as no --user is named",
                    item.scope,
                    quote(&item.key)
                );
                (self.observer)(Event::Notice(&said));
            } else if crew.agents[0]
                .memories
                .iter()
                .any(|own| (own.scope, &own.key) == (item.scope, &item.key))
            {
                let left =
                    item.ttl_remaining_seconds.as_ref().filter(|left| left.0.as_f64() != Some(0.0));
                prior.memories.push(Carried {
                    member: 0,
                    scope: item.scope,
                    key: item.key.clone(),
                    id: digest(&[&item.content]),
                    text: item.content.clone(),
                    written: item
                        .captured_at
                        .as_ref()
                        .and_then(|at| at.0.parse().ok())
                        .unwrap_or_else(Timestamp::now),
                    expires: left.map(seconds).and_then(after),
                });
            } else {
                loose.push(json!({"key": item.key, "content": item.content}));
            }
        }
        loose
    }

    /// Returns the calls that have no result as a journal's last turn. A write that may have been
    /// sent has begun there, so that a human is asked about it.
    async fn pending(&self, state: &State, crew: &Crew, prior: &mut Prior) -> Result<Vec<Entry>> {
        let listed = each(&state.pending_tool_calls)
            .map(|call| (&call.tool_name, &call.arguments, call.status));
        let mut calls: Vec<_> = listed.collect();
        let action =
            state.approval_request.as_ref().and_then(|request| request.pending_action.as_ref());
        if let Some((tool, arguments)) =
            action.and_then(|action| action.tool_name.as_ref().zip(action.arguments.as_ref()))
            && !calls.iter().any(|call| call.0 == tool)
        {
            calls.push((tool, arguments, Some(CallStatus::Pending)));
        }
        prior.asks =
            state.status == RunStatus::AwaitingApproval || state.approval_request.is_some();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        prior.turn = prior.turn.saturating_sub(1);
        let (agent, name) = (&crew.agents[0], format!("t{}", prior.turn));
        let (tools, mut turn, mut facts) =
            (tools::of(self, agent).await?, Turn::default(), Vec::new());
        for (n, (tool, arguments, status)) in calls.into_iter().enumerate() {
            let arguments = Value::from(arguments.clone());
            turn.calls.push(Call {
                id: format!("call_{n}"),
                name: tool.clone(),
                arguments: arguments.clone(),
            });
            let own = tools.iter().find(|own| own.spec.name == *tool);
            if status != Some(CallStatus::Pending)
                && own.is_none_or(|own| own.effect == Effect::Writes)
            {
                let to = Some(own.map_or("another platform".into(), |own| own.target.clone()));
                facts.push(Fact::Began {
                    key: format!("{name}.{n}"),
                    agent: agent.name.clone(),
                    what: format!("tool {tool}"),
                    arguments,
                    to,
                });
            }
        }
        facts.insert(0, Fact::Done { key: name, value: json!(turn), spent: None });
        Ok(facts.into_iter().map(|fact| Entry { at: Timestamp::now(), fact }).collect())
    }
}

fn subagents(state: &State, prior: &mut Prior) -> Result<()> {
    if let Some(position) = &state.pipeline_position {
        let lost = || json!("It has finished, and its answer was not passed on.");
        prior.answers.extend(each(&position.completed_steps).map(|step| (step.clone(), lost())));
        let ahead = position.current_step.iter().chain(each(&position.remaining_steps));
        if let Some(step) = ahead.into_iter().find(|step| prior.answers.contains_key(*step)) {
            let message = format!("the step {} is both finished and yet to run", quote(step));
            return Err(Error::new(message, "give each step of the pipeline an alias of its own"));
        }
        prior
            .unsure
            .extend(position.current_step.iter().chain(&position.current_subagent).cloned());
    }
    for subagent in each(&state.subagent_states) {
        prior.unsure.retain(|alias| *alias != subagent.alias);
        match subagent.status {
            Some(SubagentStatus::Completed) => {
                prior
                    .answers
                    .insert(subagent.alias.clone(), subagent.output.clone().unwrap_or_default());
            }
            Some(SubagentStatus::Pending) => {}
            _ => prior.unsure.push(subagent.alias.clone()),
        }
    }
    Ok(())
}

/// Returns as many of the last messages as fit, each whole. The definition has the system prompt.
fn latest(state: &State, mut room: u64) -> Vec<Value> {
    let fits = |said: &&Message| {
        room.checked_sub(said.content.len() as u64 + 50).map(|left| room = left).is_some()
    };
    let spoken = each(&state.conversation).filter(|said| said.role != Speaker::System);
    let mut kept: Vec<_> = spoken.rev().take_while(fits).collect();
    kept.reverse();
    kept.iter()
        .map(|said| json!({"role": said.role, "tool": said.tool_name, "content": said.content}))
        .collect()
}
