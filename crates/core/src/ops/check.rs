//! The health of the ledger and of the files that claims rest on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use strum::VariantArray;
use warrant_ledger::{Depth, Error as LedgerError};

use super::Operation;
use super::audit::{Finding, Level, damage, salvaged, unsynced};
use super::deadlock::deadlocked;
use super::merge::fields_of;
use super::reasons::broken_pins;
use super::scope::Scope;
use crate::files::Local;
use crate::graph::{Flag, Mark, Sight, Slot};
use crate::model::{Form, Id, Kind, Role, Standing, hash64};
use crate::view::View;
use crate::{Result, Workspace, text};

/// How many findings are given one by one, in all and of one code, before the rest are grouped.
const SHOWN: usize = 5;
const SHOWN_ALIKE: usize = 3;

/// Read and verify every transaction, and look at every pinned file.
#[derive(Clone, Debug, Default)]
pub struct CheckHealth {
    /// Give every finding, and group none.
    pub all: bool,
    /// The fingerprint that the root key must have.
    pub root: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Health {
    /// False if there is damage.
    pub ok: bool,
    pub transactions: usize,
    /// Those that are new since the last check come first, and damage before warnings.
    pub findings: Vec<Finding>,
    /// The rest.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub level: Level,
    pub code: &'static str,
    pub count: usize,
    pub example: String,
}

impl Operation for CheckHealth {
    type Reply = Health;

    fn run(self, workspace: &mut Workspace) -> Result<Health> {
        let copies = workspace.ledger.copies()?;
        let (mut findings, transactions) = workspace.visit().read(Depth::Everything, |view| {
            view.refresh_all()?;
            let sound: String =
                view.writable()?.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if sound != "ok" {
                return Err(LedgerError::Garbled(sound).into());
            }
            view.graph.history().set_departures(true)?;
            let findings = [
                damage(view)?,
                unsynced(view, &copies)?,
                salvaged(view).into_iter().collect(),
                roots(view, self.root.as_deref())?,
                pins(view)?,
                marks(view)?,
                citations(view)?,
            ]
            .concat();
            Ok((findings, view.graph.history().count()?))
        })?;
        let memory = Local::findings(&workspace.root);
        let key = |finding: &Finding| hash64(&[finding.code, &finding.subject]).to_le_bytes();
        let known = memory.get("last").unwrap_or_default();
        let known: BTreeSet<_> = known.as_chunks::<8>().0.iter().collect();
        findings.iter_mut().for_each(|finding| finding.new = !known.contains(&key(finding)));
        memory.put("last", &findings.iter().flat_map(key).collect::<Vec<_>>());

        let mut alike: BTreeMap<_, usize> = BTreeMap::new();
        findings.iter().for_each(|f| *alike.entry((f.code, f.new)).or_default() += 1);
        findings.sort_by_key(|f| (!f.new, f.level, alike[&(f.code, f.new)]));
        let ok = findings.iter().all(|finding| finding.level != Level::Damage);
        let (mut shown, mut groups) = (Vec::<Finding>::new(), Vec::<Group>::new());
        for finding in findings {
            let Finding { level, code, new, .. } = finding;
            let has_room = || {
                shown.len() < SHOWN && shown.iter().filter(|f| f.code == code).count() < SHOWN_ALIKE
            };
            if self.all || (has_room() && (new || alike[&(code, new)] <= SHOWN_ALIKE)) {
                shown.push(finding);
            } else if let Some(group) = groups.iter_mut().find(|group| group.code == code) {
                group.count += 1;
            } else {
                groups.push(Group {
                    level,
                    code,
                    count: 1,
                    example: text::line(&finding.subject, 80),
                });
            }
        }
        Ok(Health { ok, transactions, findings: shown, groups })
    }
}

/// Returns a root key that is not the expected one, and signed records that count for nothing.
fn roots(view: &View<'_, '_>, expected: Option<&str>) -> Result<Vec<Finding>> {
    let (mut findings, mut has_root) = (Vec::new(), false);
    let root = view.graph.authority()?.root;
    for id in view.graph.filed(&Id::ALL, |slot| slot.kind().is_some_and(Kind::is_signed))? {
        let node = view.node(&id)?;
        let Some(attested) = &node.facts.attested else { continue };
        has_root |= attested.is_root() && Some(&attested.root) == root.as_ref();
        if node.standing() == Standing::Void && attested.is_root() {
            let message =
                format!("{} enrolled itself as another root; it has no authority", attested.signer);
            findings.push(Finding::new(Level::Damage, "second_root", id.as_str(), &message));
        } else if node.standing() == Standing::Void {
            let message = "its signer is not enrolled, or was revoked, so it counts for nothing";
            findings.push(Finding::new(Level::Warning, "unauthorised", id.as_str(), message));
        }
    }
    for id in view.graph.filed(&Id::ALL, |slot| slot.holds(Kind::Tombstone) && root.is_some())? {
        if matches!(view.get(&id)?.record, crate::model::Record::Tombstone(stone) if stone.records.is_empty())
        {
            let message = "a lost transaction was given up; it may have held a rejection, which git would show";
            findings.push(Finding::new(Level::Warning, "given_up", id.as_str(), message));
        }
    }
    if let Some(expected) =
        expected.filter(|expected| !has_root || root.as_deref() != Some(expected))
    {
        findings.push(Finding::new(
            Level::Damage,
            "wrong_root",
            expected,
            "this is not the root key of this ledger",
        ));
    }
    Ok(findings)
}

/// Returns the files whose change or loss has taken a claim's footing, and those not here.
fn pins(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let has_fallen =
        |s: Slot| s.holds(Kind::Claim) && s.standing().has_fallen() && !s.has(Flag::Retired);
    let mut claims: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for claim in Scope::of(view, None)?.first(view, has_fallen, usize::MAX)? {
        for (watch, _) in broken_pins(view, &claim)? {
            claims.entry(watch).or_default().push(claim.to_string());
        }
    }
    let mut findings = Vec::new();
    for (watch, sight) in view.graph.watches(usize::MAX)? {
        let under = |claims: &[String]| format!("it was under {}", text::some(claims, 2));
        let (level, code, message) = match (sight, claims.get(&watch)) {
            (Sight::Gone, Some(claims)) => (
                Level::Damage,
                "missing_file",
                format!("{}; restore it, or retract what rests on it", under(claims)),
            ),
            (Sight::Is(_), Some(claims)) => (
                Level::Warning,
                "changed_file",
                format!("{}; verify again, or record new evidence", under(claims)),
            ),
            (Sight::Unreadable, _) => {
                let cause = view.survey.borrow_mut().look(view.graph.0, &watch).clone().err();
                (Level::Warning, "unreadable_file", cause.unwrap_or_default())
            }
            (Sight::Unseen, _) => (
                Level::Warning,
                "file_elsewhere",
                format!(
                    "{}it is not on this machine",
                    if watch.is_ignored() { "git ignores it, and " } else { "" }
                ),
            ),
            _ => continue,
        };
        findings.push(Finding::new(level, code, watch.path(), &message));
    }
    Ok(findings)
}

/// Returns what merges and partial commits have left to settle.
fn marks(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for mark in [Mark::Conflict, Mark::Cycle, Mark::Absent] {
        for id in view.graph.filed(&Id::ALL, |slot| slot == Slot::mark(mark))? {
            let name = view.name(&id)?;
            let (code, message) = match mark {
                Mark::Conflict => {
                    ("conflict", format!("it was revised concurrently; see `warrant show {name}`"))
                }
                Mark::Cycle => {
                    ("cycle", "a merge has put it on a cycle of links; revise one of them".into())
                }
                _ => {
                    let node = view.node(&id)?;
                    let is_absent = |link: &&(Role, Id)| {
                        view.graph.node(&link.1).is_ok_and(|node| node.is_none())
                    };
                    let absent = node
                        .facts
                        .links
                        .iter()
                        .find(is_absent)
                        .map(|link| format!("refers to {}", link.1));
                    let what = absent.unwrap_or("revises a transaction".into());
                    (
                        "absent_reference",
                        format!("it {what}, which is not here; merge the commit that has it"),
                    )
                }
            };
            findings.push(Finding::new(Level::Warning, code, &name, &message));
        }
    }
    let blocked = view.graph.filed(&Id::ALL, |slot| slot.standing() == Standing::Blocked)?;
    for id in deadlocked(view, &blocked)? {
        let message = "it waits for work that waits for it; revise one of the links";
        findings.push(Finding::new(Level::Warning, "deadlock", &view.name(&id)?, message));
    }
    Ok(findings)
}

/// Returns the cited files that are gone.
fn citations(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let mut cited = BTreeMap::new();
    let fields = Kind::VARIANTS.iter().flat_map(|kind| kind.fields());
    for name in fields.filter(|f| f.form == Form::Sources).map(|f| f.name).collect::<BTreeSet<_>>()
    {
        let key = format!("\"{name}\":[");
        for version in view.graph.history().containing(&key, &key)? {
            let node = view.graph.node(&Id(version.record.as_str().into()))?;
            if node.is_some_and(|node| node.facts.head() == version.row && !node.facts.retracted) {
                let paths =
                    serde_json::from_value::<Vec<String>>(fields_of(&version).remove(name).into());
                cited
                    .extend(paths.into_iter().flatten().map(|path| (path, version.record.clone())));
            }
        }
    }
    cited.retain(|path, _| !path.contains(':') && !view.root.join(path).exists());
    let gone = |(path, record): (String, String)| {
        Finding::new(
            Level::Warning,
            "missing_citation",
            &path,
            &format!("{record} cites it, and it is not here"),
        )
    };
    Ok(cited.into_iter().map(gone).collect())
}
