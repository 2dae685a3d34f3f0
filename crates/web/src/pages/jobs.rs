//! The board of jobs.

use maud::html;
use warrant_core::model::{Kind, Standing};
use warrant_core::ops::{Board, Shelf};
use warrant_core::{Result, Workspace};

use super::parts::{empty, number, standing};
use super::{Page, Ui};
use crate::place::{Place, View};
use crate::prose;

impl Ui<'_> {
    pub(super) fn jobs(&self, workspace: &mut Workspace, under: Option<&str>) -> Result<Page> {
        let board = workspace.run(Board { under: under.map(Into::into) })?;
        let crumbs = self.way(workspace, under, View::Jobs)?;
        let all = || View::List.at(Kind::Job).under(under);
        let column = |title: &str, shelf: &Shelf, rest: Place, if_none: &str| {
            html! { section {
                h2 { (title) " " span.count { (number(shelf.total)) } }
                @if shelf.total == 0 { (empty(if_none)) }
                @else { ul { @for job in &shelf.records { li.card {
                    (self.link(&job.record.id, &job.record.title))
                    @if let Some(note) = &job.note { p.aside { (prose::line(note, 140)) } }
                    div.meta { (standing(job.record.standing)) span.id { (job.record.name()) } @for note in job.record.notes() { span.note { (note) } } }
                    @if let Some((intent, title)) = job.record.parent.as_ref().zip(job.under.as_ref()) {
                        a.under href=(self.href(View::Jobs.at(intent))) dir="auto" { (prose::line(title, 120)) }
                    }
                } } } }
                (self.more(shelf.total - shelf.records.len(), rest))
            } }
        };
        let body = html! {
            (crumbs)
            h1 { "Jobs" }
            div.board {
                (column("Held back", &board.held, all(), "Nothing is held back."))
                (column("Ready", &board.ready, all().standing(Standing::Ready), "No job is ready. `warrant plan` makes one for each unmet criterion."))
                (column("In progress", &board.taken, all().standing(Standing::Taken), "Nobody holds a job."))
                (column("Done", &board.done, all().standing(Standing::Done), "No job is done yet."))
            }
        };
        Ok(Page { title: "Jobs".into(), body })
    }
}
