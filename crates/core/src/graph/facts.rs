//! What a record says, reduced to what standing depends on.
//!
//! Concurrent revisions are folded here, once, each way to the less favourable reading. That is
//! why a conflict never raises standing.

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use warrant_ledger::{Version, heads};

use super::basis::{Sight, Watch};
use crate::model::{Id, Kind, Outcome, Priority, Record, Role, Stance, Status, hash64};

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
            is_bin: record.origin().is_some_and(|origin| origin.id.is_none()),
            checks: Vec::new(),
            bearing: None,
            ran: false,
            pins: Vec::new(),
        };
        let bearing = |outcome| match outcome {
            Some(Outcome::Passed) => Some(true),
            Some(Outcome::Failed) => Some(false),
            _ => None,
        };
        match record {
            Record::Intent(intent) => {
                (facts.status, facts.priority) = (intent.status, intent.priority);
                facts.met = intent.met.len();
            }
            Record::Job(job) => {
                (facts.status, facts.priority, facts.late) = (job.status, job.priority, job.late);
            }
            Record::Claim(claim) => {
                facts.criterion = claim.criterion;
                facts.inputs.extend(claim.inputs.iter().filter(|_| claim.check.is_none()).cloned());
            }
            Record::Evidence(evidence) => {
                facts.bearing = evidence.stance.map(|stance| stance == Stance::Supports);
            }
            Record::Run(run) => (facts.bearing, facts.ran) = (bearing(run.outcome), true),
            Record::CheckResult(result) => {
                (facts.bearing, facts.ran) = (bearing(result.outcome), result.ran);
                facts.checks.push(result.check.clone());
            }
            Record::Note(note) => facts.bearing = note.failure.then_some(false),
            Record::Handoff(_) | Record::Tombstone(_) => {}
        }
        if matches!(facts.kind, Kind::Claim | Kind::Job) {
            facts.checks.push(record.check().map(|check| check.digest()));
        }
        let matters = facts.bearing.is_some_and(|pro| pro || facts.kind == Kind::CheckResult);
        if matters && !facts.retracted {
            facts.pins.extend(record.pins().into_iter().map(|pin| (pin.into(), pin.into())));
        }
        match record.origin() {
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

    /// Takes in an older, concurrent version. Every field is named, so that none is overlooked.
    fn fold(&mut self, other: Self) {
        let against = [&*self, &other].iter().any(|f| f.bearing == Some(false) && !f.retracted);
        #[rustfmt::skip]
        let Self {
            heads, links, retracted, status, criterion, inputs, met, late, checks, bearing, ran, pins,
            // These are the newer version's, or are worked out over all versions.
            kind: _, conflict: _, incomplete: _, created: _, time: _, names: _, priority: _, is_bin: _,
        } = other;
        self.retracted = !against && (self.retracted || retracted);
        self.bearing = if against { Some(false) } else { self.bearing.min(bearing) };
        self.status = self.status.min(status);
        self.met = self.met.min(met);
        self.criterion |= criterion;
        self.late |= late;
        self.ran &= ran;
        self.heads.splice(..0, heads);
        self.links.extend(links);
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

/// Returns the key under which a record is found by its content, to tell a retry.
pub(crate) fn twin_key(kind: Kind, fields: &str) -> CompactString {
    format_compact!("#{}", warrant_ledger::name_from(hash64(&[kind.into(), fields])))
}
