//! Checks that were made easier once they had failed.
//!
//! Whether one command asks less than another cannot be told, so any change counts, unless it
//! plainly keeps all that the old check asked.

use warrant_ledger::Version;

use super::{Patrol, Sign, Signal};
use crate::graph::{Flag, Mark, Slot, read_record};
use crate::model::{Check, Id, Kind, Record, Standing};
use crate::ops::gate::signed_with;
use crate::ops::scope::Scope;
use crate::view::Found;
use crate::{Result, text};

impl Patrol<'_, '_> {
    pub(super) fn weakened_checks(&mut self) -> Result<()> {
        for found in self.marked(Mark::Amended)? {
            // A human who signs a claim, or the intent that it is a criterion of, has read its check.
            let signed =
                found.record.served().map(|intent| signed_with(self.view, intent)).transpose()?;
            if found.node.standing() == Standing::Accepted
                || signed.is_some_and(|signed| signed.contains(&found.id))
            {
                continue;
            }
            let sign = match self.rewritten(&found)? {
                None => self.eased(&found.id)?,
                sign => sign,
            };
            sign.map_or(Ok(()), |sign| self.raise(Signal::CheckWeakened, &found, sign))?;
        }
        Ok(())
    }

    /// Finds the last failure of a check that asked more than the present one, unless a check that
    /// asks as much has passed since.
    fn rewritten(&self, found: &Found) -> Result<Option<Sign>> {
        let (view, mut answers) = (self.view, Vec::new());
        let versions = view.graph.history().of(found.id.as_str())?;
        let versions: Vec<_> =
            versions.iter().filter_map(|v| Some((v, read_record(v).ok()?))).collect();
        for id in view.graph.filed(&found.id, |slot| slot.holds(Kind::CheckResult))? {
            let facts = view.node(&id)?.facts;
            let was_checked = |(version, record): &(&Version, Record)| {
                version.time < facts.created
                    && facts.checks.first() == Some(&record.check().map(|check| check.digest()))
            };
            // A pass that Warrant did not see ends no failure.
            let passed = facts.bearing.filter(|passed| !facts.retracted && (facts.ran || !passed));
            answers.extend(
                passed
                    .zip(versions.iter().rposition(was_checked))
                    .map(|(passed, at)| (facts.created, passed, at, id)),
            );
        }
        answers.sort_unstable();
        let mut passes: Vec<&Record> = Vec::new();
        for (_, passed, at, result) in answers.into_iter().rev() {
            let asked = &versions[at].1;
            if passed {
                passes.extend((!passes.contains(&asked)).then_some(asked));
            } else if let Some(change) = weakening(asked, &found.record)
                && passes.iter().all(|later| easing(asked, later).is_some())
            {
                let by = versions[at..].iter().find(|(_, later)| weakening(asked, later).is_some());
                let message = format!(
                    "after its check failed, {change}{}",
                    by.map(|by| reason(by.0)).unwrap_or_default()
                );
                return Ok(Some(Sign { evidence: vec![result], ..Sign::new(message) }));
            }
        }
        Ok(None)
    }

    /// Finds the pass that followed the last failure, if nothing but tests had changed.
    fn eased(&self, subject: &Id) -> Result<Option<Sign>> {
        let is_eased = |slot: Slot| slot.has(Flag::Eased) || slot.has(Flag::Against);
        let Some(id) = Scope::under(self.view, subject)?.first(self.view, is_eased, 1)?.pop()
        else {
            return Ok(None);
        };
        let Record::CheckResult(result) = self.view.get(&id)?.record else { return Ok(None) };
        if result.eased.is_empty() {
            return Ok(None);
        }
        let message = format!(
            "its check failed, then passed with nothing changed but tests: {}",
            text::some(&result.eased, 3)
        );
        Ok(Some(Sign { message, state: id.to_string(), evidence: vec![id], files: result.eased }))
    }
}

fn reason(revision: &Version) -> String {
    let why = revision.why.as_deref().unwrap_or("no reason given");
    format!(" ({}: {})", revision.actor, text::line(why, 120))
}

/// Says how a claim or job may ask less of its intent than it did.
fn weakening(old: &Record, new: &Record) -> Option<String> {
    let left =
        old.served().filter(|intent| old.kind() == Kind::Claim && new.served() != Some(intent));
    left.map(|intent| format!("it stopped being a criterion of {intent}"))
        .or_else(|| easing(old, new))
}

/// Says how a check may ask less than another did.
fn easing(old: &Record, new: &Record) -> Option<String> {
    let quoted =
        |said: Option<&str>| said.map_or("nothing".into(), |s| format!("`{}`", text::line(s, 120)));
    let (old, new): (Check<'_>, _) = (old.check()?, new.check());
    let Some(new) = new else { return Some("the check was removed".into()) };
    if !keeps(old.command, new.command) {
        let (old, new) = (quoted(Some(old.command)), quoted(Some(new.command)));
        return Some(format!("{old} became {new}"));
    }
    if old.condition.is_some_and(|old| !new.condition.is_some_and(|new| keeps(old, new))) {
        let (old, new) = (quoted(old.condition), quoted(new.condition));
        return Some(format!("its condition {old} became {new}"));
    }
    let lost = old.inputs.iter().find(|path| !new.inputs.is_empty() && !new.inputs.contains(path));
    lost.map(|path| format!("it stopped resting on {path}"))
}

/// Returns whether a command or condition is another, or that with more joined on by `&&`.
fn keeps(old: &str, new: &str) -> bool {
    let Some(more) = new.trim().strip_prefix(old.trim()) else { return false };
    let is_plain = !more.replace("&&", "").contains(['|', ';', '&', '?', '\n']);
    more.is_empty() || (more.trim_start().starts_with("&&") && is_plain)
}
