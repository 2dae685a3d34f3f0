//! What a record says, reduced to what standing depends on.
//!
//! Concurrent revisions are folded here, once, each way to the less favourable reading. That is
//! why a conflict never raises standing.

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use warrant_ledger::{Version, heads};

use super::Goal;
use super::basis::{Sight, Watch};
use crate::model::{
    Attested, Claim, Id, Intent, Job, Kind, Note, Outcome, Priority, Record, Request, Role, Stance,
    Standing, Status, Tie, Verdict, hash64,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub kind: Kind,
    /// The rows of the versions that no other replaces, oldest first.
    pub heads: Vec<i64>,
    /// Whether those versions differ.
    pub conflict: bool,
    /// Whether a version revises a transaction that is not here.
    pub incomplete: bool,
    pub created: i64,
    pub time: i64,
    pub links: Vec<(Role, Id)>,
    /// Other keys that find it: its id in another tool, or its content.
    pub names: Vec<CompactString>,
    pub retracted: bool,
    pub status: Status,
    pub priority: Option<Priority>,
    pub criterion: bool,
    /// For a claim with no check, the paths that whatever supports it must pin.
    pub inputs: Vec<String>,
    /// How many criteria were met when the intent was closed.
    pub met: usize,
    pub late: bool,
    /// Whether an import made it, only to hold what had no other place.
    pub is_bin: bool,
    /// The digest of each head's check. For a result, that of the check that it belongs to.
    pub checks: Vec<Option<String>>,
    /// Whether it speaks for its subject, against it, or neither.
    pub bearing: Option<bool>,
    /// Whether Warrant saw this result itself.
    pub ran: bool,
    pub pins: Vec<(Watch, Sight)>,
    pub goal: Option<Box<Goal>>,
    pub tie: Option<Tie>,
    /// The wording of its intent that it is stamped with.
    pub made_for: Option<u64>,
    /// Whether its versions differ in their check, or in what they are a criterion of.
    pub amended: bool,
    /// Whether a job changed files outside its scope, or a result passed on changed tests alone.
    pub strayed: bool,
    /// How a record of a kind that no rule judges says that it stands.
    pub said: Standing,
    pub attested: Option<Box<Attested>>,
}

impl Facts {
    /// Returns `None` for a record that has no version.
    pub fn of(versions: &[Version]) -> Option<Self> {
        let heads = heads(versions);
        let mut read = heads.iter().rev().filter_map(|head| Self::of_one(head).ok());
        let mut facts = read.next()?;
        read.for_each(|other| facts.fold(other));
        facts.conflict = heads.iter().any(|head| head.fields != heads[0].fields);
        let present: foldhash::HashSet<_> = versions.iter().map(|v| &v.transaction).collect();
        facts.incomplete = versions.iter().flat_map(|v| &v.revises).any(|id| !present.contains(id));
        facts.created = versions.iter().map(|v| v.time).fold(facts.created, i64::min);
        let records = || versions.iter().filter_map(|v| Some((read_record(v).ok()?, v)));
        if let Some(goal) = &mut facts.goal {
            goal.recall(records().filter_map(|(record, version)| match record {
                Record::Intent(intent) => Some((intent, version.why.is_some())),
                _ => None,
            }));
        } else if matches!(facts.kind, Kind::Claim | Kind::Job) && versions.len() > 1 {
            let test = |(record, _): (Record, _)| {
                (record.check().map(|check| check.digest()), record.served().cloned())
            };
            let tests: Vec<_> = records().map(test).collect();
            facts.amended = tests.iter().any(|test| *test != tests[0]);
        }
        facts.tidy();
        Some(facts)
    }

    fn tidy(&mut self) {
        self.links.sort_unstable();
        self.links.dedup();
        self.pins.sort_unstable();
        self.pins.dedup();
    }

    /// Returns the facts of a record that has just this version.
    pub fn of_one(version: &Version) -> Result<Self, String> {
        let record = &read_record(version).map_err(|cause| {
            format!(
                "this Warrant cannot read {}, which a newer one may have written: {cause}",
                version.record
            )
        })?;
        let mut facts = Self {
            kind: record.kind(),
            heads: vec![version.row],
            conflict: false,
            incomplete: !version.revises.is_empty(),
            created: version.time,
            time: version.time,
            links: record.links(),
            names: Vec::new(),
            retracted: record.retracted().is_some(),
            status: Status::Open,
            priority: None,
            criterion: false,
            inputs: Vec::new(),
            met: 0,
            late: false,
            is_bin: record.kind() == Kind::Intent
                && record.origin().is_some_and(|origin| origin.id.is_none()),
            checks: Vec::new(),
            bearing: None,
            ran: false,
            pins: Vec::new(),
            goal: None,
            tie: None,
            made_for: None,
            amended: false,
            strayed: false,
            said: Standing::Noted,
            attested: record.attested(version)?.map(Box::new),
        };
        facts.read_meaning(record);
        facts.read_purpose(record);
        if let Some(attested) = &facts.attested {
            facts.names.extend(attested.enrols.as_deref().map(name_key));
        }
        match record.origin().filter(|origin| origin.id.is_some() || facts.is_bin) {
            Some(origin) => {
                facts.names.extend(origin.id.as_deref().map(name_key));
                facts.created =
                    origin.created.map_or(facts.created, jiff::Timestamp::as_microsecond);
                if version.revises.is_empty() {
                    facts.time = origin.updated.map_or(facts.time, jiff::Timestamp::as_microsecond);
                }
            }
            None if facts.ran || facts.retracted || facts.status.has_ended() => {}
            None => facts.names.push(twin_key(facts.kind, &version.fields)),
        }
        facts.tidy();
        Ok(facts)
    }

    /// Takes from a record what is particular to its kind.
    fn read_meaning(&mut self, record: &Record) {
        let bearing = |outcome| match outcome {
            Some(Outcome::Passed) => Some(true),
            Some(Outcome::Failed) => Some(false),
            _ => None,
        };
        let is = |status: &Option<String>, words: &[&str]| {
            words.contains(&status.as_deref().unwrap_or(""))
        };
        match record {
            Record::Intent(intent) => {
                (self.status, self.priority, self.met) =
                    (intent.status, intent.priority, intent.met.len());
            }
            Record::Job(job) => {
                (self.status, self.priority, self.late) = (job.status, job.priority, job.late);
            }
            Record::Claim(claim) => {
                self.criterion = claim.criterion;
                self.inputs.extend(claim.inputs.iter().filter(|_| claim.check.is_none()).cloned());
            }
            Record::Evidence(evidence) => {
                let speaks =
                    |stance: &Stance| matches!(stance, Stance::Supports | Stance::Contradicts);
                self.bearing =
                    evidence.stance.filter(speaks).map(|stance| stance == Stance::Supports);
            }
            Record::Run(run) if run.outcome.is_none() => self.said = Standing::Running,
            Record::Run(run) => (self.bearing, self.ran) = (bearing(run.outcome), run.ran),
            Record::CheckResult(result) => {
                (self.bearing, self.ran) = (bearing(result.outcome), result.ran);
                self.checks.push(result.check.clone());
            }
            Record::Note(note) if note.failure => self.said = Standing::Failed,
            Record::Route(route) if is(&route.status, &["blocked", "abandoned"]) => {
                self.said = Standing::Failed;
            }
            Record::Obligation(gap) if is(&gap.status, &["resolved"]) => {
                self.said = Standing::Resolved;
            }
            Record::Obligation(_) => self.said = Standing::Open,
            Record::Request(request) if !request.history => self.said = Standing::Pending,
            Record::Memory(memory) => {
                self.said = if memory.history { Standing::Noted } else { Standing::Pending };
                self.links.extend(memory.claim.clone().map(|claim| (Role::Premise, claim)));
            }
            Record::Policy(policy) if policy.loosens => self.said = Standing::Pending,
            Record::Decision(decision) => {
                self.bearing = decision.verdict.map(|v| v == Verdict::Approve);
            }
            _ => {}
        }
        let is_mixed = match record {
            Record::Evidence(evidence) => evidence.stance == Some(Stance::Mixed),
            Record::Run(run) => run.outcome == Some(Outcome::Partial),
            Record::CheckResult(result) => result.outcome == Some(Outcome::Partial),
            _ => false,
        };
        if is_mixed {
            self.said = Standing::Mixed;
        }
        if matches!(self.kind, Kind::Claim | Kind::Job) {
            self.checks.push(record.check().map(|check| check.digest()));
        }
        let counts = !self.retracted && self.bearing.is_some();
        if counts && (self.bearing == Some(true) || self.kind == Kind::CheckResult) {
            self.pins.extend(record.pins().into_iter().map(|pin| (pin.into(), pin.into())));
        }
        self.links.retain(|link| link.0 != Role::Resolves || counts || self.kind == Kind::Intent);
    }

    /// Takes from a record what ties it to an intent.
    fn read_purpose(&mut self, record: &Record) {
        if let Record::Intent(Intent { made_for: Some(stamp), .. })
        | Record::Job(Job { made_for: Some(stamp), .. })
        | Record::Claim(Claim { made_for: Some(stamp), .. }) = record
        {
            self.made_for = u64::from_str_radix(stamp, 16).ok();
        }
        match record {
            Record::Intent(intent) => self.goal = Some(Box::new(Goal::of(intent))),
            Record::Job(job) => self.strayed = !job.strayed.is_empty(),
            Record::CheckResult(result) => self.strayed = !result.eased.is_empty(),
            Record::Note(Note { warning: Some(warning), .. })
            | Record::Request(Request { warning: Some(warning), .. }) => {
                self.names.push(warning_key(warning.split('/').next().unwrap_or_default()));
            }
            Record::Link(link) => {
                let (from, to) = match link.relation {
                    Some(Tie::DependsOn) => (Role::Parent, Role::After),
                    Some(Tie::Blocks) => (Role::After, Role::Parent),
                    Some(Tie::Supersedes) => (Role::Related, Role::Parent),
                    _ => (Role::Parent, Role::Parent),
                };
                self.links.extend([(from, link.from.clone()), (to, link.to.clone())]);
                self.tie = link.relation;
            }
            _ => {}
        }
    }

    /// Takes in an older, concurrent version. Every field is named, so that none is overlooked.
    fn fold(&mut self, other: Self) {
        let against = [&*self, &other].iter().any(|f| f.bearing == Some(false) && !f.retracted);
        #[rustfmt::skip]
        let Self {
            heads, links, retracted, status, criterion, inputs, met, late, checks, bearing, ran, pins, said, strayed,
            // These are the newer version's, or are worked out over all versions.
            kind: _, conflict: _, incomplete: _, created: _, time: _, names: _, priority: _, is_bin: _,
            goal: _, tie: _, made_for: _, amended: _,
            // Versions of a signed record all say the same, as its id is their hash.
            attested: _,
        } = other;
        self.retracted = !against && (self.retracted || retracted);
        self.bearing = if against { Some(false) } else { self.bearing.min(bearing) };
        self.status = self.status.min(status);
        self.met = self.met.min(met);
        self.criterion |= criterion;
        self.late |= late;
        self.ran &= ran;
        self.heads.splice(..0, heads);
        self.strayed |= strayed;
        self.said = self.said.min(said);
        self.links.retain(|link| link.0 != Role::Resolves || links.contains(link));
        self.links.extend(links.into_iter().filter(|link| link.0 != Role::Resolves));
        self.inputs.extend(inputs);
        self.checks.extend(checks);
        self.pins.extend(pins);
    }

    pub fn targets(&self, role: Role) -> impl Iterator<Item = &Id> {
        self.links.iter().filter(move |link| link.0 == role).map(|link| &link.1)
    }

    pub fn parent(&self) -> Option<&Id> {
        self.targets(Role::Parent).next()
    }

    pub fn has_check(&self) -> bool {
        self.checks.iter().any(Option::is_some)
    }

    /// Returns the row of the version that views show.
    pub fn head(&self) -> i64 {
        self.heads.last().copied().unwrap_or_default()
    }
}

pub(crate) fn read_record(version: &Version) -> Result<Record, String> {
    let kind: Kind = version.kind.parse().map_err(|_| "its kind is unknown")?;
    let mut fields = serde_json::Deserializer::from_str(&version.fields);
    kind.read(&mut fields).map_err(|error| error.to_string())
}

/// Returns the key under which an id from another tool is indexed.
pub(crate) fn name_key(name: &str) -> CompactString {
    format_compact!("@{name}")
}

/// Returns the key under which the answers to one signal on one record are indexed.
pub(crate) fn warning_key(warning: &str) -> CompactString {
    format_compact!("?{warning}")
}

/// Returns the key under which a record is found by its content, to tell a retry.
pub(crate) fn twin_key(kind: Kind, fields: &str) -> CompactString {
    format_compact!("#{}", warrant_ledger::name_from(hash64(&[kind.into(), fields])))
}
