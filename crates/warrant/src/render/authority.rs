//! Keys, and the packet that a human reads before signing.

use warrant_core::model::Form;
use warrant_core::ops::{Keyring, Packet};
use warrant_core::text;

use super::record::{field, records, said};
use super::{Render, Text, style};

impl Render for Keyring {
    fn render(&self, out: &mut Text) {
        for key in &self.keys {
            out.line(out.summary(&key.record));
            let passkey = key
                .passkey
                .as_ref()
                .map(|passkey| format!(", a passkey for {}", text::line(&passkey.site, 80)));
            out.line(format!(
                "  {}{}{}",
                key.fingerprint,
                if key.root { ", the root" } else { "" },
                passkey.unwrap_or_default()
            ));
        }
        match (&self.root, self.keys.iter().any(|key| key.root)) {
            (_, true) => {}
            (Some(root), _) => out.line(out.paint(
                style::BAD,
                format!("The ledger lacks the root key that you trust, {}.", text::line(root, 80)),
            )),
            (None, _) => out.line("No key is enrolled. `warrant key create` makes one."),
        }
    }
}

impl Render for Packet {
    fn render(&self, out: &mut Text) {
        out.heading(format!("Review of {} {}", self.subject.kind, self.subject.name()));
        out.line("Your signature covers these records, and lapses if one changes.");
        for (record, fields) in &self.signed {
            out.line(format!(
                "\n{} {} {}",
                record.kind,
                record.name(),
                out.standing(record.standing)
            ));
            out.quote("", &record.title);
            let rest = fields
                .iter()
                .filter(|(name, _)| *name != record.kind.title_field().name && *name != "options");
            for (name, value) in rest {
                if record.kind.field(name).is_some_and(|field| field.form == Form::Pins) {
                    let paths =
                        value.as_array().into_iter().flatten().map(|pin| pin["path"].clone());
                    field(out, name, &paths.collect());
                } else {
                    field(out, name, value);
                }
            }
        }
        if let Some(call) = &self.call {
            out.heading("And this call");
            out.quote("", call);
        }
        if !self.files.is_empty() {
            out.heading("And these files, as they are now");
            for pin in &self.files {
                let hash =
                    pin.sha256.as_deref().map_or("(absent)".into(), |hash| text::clip(hash, 15));
                out.line(format!(
                    "  {} {}",
                    text::line(&pin.path, 400),
                    out.paint(style::DIM, hash)
                ));
            }
        }
        if !self.changes.is_empty() {
            out.heading("Changed since it was last signed");
            super::lists::differences(out, None, &self.changes);
        }
        super::goals::alignment(out, &self.alignment);
        if !self.reasons.is_empty() {
            out.heading("How it stands");
            self.reasons.iter().for_each(|reason| out.line(format!("  {}", said(out, reason))));
        }
        records(out, "Also on file", self.doubts.iter());
        records(out, "Rejected before, here or lately elsewhere", self.rejections.iter());
        if !self.options.is_empty() {
            out.heading("Options");
            self.options.iter().for_each(|option| out.quote("  -", option));
        }
    }
}
