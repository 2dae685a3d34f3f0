//! Opening a run's journal, and making one that has stopped ready to go on.

use serde_json::{Value, json};
use warrant_document::quote;
use warrant_models::{Message, Turn};

use crate::record::{FORMAT, Fact, Opening};
use crate::state::Prior;
use crate::text::{json_in, plain, uuid_of};
use crate::{Crew, Error, Journal, Options, Origin, Result, Runtime, Signal, Status, WaitKind};

#[derive(Default)]
pub struct Start {
    pub input: Value,
    /// The job or intent to work on. The run then has the ledger's tools, and any input will do.
    pub work: Option<String>,
    /// A completed run whose conversation this one goes on with.
    pub after: Option<Journal>,
    pub origin: Origin,
    /// Its id, from [`Runtime::id_for`]. By default it gets a new one.
    pub id: Option<String>,
}

impl Crew {
    /// Returns what a user typed as the input: JSON if it is that and the agent has a use for it.
    pub fn input_of(&self, text: &str) -> Value {
        let wanted = self.agents[0].input.as_ref().map(|schema| &schema.source()["type"]);
        let is_meant = |value: &Value| {
            wanted.map_or(value.is_object() || value.is_array(), |kind| kind != "string")
        };
        let blank = (text.is_empty() && wanted.is_some_and(|kind| kind == "object"))
            .then(|| Value::Object(serde_json::Map::new()));
        blank
            .or_else(|| serde_json::from_str(text).ok().filter(is_meant))
            .unwrap_or_else(|| text.into())
    }

    /// Returns an input with the defaults of the agent's schema, whether or not it then fits.
    pub fn with_defaults(&self, input: Value) -> Value {
        self.agents[0].with_defaults(input)
    }

    /// Returns an input with its defaults, or refuses one that does not fit.
    fn admit(&self, input: Value) -> Result<Value> {
        let meant = input.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
        let broken = meant
            .and_then(|text| json_in(text).err())
            .map(|error| format!("it is not JSON: {error}"));
        self.agents[0].admit(input).map_err(|faults| {
            let message = format!(
                "the input does not fit {}: {}",
                quote(self.name()),
                broken.unwrap_or(faults)
            );
            Error::new(message, "give JSON that fits its `io.input_schema`")
        })
    }

    /// Returns the queue in which its runs wait for a server, unless a request names another.
    pub fn queue(&self) -> &str {
        let own = self.agents[0].runtime.as_ref().and_then(|limits| limits.queue.as_deref());
        own.unwrap_or(crate::DEFAULT_QUEUE)
    }

    /// Returns whether its definition asks for its answer to be streamed, if it says.
    pub fn streams(&self) -> Option<bool> {
        self.agents[0].io.as_ref()?.streaming
    }
}

impl Runtime {
    /// Checks the input and opens a journal. Nothing is sent before [`Self::drive`].
    pub fn begin(
        &self,
        crew: &Crew,
        Start { mut input, work, after, origin, id }: Start,
    ) -> Result<Journal> {
        crew.expect_ready(self)?;
        if work.is_none() {
            input = self.admit(crew, input)?;
        } else if crew.care.encrypts {
            let message = format!(
                "{} must store nothing unencrypted, and so cannot work on the ledger",
                quote(crew.name())
            );
            return Err(Error::new(message, "give the job to another agent"));
        }
        self.secrets.scrub_value(&mut input);
        let mut history = Vec::new();
        if let Some(earlier) = after {
            let unfinished =
                || Error::new("that run has no answer to go on from", "resume it first");
            let text = plain(&earlier.report().output.ok_or_else(unfinished)?).into();
            if earlier.opening.care.encrypts && !crew.care.encrypts {
                return Err(Error::new(
                    "that run is encrypted, and this one would not be",
                    "go on with the same agent",
                ));
            }
            history.clone_from(&earlier.opening.history);
            history.extend([
                Message::User(plain(earlier.input()).into()),
                Message::Assistant(Turn { text, ..Turn::default() }),
            ]);
        }
        let opening = self.opening(crew);
        let id = id.unwrap_or_else(|| opening.id.clone());
        self.runs.create(Opening { id, work, input, history, origin, ..opening }, &self.secrets)
    }

    /// Returns an input as a run would start from it, or refuses it.
    pub fn admit(&self, crew: &Crew, mut input: Value) -> Result<Value> {
        self.secrets.scrub_value(&mut input);
        if let Err(error) = crew.expect_impersonal(self, "the input", || input.to_string()) {
            let event =
                || json!({"event": "refused", "agent": crew.name(), "reasons": [error.message]});
            return self.attest(crew.care, None, event).and(Err(error));
        }
        crew.admit(input)
    }

    /// Returns the id of the one run here that these texts stand for.
    pub fn id_for(&self, key: &[&str]) -> String {
        let root = self.machine.root.to_string_lossy();
        uuid_of(&[&[self.runs.store.as_ref().map_or(&*root, |store| store.id())], key].concat())
    }

    pub(crate) fn opening(&self, crew: &Crew) -> Opening {
        let [id, salt] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
        Opening {
            format: FORMAT,
            id,
            salt,
            root: self.machine.root.clone(),
            work: None,
            input: Value::Null,
            history: Vec::new(),
            options: crew.options.clone(),
            bundle: crew.bundle.clone(),
            care: crew.care,
            origin: Origin::default(),
            prior: Prior::default(),
        }
    }

    /// Leaves a run to `serve --agents`. Once this returns, no crash loses it.
    pub async fn enqueue(&self, journal: &mut Journal) -> Result<()> {
        if !matches!(journal.report().status, Status::Interrupted | Status::Queued) {
            journal.append_past(Fact::Resumed(Box::default()), &self.secrets)?;
        }
        let (synced, marked) = tokio::join!(journal.sync(), self.runs.mark_served(journal));
        synced.and(marked).map(|()| journal.is_enqueued = true)
    }

    /// Makes a run that has stopped ready to go on, with more options and the results of unbound tools.
    pub fn reopen(
        &self,
        journal: &mut Journal,
        more: Options,
        results: &[(String, String)],
    ) -> Result<Crew> {
        let report = journal.report();
        if report.transfer.is_some() {
            return Err(report.is_elsewhere());
        }
        if report.status.is_final() {
            return Err(Error::new(
                format!("run {} is {}", report.name(), report.status),
                "start another with `warrant agent run`",
            ));
        }
        let crew =
            self.prepare(journal.opening.bundle.clone(), journal.options().with(more.clone()))?;
        journal.opening.care.audits |= crew.care.audits;
        crew.expect_ready(self)?;
        let mut answers = Vec::new();
        for (call, text) in results {
            let mut waits = report.waits.iter().filter(|wait| {
                wait.kind == WaitKind::Result && (wait.call == *call || wait.tool == *call)
            });
            let (Some(wait), None) = (waits.next(), waits.next()) else {
                let message = format!("{} is not one call that waits for its result", quote(call));
                return Err(Error::new(
                    message,
                    format!("`warrant agent steps {}` lists those that do", report.name()),
                ));
            };
            crew.expect_impersonal(self, "that result", || text.clone())?;
            let value = json!({"text": self.scrubbed(text.clone())});
            let event = || json!({"event": "tool_result", "step": wait.call, "tool": wait.tool, "by": "its caller", "data": {"arguments": wait.arguments, "result": text}});
            self.witness(crew.care, Some(journal.id()), event)?;
            let (key, what, arguments) =
                (wait.call.clone(), format!("tool {}", wait.tool), wait.arguments.clone());
            answers.push(Fact::Began {
                key: key.clone(),
                agent: "you".into(),
                what,
                arguments,
                to: None,
            });
            answers.push(Fact::Done { key, value, spent: None });
        }
        for fact in [Fact::Resumed(Box::new(more))].into_iter().chain(answers) {
            journal.append_past(fact, &self.secrets)?;
        }
        journal.clear(Signal::Pause);
        Ok(crew)
    }
}
