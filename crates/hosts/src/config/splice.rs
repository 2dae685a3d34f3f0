//! Adding text, and cutting it out again. Each cut is the exact inverse of its addition, whatever
//! else was added or changed in between. That, with mixed line ends, is why this does not use the
//! parsers' own editors, which keep comments but do not promise to give back every byte.

use std::ops::Range;

const BLANK: [char; 4] = [' ', '\t', '\r', '\n'];

/// Returns the line end that a text uses.
pub(super) fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim_matches(BLANK).is_empty()
}

/// Adds lines at the end, after an empty one. The text ends as it did, with a line end or without.
pub(super) fn append(text: &mut String, block: &str) {
    let block = if text.is_empty() { format!("{block}\n") } else { format!("\n\n{block}") };
    text.insert_str(before_newline(text), &block.replace('\n', newline(text)));
}

/// Cuts out lines, with the gap that [`append`] put before them.
pub(super) fn cut_block(text: &mut String, Range { mut start, mut end }: Range<usize>) {
    let after = |end: usize| ["\r\n", "\n"].iter().find(|line| text[end..].starts_with(**line));
    let is_first = start == 0;
    // What follows on the last line, such as a comment, keeps a line of its own.
    let rest = text[end..].trim_start_matches('\r');
    let gaps = if rest.is_empty() || rest.starts_with('\n') { 2 } else { 0 };
    for _ in 0..gaps {
        match is_first {
            true => end += after(end).map_or(0, |line| line.len()),
            false => start = before_newline(&text[..start]),
        }
    }
    text.replace_range(start..end, "");
}

fn before_newline(text: &str) -> usize {
    text.strip_suffix('\n').unwrap_or(text).trim_end_matches('\r').len()
}

/// What lies between a pair of brackets.
pub(super) struct Members {
    pub inner: Range<usize>,
    pub spans: Vec<Range<usize>>,
}

impl Members {
    /// Adds a last member. `write` is given the unit of indentation, unless all is on one line.
    pub fn push(&self, text: &mut String, spreads: bool, write: impl Fn(Option<&str>) -> String) {
        let (Range { start, end }, last) = (self.inner.clone(), self.spans.last());
        let lead = &text[start..self.spans.first().map_or(end, |first| first.start)];
        let is_spread =
            lead.contains('\n') || last.map_or(spreads, |last| text[last.end..end].contains('\n'));
        let unit = text.lines().map(indentation).find(|unit| !unit.is_empty()).unwrap_or("  ");
        let indent_at =
            |at: usize| indentation(&text[text[..at].rfind('\n').map_or(0, |n| n + 1)..]);
        let outer = indent_at(start);
        let indent = match last {
            Some(last) if text[start..last.start].contains('\n') => indent_at(last.start).into(),
            _ => format!("{outer}{unit}"),
        };
        let mut added = match is_spread {
            true => format!("\n{}", write(Some(unit))).replace('\n', &format!("\n{indent}")),
            false => format!(" {}", write(None)),
        };
        let has_comma = last.is_some_and(|last| comma(text, last.end..end).is_some());
        added.extend(has_comma.then_some(','));
        let mut place = start + text[start..end].trim_end_matches(BLANK).len();
        if place == start {
            added.extend(if is_spread { ["\n", outer] } else { [" ", ""] });
            place = end;
        }
        let from = if is_blank(&text[start..end]) { start } else { place };
        text.replace_range(from..place, &added.replace('\n', newline(text)));
        if let Some(last) = last.filter(|_| !has_comma) {
            text.insert(last.end, ',');
        }
    }

    /// Returns whether one member is all that there is, with no comment.
    pub fn holds_only(&self, text: &str, member: &Range<usize>) -> bool {
        let after = text[member.end..self.inner.end].replacen(',', "", 1);
        is_blank(&text[self.inner.start..member.start]) && is_blank(&after)
    }

    /// Cuts out a member, with its comma and the space before it.
    pub fn cut(&self, text: &mut String, member: &Range<usize>) {
        let previous = self.spans.iter().rfind(|span| span.end <= member.start);
        let next = self.spans.iter().find(|span| span.start >= member.end);
        let before = previous.map_or(self.inner.start, |span| span.end)..member.start;
        let after = member.end..next.map_or(self.inner.end, |span| span.start);
        let (leading, trailing) = (comma(text, before.clone()), comma(text, after.clone()));
        let kept = text[before.clone()].trim_end_matches(BLANK);
        let (start, line) = (before.start + kept.len(), kept.lines().last().unwrap_or_default());
        // A comment on the line before must not come to cover what follows.
        let is_comment = (line.contains("//") || line.contains('#')) && !line.ends_with("*/");
        let keeps_line = is_comment && !text[after].contains('\n');
        trailing.map(|at| text.remove(at));
        text.replace_range(if keeps_line { member.start } else { start }..member.end, "");
        leading.filter(|_| trailing.is_none()).map(|at| text.remove(at));
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Finds the comma in a gap between members, which otherwise holds only space and comments.
fn comma(text: &str, gap: Range<usize>) -> Option<usize> {
    let mut rest = &text[gap.clone()];
    loop {
        rest = rest.trim_start();
        rest = match rest.strip_prefix("/*") {
            _ if rest.starts_with(',') => return Some(gap.end - rest.len()),
            Some(comment) => comment.split_once("*/")?.1,
            None => rest.split_once('\n')?.1,
        };
    }
}
