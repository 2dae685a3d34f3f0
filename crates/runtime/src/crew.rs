//! Making a bundle ready to run here, or saying all that it still needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::OnceCell;
use warrant_aaif::Typed;
use warrant_aaif::model::{self, ContextType, Definition, Pii, Region, Topology, each};
use warrant_cel::Expression;
use warrant_document::{Schema, quote};

use crate::compliance::{Care, handling};
use crate::engine::Source;
use crate::library::Member;
use crate::memory::Memory;
use crate::needs::Needs;
use crate::operator::{Grant, Options};
use crate::routes::{Route, Router};
use crate::telemetry::Collector;
use crate::text::{digest, uuid_of};
use crate::tools::{self, Tool};
use crate::vetting::soundness;
use crate::{Bundle, Error, Result, Runtime};

/// A bundle's agents with their routes and grants. Any number of runs can share it.
pub struct Crew {
    pub bundle: Bundle,
    pub(crate) options: Options,
    pub(crate) agents: Vec<Agent>,
    pub needs: Needs,
    pub(crate) care: Care,
    /// The operator's collector of spans.
    pub(crate) collector: Option<Rc<Collector>>,
    /// The personal data that its own prompts hold.
    pub(crate) public: std::cell::OnceCell<BTreeSet<String>>,
}

impl Crew {
    pub fn definition(&self) -> &Definition {
        &self.agents[0].definition
    }

    pub fn user(&self) -> Option<&str> {
        self.options.user.as_deref()
    }

    /// Returns whether a key that the operator trusts has signed its first agent.
    pub fn is_signed(&self) -> bool {
        self.agents[0].signer.is_some()
    }

    /// Returns whether all of the run's data may go to a place that is in these regions.
    pub(crate) fn stays_in(&self, regions: &[Region]) -> bool {
        self.agents.iter().flat_map(|agent| &agent.regions).all(|region| regions.contains(region))
    }
}

pub(crate) struct Agent {
    definition: Typed<Definition>,
    pub source: String,
    pub folder: Option<PathBuf>,
    /// It tells this agent's memories and caches from those of any other that claims its id.
    pub identity: String,
    /// The same, in any checkout of its workspace.
    pub in_fleet: String,
    pub links: BTreeMap<String, usize>,
    pub grant: Grant,
    pub routes: Vec<Route>,
    pub judges: Vec<Route>,
    /// The regions that it, and the agents that it works for, must stay in.
    pub regions: BTreeSet<Region>,
    pub memories: Vec<Rc<Memory>>,
    pub input: Option<Schema>,
    pub output: Option<Schema>,
    pub call_rules: Vec<(String, Expression)>,
    pub answer_rules: Vec<(String, Expression)>,
    /// Whose turn it is among its routes, under `round_robin`.
    pub turn: std::cell::Cell<Option<usize>>,
    /// Asking servers for these takes time, so it waits until the agent runs.
    pub toolbox: OnceCell<Vec<Rc<Tool>>>,
    /// The fingerprint of the trusted key that has signed it.
    pub signer: Option<String>,
    /// The collector of spans that it names, if that is granted.
    pub collector: Option<Rc<Collector>>,
}

impl Agent {
    /// Returns its `agent_id`, or one that is made from its name.
    pub fn id(&self) -> String {
        self.definition.agent_id.as_ref().map_or_else(|| uuid_of(&[&self.name]), |id| id.0.clone())
    }
}

impl std::ops::Deref for Agent {
    type Target = model::Agent;

    fn deref(&self) -> &model::Agent {
        &self.definition.agent
    }
}

impl Runtime {
    /// Works out routes and grants. It reads no context, and sends nothing.
    pub fn prepare(&self, bundle: Bundle, options: Options) -> Result<Crew> {
        let definitions = bundle.0.iter().map(Member::typed).collect::<Result<Vec<_>>>()?;
        let mut needs = Needs::default();
        let mut agents = Vec::new();
        for (index, (member, definition)) in bundle.0.iter().zip(&definitions).enumerate() {
            needs.about = (member.name().into(), member.source.clone());
            let employers = (0..definitions.len())
                .filter(|&from| from == index || reaches(&bundle, from, index, &|_, _| true));
            let employers: Vec<_> = employers.map(|from| &definitions[from].agent).collect();
            let is_delegated = |from: usize, reference: &str| {
                let plan = definitions[from].agent.orchestration.as_ref();
                let is_target = |name: &str| {
                    name == reference
                        || plan.iter().any(|plan| {
                            each(&plan.subagents).any(|s| s.name() == name && s.r#ref == reference)
                        })
                };
                !plan
                    .iter()
                    .any(|plan| each(&plan.handoff).any(|rule| is_target(&rule.target_agent)))
            };
            if reaches(&bundle, index, index, &is_delegated) {
                needs.lacks(Error::new(
                    "it is its own subagent, through a cycle",
                    "remove one of those references",
                ));
            }
            agents.push(self.agent(member, definition.clone(), &employers, &options, &mut needs));
        }
        let care = self.care(definitions.iter().map(|definition| &definition.agent));
        needs.about = (agents[0].name.clone(), agents[0].source.clone());
        care.encrypts.then(|| self.runs.cipher.expect_key().map_err(|error| needs.lacks(error)));
        if agents.iter().any(|agent| handling(agent) != Pii::None) {
            self.detector().err().into_iter().for_each(|error| needs.lacks(error));
        }
        let collector = needs.expect("spans", self.own_collector()).flatten();
        // A journal holds no secret, so a run would be resumed with something else in its place.
        let definitions =
            bundle.0.iter().map(|member| (member.name(), member.definition.to_string()));
        for (name, text) in definitions.chain([("an option", json!(options).to_string())]) {
            if let Some(variable) = self.secrets.first_in(&text) {
                let hint = "name the variable in place of its value, or give the option to `warrant agent grant`";
                needs.lacks(Error::new(format!("{name} holds the secret in {variable}"), hint));
            }
        }
        Ok(Crew {
            bundle,
            options,
            agents,
            needs,
            care,
            collector,
            public: std::cell::OnceCell::new(),
        })
    }

    /// Also asks each granted server and store, as a run would, and notes those that fail.
    pub async fn probe(&self, crew: &mut Crew) {
        for agent in &crew.agents {
            crew.needs.about = (agent.name.clone(), agent.source.clone());
            if crew.needs.missing.iter().any(|need| need.source == agent.source) {
                continue;
            }
            tools::of(self, agent)
                .await
                .err()
                .into_iter()
                .for_each(|error| crew.needs.lacks(error));
            for tool in each(&agent.tools) {
                if let Some(credential) = tools::Credential::of(tool) {
                    crew.needs.expect(
                        &format!("the tool {}", quote(&tool.name)),
                        credential.probe(self, &agent.grant).await,
                    );
                }
            }
            for memory in &agent.memories {
                crew.needs.expect(
                    &format!("memory {}", quote(&memory.key)),
                    self.store(memory.backend).await,
                );
            }
        }
    }

    fn agent(
        &self,
        member: &Member,
        definition: Typed<Definition>,
        employers: &[&model::Agent],
        options: &Options,
        needs: &mut Needs,
    ) -> Agent {
        let (own, grant) = (&definition.agent, self.grant_of(member, &options.grant));
        let folder = member.file().and_then(|file| file.parent()).map(PathBuf::from);
        soundness(member, own, &grant, needs);
        let regions =
            employers.iter().filter_map(|agent| agent.compliance.as_ref()?.data_residency);
        let regions = regions.filter(|&region| region != Region::Global).collect();
        let router = Router {
            runtime: self,
            agent: own,
            grant: &grant,
            regions: &regions,
            chosen: options.model.as_deref(),
        };
        let topology = own.orchestration.as_ref().and_then(model::Orchestration::topology);
        // An agent that only passes work on can do without a model.
        let is_idle = own.model.is_none()
            && each(&own.constraints).len() == 0
            && topology.is_some_and(|t| t != Topology::Delegation);
        let routes = if is_idle { router.all(&mut Needs::default()) } else { router.all(needs) };
        let is_judged = options.is_trial || each(&own.constraints).len() > 0;
        let judges =
            if is_judged { self.judges(&router, &routes, options, needs) } else { Vec::new() };
        for tool in each(&own.tools) {
            tools::check(self, tool, own, &grant, folder.as_deref(), needs);
        }
        for context in each(&own.context).filter(|context| context.r#type != ContextType::Text) {
            needs.expect("its context", Source::of(context, &grant, folder.as_deref()));
        }
        self.safeguards(own, employers, &grant, needs);
        let mut schema = |name: &str, source: Option<&model::Object>| {
            let compiled = Schema::of_user(&Value::from(source?.clone()))
                .map_err(|why| Error::new(why, "mend it"));
            needs.expect(name, compiled)
        };
        let input =
            schema("its input schema", own.io.as_ref().and_then(|io| io.input_schema.as_ref()));
        let output =
            schema("its output schema", own.io.as_ref().and_then(|io| io.output_schema.as_ref()));
        let mut rules = |sources: &BTreeSet<String>| {
            let parse = |source: &String| {
                let rule =
                    Expression::parse(source).map_err(|why| Error::new(why, "grant it anew"));
                Some((source.clone(), needs.expect(&format!("the rule {}", quote(source)), rule)?))
            };
            sources.iter().filter_map(parse).collect()
        };
        let (call_rules, answer_rules) = (rules(&grant.call_rules), rules(&grant.answer_rules));
        let place = grant.memory.clone().unwrap_or_else(|| {
            folder.as_ref().map_or(member.source.clone(), |f| f.to_string_lossy().into())
        });
        let inner = place.strip_prefix(&*self.machine.root.to_string_lossy()).unwrap_or(&place);
        let [identity, in_fleet] = [&*place, inner].map(|place| {
            digest(&[place, definition.agent_id.as_ref().map_or(&own.name, |id| &id.0)])
        });
        let memories = each(&own.memory)
            .enumerate()
            .map(|(n, memory)| Rc::new(Memory::of(memory, n, &router, needs)))
            .collect();
        let (signer, collector) =
            (self.signer(member, &grant, needs), self.collector_of(own, &grant, needs));
        let (source, links, toolbox) =
            (member.source.clone(), member.links.clone(), OnceCell::new());
        Agent {
            definition,
            source,
            folder,
            identity,
            in_fleet,
            links,
            grant,
            routes,
            judges,
            regions,
            memories,
            input,
            output,
            call_rules,
            answer_rules,
            turn: None.into(),
            toolbox,
            signer,
            collector,
        }
    }

    fn judges(
        &self,
        router: &Router<'_>,
        routes: &[Route],
        options: &Options,
        needs: &mut Needs,
    ) -> Vec<Route> {
        if let Some(judge) = options.judge.as_ref().or(self.settings.judge.as_ref()) {
            return Vec::from_iter(needs.expect("the judge", router.operators(judge)));
        }
        let named = router.agent.evaluation.as_ref().and_then(|rules| rules.judge_model.as_ref());
        let named = named.filter(|_| options.model.is_none()).and_then(|judge| {
            let warn = |error: Error| {
                needs.warn(format!("its judge {}, so its own model judges it", error.message))
            };
            router.named(judge).map_err(warn).ok()
        });
        named.into_iter().chain(routes.iter().cloned()).collect()
    }
}

/// Returns whether one member can come to run another, by references that pass a test.
fn reaches(bundle: &Bundle, from: usize, to: usize, follows: &dyn Fn(usize, &str) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![from], BTreeSet::new());
    while let Some(at) = pending.pop() {
        let links = bundle.0[at].links.iter().filter(|(reference, _)| follows(at, reference));
        pending.extend(links.map(|(_, &next)| next).filter(|&next| seen.insert(next)));
    }
    seen.contains(&to)
}
