//! Checks that were made easier once they had failed.
//!
//! Whether one command asks less than another cannot be told, so any change counts, unless it
//! plainly keeps all that the old check asked.

use warrant_ledger::Version;

use super::{Patrol, Sign, Signal};
use crate::graph::{Flag, Mark, Slot, read_record};
use crate::model::{Check, Id, Kind, Record, Standing};
use crate::ops::scope::Scope;
use crate::view::Found;
use crate::{Result, text};

impl Patrol<'_, '_> {
    pub(super) fn weakened_checks(&mut self) -> Result<()> {
        for found in self.marked(Mark::Amended)? {
            // A human who signs a claim has read its check.
            if found.node.standing() == Standing::Accepted {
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

    /// Finds the first version that was left while its check was failing, and that asked more than
    /// the present one.
    fn rewritten(&self, found: &Found) -> Result<Option<Sign>> {
        let (view, mut answers) = (self.view, Vec::new());
        for id in view.graph.filed(&found.id, |slot| slot.holds(Kind::CheckResult))? {
            let facts = view.node(&id)?.facts;
            // A pass that Warrant did not see ends no failure.
            if !facts.retracted && facts.bearing.is_some_and(|passed| facts.ran || !passed) {
                answers.push((id, facts));
            }
        }
        answers.sort_by_key(|(_, facts)| facts.created);
        let versions = view.graph.history().of(found.id.as_str())?;
        for (old, next) in versions.iter().zip(versions.iter().skip(1)) {
            let (Ok(before), Ok(after)) = (read_record(old), read_record(next)) else { continue };
            let digest = before.check().map(|check| check.digest());
            let last = answers.iter().rfind(|(_, result)| {
                result.created < next.time && result.checks.first() == Some(&digest)
            });
            let failure = last.filter(|(_, result)| result.bearing == Some(false));
            if let (Some((failure, _)), Some(_), Some(change)) =
                (failure, weakening(&before, &after), weakening(&before, &found.record))
            {
                let message = format!("after its check failed, {change}{}", reason(next));
                return Ok(Some(Sign { evidence: vec![failure.clone()], ..Sign::new(message) }));
            }
        }
        Ok(None)
    }

    /// Finds the latest pass that followed a failure with nothing but tests changed.
    fn eased(&self, subject: &Id) -> Result<Option<Sign>> {
        let is_eased = |slot: Slot| slot.holds(Kind::CheckResult) && slot.has(Flag::Eased);
        let Some(id) = Scope::under(self.view, subject)?.first(self.view, is_eased, 1)?.pop()
        else {
            return Ok(None);
        };
        let Record::CheckResult(result) = self.view.get(&id)?.record else { return Ok(None) };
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

/// Says how a claim or job may ask less than it did.
fn weakening(old: &Record, new: &Record) -> Option<String> {
    let quoted =
        |said: Option<&str>| said.map_or("nothing".into(), |s| format!("`{}`", text::line(s, 120)));
    if let (Kind::Claim, Some(intent)) = (old.kind(), old.served())
        && new.served() != Some(intent)
    {
        return Some(format!("it stopped being a criterion of {intent}"));
    }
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
