//! Starting, resuming and driving the run that a desk names.

use std::path::Path;
use std::rc::Rc;

use warrant_core::Result;
use warrant_runtime::{Crew, Journal, Report, Start, Status};

use crate::desk::Desk;
use crate::shift::Shift;
use crate::{Handled, Progress, refusal};

impl Shift<'_> {
    pub async fn crew(&self, name: &str) -> Result<Rc<Crew>> {
        if let Some(crew) = self.crews.borrow().get(name) {
            return Ok(crew.clone());
        }
        let (runtime, options) = (self.runtime, &self.work.options);
        let bundle = runtime
            .library
            .open(runtime, Path::new(name), &options.grant)
            .await
            .map_err(refusal)?;
        let crew = Rc::new(runtime.prepare(bundle, options.clone()).map_err(refusal)?);
        crew.expect_ready(runtime).map_err(refusal)?;
        crew.needs.warnings.iter().for_each(|need| {
            (self.tell)(Progress::Warning(&format!("{}: {}", need.agent, need.message)));
        });
        self.crews.borrow_mut().insert(name.into(), crew.clone());
        Ok(crew)
    }

    /// Holds the run that a desk names, unless it has been removed.
    pub fn run_on(&self, desk: &Desk) -> Result<Option<Journal>> {
        let held = desk.papers.run.as_ref().map(|run| self.runtime.runs.hold_any(run));
        Ok(held.transpose().map_err(refusal)?.flatten())
    }

    /// Takes up the run that the desk names, or else starts one. One that has completed has no crew.
    pub async fn enlist(
        &self,
        agent: &str,
        work: String,
        task: String,
        desk: &mut Desk,
        handled: &mut Handled,
    ) -> Result<(Option<Rc<Crew>>, Journal)> {
        let earlier = self.run_on(desk)?;
        let (crew, journal) = match earlier.map(|journal| (journal.report().status, journal)) {
            Some((Status::Completed, journal)) => (None, journal),
            Some((status, mut journal)) if status != Status::Cancelled => (
                Some(Rc::new(
                    self.runtime
                        .reopen(&mut journal, self.work.options.clone(), &[])
                        .map_err(refusal)?,
                )),
                journal,
            ),
            _ => {
                desk.papers.run = None;
                desk.save()?;
                let crew = self.crew(agent).await?;
                let journal = self
                    .runtime
                    .begin(
                        &crew,
                        Start { input: task.into(), work: Some(work), ..Start::default() },
                    )
                    .map_err(refusal)?;
                desk.papers.run = Some(journal.id().into());
                desk.save()?;
                (Some(crew), journal)
            }
        };
        (handled.worker, handled.run) = (journal.report().agent, Some(journal.id().into()));
        Ok((crew, journal))
    }

    pub async fn drive(
        &self,
        crew: Option<Rc<Crew>>,
        journal: &Journal,
        handled: &mut Handled,
    ) -> Result<Report> {
        (self.tell)(Progress::Began(handled));
        let Some(crew) = crew else { return Ok(journal.report()) };
        let report = self.runtime.drive(&crew, journal, false).await.map_err(refusal)?;
        self.spent.borrow_mut().add(&report.spent.since(&journal.report().spent));
        Ok(report)
    }
}
