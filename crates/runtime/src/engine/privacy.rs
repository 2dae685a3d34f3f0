//! Personal data in a run: noting it, refusing it, and keeping it from models.
//!
//! Under `anonymize`, a model sees a placeholder for each value. The journal keeps what each stands
//! for, and only a call of a tool gets the value back.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use warrant_aaif::model::Pii;
use warrant_models::{Message, Turn};

use super::{Flow, Stop, Task};
use crate::compliance::{Detector, handling};
use crate::record::Fact;
use crate::text::each_text;
use crate::{Crew, Error, Journal, Result, Runtime};

const HIDDEN: &str = "hidden:";
pub(super) const PLACEHOLDERS: &str = "Personal data is replaced by placeholders in square brackets. Copy one exactly where you need its value; tools get the value.";
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[[A-Z0-9_]+_[0-9a-f]{12}\]").expect("it is sound"));

#[derive(Default)]
pub(super) struct Known {
    placeholders: HashMap<String, String>,
    values: HashMap<String, String>,
    /// What has been reported already.
    noted: HashSet<String>,
}

impl Known {
    pub fn of(journal: &Journal) -> Self {
        let mut known = Self::default();
        let hidden = journal
            .outcomes()
            .filter_map(|(key, value)| key.strip_prefix(HIDDEN).zip(value.as_str()));
        hidden.for_each(|(placeholder, value)| known.learn(placeholder, value));
        known
    }

    fn learn(&mut self, placeholder: &str, value: &str) {
        self.placeholders.insert(value.into(), placeholder.into());
        self.values.insert(placeholder.into(), value.into());
    }
}

/// How many values there are of each kind.
type Counts<'a> = BTreeMap<&'a str, usize>;

fn listed(counts: &Counts<'_>) -> String {
    counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ")
}

impl Crew {
    /// Returns whether a value is in what the agents' authors wrote for the model, as a help desk's address is.
    fn is_public(&self, detector: &Detector, value: &str) -> bool {
        let found = || {
            let prompts: Vec<_> =
                self.agents.iter().map(|agent| warrant_aaif::convert::prompt(agent)).collect();
            let text = prompts.join("\n");
            detector.find(&text).into_iter().map(|found| found.value).collect()
        };
        self.public.get_or_init(found).contains(value)
    }

    fn personal<'r>(
        &self,
        runtime: &'r Runtime,
        text: &str,
        mut is_new: impl FnMut(&str) -> bool,
    ) -> Result<Counts<'r>> {
        let (mut counts, detector) = (Counts::new(), runtime.detector()?);
        for found in detector.find(text) {
            if is_new(&found.value) && !self.is_public(detector, &found.value) {
                *counts.entry(found.kind).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// Refuses what a run would start from, before any of it is stored, if the agent rejects it.
    pub(crate) fn expect_impersonal(
        &self,
        runtime: &Runtime,
        what: &str,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        if handling(&self.agents[0]) != Pii::Reject {
            return Ok(());
        }
        let counts = self.personal(runtime, &text(), |_| true)?;
        counts.is_empty().then_some(()).ok_or_else(|| rejection(what, &counts))
    }
}

fn rejection(what: &str, counts: &Counts<'_>) -> Error {
    let message =
        format!("{what} holds personal data ({}), which the agent rejects", listed(counts));
    Error::new(message, "leave that out, and start a new run")
}

impl Task<'_> {
    pub fn rejects(&self) -> bool {
        self.chain().any(|task| handling(task.agent) == Pii::Reject)
    }

    /// Returns whether a cache may keep what it has read.
    pub fn may_cache(&self) -> bool {
        !(self.run.crew.care.anonymizes || self.run.crew.care.encrypts || self.rejects())
    }

    /// Reports the kinds of personal data that are new in a text, or fails for them.
    pub fn screen(&self, step: &str, what: &str, text: impl FnOnce() -> String) -> Flow<()> {
        if self.chain().all(|task| handling(task.agent) == Pii::None) {
            return Ok(());
        }
        let rejects = self.rejects();
        let is_new =
            |value: &str| rejects || self.run.known.borrow_mut().noted.insert(value.into());
        let counts = self
            .run
            .crew
            .personal(self.run.runtime, &text(), is_new)
            .map_err(Stop::because("pii"))?;
        if counts.is_empty() {
            return Ok(());
        }
        self.audit(
            "personal_data",
            step,
            || json!({"in": what, "found": counts, "rejected": rejects}),
        )?;
        if rejects {
            return Err(Stop::because("pii")(rejection(what, &counts)));
        }
        self.notice(&format!("{what} holds personal data ({})", listed(&counts)));
        Ok(())
    }

    /// Returns a text as a model may see it.
    pub fn hide<'t>(&self, text: &'t str) -> Flow<Cow<'t, str>> {
        let (runtime, mut fresh) = (self.run.runtime, Vec::new());
        if !self.run.crew.care.anonymizes {
            return Ok(text.into());
        }
        let tools = runtime.detector().and_then(|detector| Ok((detector, runtime.placeholders()?)));
        let (detector, placeholder) = tools.map_err(Stop::because("pii"))?;
        let masked = detector.mask(text, |kind, value| {
            let mut known = self.run.known.borrow_mut();
            if !known.placeholders.contains_key(value) && !self.run.crew.is_public(detector, value)
            {
                let name = placeholder(kind, value);
                known.learn(&name, value);
                fresh.push(Fact::Done {
                    key: format!("{HIDDEN}{name}"),
                    value: value.into(),
                    spent: None,
                });
            }
            known.placeholders.get(value).cloned()
        });
        fresh.into_iter().try_for_each(|fact| self.journal(fact)).map(|()| masked)
    }

    pub fn hide_messages<'m>(&self, messages: &'m [Message]) -> Flow<Cow<'m, [Message]>> {
        if !self.run.crew.care.anonymizes {
            return Ok(messages.into());
        }
        let mut all = messages.to_vec();
        for message in &mut all {
            match message {
                Message::User(text) | Message::Tool { text, .. } => *text = self.hide(text)?.into(),
                Message::Assistant(turn) => self.hide_turn(turn)?,
            }
        }
        Ok(all.into())
    }

    pub fn hide_turn(&self, turn: &mut Turn) -> Flow<()> {
        let mut outcome = Ok(());
        let mut hide = |text: &mut String| match self.hide(text) {
            Ok(Cow::Borrowed(_)) => {}
            Ok(Cow::Owned(hidden)) => *text = hidden,
            Err(stop) => outcome = Err(stop),
        };
        if self.run.crew.care.anonymizes {
            hide(&mut turn.text);
            turn.calls.iter_mut().for_each(|call| each_text(&mut call.arguments, &mut hide));
        }
        outcome
    }

    /// Returns arguments with the value of each placeholder, or says which has none.
    pub fn reveal<'v>(&self, arguments: &'v Value) -> Result<Cow<'v, Value>, String> {
        if !self.run.crew.care.anonymizes {
            return Ok(Cow::Borrowed(arguments));
        }
        let (known, mut real, mut unknown) = (self.run.known.borrow(), arguments.clone(), None);
        each_text(&mut real, &mut |text| {
            let value = |found: &Captures| {
                known
                    .values
                    .get(&found[0])
                    .cloned()
                    .unwrap_or_else(|| unknown.insert(found[0].to_owned()).clone())
            };
            *text = PLACEHOLDER.replace_all(text, value).into();
        });
        unknown.map_or(Ok(Cow::Owned(real)), |name| {
            Err(format!("{name} stands for nothing in this run"))
        })
    }
}
