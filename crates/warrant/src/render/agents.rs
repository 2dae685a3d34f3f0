//! What the `agent` commands answer.

use serde::Serialize;
use warrant_aaif::convert::Converted;
use warrant_aaif::levels::{self, Standing};
use warrant_aaif::model::{Definition, Id, Level, Orchestration, Safety, Topology, Version, each};
use warrant_aaif::negotiate::{Outcome, Verdict, Weight};
use warrant_aaif::registry::{Entry, Registry};
use warrant_core::text;
use warrant_document::redacted;

use warrant_runtime::Trusted;

use super::{Render, Text, style};

/// How much of a user's text a line shows.
const LINE_BYTES: usize = 400;

#[derive(Serialize)]
pub struct Info {
    name: String,
    agent_id: Option<Id>,
    version: Option<Version>,
    goal: String,
    model: Option<String>,
    tools: Vec<String>,
    topology: Option<Topology>,
    subagents: Vec<String>,
    constraints: usize,
    safety_level: Safety,
    needs_approval: bool,
    /// Whether it has a signature, which `verify` alone can vouch for.
    signed: bool,
    levels: Vec<Level>,
    /// The levels that are one step away.
    next: Vec<Standing>,
}

impl Info {
    pub fn of(definition: &Definition) -> Self {
        let (agent, all) = (&definition.agent, levels::of(definition));
        let levels: Vec<_> =
            all.iter().filter(|found| found.met).map(|found| found.level).collect();
        let is_next =
            |found: &Standing| !found.met && found.after.is_some_and(|base| levels.contains(&base));
        let model = agent.model.as_ref().map(|model| {
            let provider =
                model.provider_id.clone().or(model.provider.map(|known| known.to_string()));
            provider.into_iter().chain(model.preferred.clone()).collect::<Vec<_>>().join("/")
        });
        let subagents = agent.orchestration.iter().flat_map(|plan| each(&plan.subagents));
        Self {
            name: agent.name.clone(),
            agent_id: definition.agent_id.clone(),
            version: agent.version.clone(),
            goal: redacted(&agent.goal),
            model,
            tools: each(&agent.tools).map(|tool| tool.name.clone()).collect(),
            topology: agent.orchestration.as_ref().and_then(Orchestration::topology),
            subagents: subagents.map(|subagent| subagent.name().into()).collect(),
            constraints: each(&agent.constraints).len(),
            safety_level: agent.safety_level(),
            needs_approval: agent.is_gated(),
            signed: definition.provenance.as_ref().is_some_and(|origin| origin.signature.is_some()),
            next: all.into_iter().filter(is_next).collect(),
            levels,
        }
    }
}

impl Render for Info {
    fn render(&self, out: &mut Text) {
        let version =
            self.version.as_ref().map(|version| format!(" {}", version.0)).unwrap_or_default();
        out.heading(text::line(&format!("{}{version}", self.name), LINE_BYTES));
        let gate = if self.needs_approval { "; a human approves its writes" } else { "" };
        let topology =
            self.topology.map(|shape| format!("{shape}: {}", text::some(&self.subagents, 12)));
        let rows = [
            ("goal", self.goal.clone()),
            ("id", self.agent_id.clone().map(|id| id.0).unwrap_or_default()),
            ("model", self.model.clone().unwrap_or_default()),
            ("tools", text::some(&self.tools, 12)),
            ("subagents", topology.unwrap_or_default()),
            (
                "safety",
                format!(
                    "{}, {}{gate}",
                    self.safety_level,
                    text::count(self.constraints, "constraint")
                ),
            ),
            (
                "signature",
                if self.signed { "present; `warrant agent verify` checks it" } else { "none" }
                    .into(),
            ),
            ("levels", self.levels.iter().map(Level::to_string).collect::<Vec<_>>().join(", ")),
        ];
        for (label, value) in rows.iter().filter(|row| !row.1.is_empty()) {
            out.line(format!(
                "{} {}",
                out.paint(style::DIM, format!("{label:9}")),
                text::line(value, LINE_BYTES)
            ));
        }
        for next in &self.next {
            out.line(format_args!("{} needs {}.", next.level, text::some(&next.lacks, 6)));
        }
    }
}

impl Render for Outcome {
    fn render(&self, out: &mut Text) {
        let (style, meaning) = match self.verdict {
            Verdict::Accepted => (style::GOOD, "the platform has all that this agent needs"),
            Verdict::Degraded => (style::WARY, "the platform may run this agent, but lacks"),
            Verdict::Rejected => (style::BAD, "the platform must not run this agent, as it lacks"),
        };
        out.line(format_args!("{}: {meaning}", out.paint(style, self.verdict)));
        for gap in &self.missing {
            let why = match gap.weight {
                Weight::Safeguard => "a safeguard, which is never dropped".into(),
                Weight::Required => format!("required, at the safety level {}", self.safety_level),
                Weight::Used => "used, but not required".into(),
            };
            out.line(format_args!("  {}  ({why})", text::line(&gap.capability, LINE_BYTES)));
        }
    }
}

/// All but the output, which goes to stdout.
impl Render for Converted {
    fn render(&self, out: &mut Text) {
        let places: Vec<_> = self.lost.iter().filter_map(|at| at.rsplit_once('/')).collect();
        let mut parents: Vec<_> = places.iter().map(|place| place.0).collect();
        parents.sort_unstable();
        parents.dedup();
        let fold = |parent: &&str| {
            let members = places.iter().filter(|place| place.0 == *parent);
            match members.map(|place| place.1).collect::<Vec<_>>()[..] {
                [only] => format!("{parent}/{only}"),
                ref all => format!("{parent}/{{{}}}", all.join(", ")),
            }
        };
        let lost = parents.iter().map(fold).collect();
        // What matters most comes last, where a terminal leaves it in view.
        let groups = [
            ("lost:", style::DIM, &lost),
            ("note:", style::BOLD, &self.notes),
            ("widened:", style::BAD, &self.widened),
        ];
        for (label, style, lines) in groups {
            for line in lines {
                out.line(format_args!(
                    "{} {}",
                    out.paint(style, label),
                    text::escape(line).replace('\n', " ")
                ));
            }
        }
    }
}

#[derive(Serialize)]
pub struct Evaluated {
    pub path: String,
    pub holds: Option<bool>,
    pub error: Option<String>,
}

impl Render for Vec<Evaluated> {
    fn render(&self, out: &mut Text) {
        if self.is_empty() {
            out.line("It has no conditions.");
        }
        for Evaluated { path, holds, error } in self {
            let why = error.as_ref().map(|why| format!("  ({})", text::line(why, LINE_BYTES)));
            let verdict = holds.map_or("unknown".into(), |holds| holds.to_string());
            out.line(format_args!("{verdict:7} {path}{}", why.unwrap_or_default()));
        }
    }
}

#[derive(Serialize)]
pub struct Listing {
    pub registry: Registry,
    pub entries: Vec<Entry>,
}

impl Render for Vec<Listing> {
    fn render(&self, out: &mut Text) {
        for Listing { registry, entries } in self {
            out.heading(registry);
            for Entry { id, status } in entries {
                out.line(if *status == "standard" {
                    format!("  {id}")
                } else {
                    format!("  {id}  ({status})")
                });
            }
        }
    }
}

/// Anyone can seal a state, so only a signature is called verified.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Verified {
    Signature { verified: bool, signer: Box<Trusted> },
    Checksum { checksum: &'static str },
}

impl Render for Verified {
    fn render(&self, out: &mut Text) {
        out.line(match self {
            Self::Checksum { checksum } => format!("The checksum {checksum}."),
            Self::Signature { signer, .. } => {
                let name = text::line(&signer.name, 100);
                format!("Signed by {name} ({}), and unchanged since.", signer.fingerprint)
            }
        });
    }
}

impl Render for Vec<Trusted> {
    fn render(&self, out: &mut Text) {
        if self.is_empty() {
            out.line("You trust no signer yet. Add one with `warrant agent trust add PUBLIC_KEY`.");
        }
        for signer in self {
            out.line(format_args!("{} {}", signer.fingerprint, text::line(&signer.name, 100)));
        }
    }
}
