//! Agents to and from other tools' formats.
//!
//! No converter keeps a list of what it loses. An export is read back, and whatever does not return
//! is lost; an import loses whatever it did not take. So a field that is new, or forgotten, is reported.

mod a2a;
mod agentspec;
mod assistant;
mod claude;
mod docker;
mod draft;
mod endpoint;
mod prompt;
mod python;
mod text;
mod tracked;

use serde::Serialize;

use self::draft::Draft;
use self::tracked::Tracked;
use crate::model::{Definition, each};
use crate::{Error, Kind, Result, Typed};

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
    /// Convert even if the result would act without the approval that the definition asks for.
    pub allow_lost_approval: bool,
    /// The model to use in place of the preferred one.
    pub model: Option<String>,
    /// Where the agent is served, for an A2A card.
    pub url: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Converted {
    pub output: String,
    /// JSON pointers to all in the input that the output lacks, or holds in another form.
    pub lost: Vec<String>,
    /// What the user must know or do before running the output.
    pub notes: Vec<String>,
}

/// One conversion to a target.
struct Export<'a> {
    definition: &'a Definition,
    options: &'a Options,
    notes: Vec<String>,
}

pub fn export(
    definition: &Typed<Definition>,
    target: Target,
    options: &Options,
) -> Result<Converted> {
    if definition.agent.is_gated() && target.drops_gate() && !options.allow_lost_approval {
        return Err(Error::new(
            format!(
                "a human must approve this agent's actions, and {target} cannot be made to ask"
            ),
            "choose a target that keeps the gate, or pass --allow-lost-approval",
        ));
    }
    let mut export = Export { definition, options, notes: Vec::new() };
    let read_back = |output: String| {
        let source = target.source().expect("this target is a source too");
        read(&output, source, None).map(|(draft, _)| (output, draft.finish().0))
    };
    let (output, carried) = match target {
        Target::OpenaiAssistant => read_back(assistant::write(&mut export)?)?,
        Target::ClaudeCode => read_back(claude::write(&mut export))?,
        Target::Agentspec => read_back(agentspec::write(&mut export)?)?,
        Target::DockerAgent => read_back(docker::write(&mut export)?)?,
        Target::Langgraph | Target::Crewai | Target::Autogen => python::write(&mut export, target)?,
        Target::A2a => a2a::write(&mut export),
    };
    if target != Target::A2a && each(&definition.agent.constraints).len() > 0 {
        export.notes.push(
            "The constraints are in the prompt; nothing checks the answers against them.".into(),
        );
    }
    let mut input = Tracked::new(definition.to_value());
    input.take_all_in(&carried);
    input.take("/sc_standard");
    Ok(Converted { output, lost: input.left(), notes: export.notes })
}

/// Returns a definition made from another tool's file. `agent` picks one of several by its name.
pub fn import(text: &str, source: Source, agent: Option<&str>) -> Result<Converted> {
    let (draft, input) = read(text, source, agent)?;
    let (definition, notes) = draft.finish();
    if let Some(fault) = crate::errors(Kind::Agent, &definition).first() {
        let message = format!("AAIF cannot hold this agent: {}", fault.message);
        return Err(Error::new(message, "change that value in the file, then import it again"));
    }
    Ok(Converted { output: format!("{definition:#}\n"), lost: input.left(), notes })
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
