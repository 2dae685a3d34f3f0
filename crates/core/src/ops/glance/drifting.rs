//! As much of drift as can be found quickly.

use foldhash::HashMap;

use crate::graph::Slot;
use crate::model::{Id, Kind};
use crate::ops::drift::{Reach, warnings, warnings_among};
use crate::ops::scope::Scope;
use crate::ops::{Signal, Warning, list};
use crate::view::View;
use crate::{Result, Workspace};

/// Up to this many intents, jobs and criteria, all are searched.
const SEARCHED: usize = 1000;
/// How far above a warning intents are marked.
const HEIGHT: usize = 12;

pub(super) struct Drifting {
    pub warnings: Vec<Warning>,
    pub sampled: bool,
    /// The signals on each record, and on what is below it.
    signals: HashMap<Id, Vec<Signal>>,
}

impl Drifting {
    pub fn of(view: &View<'_, '_>, scope: &Scope) -> Result<Self> {
        let sampled = scope
            .count(|slot| slot.kind().is_none_or(Kind::is_work) || slot.is_criterion())
            > SEARCHED;
        let jobs: Vec<_> = list::taken(view, scope)?
            .into_iter()
            .take(5)
            .chain(list::ready(view, scope, 5)?.0)
            .collect();
        let warnings = warnings(
            view,
            scope,
            if sampled { Reach::Few(usize::MAX, &jobs) } else { Reach::Open },
        )?
        .warnings;
        let mut signals: HashMap<_, Vec<_>> = HashMap::default();
        for Warning { record, signal, .. } in &warnings {
            let above = |id: &Id| view.node(id).ok()?.verdict.home;
            for id in std::iter::successors(Some(record.id.clone()), above).take(HEIGHT) {
                let known = signals.entry(id).or_default();
                known.extend((!known.contains(signal)).then_some(*signal));
            }
        }
        Ok(Self { warnings, sampled, signals })
    }

    /// Returns the signals on a record or below it, gravest first.
    pub fn on(&self, id: &Id) -> Vec<Signal> {
        self.signals.get(id).cloned().unwrap_or_default()
    }
}

impl Workspace {
    /// Returns the open warnings on a record, and for an intent on its first criteria too.
    pub fn warnings_on(&mut self, id: &Id) -> Result<Vec<Warning>> {
        self.read(|view| {
            let node = view.node(id)?;
            let home = if node.kind() == Kind::Intent {
                Some(id.clone())
            } else {
                node.verdict.home.clone()
            };
            let jobs = Vec::from_iter(
                (node.kind() == Kind::Job && node.standing().is_pending()).then(|| id.clone()),
            );
            let mut only = vec![(id.clone(), node)];
            for criterion in view.graph.filed(id, Slot::is_criterion)?.into_iter().take(SEARCHED) {
                only.push((criterion.clone(), view.node(&criterion)?));
            }
            let mut all = warnings_among(
                view,
                &Scope::under(view, &home.unwrap_or(Id::ALL))?,
                Reach::Few(usize::MAX, &jobs),
                Some(&only),
            )?
            .warnings;
            all.retain(|Warning { record, .. }| {
                record.id == *id || record.kind == Kind::Claim && record.parent.as_ref() == Some(id)
            });
            Ok(all)
        })
    }
}
