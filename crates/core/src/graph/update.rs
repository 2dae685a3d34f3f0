//! Carrying a change through the graph, in memory, and storing what came of it.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as MapEntry;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;
use strum::VariantArray;
use warrant_ledger::{Batch, Result};

use super::edge::{Edge, edges};
use super::node::Verdict;
use super::store::{encode, is_supporter};
use super::{Authority, Facts, Flag, Graph, Mark, Node, Sight, Slot, Tally, Watch, cycles, rules};
use crate::model::{Id, Kind, Role, Settings, Standing};

/// Takes in versions that arrived or left.
pub(super) fn apply(db: &Connection, batch: Batch<Facts>) -> Result<()> {
    let mut update = Update::new(db, batch.arrived.len());
    let mut order = Vec::new();
    // A record's facts, if all that happened to it is that one first version arrived.
    let mut touched: HashMap<Id, Option<Rc<Facts>>> = HashMap::default();
    let departed = batch.departed.into_iter().map(|record| (Id(record.into()), None));
    let arrived = batch.arrived.into_iter().map(|(version, mut facts)| {
        facts.heads[0] = version.row;
        (Id(version.record.into()), version.revises.is_empty().then(|| Rc::new(facts)))
    });
    for (id, facts) in departed.chain(arrived) {
        touched.entry(id).and_modify(|only| *only = None).or_insert_with_key(|id| {
            order.push(id.clone());
            facts
        });
    }
    let (mut relinked, mut keys) = (Vec::new(), Vec::new());
    // A stored link to a record that is not here would have left this mark.
    let has_dangling = update.tally(&Id::ALL)?.any(|slot| slot == Slot::mark(Mark::Absent));
    for id in order {
        let old = update.node(&id)?;
        let facts = match touched.remove(&id).flatten().filter(|_| old.is_none()) {
            None => Facts::of(&update.graph.history().of(id.as_str())?).map(Rc::new),
            first => first,
        };
        if old.is_none() && !(has_dangling && update.graph.is_linked(&id)?) {
            update.entry(&id)?.unlinked = true;
        }
        let new = facts.map(|facts| Node {
            facts,
            cycles: old.as_ref().map_or(0, |old| old.cycles),
            verdict: old.as_ref().map_or_else(Verdict::default, |old| old.verdict.clone()),
        });
        relinked
            .extend(cycles::relinked(old.as_ref(), new.as_ref()).map(|role| (role, id.clone())));
        let is_key = |node: &Node| matches!(node.kind(), Kind::Key | Kind::Revocation);
        keys.extend(old.iter().chain(&new).any(is_key).then(|| id.clone()));
        update.place(&id, new)?;
    }
    if !keys.is_empty() {
        update.reconsider_authority(keys)?;
    }
    cycles::find(&mut update, &relinked)?;
    update.finish()
}

/// Takes in which root key the caller trusts, if it knows of one.
pub(crate) fn pin_root(db: &Connection, fingerprint: Option<&str>) -> Result<()> {
    db.execute("DELETE FROM pinned_root", [])?;
    db.execute("INSERT INTO pinned_root SELECT ?1 WHERE ?1 NOT NULL", [fingerprint])?;
    let mut update = Update::new(db, 0);
    update.reconsider_authority(Vec::new())?;
    update.finish()
}

/// Takes in what is now at some pinned paths.
pub(crate) fn see(db: &Connection, sights: &[(Watch, Sight)]) -> Result<()> {
    let mut update = Update::new(db, 0);
    for (watch, now) in sights {
        let before = update.graph.sight(watch)?;
        let contents = match (before, *now) {
            (Sight::Is(_), Sight::Is(_)) => vec![Some(before), Some(*now)],
            _ => vec![None],
        };
        for content in contents {
            for id in update.graph.pinning(watch, content)? {
                update.enqueue(&id)?;
                // Its claim looks at single pins, even if the record was stale already.
                if let Some(owner) = update.node(&id)?.and_then(|n| n.facts.parent().cloned()) {
                    update.enqueue(&owner)?;
                }
            }
        }
        db.prepare_cached("UPDATE watches SET sight = ? WHERE watch = ?")?
            .execute((encode(now), watch.key()))?;
    }
    update.finish()
}

/// The index, with changes that are not stored yet laid over it.
pub(super) struct Update<'a> {
    pub graph: Graph<'a>,
    entries: HashMap<Id, Entry>,
    tallies: HashMap<Id, (Tally, bool)>,
    sights: HashMap<Watch, Sight>,
    queue: VecDeque<Id>,
    authority: Option<Rc<Authority>>,
    settings: Option<Rc<Settings>>,
    /// The policy records that have changed here.
    policies: Vec<Id>,
}

#[derive(Default)]
struct Entry {
    stored: Option<Node>,
    now: Option<Node>,
    /// The node that the tallies and its readers last took into account, and its edges.
    counted: Option<(Node, Vec<Edge>)>,
    judged: bool,
    queued: bool,
    /// Whether the index is known to hold no edge to it.
    unlinked: bool,
    /// Records that link to it and have changed here, so that the index may not list them right.
    referrers: Vec<(Role, Id)>,
    /// Whether its own links are among their targets' referrers.
    announced: bool,
}

impl<'a> Update<'a> {
    fn new(db: &'a Connection, size: usize) -> Self {
        let mut entries = HashMap::default();
        entries.reserve(size);
        let (tallies, sights, queue, authority, settings, policies) = Default::default();
        Self { graph: Graph(db), entries, tallies, sights, queue, authority, settings, policies }
    }

    fn entry(&mut self, id: &Id) -> Result<&mut Entry> {
        Ok(match self.entries.entry(id.clone()) {
            MapEntry::Occupied(entry) => entry.into_mut(),
            MapEntry::Vacant(place) => {
                let stored = self.graph.node(id)?;
                place.insert(Entry { now: stored.clone(), stored, ..Entry::default() })
            }
        })
    }

    pub fn node(&mut self, id: &Id) -> Result<Option<Node>> {
        Ok(self.entry(id)?.now.clone())
    }

    pub fn tally(&mut self, key: &Id) -> Result<&Tally> {
        static EMPTY: Tally = Tally(Vec::new());
        let unlinked = self.entries.get(key).is_some_and(|entry| entry.unlinked);
        if unlinked && !self.tallies.contains_key(key) {
            return Ok(&EMPTY);
        }
        Ok(&self.tally_entry(key)?.0)
    }

    fn tally_entry(&mut self, key: &Id) -> Result<&mut (Tally, bool)> {
        Ok(match self.tallies.entry(key.clone()) {
            MapEntry::Occupied(entry) => entry.into_mut(),
            MapEntry::Vacant(place)
                if self.entries.get(key).is_some_and(|entry| entry.unlinked) =>
            {
                place.insert(Default::default())
            }
            MapEntry::Vacant(place) => place.insert((self.graph.tally(key)?, false)),
        })
    }

    pub fn sight(&mut self, watch: &Watch) -> Result<Sight> {
        Ok(match self.sights.entry(watch.clone()) {
            MapEntry::Occupied(entry) => *entry.get(),
            MapEntry::Vacant(place) => *place.insert(self.graph.sight(watch)?),
        })
    }

    pub fn authority(&mut self) -> Result<Rc<Authority>> {
        let known =
            self.authority.take().map_or_else(|| self.graph.authority().map(Rc::new), Ok)?;
        Ok(self.authority.insert(known).clone())
    }

    pub fn settings(&mut self) -> Result<Rc<Settings>> {
        if let Some(known) = &self.settings {
            return Ok(known.clone());
        }
        let (mut ids, mut nodes) = (self.policies.clone(), Vec::new());
        if self.tally(&Id::ALL)?.any(|slot| slot.holds(Kind::Policy)) {
            ids.extend(self.graph.of_kind(Kind::Policy)?);
        }
        for id in ids {
            nodes.extend(self.node(&id)?.map(|node| (id, node)));
        }
        Ok(self.settings.insert(Rc::new(self.graph.settings_of(nodes)?)).clone())
    }

    /// Queues all work, as a policy record has changed.
    fn reconsider_policy(&mut self, id: &Id) -> Result<()> {
        self.policies.push(id.clone());
        self.settings = None;
        let is_work = |entry: &Entry| entry.now.as_ref().is_some_and(|node| node.kind().is_work());
        let mut work: Vec<_> =
            self.entries.iter().filter(|(_, e)| is_work(e)).map(|(id, _)| id.clone()).collect();
        for kind in [Kind::Intent, Kind::Job] {
            work.extend(self.graph.of_kind(kind)?);
        }
        work.iter().try_for_each(|id| self.enqueue(id))
    }

    /// Works out anew who may decide, given the keys that changed here, and queues all that is signed.
    fn reconsider_authority(&mut self, mut ids: Vec<Id>) -> Result<()> {
        ids.extend(self.graph.filed(&Id::ALL, |slot| slot.kind().is_some_and(Kind::is_signed))?);
        ids.sort_unstable();
        ids.dedup();
        let mut records = Vec::new();
        for id in ids {
            self.enqueue(&id)?;
            records.extend(self.node(&id)?.map(|node| (id, node)));
        }
        self.authority = Some(Rc::new(Authority::of(&records, self.graph.pinned_root()?)));
        Ok(())
    }

    /// Returns the records that link to one in a role. It may also name some that no longer do.
    pub fn referrers(&mut self, id: &Id, role: Role, kind: Option<Kind>) -> Result<Vec<Id>> {
        let graph = self.graph;
        let entry = self.entry(id)?;
        let mut found = match entry.unlinked {
            true => Vec::new(),
            false => graph.all_in(id.as_str(), Slot::range(role, kind))?,
        };
        found.extend(
            entry.referrers.iter().filter(|link| link.0 == role).map(|link| link.1.clone()),
        );
        Ok(found)
    }

    pub fn supporters(&mut self, claim: &Id) -> Result<Vec<Node>> {
        let mut ids: HashSet<Id> = self.graph.supporters(claim)?.into_iter().collect();
        ids.extend(self.entry(claim)?.referrers.iter().map(|link| link.1.clone()));
        let mut found = Vec::new();
        for id in ids {
            found.extend(self.node(&id)?.filter(|node| {
                is_supporter(node.kind(), node.standing())
                    && node.facts.targets(Role::Parent).any(|parent| parent == claim)
            }));
        }
        Ok(found)
    }

    /// Replaces a node and has it judged.
    pub fn place(&mut self, id: &Id, node: Option<Node>) -> Result<()> {
        self.entry(id)?.now = node;
        self.announce(id)?;
        self.enqueue(id)
    }

    fn announce(&mut self, id: &Id) -> Result<()> {
        let entry = self.entry(id)?;
        if let (Some(node), false) = (entry.now.clone(), entry.announced) {
            entry.announced = true;
            for (role, target) in &node.facts.links {
                self.entry(target)?.referrers.push((*role, id.clone()));
            }
        }
        Ok(())
    }

    fn enqueue(&mut self, id: &Id) -> Result<()> {
        if !std::mem::replace(&mut self.entry(id)?.queued, true) {
            self.queue.push_back(id.clone());
        }
        Ok(())
    }

    /// Returns whether the last answer that a claim's present check gave, on any inputs, was a pass.
    pub fn passed_last(&mut self, claim: &Id) -> Result<bool> {
        let is_answer =
            |standing| matches!(standing, Standing::Passed | Standing::Failed | Standing::Outdated);
        let mut ids: Vec<_> =
            self.entry(claim)?.referrers.iter().map(|link| link.1.clone()).collect();
        // Reports can come between the answers, so no number of a slot's first rows would do.
        ids.extend(
            self.graph.filed(claim, |s| s.holds(Kind::CheckResult) && is_answer(s.standing()))?,
        );
        let mut last = None;
        for id in ids {
            let answer = self.node(&id)?.filter(|node| {
                node.kind() == Kind::CheckResult
                    && node.facts.ran
                    && is_answer(node.standing())
                    && node.facts.parent() == Some(claim)
            });
            last = last.max(answer.map(|node| (node.facts.time, node.facts.bearing != Some(true))));
        }
        Ok(last.is_some_and(|(_, failed)| !failed))
    }

    /// Judges one node, and queues whatever reads something about it that changed.
    fn settle(&mut self, id: &Id) -> Result<()> {
        let mut new = self.node(id)?;
        if let Some(node) = &mut new {
            node.verdict = rules::judge(self, id, node)?;
        }
        let entry = self.entry(id)?;
        entry.queued = false;
        entry.now.clone_from(&new);
        let last =
            if entry.judged { entry.counted.as_ref().map(|c| &c.0) } else { entry.stored.as_ref() };
        if last == new.as_ref() {
            return Ok(());
        }
        let old = match std::mem::replace(&mut entry.judged, true) {
            true => entry.counted.take(),
            false => entry.stored.clone().map(|node| with_edges(id, node)),
        };
        let new = new.map(|node| with_edges(id, node));
        self.announce(id)?;
        let [old_edges, new_edges] =
            [&old, &new].map(|side| side.as_ref().map_or(&[][..], |s| &s.1));
        self.recount(id, old_edges, new_edges, -1)?;
        self.recount(id, new_edges, old_edges, 1)?;
        self.wake_referrers(id, old.as_ref().zip(new.as_ref()).map(|(a, b)| (&a.0, &b.0)))?;
        if old.iter().chain(&new).any(|side| side.0.kind() == Kind::Policy) {
            self.reconsider_policy(id)?;
        }
        self.entry(id)?.counted = new;
        Ok(())
    }

    /// Counts some edges in or out, unless they are among `kept`, and queues what they lead to.
    fn recount(&mut self, id: &Id, edges: &[Edge], kept: &[Edge], change: isize) -> Result<()> {
        for edge in edges.iter().filter(|e| e.slot.is_counted() && kept.binary_search(e).is_err()) {
            let key = Id(edge.dst.clone());
            let (tally, changed) = self.tally_entry(&key)?;
            tally.add(edge.slot, change);
            *changed = true;
            if key != Id::ALL && key != *id {
                self.enqueue(&key)?;
            }
        }
        Ok(())
    }

    /// Queues the records that would see a difference. `None` is a node that came or went.
    fn wake_referrers(&mut self, id: &Id, change: Option<(&Node, &Node)>) -> Result<()> {
        let mut woken = Vec::new();
        for &role in Role::VARIANTS {
            if !change.is_some_and(|(old, new)| old.looks_like(new, role)) {
                woken.extend(self.referrers(id, role, None)?);
            }
        }
        let for_work =
            |node: &Node| (node.verdict.priority, node.verdict.aim, node.has(Flag::Unconfirmed));
        if change
            .is_some_and(|(old, new)| old.kind() == Kind::Intent && for_work(old) != for_work(new))
        {
            for kind in [Kind::Intent, Kind::Job] {
                woken.extend(self.referrers(id, Role::Parent, Some(kind))?);
            }
        }
        woken.iter().try_for_each(|referrer| self.enqueue(referrer))
    }

    fn finish(mut self) -> Result<()> {
        while let Some(id) = self.queue.pop_front() {
            self.settle(&id)?;
        }
        let db = self.graph.0;
        let (mut gone, mut added) = (Vec::new(), Vec::new());
        let mut entries: Vec<_> = self.entries.into_iter().filter(|(_, e)| e.judged).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut replace = db.prepare_cached("REPLACE INTO nodes VALUES(?, ?)")?;
        for (id, entry) in entries {
            let old = entry.stored.map(|node| edges(&id, &node)).unwrap_or_default();
            let new = if let Some((node, edges)) = entry.counted {
                replace.execute((id.as_str(), encode(&node)))?;
                edges
            } else {
                db.prepare_cached("DELETE FROM nodes WHERE id = ?")?.execute([id.as_str()])?;
                Vec::new()
            };
            gone.extend(old.iter().filter(|edge| new.binary_search(edge).is_err()).cloned());
            added.extend(new.into_iter().filter(|edge| old.binary_search(edge).is_err()));
        }
        store_edges(db, &gone, added)?;
        for (key, (tally, changed)) in self.tallies {
            match (changed, tally.0.is_empty()) {
                (false, _) => continue,
                (true, true) => db
                    .prepare_cached("DELETE FROM tallies WHERE dst = ?")?
                    .execute([key.as_str()])?,
                (true, false) => db
                    .prepare_cached("REPLACE INTO tallies VALUES(?, ?)")?
                    .execute((key.as_str(), encode(&tally)))?,
            };
        }
        Ok(())
    }
}

fn with_edges(id: &Id, node: Node) -> (Node, Vec<Edge>) {
    let edges = edges(id, &node);
    (node, edges)
}

/// Stores edges, and keeps a watch on just the paths that some edge pins.
fn store_edges(db: &Connection, gone: &[Edge], mut added: Vec<Edge>) -> Result<()> {
    for edge in gone {
        db.prepare_cached("DELETE FROM edges WHERE dst = ? AND slot = ? AND rank = ? AND src = ?")?
            .execute((edge.dst.as_str(), edge.slot.0, edge.rank, edge.src.as_str()))?;
    }
    added.sort_unstable();
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO edges VALUES(?, ?, ?, ?)")?;
    for edge in &added {
        insert.execute((edge.dst.as_str(), edge.slot.0, edge.rank, edge.src.as_str()))?;
        if edge.slot == Slot::PIN {
            db.prepare_cached("INSERT OR IGNORE INTO watches VALUES(?, ?)")?
                .execute((edge.dst.as_str(), encode(&Sight::Unseen)))?;
        }
    }
    for edge in gone.iter().filter(|edge| edge.slot == Slot::PIN) {
        db.prepare_cached(
            "DELETE FROM watches WHERE watch = ?1 AND NOT EXISTS(SELECT 1 FROM edges WHERE dst = ?1)",
        )?
        .execute([edge.dst.as_str()])?;
    }
    Ok(())
}
