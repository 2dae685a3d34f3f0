//! The health of the ledger and of the files that claims rest on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use warrant_ledger::{Depth, Error as LedgerError, Transaction};

use super::Operation;
use super::reasons::broken_pins;
use super::scope::Scope;
use crate::files::{Git, Local};
use crate::graph::{Flag, Mark, Sight, Slot, read_record};
use crate::model::{Form, Id, Kind, Record, Role, choices, hash64};
use crate::view::View;
use crate::{Result, Workspace, text};

const LEDGER: &str = ".warrant/ledger";
/// How many findings are given one by one, in all and of one code, before the rest are grouped.
const SHOWN: usize = 5;
const SHOWN_ALIKE: usize = 3;

/// Read and verify every transaction, and look at every pinned file.
#[derive(Clone, Debug, Default)]
pub struct CheckHealth {
    /// Give every finding, and group none.
    pub all: bool,
}

choices! {
    Level {
        /// Something that was recorded, or that a claim rests on, is lost.
        Damage,
        Warning,
    }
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub level: Level,
    pub code: &'static str,
    pub new: bool,
    /// The file or record.
    pub subject: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub level: Level,
    pub code: &'static str,
    pub count: usize,
    pub example: String,
}

fn finding(level: Level, code: &'static str, subject: &str, message: &str) -> Finding {
    Finding {
        level,
        code,
        new: true,
        subject: text::line(subject, 300),
        message: text::line(message, 200),
    }
}

impl Operation for CheckHealth {
    type Reply = Health;

    fn run(self, workspace: &mut Workspace) -> Result<Health> {
        let (mut findings, transactions) = workspace.visit().read(Depth::Everything, |view| {
            let sound: String =
                view.writable()?.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if sound != "ok" {
                return Err(LedgerError::Garbled(sound).into());
            }
            view.graph.history().set_departures(true)?;
            view.refresh_all()?;
            let findings = [damage(view)?, pins(view)?, marks(view)?, contents(view)?].concat();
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

/// Returns the transactions that are damaged, and those that git had and the folder does not.
pub(super) fn damage(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let history = view.graph.history();
    let file = |id: &str| format!("{LEDGER}/{id}.json");
    let broken = |problem: warrant_ledger::Problem| {
        let message = format!("{}; it counts for nothing until you restore it", problem.cause);
        finding(Level::Damage, "damaged_transaction", &file(&problem.id), &message)
    };
    let mut findings: Vec<_> = history.problems()?.into_iter().map(broken).collect();
    if !history.has_departures()? {
        return Ok(findings);
    }
    let db = view.writable()?;
    let known = findings.len();
    match Git::at(view.root).map(|git| altered(view, &git)).transpose()? {
        Some(Err(error)) => {
            findings.push(finding(Level::Warning, "git_unavailable", ".git", &error.to_string()));
        }
        lost => findings.extend(lost.into_iter().flatten().flatten()),
    }
    warrant_ledger::History(db).set_departures(findings.len() > known)?;
    Ok(findings)
}

/// Compares the folder with what git has had in it, allowing for what was forgotten on purpose.
fn altered(view: &View<'_, '_>, git: &Git) -> Result<std::io::Result<Vec<Finding>>> {
    let (mut rewritten, mut given_up) = (BTreeSet::new(), BTreeSet::new());
    for id in view.graph.filed(&Id::ALL, |slot| slot.holds(Kind::Tombstone))? {
        if let Record::Tombstone(mark) = view.get(&id)?.record {
            if mark.records.is_empty() { &mut given_up } else { &mut rewritten }
                .extend(mark.transactions);
        }
    }
    let asked = git.altered(LEDGER, ".warrant/.gitignore").and_then(|altered| {
        let objects =
            git.objects(&altered.iter().map(|(_, object)| object.as_str()).collect::<Vec<_>>())?;
        Ok(altered.into_iter().zip(objects))
    });
    let mut findings = BTreeMap::new();
    for ((path, object), bytes) in match asked {
        Ok(altered) => altered,
        Err(error) => return Ok(Err(error)),
    } {
        let Ok(had) = Transaction::decode(&bytes) else { continue };
        let now = view.graph.history().fingerprint(&had.id)?;
        let (code, what) = match now {
            None if view.root.join(&path).exists() || given_up.contains(&had.id) => continue,
            None => ("lost_transaction", "git has it and the folder does not"),
            Some(now) if now == had.fingerprint() || rewritten.contains(&had.id) => continue,
            Some(_) => ("edited_transaction", "it differs from what git had"),
        };
        let message = format!("{what}; `git show {}` prints it, to put back", &object[..12]);
        findings.entry(had.id).or_insert(finding(
            Level::Damage,
            code,
            &path.to_string_lossy(),
            &message,
        ));
    }
    Ok(Ok(findings.into_values().collect()))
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
            (Sight::Unseen, _) => match view.survey.borrow_mut().look(view.graph.0, &watch) {
                Err(cause) => (Level::Warning, "unreadable_file", cause.clone()),
                Ok(_) => (
                    Level::Warning,
                    "file_elsewhere",
                    "git ignores it, and it is not on this machine".into(),
                ),
            },
            _ => continue,
        };
        findings.push(finding(level, code, watch.path(), &message));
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
            findings.push(finding(Level::Warning, code, &name, &message));
        }
    }
    Ok(findings)
}

/// Returns the records that this program cannot read, and the cited files that are gone.
fn contents(view: &View<'_, '_>) -> Result<Vec<Finding>> {
    let (mut findings, mut cited, mut next) = (Vec::new(), BTreeMap::new(), 0);
    while let versions = view.graph.history().from(next, 4096)?
        && let Some(last) = versions.last()
    {
        next = last.row + 1;
        for version in &versions {
            let Some(record) = read_record(version) else {
                let message = format!(
                    "this {} cannot be read; a newer Warrant may have written it",
                    version.kind
                );
                findings.push(finding(
                    Level::Damage,
                    "unreadable_record",
                    &version.record,
                    &message,
                ));
                continue;
            };
            let sources = record.kind().fields().iter().filter(|field| field.form == Form::Sources);
            for field in
                sources.filter(|field| version.fields.contains(&format!("\"{}\":", field.name)))
            {
                let node = view.graph.node(&Id(version.record.as_str().into()))?;
                if node
                    .is_some_and(|node| node.facts.head() == version.row && !node.facts.retracted)
                {
                    let paths: Vec<String> =
                        serde_json::from_value(record.to_fields().get(field.name).cloned().into())
                            .unwrap_or_default();
                    cited.extend(paths.into_iter().map(|path| (path, version.record.clone())));
                }
            }
        }
    }
    for (path, record) in
        cited.iter().filter(|(path, _)| !path.contains(':') && !view.root.join(path).exists())
    {
        findings.push(finding(
            Level::Warning,
            "missing_citation",
            path,
            &format!("{record} cites it, and it is not here"),
        ));
    }
    Ok(findings)
}
