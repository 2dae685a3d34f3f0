//! A claim's graph: one row for each level, with what a record rests on below it.

use std::collections::HashMap;

use maud::{Markup, html};
use warrant_core::ops::{Diagram, Spot, Tie};

use super::Ui;
use super::parts::standing;
use crate::place::View;
use crate::prose;

/// The size of a box, and the room around it.
const WIDE: i32 = 208;
const HIGH: i32 = 74;
const APART: i32 = 14;
const BETWEEN: i32 = 34;
const COLUMNS: usize = 5;

fn small(number: usize) -> i32 {
    i32::try_from(number).unwrap_or_default()
}

/// Returns each spot's top left corner, as near below the one that it hangs from as there is room.
/// The path runs down the first column.
fn corners(spots: &[Spot], ties: &[Tie]) -> Vec<(i32, i32)> {
    let top = spots.iter().map(|spot| spot.level).min().unwrap_or(0);
    let (mut columns, mut free) = (Vec::new(), HashMap::new());
    for (at, spot) in spots.iter().enumerate() {
        let above = ties
            .iter()
            .find(|tie| tie.to == at && tie.from < at)
            .map_or(0, |tie| columns[tie.from]);
        let later = spots[at..].iter().filter(|other| other.level == spot.level).count();
        let first: &mut usize = free.entry(spot.level).or_default();
        columns.push(above.min(COLUMNS.saturating_sub(later)).max(*first));
        *first = columns[at] + 1;
    }
    let corner = |(spot, column): (&Spot, usize)| {
        (APART + small(column) * (WIDE + APART), 4 + small(spot.level - top) * (HIGH + BETWEEN))
    };
    spots.iter().zip(columns).map(corner).collect()
}

/// Returns the line from one box to another that it rests on.
fn line((x1, y1): (i32, i32), (x2, y2): (i32, i32)) -> String {
    let (from, to, bottom, bend) = (x1 + WIDE / 2, x2 + WIDE / 2, y1 + HIGH, BETWEEN * 2 / 3);
    match y2 - y1 {
        0 => format!(
            "M{from} {bottom}C{from} {0} {1} {0} {1} {bottom}",
            bottom + bend,
            to + WIDE / 4
        ),
        down if down == HIGH + BETWEEN => {
            format!("M{from} {bottom}C{from} {} {to} {} {to} {y2}", bottom + bend, y2 - bend)
        }
        // Any other goes by the gap on the left, so that it is not hidden behind the boxes between.
        _ => {
            format!("M{from} {bottom}V{}H{}V{}H{x2}", bottom + 8, x2 - APART / 2 - 3, y2 + HIGH / 2)
        }
    }
}

impl Ui<'_> {
    pub(super) fn graph(&self, Diagram { spots, ties }: &Diagram) -> Markup {
        let corners = corners(spots, ties);
        let width = corners.iter().map(|corner| corner.0).max().unwrap_or(0) + WIDE + APART;
        let height =
            corners.iter().map(|corner| corner.1).max().unwrap_or(0) + HIGH + BETWEEN * 2 / 3;
        html! { section.card #graph {
            h2 { "What it rests on" }
            p.aside { "Each rests on those that it points to." @if spots[0].on_path { " The heavy line is the path by which it fell." } }
            div.scroll #diagram tabindex="0" role="group" aria-label="The graph, which the reasons after it put in words" {
                svg.graph width=(width) height=(height) {
                    @for (name, size) in [("arrow", 8), ("fall", 11)] {
                        marker id=(name) viewBox="0 0 10 10" refX="9" refY="5" markerUnits="userSpaceOnUse" markerWidth=(size) markerHeight=(size) orient="auto" { path d="M0 0L10 5L0 10z" {} }
                    }
                    @for &Tie { from, to, on_path } in ties.iter().rev() {
                        path.tie.fell[on_path] d=(line(corners[from], corners[to])) marker-end=(if on_path { "url(#fall)" } else { "url(#arrow)" }) {}
                    }
                    @for (at, (spot, (x, y))) in spots.iter().zip(&corners).enumerate() {
                        foreignObject x=(x) y=(y) width=(WIDE) height=(HIGH) { (self.spot(spot, at == 0)) }
                    }
                }
            }
        } }
    }

    fn spot(&self, spot: &Spot, is_own: bool) -> Markup {
        let to = spot
            .record
            .as_ref()
            .map(|record| &record.id)
            .or(spot.more.as_ref())
            .filter(|_| !is_own);
        let inside = html! { @match &spot.record {
            Some(record) => {
                span.meta { (standing(record.standing)) span { @if is_own { "this " } (record.kind) } @if !spot.text.is_empty() { span { (spot.text) } } }
                span.words dir="auto" { (prose::line(&record.title, 140)) }
            }
            None => span.words { (prose::line(&spot.text, 140)) },
        } };
        let class = [("own", is_own), ("fell", spot.on_path), ("said", spot.record.is_none())]
            .into_iter()
            .filter(|class| class.1)
            .fold("spot".to_owned(), |all, class| all + " " + class.0);
        html! { @match to {
            Some(id) => a class=(class) href={ (self.href(View::Records.at(id))) @if spot.record.is_none() && !spot.on_path { "#details" } } { (inside) },
            None => div class=(class) { (inside) },
        } }
    }
}
