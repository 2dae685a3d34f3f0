//! Making a run here from a state.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use warrant_aaif::Typed;
use warrant_aaif::integrity::{self, Checksum};
use warrant_aaif::migration::Token;
use warrant_aaif::model::{RunStatus, State};
use warrant_document::quote;

use super::{Body, OWN, Own};
use crate::record::{Entry, FORMAT, Fact, Opening};
use crate::text::uuid_of;
use crate::{Bundle, Crew, Error, Library, Options, Origin, Result, Runtime, Status};

#[derive(Default)]
pub struct Arrival {
    pub options: Options,
    pub origin: Origin,
    /// Whether it is left to the server.
    pub is_queued: bool,
    /// Whether the operator vouches for a state that has no token, and that it runs nowhere else.
    pub is_vouched_for: bool,
}

impl Library {
    /// Returns the id of a state's agent, or its name if it has no id of its own.
    pub fn named_by(state: &Value) -> &str {
        let id = state["agent_id"].as_str().unwrap_or_default();
        state[OWN]["agent"].as_str().filter(|name| uuid_of(&[name]) == id).unwrap_or(id)
    }
}

impl Runtime {
    /// Returns a migration token that is good here and now, and the peer that signed it.
    pub fn admit_token(&self, text: &str) -> Result<(Token, &str)> {
        let peers = self.settings.peers.iter().map(|(name, peer)| Ok((name, peer.key(name)?)));
        let (names, keys): (Vec<_>, Vec<_>) = peers.collect::<Result<_>>()?;
        let (token, issuer) =
            Token::read(text, &keys, &self.public_key()?, Timestamp::now().as_second())?;
        self.transfers().expect_unused(&token.jti).map(|()| (token, names[issuer].as_str()))
    }

    /// Returns the new run's id. `agent` gives the definitions that have an id or a name. All that
    /// could refuse the run comes before the transfer is taken, so that its source can go on.
    pub async fn restore(
        &self,
        document: &Value,
        agent: impl AsyncFnOnce(&str) -> Result<Bundle>,
        Arrival { mut options, mut origin, is_queued, is_vouched_for }: Arrival,
    ) -> Result<String> {
        let state = Typed::<State>::new(document.clone()).map_err(|errors| {
            Error::new(
                format!("it is no valid agent state: {}", errors[0].message),
                "`warrant validate` lists every error",
            )
        })?;
        let token = self.authority(document, &state, is_vouched_for)?;
        let own =
            Own::deserialize(&document[OWN]).ok().filter(|own| own.state_id == state.state_id.0);
        let bundle = agent(Library::named_by(document)).await?;
        let body = own.map(|own| self.body(own, &bundle)).transpose()?;
        if let Some(Body { options: theirs, .. }) = &body {
            if options.user.is_some() && options.user != theirs.user {
                return Err(Error::new("it is another user's session", "leave --user out"));
            }
            options = Options {
                grant: crate::Grant::default(),
                model: None,
                judge: None,
                ..theirs.clone()
            }
            .with(options);
        }
        let crew = self.prepare(bundle, options)?;
        if crew.agents[0].id() != state.agent_id.0 {
            return Err(Error::new(
                format!("it is no state of {}", quote(crew.name())),
                "name the agent that has its `agent_id`",
            ));
        }
        crew.expect_ready(self)?;
        origin.queue = is_queued.then(|| crew.queue().into());
        let body = if let Some(body) = body { body } else { self.foreign(&state, &crew).await? };
        let run = &state.run_id.as_ref().unwrap_or(&state.state_id).0;
        let id = uuid::Uuid::parse_str(run).map_or_else(|_| uuid_of(&[run]), |id| id.to_string());
        let event = || json!({"event": "arriving", "state": state.state_id, "peer": token.as_ref().map(|token| token.1)});
        self.attest(crew.care, Some(&id), event)?;
        self.take_in(&id, &crew, body, origin, token.as_ref().map(|token| &*token.0.jti))
            .await
            .map(|()| id)
    }

    /// Checks a state's checksum and token, and returns the token with its issuer.
    fn authority(
        &self,
        document: &Value,
        state: &State,
        is_vouched_for: bool,
    ) -> Result<Option<(Token, &str)>> {
        let text = state.provenance.as_ref().and_then(|origin| origin.migration_token.as_ref());
        let token = text.map(|text| self.admit_token(text)).transpose()?;
        token.iter().try_for_each(|(token, _)| token.expect_of(document))?;
        let (why, hint) = match state.status {
            _ if integrity::checksum_of(document)? != Checksum::Matches => (
                "its checksum is absent or wrong",
                "if you changed it on purpose, run `warrant agent seal`",
            ),
            RunStatus::Completed => ("that run has completed", "start another"),
            _ if token.is_some() || is_vouched_for => return Ok(token),
            _ => (
                "it has no migration token, so the run may still go on where it came from",
                "move it with `warrant agent migrate`; or, if you know that it has stopped there for good, pass --no-token",
            ),
        };
        Err(Error::new(why, hint))
    }

    fn body(&self, own: Own, bundle: &Bundle) -> Result<Body> {
        if bundle.fingerprint() != own.definitions {
            let hint = "get the same files, or name the right one with --agent";
            return Err(Error::new("the definitions here differ from those that it ran on", hint));
        }
        let text = if own.is_sealed { self.runs.cipher.open(&own.body)? } else { own.body };
        let body = serde_json::from_str(&text).ok().filter(|_| own.format <= FORMAT);
        body.ok_or_else(|| Error::new("it is of a newer format", "install the latest Warrant"))
    }

    async fn take_in(
        &self,
        id: &str,
        crew: &Crew,
        body: Body,
        origin: Origin,
        transfer: Option<&str>,
    ) -> Result<()> {
        // A run that has left may come back. Its old journal is held until it is replaced.
        let old = self.runs.hold_any(id)?;
        let has_left =
            |status| matches!(status, Status::Migrating | Status::Moved) && transfer.is_some();
        if old.as_ref().is_some_and(|old| !has_left(old.report().status)) {
            return Err(Error::new(
                "that run is on this machine already",
                format!("run `warrant agent resume {id:.8}`"),
            ));
        }
        let Body { work, input, history, traceparent, filter, prior, mut journal, .. } = body;
        if work.is_some() && transfer.is_some() {
            let hint = "a peer's run gets no job here; run `warrant work` in this workspace";
            return Err(Error::new("it asks for the ledger's tools", hint));
        }
        drop_open_verdicts(&mut journal);
        let origin = Origin { traceparent, filter, ..origin };
        let opening =
            Opening { id: id.into(), work, input, history, origin, prior, ..self.opening(crew) };
        for entry in &mut journal {
            if matches!(entry.fact, Fact::Opened(_) | Fact::Resumed(_)) {
                entry.fact = Fact::Resumed(Box::default());
            }
        }
        if matches!(journal.last().map(|entry| &entry.fact), Some(Fact::Stopped(ending)) if ending.status.is_final())
        {
            return Err(Error::new("that run has ended", "start another"));
        }
        // It has yet to stop here, for whatever it stopped for there.
        journal.push(Entry { at: Timestamp::now(), fact: Fact::Resumed(Box::default()) });
        let draft = self.runs.draft(opening, &journal, &self.secrets).await?;
        if draft.origin().queue.is_some() {
            self.runs.mark_served(&draft).await?;
        }
        match transfer {
            Some(transfer) => self.transfers().take(transfer, draft),
            None => self.runs.publish(&draft.place()),
        }
    }
}

/// Takes out what hooks elsewhere have said of the calls that are yet to end, so that those here are asked.
fn drop_open_verdicts(journal: &mut Vec<Entry>) {
    let done = journal.iter().filter(|entry| matches!(entry.fact, Fact::Done { .. }));
    let ended: HashSet<_> = done.filter_map(|entry| entry.fact.key().map(str::to_owned)).collect();
    journal.retain(|entry| {
        let hooked = entry.fact.key().and_then(|key| key.rsplit_once(":hook"));
        hooked.is_none_or(|(call, _)| ended.contains(call))
    });
}
