//! Agents to and from other tools' formats.
//!
//! An export that can be imported is read back, and any other says what it carries; the rest is
//! lost. An import loses whatever it did not take. So a field that is new, or forgotten, is reported.
//! A result that could do more than its original is refused, unless the user allows it.

mod a2a;
mod agentspec;
mod assistant;
mod claude;
mod docker;
mod draft;
mod endpoint;
mod notes;
mod prompt;
mod python;
mod text;
mod tracked;

pub use text::{present, yaml};

use serde::Serialize;
use warrant_document::redacted;

use self::draft::Draft;
use self::tracked::Tracked;
use crate::model::{Definition, Tool, each};
use crate::{Error, Kind, Result, Typed};

/// Returns an agent's system prompt: its instructions, goal, inline context, format and constraints.
pub fn prompt(agent: &crate::model::Agent) -> String {
    prompt::write(agent, false)
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Target {
    OpenaiAssistant,
    Langgraph,
    Crewai,
    Autogen,
    ClaudeCode,
    Agentspec,
    DockerAgent,
    #[strum(serialize = "a2a")]
    A2a,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    OpenaiAssistant,
    ClaudeCode,
    Agentspec,
    DockerAgent,
}

impl Target {
    /// Returns the source that reads this target's output, if there is one.
    pub fn source(self) -> Option<Source> {
        self.to_string().parse().ok()
    }

    /// Returns whether an agent would run there with no one asked. A card runs nothing.
    fn drops_gate(self) -> bool {
        matches!(self, Self::OpenaiAssistant | Self::ClaudeCode)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Convert even if the result would act without an approval or restriction that the input has.
    pub allow_lost_approval: bool,
    /// The model to use in place of the preferred one: `PROVIDER/MODEL`, or one of the same provider.
    pub model: Option<String>,
    /// Where the agent is served, for an A2A card.
    pub url: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Converted {
    pub output: String,
    /// JSON pointers to all in the input that the output lacks, or holds in another form.
    pub lost: Vec<String>,
    /// Each approval or restriction that the output lacks, so that it may do more than the input.
    pub widened: Vec<String>,
    /// What the user must know or do before running the output.
    pub notes: Vec<String>,
}

impl Converted {
    /// Returns it, unless it may do more than the input and the user has not allowed that.
    fn allowed(mut self, options: &Options, instead: &str) -> Result<Self> {
        if !self.widened.is_empty() && !options.allow_lost_approval {
            let message =
                format!("the result could do more than the original: {}", self.widened.join("; "));
            return Err(Error::new(message, format!("{instead}, or pass --allow-lost-approval")));
        }
        self.notes.iter_mut().chain(&mut self.widened).for_each(|line| *line = redacted(line));
        Ok(self)
    }
}

/// One conversion to a target.
struct Export<'a> {
    definition: &'a Definition,
    options: &'a Options,
    notes: Vec<String>,
}

impl<'a> Export<'a> {
    /// Returns the tools for a target that must be told each one by name.
    fn single_tools(&self) -> impl Iterator<Item = &'a Tool> + use<'a> {
        each(&self.definition.agent.tools).filter(|tool| !tool.is_whole_server())
    }
}

pub fn export(
    definition: &Typed<Definition>,
    target: Target,
    options: &Options,
) -> Result<Converted> {
    let mut export = Export { definition, options, notes: Vec::new() };
    let read_back = |output: String| {
        let source = target.source().expect("this target is a source too");
        read(&output, source, None).map(|(mut draft, _)| (output, draft.finish()))
    };
    let (output, carried) = match target {
        Target::OpenaiAssistant => read_back(assistant::write(&mut export)?)?,
        Target::ClaudeCode => read_back(claude::write(&mut export))?,
        Target::Agentspec => read_back(agentspec::write(&mut export)?)?,
        Target::DockerAgent => read_back(docker::write(&mut export)?)?,
        Target::Langgraph | Target::Crewai | Target::Autogen => python::write(&mut export, target)?,
        Target::A2a => a2a::write(&mut export)?,
    };
    let whole = definition.to_value();
    let mut input = Tracked::new(whole.clone());
    input.take_all_in(&carried);
    input.take("/sc_standard");
    if target.source().is_none() {
        input.take("/sc_version");
    }
    let is_widened = definition.agent.is_gated() && target.drops_gate();
    let why = || format!("a human must approve its actions, and {target} cannot be made to ask");
    let widened = is_widened.then(why).into_iter().collect();
    let mut notes = notes::on_input(&whole);
    notes.extend(notes::on_output(&definition.agent, &carried, target));
    notes.extend(export.notes);
    Converted { output, lost: input.left(), widened, notes }
        .allowed(options, "choose a target that keeps the gate")
}

/// Returns a definition made from another tool's file. `agent` picks one of several by its name.
pub fn import(
    text: &str,
    source: Source,
    agent: Option<&str>,
    options: &Options,
) -> Result<Converted> {
    let (mut draft, input) = read(text, source, agent)?;
    // With nothing to act through, it needs no restraint.
    if draft.tools.is_empty() && !draft.has_siblings {
        draft.widened.clear();
    }
    let definition = draft.finish();
    if let Some(fault) = crate::errors(Kind::Agent, &definition).first() {
        let message = format!("AAIF cannot hold this agent: {}", fault.message);
        return Err(Error::new(message, "change that value in the file, then import it again"));
    }
    let (output, Draft { widened, notes, .. }) = (format!("{definition:#}\n"), draft);
    Converted { output, lost: input.left(), widened, notes }
        .allowed(options, "remove the tools that need that limit, and then the limit")
}

fn read(text: &str, source: Source, agent: Option<&str>) -> Result<(Draft, Tracked)> {
    let mut input = Tracked::new(match source {
        Source::ClaudeCode => claude::parse(text)?,
        _ => text::parse(text)?,
    });
    let draft = match source {
        Source::OpenaiAssistant => assistant::read(&mut input, agent)?,
        Source::ClaudeCode => claude::read(&mut input)?,
        Source::Agentspec => agentspec::read(&mut input, agent)?,
        Source::DockerAgent => docker::read(&mut input, agent)?,
    };
    Ok((draft, input))
}

/// Returns the place of the agent that was named, or else of the first one.
fn choose(agents: &[(String, String)], wanted: Option<&str>, source: Source) -> Result<String> {
    let found = agents.iter().find(|(name, _)| wanted.is_none_or(|wanted| wanted == name));
    found.map(|(_, place)| place.clone()).ok_or_else(|| {
        match wanted.filter(|_| !agents.is_empty()) {
            Some(wanted) => {
                let names: Vec<_> = agents.iter().map(|(name, _)| name.as_str()).collect();
                Error::new(
                    format!("it has no agent `{wanted}`"),
                    format!("use one of: {}", names.join(", ")),
                )
            }
            None => not_of(source),
        }
    })
}

fn not_of(source: Source) -> Error {
    Error::new(
        format!("it holds no agent in the format of {source}"),
        "check the file and --source",
    )
}
