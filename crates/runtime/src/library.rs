//! Finding definitions, and gathering all that one refers to.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_aaif::model::{Definition, Orchestration, Role, each};
use warrant_aaif::{Kind, Typed};
use warrant_document::{Document, MAX_BYTES, closest, quote};

use crate::operator::Grant;
use crate::{Error, Result, Runtime, web};

pub(crate) const MAX_MEMBERS: usize = 200;
const PLANNER: &str = include_str!("planner.json");

/// A definition and every other that it can come to run. The first is the one that starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle(pub(crate) Vec<Member>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Member {
    /// Its real path or its URL. A shipped one has only a name.
    pub source: String,
    pub definition: Value,
    /// The member that each reference in it stands for.
    pub links: BTreeMap<String, usize>,
}

impl Bundle {
    pub(crate) fn shipped(name: &str, definition: Value) -> Self {
        Self(vec![Member { source: name.into(), definition, links: BTreeMap::new() }])
    }

    /// Returns whether each of its definitions is a file that still says the same.
    pub fn is_on_disk(&self) -> bool {
        self.0.iter().all(Member::is_on_disk)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(Member::file)
    }
}

impl Member {
    /// Returns whether it is a part of Warrant.
    pub fn is_shipped(&self) -> bool {
        !self.source.contains('/')
    }

    pub(crate) fn is_planner(&self) -> bool {
        PLANNER.parse().is_ok_and(|planner: Value| planner == self.definition)
    }

    pub fn file(&self) -> Option<&Path> {
        Some(Path::new(&self.source)).filter(|path| path.is_absolute())
    }

    pub fn is_on_disk(&self) -> bool {
        self.file()
            .and_then(|file| Self::at(file).ok())
            .is_some_and(|now| now.definition == self.definition)
    }

    pub fn name(&self) -> &str {
        self.definition["agent"]["name"].as_str().unwrap_or_default()
    }

    fn read(source: String, bytes: &[u8]) -> Result<Self> {
        let invalid = |finding: &warrant_document::Finding| {
            let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
            Error::new(
                format!("{source}{line}: {}", finding.message),
                "`warrant validate` lists every error",
            )
        };
        let document = Document::parse(bytes).map_err(|errors| invalid(&errors[0]))?;
        if Kind::of(&document.value) != Some(Kind::Agent) {
            let hint = "for another tool's agent, use `warrant agent import`";
            return Err(Error::new(format!("{source} is no AAIF agent definition"), hint));
        }
        match document.locate(warrant_aaif::errors(Kind::Agent, &document.value)).first() {
            Some(error) => Err(invalid(error)),
            None => Ok(Self { source, definition: document.value, links: BTreeMap::new() }),
        }
    }

    fn at(path: &Path) -> Result<Self> {
        let failed = |error| {
            Error::new(format!("cannot read {}: {error}", path.display()), "check the path")
        };
        let real = path.canonicalize().map_err(failed)?;
        Self::read(real.to_string_lossy().into(), &warrant_document::read(&real).map_err(failed)?)
    }

    pub fn typed(&self) -> Result<Typed<Definition>> {
        Typed::new(self.definition.clone()).map_err(|errors| {
            Error::new(format!("{}: {}", self.source, errors[0].message), "start a new run")
        })
    }
}

/// One agent of a folder.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub name: String,
    pub agent_id: Option<String>,
    pub file: PathBuf,
    pub goal: String,
    pub skills: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deprecated: bool,
}

impl Listed {
    /// The agents under a folder, valid or not, so that a broken one gets its error and is not missed.
    /// None that a link leads to outside `bound` counts, or a clone could borrow its grants.
    fn under(folder: &Path, depth: usize, bound: &Path) -> Vec<Self> {
        let walk = walkdir::WalkDir::new(folder)
            .min_depth(1)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter();
        let shown =
            walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let files = shown.flatten().map(walkdir::DirEntry::into_path);
        files
            .filter(|file| file.extension().is_some_and(|end| end == "json" || end == "cbor"))
            .filter(|file| file.canonicalize().is_ok_and(|real| real.starts_with(bound)))
            .filter_map(Self::at)
            .collect()
    }

    pub fn at(file: PathBuf) -> Option<Self> {
        let read =
            warrant_document::read(&file).ok().and_then(|bytes| Document::parse(&bytes).ok());
        let value = match read {
            Some(document) => {
                Some(document.value).filter(|value| Kind::of(value) == Some(Kind::Agent))?
            }
            None => Value::Null,
        };
        let (agent, text) = (&value["agent"], |value: &Value| value.as_str().map(str::to_owned));
        Some(Self {
            name: text(&agent["name"]).or_else(|| Some(file.file_stem()?.to_str()?.into()))?,
            agent_id: text(&value["agent_id"]),
            goal: text(&agent["goal"]).unwrap_or("(not valid; see `warrant validate`)".into()),
            skills: agent["skills"].as_array().into_iter().flatten().filter_map(text).collect(),
            role: Role::deserialize(&agent["orchestration"]["role"]).ok(),
            deprecated: value["status"] == "deprecated",
            file,
        })
    }
}

/// Returns the one agent with this id, or else this name or file name.
fn only<'a>(name: &str, among: &[&'a Listed]) -> Result<Option<&'a Listed>> {
    let tests: [&dyn Fn(&Listed) -> bool; 3] = [
        &|one| one.agent_id.as_deref() == Some(name),
        &|one| one.name.to_lowercase() == name.to_lowercase(),
        &|one| one.file.file_stem().is_some_and(|stem| stem == name),
    ];
    for test in tests {
        let mut found: Vec<&Listed> = among.iter().copied().filter(|one| test(one)).collect();
        found.sort_by_key(|one| one.file.canonicalize().ok());
        found.dedup_by_key(|one| one.file.canonicalize().ok());
        match found[..] {
            [] => {}
            [one] => return Ok(Some(one)),
            [first, second, ..] => {
                let (first, second) = (first.file.display(), second.file.display());
                let message = format!("{} names both {first} and {second}", quote(name));
                return Err(Error::new(
                    message,
                    "give each its own name and `agent_id`, or use a path",
                ));
            }
        }
    }
    Ok(None)
}

/// The workspace's `agents/` folder.
pub struct Library {
    root: PathBuf,
    listed: OnceCell<Vec<Listed>>,
}

impl Library {
    /// The name of the planner, which is the shipped one unless the folder has its own.
    pub const PLANNER: &str = "planner";

    pub fn of(root: &Path) -> Self {
        Self { root: root.into(), listed: OnceCell::new() }
    }

    pub fn all(&self) -> &[Listed] {
        self.listed.get_or_init(|| Listed::under(&self.root.join("agents"), 8, &self.root))
    }

    /// Returns the one agent with this id or name.
    pub fn find(&self, name: &str) -> Result<&Listed> {
        only(name, &self.all().iter().collect::<Vec<_>>())?.ok_or_else(|| {
            let near = closest(name, self.all().iter().map(|one| one.name.as_str()));
            let hint = near.map_or("`warrant agent list` shows the library".into(), |near| {
                format!("did you mean {}?", quote(near))
            });
            Error::new(format!("no agent in agents/ is called {}", quote(name)), hint)
        })
    }

    /// Gathers the agent at a path, or else the one with this id or name.
    pub async fn open(&self, runtime: &Runtime, named: &Path, flags: &Grant) -> Result<Bundle> {
        let (name, file) = (named.to_string_lossy(), runtime.machine.folder.join(named));
        let shelved = Some(self.root.join("agents").join(named))
            .filter(|shelved| !file.exists() && self.all().iter().any(|one| one.file == *shelved));
        let file = shelved.unwrap_or(file);
        let first = match file.is_file()
            || name.contains('/')
            || named.extension().is_some_and(|end| end == "json")
        {
            true => Member::at(&file)?,
            false => match self.find(&name) {
                Err(_) if name == Self::PLANNER => Member::read(name.into(), PLANNER.as_bytes())?,
                found => Member::at(&found?.file)?,
            },
        };
        let (mut members, mut next) = (vec![first], 0);
        let mut siblings = BTreeMap::new();
        while let Some(member) = members.get(next).cloned() {
            for reference in references(member.typed()?.agent.orchestration.as_ref()) {
                let found = self
                    .resolve(runtime, &member, &reference, flags, &mut siblings)
                    .await
                    .map_err(|error| {
                        let message = format!(
                            "{} refers to {}: {}",
                            quote(member.name()),
                            quote(&reference),
                            error.message
                        );
                        runtime.with_advice(Error::new(message, error.hint), &member.source)
                    })?;
                let known = members.iter().position(|other| other.source == found.source);
                let index = known.unwrap_or(members.len());
                members.extend(known.is_none().then_some(found));
                members[next].links.insert(reference, index);
            }
            if members.len() > MAX_MEMBERS {
                return Err(Error::new(
                    format!("it refers to more than {MAX_MEMBERS} agents"),
                    "split it up",
                ));
            }
            next += 1;
        }
        Ok(Bundle(members))
    }

    async fn resolve(
        &self,
        runtime: &Runtime,
        from: &Member,
        reference: &str,
        flags: &Grant,
        siblings: &mut BTreeMap<PathBuf, Vec<Listed>>,
    ) -> Result<Member> {
        let (grant, folder) = (runtime.grant_of(from, flags), from.file().and_then(Path::parent));
        // What was fetched may not borrow the grants of what is on this machine.
        let remote = web::url(&from.source).and_then(|base| base.join(reference).ok());
        if let Some(url) = remote.or_else(|| web::url(reference)) {
            let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
            if url.scheme() != "https" && !is_local {
                return Err(Error::new(
                    "a definition is fetched only over HTTPS",
                    "use an https:// address",
                ));
            }
            return Member::read(
                url.to_string(),
                &web::fetch(&runtime.web, &grant, &url, MAX_BYTES).await?.body,
            );
        }
        let beside = folder.map(|folder| {
            &*siblings.entry(folder.into()).or_insert_with(|| Listed::under(folder, 1, folder))
        });
        let among: Vec<_> = self.all().iter().chain(beside.into_iter().flatten()).collect();
        match only(reference, &among)? {
            Some(found) => Member::at(&found.file),
            None if reference.contains(['/', '.']) => {
                Member::at(&grant.expect_file(folder, reference)?)
            }
            None => Err(Error::new(
                "no agent has that id or name",
                "put its definition in agents/, or beside this one",
            )),
        }
    }
}

/// Returns each reference to another definition, with aliases replaced by what they stand for.
fn references(plan: Option<&Orchestration>) -> Vec<String> {
    let Some(plan) = plan else { return Vec::new() };
    let referee = plan.consensus.iter().filter_map(|rule| rule.referee_agent.as_ref());
    let named = each(&plan.pipeline)
        .chain(each(&plan.handoff).map(|rule| &rule.target_agent))
        .chain(referee);
    let own = each(&plan.subagents).map(|subagent| &subagent.r#ref);
    own.chain(named.filter(|name| plan.find(name).is_none())).cloned().collect()
}
