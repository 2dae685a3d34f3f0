//! What a document must satisfy beyond its schema. The rules read any JSON, so that their findings
//! come together with the schema's.

use std::path::{Component, Path};

use foldhash::HashMap;
use petgraph::graphmap::DiGraphMap;
use serde_json::Value;
use warrant_document::{Finding, closest, quote};

use super::Kind;

/// Each rule's code, and what it asks. Only `outside-reference` is a warning.
pub const RULES: [(&str, &str); 14] = [
    (
        "duplicate-id",
        "No two intents, criteria or jobs have one id, nor two of an intent's one text and no id, and no relation comes twice.",
    ),
    (
        "outside-reference",
        "An id that the file lacks must be in the ledger when the file is imported. This is a warning.",
    ),
    (
        "wrong-reference",
        "A relation or `parent` names intents, `after` jobs or intents, and `meets` a criterion.",
    ),
    ("missing-from", "A relation of a space has `from`."),
    ("self-relation", "A relation names two different intents."),
    ("two-parents", "`parent` and `contains` agree with `children`."),
    ("stray-conflict-type", "`conflict_type` goes with `conflicts_with` alone."),
    ("cycle", "No work waits for itself, and no intent supersedes itself, through any chain."),
    ("endless-goal", "A `maintain` goal is never `done`, and nothing waits for it."),
    (
        "permission-exceeded",
        "An intent has no permission that one above it withholds, and `none` stands alone.",
    ),
    ("gate-denied", "`approval_required` is not `false` at a high or critical risk."),
    ("bad-condition", "A condition parses as CEL, and has a check."),
    ("outside-path", "Paths stay inside the workspace."),
    ("ungrounded", "Feedback that says it is grounded has a `basis`."),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Intent,
    Criterion,
    Job,
}

/// An intent, a criterion or a job, and where it is in its file.
pub(super) struct Item<'a> {
    pub part: Part,
    pub value: &'a Value,
    pub path: String,
    /// The number of the intent that it is under.
    pub parent: Option<usize>,
}

impl<'a> Item<'a> {
    pub fn id(&self) -> Option<&'a str> {
        self.value["id"].as_str()
    }

    pub fn title(&self) -> &'a str {
        let value = self.value;
        [value, &value["title"], &value["text"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default()
    }
}

pub(super) struct Relation<'a> {
    pub from: Option<&'a str>,
    pub value: &'a Value,
    pub path: String,
}

/// A tree of intents, laid out flat.
pub(super) struct Outline<'a> {
    pub items: Vec<Item<'a>>,
    pub relations: Vec<Relation<'a>>,
    pub numbers: HashMap<&'a str, usize>,
    /// From each start or end of work to the moments that wait for it.
    moments: DiGraphMap<(usize, bool), (), foldhash::fast::RandomState>,
    findings: Vec<Finding>,
}

fn members<'a>(value: &'a Value, path: &str, key: &str) -> Vec<(&'a Value, String)> {
    let members = value[key].as_array().into_iter().flatten().enumerate();
    members.map(|(at, member)| (member, format!("{path}/{key}/{at}"))).collect()
}

pub(super) fn check(kind: Kind, body: &Value) -> Vec<Finding> {
    match kind {
        Kind::IntentSpace | Kind::Intent => Outline::of(kind, body).findings,
        Kind::IntentFeedback if body["grounded"] == true && body["basis"][0].is_null() => {
            let message =
                "it cites no record, so it is not grounded; give `basis`, or leave this out";
            vec![Finding::error("ungrounded", "aiip", "/intent_feedback/grounded", message)]
        }
        _ => Vec::new(),
    }
}

impl<'a> Outline<'a> {
    pub fn of(kind: Kind, body: &'a Value) -> Self {
        let (items, relations, numbers, moments, findings) = Default::default();
        let (mut outline, path) =
            (Self { items, relations, numbers, moments, findings }, format!("/{kind}"));
        if kind == Kind::Intent {
            outline.add(Part::Intent, body, &path, None);
        } else {
            members(body, &path, "intents")
                .into_iter()
                .for_each(|(one, path)| outline.add(Part::Intent, one, &path, None));
            outline.add_relations(body, &path, None);
        }
        outline.name_items();
        let mut superseding = DiGraphMap::<usize, (), foldhash::fast::RandomState>::new();
        for at in 0..outline.relations.len() {
            outline
                .check_relation(at)
                .into_iter()
                .for_each(|(new, old)| _ = superseding.add_edge(old, new, ()));
        }
        for at in 0..outline.items.len() {
            outline.check_item(at);
            // An intent is retired with the one above it.
            let item = &outline.items[at];
            item.parent
                .filter(|_| item.part == Part::Intent)
                .into_iter()
                .for_each(|parent| _ = superseding.add_edge(at, parent, ()));
        }
        let waits = petgraph::algo::kosaraju_scc(&outline.moments).into_iter();
        let waits: Vec<Vec<_>> =
            waits.map(|group| group.into_iter().map(|moment| moment.0).collect()).collect();
        outline.check_cycles(waits, "these could only wait for each other");
        outline.check_cycles(
            petgraph::algo::kosaraju_scc(&superseding),
            "these would supersede each other",
        );
        if !outline.findings.iter().any(|finding| finding.code == "cycle") {
            (0..outline.items.len()).for_each(|at| outline.check_permissions(at));
        }
        outline
    }

    /// Returns the items' numbers, each after all that it refers to. A sound outline has them all.
    pub fn in_order(&self) -> Vec<usize> {
        let sorted = petgraph::algo::toposort(&self.moments, None).unwrap_or_default();
        // The sort may take any order, so each item is placed by how long a chain leads to it.
        let mut depths: HashMap<_, usize> = HashMap::default();
        for moment in sorted {
            let before = self.moments.neighbors_directed(moment, petgraph::Incoming);
            depths.insert(moment, before.map(|earlier| depths[&earlier] + 1).max().unwrap_or(0));
        }
        let mut order: Vec<_> = (0..self.items.len()).collect();
        order.sort_by_key(|&at| depths.get(&(at, false)).copied().unwrap_or(0));
        order
    }

    fn add(&mut self, part: Part, value: &'a Value, path: &str, parent: Option<usize>) {
        let own = Some(self.items.len());
        self.items.push(Item { part, value, path: path.into(), parent });
        if part == Part::Intent {
            for (key, part) in [
                ("acceptance_criteria", Part::Criterion),
                ("jobs", Part::Job),
                ("children", Part::Intent),
            ] {
                members(value, path, key)
                    .into_iter()
                    .for_each(|(one, path)| self.add(part, one, &path, own));
            }
            self.add_relations(value, path, value["id"].as_str());
        }
    }

    fn add_relations(&mut self, holder: &'a Value, path: &str, own: Option<&'a str>) {
        for (value, path) in members(holder, path, "intent_relations") {
            if path.starts_with("/intent_space/intent_relations")
                && value.is_object()
                && value.get("from").is_none()
            {
                self.fault("missing-from", &path, "a relation of a space needs `from`");
            }
            self.relations.push(Relation { from: value["from"].as_str().or(own), value, path });
        }
    }

    fn fault(&mut self, code: &'static str, path: &str, message: impl Into<String>) {
        self.findings.push(Finding::error(code, "aiip", path, message));
    }

    fn name_items(&mut self) {
        let (mut texts, mut links) = (foldhash::HashSet::default(), foldhash::HashSet::default());
        let mut twice = Vec::new();
        for (at, item) in self.items.iter().enumerate() {
            match item.id() {
                Some(id) if *self.numbers.entry(id).or_insert(at) != at => {
                    twice.push((
                        format!("{}/id", item.path),
                        format!("the id {} is used twice", quote(id)),
                    ));
                }
                None if !texts.insert((item.parent, item.part == Part::Job, item.title())) => {
                    twice.push((
                        item.path.clone(),
                        format!("{} comes twice; give each an `id`", quote(item.title())),
                    ));
                }
                _ => {}
            }
        }
        for Relation { from, value, path } in &self.relations {
            if !links.insert((from, value["type"].as_str(), value["to"].as_str())) {
                twice.push((path.clone(), "this relation comes twice".into()));
            }
        }
        twice.into_iter().for_each(|(path, message)| self.fault("duplicate-id", &path, message));
    }

    /// Returns the item that an id names, if it is in the file and is of a fitting kind.
    fn find(&mut self, id: Option<&str>, path: &str, fitting: &[Part]) -> Option<usize> {
        let id = id?;
        let Some(&at) = self.numbers.get(id) else {
            let near = (self.findings.len() < 50)
                .then(|| closest(id, self.items.iter().filter_map(Item::id)))
                .flatten();
            let advice = near.map_or("it must be in the ledger".into(), |near| {
                format!("did you mean `{near}`?")
            });
            let message = format!("{} is not in this file; {advice}", quote(id));
            self.findings.push(Finding::warning("outside-reference", "aiip", path, message));
            return None;
        };
        if !fitting.contains(&self.items[at].part) {
            let kind = ["an intent", "a criterion", "a job"][self.items[at].part as usize];
            self.fault(
                "wrong-reference",
                path,
                format!("{} is {kind}, which cannot be named here", quote(id)),
            );
            return None;
        }
        Some(at)
    }

    fn wait(&mut self, waiting: Option<usize>, awaited: Option<usize>, path: &str) {
        if awaited.is_some_and(|at| self.items[at].value["goal_type"] == "maintain") {
            self.fault(
                "endless-goal",
                path,
                "a `maintain` goal never closes, so nothing can wait for it",
            );
        } else if let Some((waiting, awaited)) = waiting.zip(awaited) {
            self.moments.add_edge((awaited, true), (waiting, false), ());
        }
    }

    fn adopt(&mut self, parent: Option<usize>, child: Option<usize>, path: &str) {
        match child.map(|child| &mut self.items[child].parent) {
            Some(own @ None) => *own = parent,
            Some(own) if *own != parent => {
                self.fault("two-parents", path, "that intent is under another already");
            }
            _ => {}
        }
    }

    /// Returns the new and the old intent, if the relation is `supersedes`.
    fn check_relation(&mut self, at: usize) -> Option<(usize, usize)> {
        let Relation { from, value, path } = &self.relations[at];
        let (names, value, path) = ([*from, value["to"].as_str()], *value, path.clone());
        if value.get("conflict_type").is_some() && value["type"] != "conflicts_with" {
            self.fault(
                "stray-conflict-type",
                &format!("{path}/conflict_type"),
                "this belongs to `conflicts_with`",
            );
        }
        if names[0].is_some() && names[0] == names[1] {
            self.fault("self-relation", &path, "an intent cannot be related to itself");
            return None;
        }
        let from = self.find(names[0], &format!("{path}/from"), &[Part::Intent]);
        let to = self.find(names[1], &format!("{path}/to"), &[Part::Intent]);
        match value["type"].as_str()? {
            "depends_on" => self.wait(from, to, &path),
            "blocks" => self.wait(to, from, &path),
            "contains" if from.zip(to).is_none() => {
                self.fault(
                    "two-parents",
                    &path,
                    "`contains` is for intents in this file; give the child a `parent`",
                );
            }
            "contains" => self.adopt(from, to, &path),
            "supersedes" => return from.zip(to),
            _ => {}
        }
        None
    }

    fn check_item(&mut self, at: usize) {
        let (value, path) = (self.items[at].value, self.items[at].path.clone());
        let within = |key: &str| format!("{path}/{key}");
        if value["parent"].is_string() {
            let parent = self.find(value["parent"].as_str(), &within("parent"), &[Part::Intent]);
            self.adopt(parent, Some(at), &within("parent"));
        }
        self.moments.add_edge((at, false), (at, true), ());
        if let Some(parent) = self.items[at].parent {
            self.moments.extend([((parent, false), (at, false)), ((at, true), (parent, true))]);
        }
        for (name, path) in members(value, &path, "after") {
            let awaited = self.find(name.as_str(), &path, &[Part::Intent, Part::Job]);
            self.wait(Some(at), awaited, &path);
        }
        if let Some(criterion) =
            self.find(value["meets"].as_str(), &within("meets"), &[Part::Criterion])
        {
            self.moments.add_edge((criterion, false), (at, false), ());
        }
        if value["goal_type"] == "maintain" && value["status"] == "done" {
            self.fault(
                "endless-goal",
                &within("status"),
                "a `maintain` goal never closes; it can be `abandoned`",
            );
        }
        let governance = &value["governance"];
        if governance["approval_required"] == false
            && matches!(governance["risk_level"].as_str(), Some("high" | "critical"))
        {
            self.fault(
                "gate-denied",
                &within("governance/approval_required"),
                "at this risk a human must approve; leave this out",
            );
        }
        match value["condition"].as_str().map(warrant_cel::Expression::parse) {
            Some(Err(cause)) => self.fault(
                "bad-condition",
                &within("condition"),
                format!("it does not parse: {cause}"),
            ),
            Some(_) if value.get("check").is_none() => {
                self.fault("bad-condition", &within("condition"), "a condition needs a `check`");
            }
            _ => {}
        }
        for (given, path) in
            [members(value, &path, "scope"), members(value, &path, "inputs")].concat()
        {
            let is_inside = |part| matches!(part, Component::CurDir | Component::Normal(_));
            if given.as_str().is_some_and(|given| !Path::new(given).components().all(is_inside)) {
                self.fault(
                    "outside-path",
                    &path,
                    "give a path from the workspace's root, without `..`",
                );
            }
        }
    }

    fn check_permissions(&mut self, at: usize) {
        let (value, path) =
            (&self.items[at].value["governance"], format!("{}/governance", self.items[at].path));
        for key in ["permissions", "affects"] {
            let words = members(value, &path, key);
            let none = words.iter().find(|word| word.0 == "none" && words.len() > 1);
            none.into_iter().for_each(|(_, path)| {
                self.fault("permission-exceeded", path, "`none` goes with no other value");
            });
        }
        for (permission, path) in
            members(value, &path, "permissions").into_iter().filter(|word| word.0 != "none")
        {
            let above = std::iter::successors(self.items[at].parent, |&at| self.items[at].parent);
            let withholds = |item: &&Item<'_>| {
                let allowed = item.value["governance"]["permissions"].as_array();
                allowed.is_some_and(|allowed| !allowed.is_empty() && !allowed.contains(permission))
            };
            if let Some(name) = above.map(|at| &self.items[at]).find(withholds).and_then(Item::id) {
                self.fault(
                    "permission-exceeded",
                    &path,
                    format!("{} above it does not allow this", quote(name)),
                );
            }
        }
    }

    fn check_cycles(&mut self, groups: Vec<Vec<usize>>, fault: &str) {
        for mut group in groups.into_iter().filter(|group| group.len() > 1) {
            group.sort_unstable();
            group.dedup();
            group.retain(|&at| self.items[at].part != Part::Criterion);
            let names: Vec<_> = group
                .iter()
                .map(|&at| quote(self.items[at].id().unwrap_or(self.items[at].title())))
                .collect();
            let path = group.first().map(|&at| self.items[at].path.clone()).unwrap_or_default();
            self.fault("cycle", &path, format!("{fault}: {}", warrant_core::text::some(&names, 8)));
        }
        // An intent that is its own parent is a loop, which is a group of one.
        for at in (0..self.items.len())
            .filter(|&at| self.items[at].parent == Some(at))
            .collect::<Vec<_>>()
        {
            let path = format!("{}/parent", self.items[at].path);
            self.items[at].parent = None;
            self.fault("cycle", &path, "an intent cannot be its own parent");
        }
    }
}
