//! Finding records: by kind and standing, or by their words.

use maud::{Markup, html};
use warrant_core::model::{Kind, Standing};
use warrant_core::ops::{Census, List, Search, Show};
use warrant_core::{Result, Workspace, text};

use super::parts::{card, empty, number, plural, words};
use super::{Page, Ui};
use crate::place::{Place, View};

const PAGE: usize = 50;

impl Ui<'_> {
    pub(super) fn list(
        &self,
        workspace: &mut Workspace,
        kind: Kind,
        place: &Place,
    ) -> Result<Page> {
        let (under, offset) = (place.filter.under.clone(), place.offset(PAGE));
        let list = List {
            kind: kind.to_string(),
            standing: place.filter.standing.clone(),
            under: under.clone(),
            limit: Some(PAGE),
            offset: Some(offset),
        };
        let page = workspace.run(list)?;
        let counts =
            workspace.run(Census { under: under.clone() })?.remove(&kind).unwrap_or_default();
        let crumbs = self.way(workspace, under.as_deref(), View::Records)?;
        let all = || View::List.at(kind).under(under.as_deref());
        let sum = |test: fn(Standing) -> bool| {
            counts
                .iter()
                .filter(|(standing, _)| test(**standing))
                .map(|(_, count)| count)
                .sum::<usize>()
        };
        let chip = |name: &str, count: usize, to: Place| {
            html! { @if count > 0 {
                a aria-current=[(to.filter.standing == place.filter.standing).then_some("page")] href=(self.href(to)) { (name) " " span.count { (number(count)) } }
            } }
        };
        let body = html! {
            (crumbs)
            h1 { (plural(kind)) }
            nav.chips aria-label="Standing" {
                (chip("all", sum(|_| true), all()))
                @if kind == Kind::Claim { (chip("fallen", sum(Standing::has_fallen), all().standing("fallen"))) }
                @for (standing, count) in &counts { (chip(&words(standing), *count, all().standing(standing))) }
            }
            section.card {
                @if page.records.is_empty() { (empty("There are none.")) }
                @else { ul.rows { @for record in &page.records { li.row { (self.entry(record, &html! {})) } } } }
            }
            (self.pager(place, PAGE, if page.records.is_empty() { 0 } else { offset + page.records.len() + page.omitted }))
        };
        Ok(Page { title: plural(kind), body })
    }

    pub(super) fn search(&self, workspace: &mut Workspace, place: &Place) -> Result<Page> {
        let Some(words) =
            place.filter.q.as_deref().map(str::trim).filter(|words| !words.is_empty())
        else {
            let body = html! { h1 { "Search" } @if self.is_export() { div #hits {} script src="find.js" {} } (self.kinds(workspace)?) };
            return Ok(Page { title: "Search".into(), body });
        };
        let found = workspace.run(Search { text: words.into(), kind: None, limit: Some(PAGE) })?;
        let is_id = words.len() > 3 && words.as_bytes()[1] == b'-';
        let named = is_id
            .then(|| workspace.run(Show { id: words.into() }).ok())
            .flatten()
            .map(|shown| shown.record);
        let named = named.filter(|named| found.hits.iter().all(|hit| hit.record.id != named.id));
        let body = html! {
            h1 { "Search" }
            section.card {
                @if let Some(named) = &named { (self.rows([named])) }
                @else if found.hits.is_empty() { (empty("No record has those words.")) }
                @else {
                    @if !found.complete { p.aside { "No record has all of those words. These have some." } }
                    ul.rows { @for hit in &found.hits { li.row {
                        (self.entry(&hit.record, &html! { span { (hit.record.kind) } @if let Some(excerpt) = &hit.excerpt { span { (text::line(excerpt, 240)) } } }))
                    } } }
                }
                @if found.more { p.aside { "These are the best " (PAGE) ". More words find fewer." } }
            }
        };
        Ok(Page { title: format!("Search for {words}"), body })
    }

    fn kinds(&self, workspace: &mut Workspace) -> Result<Markup> {
        let counts = workspace.run(Census::default())?;
        let body = html! {
            @if counts.is_empty() { (empty("The ledger is empty.")) }
            nav.chips aria-label="Kinds" { @for (kind, counts) in &counts {
                a href=(self.href(View::List.at(kind))) { (plural(*kind)) " " span.count { (number(counts.values().sum::<usize>())) } }
            } }
        };
        Ok(card("Every record, by kind", 0, &body))
    }
}
