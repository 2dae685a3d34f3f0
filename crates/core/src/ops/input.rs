//! Checking what a caller gave for a field, and turning it into what the ledger holds.

use serde_json::Value;

use crate::error::choose_from;
use crate::files::{leads_outside, relative};
use crate::model::{Form, Id, Kind, Pin};
use crate::process::condition;
use crate::view::View;
use crate::{Caller, Error, Result, text};

pub(super) const MAX_TEXT_BYTES: usize = 1 << 20;
pub(super) const MAX_ITEMS: usize = 10_000;
/// A command is one argument of `sh`, and Linux takes 128 KiB for that.
const MAX_COMMAND_BYTES: usize = 64 << 10;
const MAX_SECONDS: u64 = 365 * 24 * 3600;

/// Returns a field's stored value. `link` finds the record that a name refers to.
pub(super) fn convert(
    view: &View<'_, '_>,
    form: Form,
    given: &Value,
    link: &dyn Fn(&str, &[Kind]) -> Result<Id>,
) -> Result<Value> {
    let each = |convert: &dyn Fn(&str) -> Result<String>| -> Result<Vec<String>> {
        let items =
            if let Value::Array(items) = given { items } else { std::slice::from_ref(given) };
        if items.len() > MAX_ITEMS {
            let message = format!("it has {} items, and the limit is {MAX_ITEMS}", items.len());
            return Err(Error::refused(message, "name a folder, or split the record"));
        }
        let mut all =
            items.iter().map(|item| convert(string(item)?)).collect::<Result<Vec<_>>>()?;
        let mut seen = foldhash::HashSet::default();
        all.retain(|item| seen.insert(item.clone()));
        Ok(all)
    };
    let to_path = |given: &str| path(view.root, view.caller, given);
    Ok(match form {
        Form::Text => prose(string(given)?)?.into(),
        Form::Texts => each(&prose)?.into(),
        Form::Choice(choices) => choice(string(given)?, choices)?.into(),
        Form::Choices(choices) => {
            let mut words = each(&|word| choice(word, choices))?;
            if words.len() > 1 && words.iter().any(|word| word == "none") {
                return Err(Error::refused("`none` goes with no other value", "leave it out"));
            }
            words.sort_by_key(|word| choices.iter().position(|choice| choice == word));
            words.into()
        }
        Form::Fraction => {
            let number = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok());
            let wrong =
                || format!("{} is not a number from 0 to 1", text::line(&given.to_string(), 40));
            let number = number.filter(|number| (0.0..=1.0).contains(number));
            number.ok_or_else(|| Error::refused(wrong(), "give one such as 0.8"))?.abs().into()
        }
        Form::Flag if given.is_boolean() => given.clone(),
        Form::Flag => return Err(Error::refused("it is not a boolean", "give true or false")),
        Form::Seconds => seconds(&given.as_str().map_or(given.to_string(), str::to_owned))?.into(),
        Form::Command => match prose(string(given)?)? {
            command if command.len() <= MAX_COMMAND_BYTES && !command.contains('\0') => {
                command.into()
            }
            _ => {
                let message =
                    format!("a command holds no NUL and at most {MAX_COMMAND_BYTES} bytes");
                return Err(Error::refused(message, "put it in a script, and run that"));
            }
        },
        Form::Condition => match condition::parse(string(given)?) {
            Ok(()) => given.clone(),
            Err(cause) => {
                let hint = "write CEL over the printed JSON, such as `abs(energy + 1.5) < 1e-9`";
                return Err(Error::refused(format!("it does not parse: {cause}"), hint));
            }
        },
        Form::Link(_, kinds) => link(string(given)?, kinds)?.as_str().into(),
        Form::Links(_, kinds) => each(&|name| Ok(link(name, kinds)?.to_string()))?.into(),
        Form::Paths => each(&to_path)?.into(),
        Form::Sources => each(&|source| source_of(view, source))?.into(),
        Form::Pins => serde_json::json!(existing(pins(view, &each(&to_path)?)?)?),
        Form::Values if !given.is_object() => {
            return Err(Error::refused("it is not an object", "give a JSON object"));
        }
        Form::Values | Form::Data => given.clone(),
    })
}

fn choice(given: &str, choices: &[&'static str]) -> Result<String> {
    if choices.contains(&given) {
        return Ok(given.into());
    }
    let message = format!("`{}` is not one of its values", text::line(given, 40));
    Err(Error::refused(message, choose_from(given, choices.iter().copied())))
}

fn string(value: &Value) -> Result<&str> {
    let hint = "give it as a JSON string, in quotes";
    let wrong = || format!("{} is not text", text::line(&value.to_string(), 40));
    value.as_str().ok_or_else(|| Error::refused(wrong(), hint))
}

/// Checks a text. It is stored exactly as given.
pub(super) fn prose(text: &str) -> Result<String> {
    if text.trim().is_empty() {
        return Err(Error::refused("it is empty", "give some text"));
    }
    if text.len() > MAX_TEXT_BYTES {
        let message = format!("it has {} bytes, and the limit is {MAX_TEXT_BYTES}", text.len());
        return Err(Error::refused(message, "put long content in a file, and pin or cite that"));
    }
    Ok(text.to_owned())
}

/// Reads a duration: a number of seconds, or text such as `5m` or `1h 30m`.
pub fn seconds(given: &str) -> Result<u64> {
    let spelled = || {
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let duration = given.trim().parse::<jiff::Span>().ok()?.to_duration(days).ok()?;
        u64::try_from(duration.as_secs()).ok()
    };
    let seconds = given.trim().parse().ok().or_else(spelled);
    seconds.filter(|seconds| (1..=MAX_SECONDS).contains(seconds)).ok_or_else(|| {
        let message = format!("`{}` is not a time from a second to a year", text::line(given, 40));
        Error::refused(message, "write it as 90, 90s, 5m or 2h")
    })
}

pub(super) fn path(root: &std::path::Path, caller: &Caller, given: &str) -> Result<String> {
    let path = relative(root, caller.folder.as_deref().unwrap_or(root), given)?;
    if caller.confined && leads_outside(root, &path) {
        let message = format!("{path} is a link that leads out of the workspace");
        return Err(Error::refused(message, "name it with the `warrant` command in your shell"));
    }
    Ok(path)
}

fn source_of(view: &View<'_, '_>, given: &str) -> Result<String> {
    let scheme = given.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    if matches!(
        scheme.as_deref(),
        Some("http" | "https" | "ftp" | "doi" | "arxiv" | "isbn" | "urn")
    ) {
        return prose(given);
    }
    let path = path(view.root, view.caller, given)?;
    expect_present(view.root, &path).map(|()| path)
}

pub(super) fn expect_present(root: &std::path::Path, path: &str) -> Result<()> {
    if root.join(path).exists() { Ok(()) } else { Err(no_such_file(path)) }
}

/// Pins paths as they are now, also those where nothing is.
pub(super) fn pins(view: &View<'_, '_>, paths: &[String]) -> Result<Vec<Pin>> {
    let pinned = view.survey.borrow_mut().pin(view.graph.0, paths)?;
    Ok(pinned.into_iter().map(|(pin, _)| pin).collect())
}

pub(super) fn existing(pins: Vec<Pin>) -> Result<Vec<Pin>> {
    match pins.iter().find(|pin| pin.sha256.is_none()) {
        Some(missing) => Err(no_such_file(&missing.path)),
        None => Ok(pins),
    }
}

fn no_such_file(path: &str) -> Error {
    Error::refused(format!("{path} does not exist in the workspace"), "check the path's spelling")
}
