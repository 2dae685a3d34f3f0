//! Users' text as HTML. Markdown and LaTeX render, but nothing in it can load anything, run, or
//! pose as a part of the page.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use warrant_core::text;

use crate::formula;

/// How much of one text a page shows.
pub const MOST_BYTES: usize = 32 << 10;
/// Put before a line, it keeps that from being read as a heading, a rule or a list.
const LEAD: &str = "x ";

/// Returns a text exactly, but with whatever acts on a display spelled out.
pub fn exact(text: &str) -> String {
    text.lines().map(text::escape).collect::<Vec<_>>().join("\n")
}

/// Returns the start of a text as one line, with no link in it.
pub fn line(text: &str, bytes: usize) -> Markup {
    let words: Vec<_> = text[..text.floor_char_boundary(bytes + 4)].split_whitespace().collect();
    let cut = if text.len() > bytes + 4 { "…" } else { "" };
    render(&format!("{LEAD}{}{cut}", text::escape(&words.join(" "))), true, false)
}

pub fn block(text: &str) -> Markup {
    let (is_cut, text) = (text.len() > MOST_BYTES, exact(&text::clip(text.trim(), MOST_BYTES)));
    let body = if text.contains('\n') {
        render(&text, false, true)
    } else {
        render(&format!("{LEAD}{text}"), true, true)
    };
    html! { div.prose dir="auto" { (body) } @if is_cut { p.aside { "It is cut short here. " code { "warrant show" } " has it whole." } } }
}

fn parser(source: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(source, Options::ENABLE_MATH | Options::ENABLE_TABLES).into_offset_iter()
}

/// Returns a text with `\(…\)` and `\[…\]` in dollars, except in code.
fn with_dollars(source: &str) -> String {
    let is_verbatim = |event: &Event<'_>| {
        matches!(
            event,
            Event::Code(_)
                | Event::InlineMath(_)
                | Event::DisplayMath(_)
                | Event::Start(Tag::CodeBlock(_))
        )
    };
    let verbatim = parser(source).filter(|(event, _)| is_verbatim(event)).map(|(_, range)| range);
    let (mut out, mut from) = (String::new(), 0);
    for range in verbatim.chain(std::iter::once(source.len()..source.len())) {
        let mut part = source[from..range.start].to_owned();
        for (open, close, dollars) in [("\\(", "\\)", "$"), ("\\[", "\\]", "$$")] {
            let mut pieces = part.split(open);
            let first = pieces.next().unwrap_or_default().to_owned();
            part = pieces.fold(first, |all, piece| match piece.split_once(close) {
                Some((formula, rest)) if !all.ends_with('\\') => {
                    all + dollars + formula.trim() + dollars + rest
                }
                _ => all + open + piece,
            });
        }
        out.extend([&part, &source[range.clone()]]);
        from = range.end;
    }
    out
}

fn render(source: &str, is_line: bool, has_links: bool) -> Markup {
    let source = &with_dollars(source);
    let (mut events, mut skipped) = (Vec::new(), 0);
    for (event, range) in parser(source) {
        let opens = i32::from(matches!(event, Event::Start(_)));
        if skipped > 0 {
            skipped += opens - i32::from(matches!(event, Event::End(_)));
            continue;
        }
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let event = match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) if is_line => continue,
            Event::Start(Tag::Heading { .. }) => Event::Html("<p class=\"lead\">".into()),
            Event::End(TagEnd::Heading(_)) => Event::Html("</p>".into()),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            // An entity can spell a character that was escaped.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Event::Text(
                text.split('\n').map(text::escape).collect::<Vec<_>>().join("\n").into(),
            ),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { ref dest_url, .. })
                if has_links
                    && ["https://", "http://"]
                        .iter()
                        .any(|scheme| dest_url.starts_with(scheme)) =>
            {
                event
            }
            // `2*3*4`, `a/*.c b/*.c`, `__init__` and `$A/$B` mean themselves.
            Event::Start(Tag::Emphasis | Tag::Strong)
                if source[range.start..].starts_with('*')
                    && !source[..range.start]
                        .ends_with(|c| is_word(c) || "/.)]}^=".contains(c)) =>
            {
                event
            }
            Event::InlineMath(formula) if !source[range.end..].starts_with(is_word) => {
                math(&formula, false)
            }
            Event::DisplayMath(formula) => math(&formula, has_links),
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strong)
            | Event::InlineMath(_) => {
                skipped = opens;
                Event::Text(source[range].into())
            }
            event => event,
        };
        events.push(event);
    }
    let mut out = String::new();
    pulldown_cmark::html::push_html(&mut out, events.into_iter());
    // A table's short rows are filled out, so a small one can be made huge.
    if out.len() > 8 * MOST_BYTES {
        return html! { pre { (source) } };
    }
    PreEscaped(if is_line { out.strip_prefix(LEAD).unwrap_or_default().into() } else { out })
}

/// Returns a formula as MathML, or as its source if it cannot be typeset.
fn math(formula: &str, is_block: bool) -> Event<'static> {
    formula::typeset(formula, is_block).map_or_else(
        || Event::Code(format!("${formula}$").into()),
        |mathml| Event::InlineHtml(mathml.into()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_what_only_looks_like_markup() {
        for text in [
            "---",
            "no",
            "1e3",
            "# Goals",
            "1. one",
            "2*3*4 = 24",
            "a/*.c b/*.c",
            "__init__",
            "$5 or $10",
            "$HOME/$USER",
            "[a](https://b.example)",
            "![a](b)",
            "氢原子",
        ] {
            assert_eq!(line(text, 100).0, text);
        }
        assert_eq!(line("<b>\u{1b}[2J&#x202e;", 100).0, "&lt;b&gt;\\u{1b}[2J\\u{202e}");
        assert_eq!(line("**a** `\\(b\\)`", 100).0, "<strong>a</strong> <code>\\(b\\)</code>");
    }

    #[test]
    fn each_way_to_write_a_formula_is_typeset() {
        for text in ["$x^2$", "$$x^2$$", "\\( x^2 \\)", "a\n\\[\nx^2\n\\]"] {
            assert!(block(text).0.contains("<msup><mi>x</mi><mn>2</mn></msup>"), "{text}");
        }
        assert!(!block("$\\operatorname{<img/src=a>}$").0.contains("<img"));
        assert!(block("$\\nosuch$").0.contains("<code>$\\nosuch$</code>"));
        assert!(
            block(&format!("${}x{}$", "{".repeat(990), "}".repeat(990))).0.contains("<mi>x</mi>")
        );
    }

    #[test]
    fn no_text_makes_a_tag_or_attribute_of_its_own() {
        let pieces: Vec<_> = r#"<script> </div> <img/onerror=a> "><b> $ $$ \( \) \[ \] { } ^ _ & \\ # * ** ` ``` > - | |-| [a](javascript:b) [a](https://b"c) ![a](https://b) <https://b> \text{ \color{red} \href{ \label{ \eqref{ \tag{ \operatorname{ \begin{align} \end{align} \begin{array}{l|r} \end{array} \frac \sqrt[ ] \left( \right) \hspace{1em} \not \mathbf ' é 氢 x 1"#.split(' ').chain([" ", "\n", "\n\n"]).collect();
        let mut random = fastrand::Rng::with_seed(8);
        let rounds = std::env::var("WARRANT_SEEDS")
            .map_or(3000, |seeds| 3000 * seeds.parse::<usize>().unwrap());
        for round in 0..rounds {
            let text: String =
                (0..random.usize(1..12)).map(|_| *random.choice(&pieces).unwrap()).collect();
            let text = if round % 2 == 0 { format!("$${text}$$") } else { text };
            let page = line(&text, 40).0 + &block(&text).0;
            let mut open = Vec::new();
            for tag in page.split('<').skip(1).map(|part| part.split_once('>').unwrap().0) {
                let name = tag.trim_start_matches('/').split(' ').next().unwrap();
                match (tag.starts_with('/'), tag.ends_with('/')) {
                    (true, _) => assert_eq!(open.pop(), Some(name), "{text:?} {page}"),
                    (_, false) => open.push(name),
                    _ => {}
                }
                let known = "p br hr em strong code pre a ul ol li blockquote table thead tbody tr th td span div b";
                assert!(
                    name.starts_with('m') && name != "meta"
                        || known.split(' ').any(|known| known == name),
                    "{text:?} {page}"
                );
                assert!(
                    !tag.contains(" style=") && !tag.contains(" on") && !tag.contains(" href=\"j"),
                    "{text:?} {page}"
                );
            }
            assert!(open.is_empty(), "{text:?} {page}");
        }
    }
}
