//! The keys that may decide, and enrolling and revoking them with a passkey.

use maud::{Markup, html};
use warrant_core::model::Standing;
use warrant_core::ops::{Keyring, Keys};
use warrant_core::{Result, Workspace, text};

use super::parts::{card, empty};
use super::{Page, Ui};
use crate::sign::usable;

impl Ui<'_> {
    pub(super) fn keys(&self, workspace: &mut Workspace) -> Result<Page> {
        let keys = workspace.run(Keys)?;
        let can_sign = self.writes() && !usable(&keys, self.site).is_empty();
        let body = html! {
            h1 { "Keys" }
            @if keys.root.is_some() && !keys.keys.iter().any(|key| key.root) { p.alert { "The ledger lacks the root key that you trust." } }
            section.card {
                @if keys.keys.is_empty() { (empty("No key is enrolled, so nothing can be approved yet.")) }
                @else { ul.rows { @for key in &keys.keys { li {
                    div.row { (self.entry(&key.record, &html! {
                        @if key.root { span.note { "the root" } }
                        @if let Some(passkey) = &key.passkey { span { "a passkey for " (text::line(&passkey.site, 80)) } }
                        span.id { (key.fingerprint) }
                    })) }
                    @if can_sign && key.record.standing == Standing::Enrolled { details.act id={ "revoke-" (key.record.id) } {
                        summary.button { "Revoke" span.unseen { " " (key.record.name()) } }
                        form data-sign="revoke" data-site=(self.site) {
                            input type="hidden" name="key" value=(key.record.id);
                            label { "Why" input name="why" required; }
                            label.choice { input type="checkbox" name="keep_all"; "Keep all that it has signed, as it is only retired" }
                            button data-done="Revoked." { "Revoke with a passkey" }
                            output {}
                        }
                    } }
                } } } }
            }
            @if self.writes() { div.grid {
                (card("Add a passkey", 0, &self.create(&keys)))
                @if can_sign { (card("Enrol an SSH key, or a colleague's passkey", 0, &html! {
                    form data-sign="enrol" data-site=(self.site) {
                        label { "Whose it is" input name="name" required; }
                        label { "Its public key" textarea name="public" required placeholder="ssh-ed25519 AAAA…" {} }
                        button data-done="Enrolled." { "Enrol with a passkey" }
                        output {}
                    }
                })) }
            } }
        };
        Ok(Page { title: "Keys".into(), body })
    }

    /// Returns the form that makes a passkey, and enrols it.
    pub(super) fn create(&self, keys: &Keyring) -> Markup {
        html! { form data-sign="create" data-site=(self.site) data-project=(self.name()) {
            p { "A passkey signs with your fingerprint, face or PIN. "
                @if keys.root.is_none() { "The first key becomes this workspace's root. You will be asked twice: to make it, and to sign its enrolment." }
                @else { "A key that is enrolled already must vouch for it, here or in a terminal." }
            }
            label { "Whose it is" input name="name" required maxlength="100" placeholder="A name, and a device"; }
            button.primary data-done="Your passkey is enrolled." { "Make a passkey" }
            output {}
        } }
    }
}
