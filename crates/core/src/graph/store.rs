//! Reading nodes, lists and tallies from the index.

use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension, Params};
use serde::de::DeserializeOwned;
use warrant_ledger::{Error, History, Result};

use super::{Authority, Node, Sight, Slot, Tally, Watch, read_record};
use crate::model::{Id, Kind, Record, Role, Settings, Standing};

#[derive(Clone, Copy)]
pub(crate) struct Graph<'a>(pub &'a Connection);

impl<'a> Graph<'a> {
    pub fn history(self) -> History<'a> {
        History(self.0)
    }

    pub fn node(self, id: &Id) -> Result<Option<Node>> {
        self.decoded("SELECT node FROM nodes WHERE id = ?", id.as_str())
    }

    pub fn tally(self, key: &Id) -> Result<Tally> {
        Ok(self
            .decoded("SELECT tally FROM tallies WHERE dst = ?", key.as_str())?
            .unwrap_or_default())
    }

    pub fn sight(self, watch: &Watch) -> Result<Sight> {
        let sql = "SELECT sight FROM watches WHERE watch = ?";
        Ok(self.decoded(sql, watch.key())?.unwrap_or_default())
    }

    /// Returns the first records in one slot, with their ranks.
    pub fn first(self, key: &str, slot: Slot, limit: usize) -> Result<Vec<(i64, Id)>> {
        let mut query = self.0.prepare_cached(
            "SELECT rank, src FROM edges WHERE dst = ? AND slot = ? ORDER BY rank, src",
        )?;
        let rows = query.query_map((key, slot.0), |row| {
            Ok((row.get(0)?, Id(row.get_ref(1)?.as_str()?.into())))
        })?;
        Ok(rows.take(limit).collect::<Result<_, _>>()?)
    }

    /// Returns the last made records of each score in a slot of pending work.
    pub fn newest(self, key: &str, slot: Slot, limit: usize) -> Result<Vec<Id>> {
        let mut query = self.0.prepare_cached(
            "SELECT rank, src FROM edges WHERE dst = ? AND slot = ? AND rank < ? ORDER BY rank DESC",
        )?;
        let (mut found, mut below) = (Vec::new(), i64::MAX);
        loop {
            let rows = query.query_map((key, slot.0, below), |row| {
                Ok((row.get::<_, i64>(0)?, Id(row.get_ref(1)?.as_str()?.into())))
            })?;
            let rows = rows.take(limit).collect::<Result<Vec<_>, _>>()?;
            let Some((highest, _)) = rows.first() else { return Ok(found) };
            below = highest >> Node::AGE_BITS << Node::AGE_BITS;
            found.extend(rows.into_iter().filter(|row| row.0 >= below).map(|row| row.1));
        }
    }

    /// Returns how many records in one slot come before a rank.
    pub fn count_before(self, key: &Id, slot: Slot, rank: i64) -> Result<usize> {
        let sql = "SELECT count(*) FROM edges WHERE dst = ? AND slot = ? AND rank < ?";
        Ok(self.0.prepare_cached(sql)?.query_row((key.as_str(), slot.0, rank), |row| row.get(0))?)
    }

    pub fn in_slot(self, key: &str, slot: Slot) -> Result<Vec<Id>> {
        self.all_in(key, slot..=slot)
    }

    pub fn all_in(self, key: &str, slots: RangeInclusive<Slot>) -> Result<Vec<Id>> {
        let sql = "SELECT src FROM edges WHERE dst = ? AND slot BETWEEN ? AND ?";
        self.ids(sql, (key, slots.start().0, slots.end().0))
    }

    /// Returns the intents just below one, each with its tally if anything is under it.
    pub fn sub_intents(self, intent: &Id) -> Result<Vec<(Id, Option<Tally>)>> {
        let mut query = self.0.prepare_cached(
            "SELECT src, tally FROM edges LEFT JOIN tallies ON tallies.dst = src
             WHERE edges.dst = ? AND slot BETWEEN ? AND ?",
        )?;
        let slots = Slot::range(Role::Parent, Some(Kind::Intent));
        let rows = query.query_map((intent.as_str(), slots.start().0, slots.end().0), |row| {
            Ok((
                Id(row.get_ref(0)?.as_str()?.into()),
                row.get_ref(1)?.as_blob_or_null()?.map(decode),
            ))
        })?;
        rows.map(|row| row.map(|(id, tally)| Ok((id, tally.transpose()?)))?).collect()
    }

    /// Returns the records filed under a key whose slots pass a test.
    pub fn filed(self, key: &Id, test: impl Fn(Slot) -> bool) -> Result<Vec<Id>> {
        let mut found = Vec::new();
        for (slot, _) in self.tally(key)?.0.into_iter().filter(|(slot, _)| test(*slot)) {
            found.extend(self.in_slot(key.as_str(), slot)?);
        }
        Ok(found)
    }

    /// Returns the evidence, runs and results of a claim that bear on its basis now.
    pub fn supporters(self, claim: &Id) -> Result<Vec<Id>> {
        self.filed(claim, |slot| {
            slot.kind().is_some_and(|kind| is_supporter(kind, slot.standing()))
        })
    }

    /// Returns the root key that this index was last told to trust.
    pub fn pinned_root(self) -> Result<Option<String>> {
        let mut query = self.0.prepare_cached("SELECT fingerprint FROM pinned_root")?;
        Ok(query.query_row([], |row| row.get(0)).optional()?)
    }

    /// Returns who may decide, by the keys and revocations that are stored.
    pub fn authority(self) -> Result<Authority> {
        let mut records = Vec::new();
        for id in
            self.filed(&Id::ALL, |slot| slot.holds(Kind::Key) || slot.holds(Kind::Revocation))?
        {
            records.extend(self.node(&id)?.map(|node| (id, node)));
        }
        Ok(Authority::of(&records, self.pinned_root()?))
    }

    pub fn of_kind(self, kind: Kind) -> Result<Vec<Id>> {
        self.all_in("", Slot::range(Role::Parent, Some(kind)))
    }

    /// Returns the policy in force, by the records that are stored.
    pub fn settings(self) -> Result<Settings> {
        let mut nodes = Vec::new();
        for id in self.of_kind(Kind::Policy)? {
            nodes.extend(self.node(&id)?.map(|node| (id, node)));
        }
        self.settings_of(nodes)
    }

    /// Returns what some policy records, taken in the order of their making, make of the defaults.
    pub(super) fn settings_of(self, mut nodes: Vec<(Id, Node)>) -> Result<Settings> {
        nodes.sort_by(|a, b| (a.1.facts.created, &a.0).cmp(&(b.1.facts.created, &b.0)));
        let mut settings = Settings::default();
        for (_, node) in nodes.iter().filter(|(_, node)| node.standing() != Standing::Rejected) {
            if let Ok(Record::Policy(change)) = read_record(&self.history().at(node.facts.head())?)
            {
                settings = settings.after(&change, node.standing() == Standing::Approved);
            }
        }
        Ok(settings)
    }

    pub fn with_prefix(self, prefix: &str, limit: usize) -> Result<Vec<Id>> {
        let sql = "SELECT id FROM nodes WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2";
        self.ids(sql, (prefix, limit))
    }

    pub fn is_linked(self, key: &Id) -> Result<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM edges WHERE dst = ?")?.exists([key.as_str()])?)
    }

    /// Returns the records that pin a path: all of them, or those that pin one content.
    pub fn pinning(self, watch: &Watch, content: Option<Sight>) -> Result<Vec<Id>> {
        let (low, high) = content.map_or((i64::MIN, i64::MAX), |c| (c.rank(), c.rank()));
        let sql = "SELECT src FROM edges WHERE dst = ? AND slot = ? AND rank BETWEEN ? AND ?";
        self.ids(sql, (watch.key(), Slot::PIN.0, low, high))
    }

    /// Returns the paths pinned by records under a claim or job.
    pub fn watches_of(self, owner: &Id) -> Result<Vec<Watch>> {
        let sql = "SELECT DISTINCT src FROM edges WHERE dst = ? AND slot = ?";
        let keys = self.ids(sql, (owner.as_str(), Slot::WATCH.0))?;
        Ok(keys.iter().map(|key| Watch::from_key(key.as_str())).collect())
    }

    /// Returns the first pinned paths, each with what was last seen there.
    pub fn watches(self, limit: usize) -> Result<Vec<(Watch, Sight)>> {
        let mut query = self.0.prepare_cached("SELECT watch, sight FROM watches")?;
        let rows = query.query_map([], |row| {
            Ok((Watch::from_key(row.get_ref(0)?.as_str()?), decode(row.get_ref(1)?.as_blob()?)))
        })?;
        rows.take(limit).map(|row| row.map(|(watch, sight)| Ok((watch, sight?)))?).collect()
    }

    fn ids(self, sql: &str, params: impl Params) -> Result<Vec<Id>> {
        let mut query = self.0.prepare_cached(sql)?;
        let rows = query.query_map(params, |row| Ok(Id(row.get_ref(0)?.as_str()?.into())))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn decoded<T: DeserializeOwned>(self, sql: &str, key: &str) -> Result<Option<T>> {
        let mut query = self.0.prepare_cached(sql)?;
        query.query_row([key], |row| Ok(decode(row.get_ref(0)?.as_blob()?))).optional()?.transpose()
    }
}

pub(super) fn is_supporter(kind: Kind, standing: Standing) -> bool {
    use Standing::{Failed, Passed, Reported, Stale, Succeeded, Supports};
    matches!(standing, Supports | Succeeded | Passed | Reported | Stale)
        || (kind, standing) == (Kind::CheckResult, Failed)
        || (kind, standing) == (Kind::Decision, Standing::Approved)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| Error::Garbled(error.to_string()))
}

pub(super) fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(256)).expect("index values always encode")
}
