//! What goes into the audit log, and what stands in for personal data there and before a model.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Care, Detector};
use crate::operator::Settings;
use crate::text::each_text;
use crate::{Error, Result, Runtime};

impl Runtime {
    pub(crate) fn detector(&self) -> Result<&Detector> {
        let made = self.detector.get_or_init(|| Detector::with(&self.settings.personal_data));
        made.as_ref().map_err(|why| {
            Error::new(
                format!("a pattern for personal data is unsound: {why}"),
                format!("mend {}", Settings::FILE),
            )
        })
    }

    /// Returns what makes placeholders. A value gets the same one in every run on this machine, so
    /// that an agent can remember whom it has dealt with.
    pub(crate) fn placeholders(&self) -> Result<impl Fn(&str, &str) -> String + use<'_>> {
        let key = self.key()?;
        let secret = self.placeholder_secret.get_or_init(|| key.sign(b"warrant placeholders"));
        Ok(move |kind: &str, value: &str| {
            let mac = Hmac::<Sha256>::new_from_slice(secret).expect("any length will do");
            let sum = mac.chain_update(value).finalize().into_bytes();
            format!("[{}_{}]", kind.to_ascii_uppercase(), hex::encode(&sum[..6]))
        })
    }

    pub(crate) fn anonymize(&self, value: &mut Value) -> Result<()> {
        let (detector, placeholder) = (self.detector()?, self.placeholders()?);
        spell_numbers(value, detector);
        each_text(value, &mut |text| {
            *text = detector.mask(text, |kind, value| Some(placeholder(kind, value))).into();
        });
        Ok(())
    }

    /// Adds an event to the audit log, if the run has one. Its member `data` is what may be personal.
    pub(crate) fn witness(
        &self,
        care: Care,
        run: Option<&str>,
        event: impl FnOnce() -> Value,
    ) -> Result<()> {
        if !care.audits {
            return Ok(());
        }
        let mut entry = json!({"at": jiff::Timestamp::now(), "run": run});
        if let (Some(members), Value::Object(more)) = (entry.as_object_mut(), event()) {
            members.extend(more);
            members.retain(|_, member| !member.is_null());
        }
        self.secrets.scrub_value(&mut entry);
        if let Some(data) = entry.get_mut("data") {
            if care.anonymizes {
                self.anonymize(data)?;
            }
            if care.encrypts {
                *data = json!({"sealed": self.runs.cipher.seal(&data.to_string())?});
            }
        }
        self.audit.append(&entry, self.key()?)
    }

    /// Is [`Self::witness`], for an event after which no run syncs the log.
    pub(crate) fn attest(
        &self,
        care: Care,
        run: Option<&str>,
        event: impl FnOnce() -> Value,
    ) -> Result<()> {
        self.witness(care, run, event)?;
        if care.audits { self.audit.sync_here(self.key()?) } else { Ok(()) }
    }

    pub(crate) async fn sync_audit(&self, care: Care) -> Result<()> {
        if care.audits { self.audit.sync(self.key()?).await } else { Ok(()) }
    }

    /// Returns an entry of the audit log, with its data decrypted if the key is here.
    pub fn audit_entry(&self, line: &str) -> Value {
        let mut entry: Value = serde_json::from_str(line).unwrap_or_default();
        let plain =
            entry["data"]["sealed"].as_str().and_then(|data| self.runs.cipher.open(data).ok());
        if let Some(data) = plain.and_then(|text| serde_json::from_str(&text).ok()) {
            entry["data"] = data;
        }
        entry
    }
}

/// Turns each number that is personal data into text.
fn spell_numbers(value: &mut Value, detector: &Detector) {
    match value {
        Value::Number(number) if !detector.find(&number.to_string()).is_empty() => {
            *value = number.to_string().into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| spell_numbers(item, detector)),
        Value::Object(all) => all.values_mut().for_each(|item| spell_numbers(item, detector)),
        _ => {}
    }
}
