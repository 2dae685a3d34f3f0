//! From a file's tree of intents to the entries that make the ledger agree with it.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind as RecordKind, Origin, Record};
use warrant_core::ops::Stored;
use warrant_core::{Result, text};

use super::export::name_of;
use super::import::{FORMAT, Reader, fields};
use super::rules::{Item, Outline, Part};

/// Where each field of a record is in its object in a file.
const INTENT: &[(&str, &str)] = &[
    ("title", "/title"),
    ("detail", "/description"),
    ("goal_type", "/goal_type"),
    ("constraints", "/constraints"),
    ("scope", "/scope"),
    ("priority", "/priority/level"),
    ("strategic_value", "/priority/strategic_value"),
    ("urgency", "/priority/urgency"),
    ("user_importance", "/priority/user_importance"),
    ("alignment_weight", "/priority/alignment_weight"),
    ("time_horizon", "/priority/time_horizon"),
    ("risk", "/governance/risk_level"),
    ("approval_required", "/governance/approval_required"),
    ("permissions", "/governance/permissions"),
    ("affects", "/governance/affects"),
    ("bindings", "/bindings"),
];
const CHECK: &[(&str, &str)] = &[
    ("check", "/check"),
    ("condition", "/condition"),
    ("inputs", "/inputs"),
    ("timeout", "/timeout"),
];
const JOB: &[(&str, &str)] =
    &[("title", "/title"), ("detail", "/description"), ("priority", "/priority")];
const LINK: &[(&str, &str)] =
    &[("strength", "/strength"), ("conflict", "/conflict_type"), ("text", "/description")];

/// The records that are filed under each intent as its work or criteria, by their kind.
type Members<'a> = HashMap<(&'a Id, RecordKind), Vec<&'a Stored>>;

fn kind_of(item: &Item<'_>) -> RecordKind {
    [RecordKind::Intent, RecordKind::Claim, RecordKind::Job][item.part as usize]
}

/// Returns whether it still asks for anything.
fn is_live(stored: &Stored) -> bool {
    stored.standing.is_pending()
        || matches!(&stored.record, Record::Claim(claim) if claim.criterion)
}

/// Returns whether two texts have most of their words in common.
fn are_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| text.split_whitespace().collect::<HashSet<_>>());
    3 * a.intersection(&b).count() >= a.len().max(b.len()) + a.len().min(b.len()) / 2
}

/// Returns the record of a criterion or job that has no id: the one with its text, or else the only
/// one that was imported so, that the file no longer has, and that reads much the same.
fn recognise<'a>(
    item: &Item<'_>,
    titles: &HashSet<&str>,
    members: &[&'a Stored],
) -> Option<&'a Stored> {
    let same = members.iter().rfind(|stored| stored.record.title() == item.title());
    let is_unnamed = |origin: &Origin| {
        origin.format == FORMAT && origin.id.as_ref().is_some_and(|id| id.starts_with('#'))
    };
    let mut edited = members.iter().filter(|stored| {
        stored.record.origin().is_some_and(is_unnamed)
            && is_live(stored)
            && !titles.contains(stored.record.title())
            && are_alike(stored.record.title(), item.title())
    });
    same.or_else(|| edited.next().filter(|_| edited.next().is_none())).copied()
}

impl Reader<'_> {
    /// Returns the first intent's id.
    pub(super) fn tree(&mut self, outline: &Outline<'_>) -> Result<Option<Id>> {
        let kinds = [RecordKind::Intent, RecordKind::Job, RecordKind::Claim, RecordKind::Link];
        let all = self.workspace.records(&kinds)?;
        let known: HashMap<_, _> = all.iter().map(|stored| (&stored.id, stored)).collect();
        let mut members = Members::default();
        for (intent, stored) in
            all.iter().filter_map(|stored| Some((stored.record.served()?, stored)))
        {
            members.entry((intent, stored.record.kind())).or_default().push(stored);
        }
        let titles: HashSet<_> = outline.items.iter().map(Item::title).collect();
        let (mut ids, mut listed) = (vec![None; outline.items.len()], HashSet::default());
        for at in outline.in_order() {
            let (item, kind) = (&outline.items[at], kind_of(&outline.items[at]));
            let parent: Option<Id> = item.parent.and_then(|parent| ids[parent].clone());
            let (place, same) = if let Some(name) = item.id() {
                let place = self.origin(name);
                let same =
                    known.get(&place.0).or_else(|| known.get(&name.parse::<Id>().ok()?)).copied();
                (place, same)
            } else {
                let above = parent.clone().unwrap_or_default();
                let siblings = members.get(&(&above, kind)).map_or(&[][..], Vec::as_slice);
                let same = recognise(item, &titles, siblings)
                    .filter(|stored| !listed.contains(&stored.id));
                // The record that first had this text may have another by now.
                let mut places = (0..).map(|n| {
                    self.unnamed(&[above.as_str(), kind.into(), item.title(), &n.to_string()])
                });
                let is_moved = |stored: &&Stored| {
                    stored.record.served() != Some(&above)
                        || !titles.contains(stored.record.title())
                };
                let place = places
                    .find(|place| {
                        known
                            .get(&place.0)
                            .is_none_or(|stored| is_moved(stored) && !listed.contains(&stored.id))
                    })
                    .unwrap_or_default();
                let same = same.or(known.get(&place.0).copied());
                (place, same)
            };
            let id = same.map_or(place.0, |stored| stored.id.clone());
            let label = text::line(item.id().unwrap_or(item.title()), 60);
            let own = self
                .fields_of(outline, item, parent, &ids)
                .map_err(|error| error.within(&label))?;
            self.enter(&label, kind, &place.1, own, same, item.value)?;
            listed.insert(id.clone());
            ids[at] = Some(id);
        }
        self.links(outline, &ids, &all, &mut listed)?;
        all.iter()
            .filter(|stored| !listed.contains(&stored.id))
            .for_each(|stored| self.miss(stored, &listed));
        Ok(ids.into_iter().flatten().next())
    }

    /// Names, or gives up, a record that the file lacks, if it is a live part of the file's tree.
    fn miss(&mut self, stored: &Stored, listed: &HashSet<Id>) {
        let end = match &stored.record {
            Record::Link(link) if listed.contains(&link.from) && link.retracted.is_none() => {
                json!({"retracted": self.why})
            }
            record
                if !is_live(stored)
                    || !record.served().is_some_and(|intent| listed.contains(intent)) =>
            {
                return;
            }
            Record::Claim(_) => json!({"criterion": false}),
            _ => json!({"status": "dropped"}),
        };
        let name = name_of(stored.id.as_str(), &stored.record, self.space.as_deref()).0;
        if self.options.prune {
            let mut entry = end.as_object().cloned().unwrap_or_default();
            entry.extend([("id".into(), json!(stored.id)), ("why".into(), json!(self.why))]);
            self.entries.push((name, entry));
        } else {
            let title =
                Some(text::line(stored.record.title(), 40)).filter(|title| !title.is_empty());
            self.account.absent.push(
                title.map_or(format!("{name} (a link)"), |title| format!("{name} ({title})")),
            );
        }
    }

    fn refer(
        &mut self,
        outline: &Outline<'_>,
        ids: &[Option<Id>],
        name: &Value,
        kinds: &[RecordKind],
    ) -> Result<Value> {
        let Some(name) = name.as_str() else { return Ok(Value::Null) };
        let own = outline.numbers.get(name).and_then(|&at| ids[at].clone());
        own.map_or_else(|| self.resolve(name, kinds), Ok).map(|id| json!(id))
    }

    fn fields_of(
        &mut self,
        outline: &Outline<'_>,
        item: &Item<'_>,
        parent: Option<Id>,
        ids: &[Option<Id>],
    ) -> Result<Fields> {
        let (value, work) = (item.value, [RecordKind::Intent, RecordKind::Job]);
        let after = value["after"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| self.refer(outline, ids, name, &work));
        let after = after.collect::<Result<Vec<_>>>()?;
        let (mut own, more) = match item.part {
            Part::Intent => {
                let parent = parent.map_or_else(
                    || self.refer(outline, ids, &value["parent"], &work[..1]),
                    |id| Ok(json!(id)),
                )?;
                (fields(value, &[INTENT]), json!({"parent": parent, "after": after}))
            }
            Part::Job => {
                let meets = self.refer(outline, ids, &value["meets"], &[RecordKind::Claim])?;
                (
                    fields(value, &[JOB, CHECK]),
                    json!({"intent": parent, "after": after, "meets": meets}),
                )
            }
            // A criterion that is only a text says nothing of a check that the ledger gave it.
            Part::Criterion => {
                let tables: &[_] = if value.is_string() { &[] } else { &[CHECK] };
                (
                    fields(value, tables),
                    json!({"text": item.title(), "intent": parent, "criterion": true}),
                )
            }
        };
        own.extend(more.as_object().cloned().unwrap_or_default());
        for key in ["scope", "inputs"] {
            for path in own.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
                let tidy = path
                    .as_str()
                    .and_then(|given| self.workspace.pinnable(self.workspace.root(), given));
                *path = tidy.map_or(path.take(), Into::into);
            }
        }
        Ok(own)
    }

    fn links(
        &mut self,
        outline: &Outline<'_>,
        ids: &[Option<Id>],
        all: &[Stored],
        listed: &mut HashSet<Id>,
    ) -> Result<()> {
        let link = |stored: &'_ Stored| match &stored.record {
            Record::Link(link) => Some(json!([link.from, link.relation, link.to]).to_string()),
            _ => None,
        };
        let known: HashMap<_, _> =
            all.iter().filter_map(|stored| Some((link(stored)?, stored))).collect();
        for relation in
            outline.relations.iter().filter(|relation| relation.value["type"] != "contains")
        {
            let (value, kinds) = (relation.value, [RecordKind::Intent]);
            let label = [relation.from, value["type"].as_str(), value["to"].as_str()]
                .map(Option::unwrap_or_default)
                .join(" ");
            let mut end = |name: &Value| {
                self.refer(outline, ids, name, &kinds).map_err(|error| error.within(&label))
            };
            let (from, to) = (end(&json!(relation.from))?, end(&value["to"])?);
            let key = json!([from, value["type"], to]).to_string();
            let (known, (id, origin), mut own) =
                (known.get(&key).copied(), self.unnamed(&[&key]), fields(value, &[LINK]));
            let id = known.map_or(id, |known| known.id.clone());
            own.extend([
                ("from".into(), from),
                ("relation".into(), value["type"].clone()),
                ("to".into(), to),
            ]);
            self.account.kept.extend(
                known
                    .and_then(|known| known.record.retracted())
                    .map(|_| format!("{label} retracted")),
            );
            self.enter(&label, RecordKind::Link, &origin, own, known, value)?;
            listed.insert(id);
        }
        Ok(())
    }
}
