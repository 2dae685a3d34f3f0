//! The one thing most worth doing next.

use crate::graph::{Flag, Mark, Node, Slot};
use crate::model::{Id, Kind, Role, Standing, Status};
use crate::ops::list;
use crate::ops::scope::Scope;
use crate::view::{Summary, View};
use crate::{Result, text};

pub(super) struct Steps<'a, 'w> {
    pub view: &'a View<'a, 'w>,
    pub scope: &'a Scope,
    pub top: Option<&'a Id>,
    pub focus: Option<&'a Summary>,
}

type Step = Result<Option<String>>;

fn is_live(slot: Slot) -> bool {
    slot.holds(Kind::Claim) && !slot.has(Flag::Retired)
}

impl Steps<'_, '_> {
    pub fn next(&self) -> Result<String> {
        let steps: [&dyn Fn() -> Step; 12] = [
            &|| {
                self.about(
                    |slot| slot == Slot::mark(Mark::Conflict),
                    "`warrant show ID`, then `warrant resolve ID --why TEXT`",
                )
            },
            &|| self.focused_job(),
            &|| self.verify(|slot| slot.standing().has_fallen()),
            &|| self.feedback(),
            &|| self.job(),
            &|| self.verify(|_| true),
            &|| {
                self.about(
                    |slot| slot == Slot::mark(Mark::Awaits),
                    &super::super::gate::gate_line("ID"),
                )
            },
            &|| {
                let fell = |slot: Slot| {
                    is_live(slot) && slot.standing().has_fallen() && !slot.has(Flag::Inherited)
                };
                self.about(fell, "`warrant why ID`, then mend the work or withdraw the claim")
            },
            &|| self.close(),
            &|| {
                let waits = |slot: Slot| slot.holds(Kind::Job) && slot.standing().is_pending();
                self.about(waits, "no job is free; `warrant why ID` says what holds one back")
            },
            &|| {
                let unmet = |slot: Slot| {
                    is_live(slot) && slot.is_criterion() && !slot.standing().is_proven()
                };
                self.about(unmet, "give the criterion a check: `warrant claim revise ID --check COMMAND --why TEXT`")
            },
            &|| self.plan(),
        ];
        let first = steps.iter().find_map(|step| step().transpose()).transpose()?;
        Ok(first.unwrap_or("nothing is pending; set a goal with `warrant intent add TITLE`".into()))
    }

    /// Returns advice about the first record that passes a test, with its name for `ID`.
    fn about(&self, test: impl Fn(Slot) -> bool, advice: &str) -> Step {
        self.scope.first(self.view, test, 1)?.first().map(|id| self.advise(id, advice)).transpose()
    }

    fn advise(&self, id: &Id, advice: &str) -> Result<String> {
        Ok(advice.replace("ID", &self.view.name(id)?))
    }

    /// Follows what the job in focus waits for, to one that can be worked on.
    fn focused_job(&self) -> Step {
        let mut next =
            self.focus.filter(|focus| focus.kind == Kind::Job).map(|focus| focus.id.clone());
        for _ in 0..100 {
            let Some(id) = next.take() else { break };
            let node = self.view.node(&id)?;
            let is_mine = self
                .view
                .leases()
                .running(&id)
                .is_some_and(|lease| self.view.leases().is_mine(lease));
            match self.view.standing(&id, &node) {
                Standing::Ready => return self.advise(&id, "`warrant job take ID`").map(Some),
                Standing::Taken if is_mine => {
                    return self.advise(&id, "finish it, then `warrant job done ID`").map(Some);
                }
                standing if !standing.is_pending() => break,
                _ => {}
            }
            for other in node.facts.targets(Role::After) {
                let is_open = |work: Node| work.kind() == Kind::Job && !work.is_finished();
                next = next.or(self
                    .view
                    .graph
                    .node(other)?
                    .is_some_and(is_open)
                    .then(|| other.clone()));
            }
            if next.is_none() {
                return self.advise(&id, "`warrant why ID` says what holds it back").map(Some);
            }
        }
        Ok(None)
    }

    fn verify(&self, test: fn(Slot) -> bool) -> Step {
        let is_due = |slot: Slot| is_live(slot) && slot.has(Flag::Due);
        let Some(id) = self.scope.first(self.view, |slot| is_due(slot) && test(slot), 1)?.pop()
        else {
            return Ok(None);
        };
        let last = Scope::under(self.view, &id)?
            .first(self.view, |slot| slot.holds(Kind::CheckResult), 1)?
            .pop();
        if last
            .map(|last| self.view.node(&last))
            .transpose()?
            .is_some_and(|last| last.standing() == Standing::Void)
        {
            return self.advise(&id, "`warrant why ID`: its check could not answer; mend that, then `warrant verify ID`").map(Some);
        }
        let (only, due) =
            (self.top.map(|id| format!(" {id}")), text::count(self.scope.count(is_due), "check"));
        Ok(Some(format!(
            "`warrant verify{}`, for {due} with no answer on the present inputs",
            only.unwrap_or_default()
        )))
    }

    fn feedback(&self) -> Step {
        let is_open =
            |slot: Slot| slot.is(Kind::Feedback, Standing::Grounded) && !slot.has(Flag::Retired);
        let Some(id) = self.scope.first(self.view, is_open, 1)?.pop() else { return Ok(None) };
        let advice = format!(
            "weigh the feedback, then `warrant intent revise ID --feedback {id} --why TEXT` with what should change, if anything"
        );
        self.view.node(&id)?.verdict.home.map(|intent| self.advise(&intent, &advice)).transpose()
    }

    fn job(&self) -> Step {
        let leases = self.view.leases();
        let taken = list::taken(self.view, self.scope)?;
        match taken.iter().find(|id| leases.running(id).is_some_and(|lease| leases.is_mine(lease)))
        {
            Some(id) => self
                .advise(id, "finish the job that you hold, then `warrant job done ID`")
                .map(Some),
            None => list::ready(self.view, self.scope, 1)?
                .0
                .first()
                .map(|id| self.advise(id, "`warrant job take ID`"))
                .transpose(),
        }
    }

    fn close(&self) -> Step {
        const ADVICE: &str = "the goal's work is finished: `warrant intent close ID`";
        let below = self.about(|slot| slot.holds(Kind::Intent) && slot.has(Flag::Due), ADVICE)?;
        let Some(close) = below.or(self.about_top(|intent| intent.has(Flag::Due), ADVICE)?) else {
            return Ok(None);
        };
        let is_loose = |slot: Slot| {
            (slot.is(Kind::Obligation, Standing::Open) || slot.is(Kind::Run, Standing::Running))
                && !slot.has(Flag::Retired)
        };
        let first =
            self.about(is_loose, "`warrant show ID`: settle that before the goal is closed")?;
        Ok(first.or(Some(close)))
    }

    fn plan(&self) -> Step {
        const ADVICE: &str =
            "plan the work: `warrant job add TITLE --for ID`, or `warrant plan ID`";
        let below = self.about(|slot| slot.is(Kind::Intent, Standing::Active), ADVICE)?;
        Ok(below.or(self.about_top(|intent| intent.facts.status == Status::Open, ADVICE)?))
    }

    fn about_top(&self, test: fn(&Node) -> bool, advice: &str) -> Step {
        let Some(id) = self.top else { return Ok(None) };
        let intent =
            self.view.graph.node(id)?.filter(|node| node.kind() == Kind::Intent && test(node));
        intent.map(|_| self.advise(id, advice)).transpose()
    }
}
