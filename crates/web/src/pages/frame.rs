//! What surrounds every page, and the files that it loads.

use maud::{DOCTYPE, Markup, html};
use warrant_core::model::Kind;
use warrant_core::text;

use super::{Page, Ui};
use crate::guard::POLICY;
use crate::place::{Place, View};

/// Each with its name and its type.
pub const ASSETS: [(&str, &str, &str); 4] = [
    (
        "style.css",
        "text/css; charset=utf-8",
        concat!(include_str!("../../assets/base.css"), include_str!("../../assets/views.css")),
    ),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
    ("page.js", "text/javascript; charset=utf-8", include_str!("../../assets/page.js")),
    (
        "live.js",
        "text/javascript; charset=utf-8",
        concat!(
            include_str!("../../assets/live.js"),
            include_str!("../../assets/drafts.js"),
            include_str!("../../assets/forms.js")
        ),
    ),
];

fn document(title: &str, is_export: bool, body: &Markup) -> String {
    let folder = if is_export { "" } else { "/assets/" };
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                @if is_export { meta http-equiv="content-security-policy" content=(POLICY); }
                title { (title) }
                link rel="icon" href={ (folder) "icon.svg" };
                link rel="stylesheet" href={ (folder) "style.css" };
                script src={ (folder) "page.js" } {}
                @if !is_export { script src={ (folder) "live.js" } {} }
            }
            body { div #page { (body) } p #status role="status" {} }
        }
    };
    document.into_string()
}

/// Returns the page for a request with no token. Its script asks again with the one that it has.
pub fn door() -> String {
    let body = html! {
        main #door tabindex="-1" {
            h1 { "Warrant" }
            p { "Open the address that " code { "warrant serve" } " printed, or give a token from " code { "warrant token create" } "." }
            form data-door {
                label { "Token" input name="token" type="password" required autocomplete="off"; }
                button.primary { "Open" }
                output {}
            }
            noscript { p { "Without scripts, add " code { "?token=TOKEN" } " to each address." } }
        }
    };
    document("Warrant", false, &body)
}

impl Ui<'_> {
    pub(super) fn name(&self) -> String {
        text::line(&self.project.root.file_name().unwrap_or_default().to_string_lossy(), 60)
    }

    pub(super) fn frame(&self, place: Option<&Place>, awaiting: usize, page: &Page) -> String {
        let sections = [
            ("Overview", View::Overview.into()),
            ("Inbox", View::Inbox.into()),
            ("Intents", View::Intents.into()),
            ("Jobs", View::Jobs.into()),
            ("Claims", View::List.at(Kind::Claim)),
            ("Runs", View::Runs.into()),
            ("Activity", View::Activity.into()),
            ("Keys", View::Keys.into()),
        ];
        let is_here = |to: &Place| {
            place.is_some_and(|place| {
                place.view == to.view && (to.id.is_none() || place.id == to.id)
            })
        };
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header {
                a.brand href=(self.href(View::Overview)) { (self.name()) }
                nav aria-label="Sections" {
                    @for (name, to) in sections {
                        a aria-current=[is_here(&to).then_some("page")] href=(self.href(to)) {
                            (name)
                            @if name == "Inbox" && awaiting > 0 { " " span.count.urgent title="Decisions that wait" { (awaiting) span.unseen { " to decide" } } }
                        }
                    }
                }
                form role="search" action=(self.href(View::Search)) {
                    input #q type="search" name="q" aria-label="Search" aria-keyshortcuts="/" placeholder="Search  /" value=[place.and_then(|place| place.filter.q.as_ref())];
                }
            }
            main #main tabindex="-1" { (page.body) }
            @if self.is_export() { footer { "A snapshot from Warrant, " (super::parts::time(jiff::Timestamp::now())) ". Only the ledger itself can be verified." } }
        };
        document(
            &format!("{} · {}", text::line(&page.title, 80), self.name()),
            self.is_export(),
            &body,
        )
    }
}
