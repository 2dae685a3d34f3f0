//! The files of L0-L4 topics, as the documents that v5 would have for them.

use foldhash::HashMap;
use serde_json::{Value, json};

use super::document::Document;
use super::family::Family;
use super::store::SHARED;
use super::table::{ASSET, CLAIM, ENTRY, EVIDENCE, REPORT, RESULT, TOPIC};

const CONTEXT: &str = "legacy-import";
/// v5's word for what came from a legacy topic and has not been looked at since.
const SEED: &str = "legacy_seed";

/// What a file is to its topic.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    State,
    Source,
    Knowledge,
    Candidate,
    Review,
    Note,
}

impl Part {
    /// Returns what lies at a path from the topics root, if that gives a record.
    pub fn at(path: &str) -> Option<Self> {
        let parts: Vec<_> = path.strip_suffix(".md")?.split('/').collect();
        Some(match parts[usize::from(parts[0] != SHARED)..] {
            ["state"] => Self::State,
            ["L0", "sources", _] | ["L0", "sources", _, "source"] => Self::Source,
            [SHARED, "entries", _] | [SHARED, "graph", "nodes" | "edges", _] => Self::Knowledge,
            ["L3", "candidates", _] => Self::Candidate,
            ["L4", "reviews", _] => Self::Review,
            ["research"] | ["L0", "sources", ..] | ["L1" | "L3", ..] => Self::Note,
            _ => return None,
        })
    }
}

pub(super) struct Page {
    /// Its place in the listing.
    pub file: usize,
    pub path: String,
    pub part: Part,
    pub document: Document,
}

impl Page {
    fn topic(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    fn stem(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".md")
    }

    /// Returns its path as an id, such as `chain.L1.conventions`.
    fn name(&self) -> String {
        self.path.trim_end_matches(".md").replace('/', ".")
    }

    fn first(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.document.text(key))
    }

    /// Returns the candidate that it is, or reviews.
    fn candidate(&self) -> String {
        self.first(&["candidate_id"]).unwrap_or_else(|| self.stem().to_owned())
    }

    fn heading(&self) -> Option<&str> {
        self.document.body.trim_start().lines().next()?.strip_prefix("# ").map(str::trim)
    }

    fn title(&self) -> String {
        self.first(&["title"]).unwrap_or_else(|| self.heading().unwrap_or(self.stem()).to_owned())
    }

    /// Returns the body without its heading, unless that leaves nothing.
    fn prose(&self) -> Option<&str> {
        let body = self.document.body.trim_start();
        let rest = body.split_once('\n').unwrap_or_default().1;
        Some(self.heading().map_or(body, |_| rest).trim()).filter(|prose| !prose.is_empty())
    }

    fn question(&self) -> Option<String> {
        self.first(&["question"]).or_else(|| {
            let section = self.document.body.split_once("# Research Question")?.1;
            Some(section.split("\n#").next()?.trim().to_owned()).filter(|text| !text.is_empty())
        })
    }

    fn cycle(&self) -> Option<u64> {
        self.first(&["l4_cycle"])?.parse().ok()
    }

    /// Returns a document of a family, with those of some values that are set.
    fn becomes(&self, family: &str, name: &str, values: Value, body: &str) -> Option<Draft> {
        let family = Family::named(family)?;
        let mut document = Document { front: family.blank(), body: body.to_owned() };
        document.set("topic_id", if self.topic() == SHARED { "" } else { self.topic() });
        document.set(family.id_key(), name);
        let Value::Object(values) = values else { return None };
        document.front.extend(values.into_iter().filter(|(_, value)| !value.is_null()));
        Some((self.file, family, document))
    }
}

/// A document, with its family and the place of the file that gave it.
type Draft = (usize, &'static Family, Document);

/// Returns the documents for some pages. A candidate that v5 has migrated keeps its claim there.
pub(super) fn documents<'a>(
    pages: &[Page],
    claims: impl Iterator<Item = &'a Document>,
) -> Vec<Draft> {
    let key = |claim: &Document| {
        Some(((claim.text("topic_id")?, claim.text("statement")?), claim.text("claim_id")?))
    };
    let migrated: HashMap<_, _> = claims.filter(|_| !pages.is_empty()).filter_map(key).collect();
    let mut drafts = Vec::new();
    for pages in pages.chunk_by(|a, b| a.topic() == b.topic()) {
        let topic = Topic::of(pages, &migrated);
        drafts.extend(topic.itself());
        drafts.extend(pages.iter().flat_map(|page| topic.drafts(page)).flatten());
    }
    drafts
}

struct Topic<'a> {
    pages: &'a [Page],
    /// The last cycle in which each candidate was reviewed.
    cycles: HashMap<String, Option<u64>>,
    state: Option<&'a Page>,
    /// Each candidate's page, with the id of its claim.
    claims: Vec<(&'a Page, String)>,
}

impl<'a> Topic<'a> {
    fn of(pages: &'a [Page], migrated: &HashMap<(String, String), String>) -> Self {
        let claim = |page: &'a Page| {
            let known = migrated.get(&(page.topic().to_owned(), statement(page)));
            (page, known.cloned().unwrap_or_else(|| format!("{}.{}", page.topic(), page.stem())))
        };
        let claims = pages.iter().filter(|page| page.part == Part::Candidate).map(claim).collect();
        let mut cycles = HashMap::default();
        for review in pages.iter().filter(|page| page.part == Part::Review) {
            let last: &mut Option<u64> = cycles.entry(review.candidate()).or_default();
            *last = review.cycle().max(*last);
        }
        Self { pages, cycles, state: pages.iter().find(|page| page.part == Part::State), claims }
    }

    fn claim(&self, candidate: &str) -> Option<&str> {
        let named = self.claims.iter().find(|(page, _)| page.stem() == candidate);
        let found = named.or_else(|| self.claims.iter().find(|c| c.0.candidate() == candidate));
        found.map(|(_, claim)| claim.as_str())
    }

    /// A topic with no state is named after its folder.
    fn itself(&self) -> Option<Draft> {
        let page = self.state.or(self.pages.first()).filter(|page| page.topic() != SHARED)?;
        let values = json!({
            "context_id": CONTEXT,
            "title": self.state.map_or_else(|| page.topic().to_owned(), Page::title),
            "detail": self.state.and_then(Page::question),
        });
        page.becomes(TOPIC, page.topic(), values, self.state.map_or("", |s| &s.document.body))
    }

    fn drafts(&self, page: &Page) -> [Option<Draft>; 2] {
        match page.part {
            Part::State => [None, None],
            Part::Source => [source(page), None],
            Part::Knowledge => [knowledge(page), None],
            Part::Candidate => self.candidate(page),
            Part::Review => [self.review(page).or_else(|| note(page)), None],
            Part::Note => [note(page), None],
        }
    }

    /// What a candidate says for itself is evidence that counts neither way.
    fn candidate(&self, page: &Page) -> [Option<Draft>; 2] {
        let name = self.claim(page.stem()).unwrap_or_default();
        let premise = |candidate: &String| match self.claim(candidate) {
            Some(claim) => claim.to_owned(),
            None => format!("{}.{candidate}", page.topic()),
        };
        let claim = json!({
            "statement": statement(page),
            "confidence_state": SEED,
            "evidence_profile": self.state.and_then(|state| state.first(&["lane"])),
            "active_uncertainty": self.state.and_then(Page::question),
            "scope": page.first(&["regime_of_validity"]),
            "depends_on": page.document.texts("depends_on").iter().map(premise).collect::<Vec<_>>(),
            "legacy_status": page.first(&["status"]),
        });
        let evidence = page.first(&["evidence"]).and_then(|summary| {
            let values = json!({
                "claim_id": name, "evidence_type": "legacy_candidate", "status": SEED, "summary": summary,
            });
            page.becomes(EVIDENCE, &page.name(), values, "")
        });
        [page.becomes(CLAIM, name, claim, &page.document.body), evidence]
    }

    /// A review is a reported result. That of a later cycle replaces it.
    fn review(&self, page: &Page) -> Option<Draft> {
        let (candidate, outcome) = (page.candidate(), page.first(&["outcome"]));
        let last = self.cycles.get(&candidate).copied().flatten();
        let later = last.filter(|&last| page.cycle().is_some_and(|cycle| cycle < last));
        let values = json!({
            "claim_id": self.claim(&candidate)?,
            "status": match outcome.as_deref() {
                Some("pass") => "passed",
                Some("partial_pass") => "partial",
                Some("fail" | "contradiction") => "failed",
                _ => "inconclusive",
            },
            "summary": page.prose().map_or_else(|| page.title(), str::to_owned),
            "legacy_status": outcome,
            "check_results": page.first(&["check_results"]),
            super::RETRACTED: later.map(|cycle| format!("reviewed again in cycle {cycle}")),
        });
        page.becomes(RESULT, &page.name(), values, "")
    }
}

fn statement(candidate: &Page) -> String {
    candidate.first(&["claim", "statement"]).unwrap_or_else(|| candidate.title())
}

fn source(page: &Page) -> Option<Draft> {
    let with = |scheme: &str, keys: &[&str]| {
        page.first(keys).map(|id| if id.contains(':') { id } else { format!("{scheme}:{id}") })
    };
    let uri = (with("doi", &["doi"]).or_else(|| with("arxiv", &["arxiv_id", "arxiv"])))
        .or_else(|| page.first(&["url", "source_url", "pdf", "pdf_path"]));
    let values = json!({
        "title": page.title(),
        "uri": uri.unwrap_or_else(|| page.path.clone()),
        "asset_type": page.first(&["type"]).filter(|given| is_category(given)),
        "label": page.first(&["source_id"]),
        "summary": page.prose(),
    });
    page.becomes(ASSET, &page.name(), values, "")
}

fn is_category(given: &str) -> bool {
    use warrant_core::model::{Form, Kind};
    let form = Kind::Source.field("category").map(|field| field.form);
    matches!(form, Some(Form::Choice(choices)) if choices.contains(&given))
}

fn knowledge(page: &Page) -> Option<Draft> {
    let edge = || {
        let [from, link, to] = ["from_node", "type", "to_node"].map(|key| page.first(&[key]));
        Some(format!("{} {} {}", from?, link?, to?))
    };
    let said = page.first(&["statement", "physical_meaning", "mathematical_expression"]);
    let values = json!({
        "statement": said.or_else(edge).unwrap_or_else(|| page.title()),
        "memory_kind": page.first(&["role", "type"]).map(|kind| format!("legacy_{kind}")),
        "regime": page.first(&["regime", "regime_of_validity"]),
        "status": SEED,
        "legacy_status": page.first(&["status"]),
    });
    page.becomes(ENTRY, &page.name(), values, &page.document.body)
}

/// Reading and working notes are orientation, so they bear on no claim.
fn note(page: &Page) -> Option<Draft> {
    let said = ["summary", "bounded_question", "scope_boundaries", "outcome"];
    let said = said.iter().filter_map(|key| page.document.text(key));
    let parts: Vec<_> =
        [page.title()].into_iter().chain(said).chain(page.prose().map(Into::into)).collect();
    let values = json!({"title": page.title(), "summary": parts.join("\n")});
    page.becomes(REPORT, &page.name(), values, "")
}
