//! A task's first message: its context, what it remembers, and its input.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use warrant_aaif::model::{Context, ContextType, each};
use warrant_document::quote;

use super::{Flow, Stop, Task, seconds};
use crate::needs::within;
use crate::operator::Grant;
use crate::text::{digest, plain, untrusted, word};
use crate::{Error, Result, web};

/// The most that one piece of context may hold.
const MAX_BYTES: usize = 1 << 20;
const COMMAND_TIME: Duration = Duration::from_mins(2);

/// Where a piece of context comes from.
pub(crate) enum Source {
    File(PathBuf),
    Url(Url),
    Command(String),
    /// A schema that is only named.
    Name,
}

impl crate::Crew {
    /// Returns the files that its agents take as context.
    pub fn context_files(&self) -> impl Iterator<Item = PathBuf> {
        self.agents.iter().flat_map(|agent| {
            each(&agent.context).filter_map(|context| {
                match Source::of(context, &agent.grant, agent.folder.as_deref()) {
                    Ok(Source::File(file)) => Some(file),
                    _ => None,
                }
            })
        })
    }
}

impl Source {
    pub fn of(context: &Context, grant: &Grant, folder: Option<&Path>) -> Result<Self> {
        let name = context.label.as_ref().unwrap_or(&context.value);
        if let Some(bound) = grant.bound("context", name).or(grant.bound("context", &context.value))
        {
            return Ok(web::url(bound).map_or(Self::Command(bound.clone()), Self::Url));
        }
        let url =
            web::url(&context.value).map(|url| grant.expect_host(&url).map(|()| Self::Url(url)));
        let file = || grant.expect_file(folder, &context.value).map(Self::File);
        match context.r#type {
            ContextType::File => file(),
            ContextType::Url => url.unwrap_or_else(|| {
                Err(Error::new(
                    format!("{} is no HTTP or HTTPS address", quote(&context.value)),
                    "",
                ))
            }),
            ContextType::Dataset => {
                let option =
                    format!("--bind {}", word(&format!("context:{}=COMMAND", context.value)));
                Err(Error::new(
                    format!("the dataset {} is not bound", quote(&context.value)),
                    option,
                ))
            }
            ContextType::SchemaRef | ContextType::Text => {
                Ok(url.unwrap_or_else(file).unwrap_or(Self::Name))
            }
        }
    }
}

/// A message, and when each piece of context in it was fetched, with its hash.
#[derive(Serialize, Deserialize)]
struct Told {
    text: String,
    fetched: Fetched,
}

pub(super) type Fetched = Vec<(usize, Timestamp, String)>;

impl Task<'_> {
    pub async fn opening(&self, notes: Vec<String>) -> Flow<(String, Fetched)> {
        let tell = async {
            let (mut parts, mut fetched) = (Vec::new(), Vec::new());
            for (index, context) in
                each(&self.agent.context).enumerate().filter(|(_, c)| c.r#type != ContextType::Text)
            {
                let text = self.context(context).await?;
                fetched
                    .extend(lifetime(context).map(|_| (index, Timestamp::now(), digest(&[&text]))));
                parts.push(text);
            }
            parts.extend(self.remembered().await?);
            let input = plain(&self.brief.input);
            parts.extend(self.brief.notes.clone());
            parts.push(if input.trim().is_empty() {
                "Work towards your goal.".into()
            } else {
                input.into()
            });
            parts.extend(
                self.run.journal.opening.prior.story.clone().filter(|_| self.above.is_none()),
            );
            parts.extend(notes);
            self.screen("opening", "its input or context", || parts.join("\n"))?;
            Ok(Told { text: self.run.runtime.scrubbed(parts.join("\n\n")), fetched })
        };
        self.step("opening", tell).await.map(|told| (told.text, told.fetched))
    }

    /// Fetches again what has outlived its `refresh_ttl_seconds`, and returns whatever has changed.
    pub async fn refreshed(&self, turn: &str, fetched: &mut Fetched) -> Flow<Option<String>> {
        let context = |index: usize| each(&self.agent.context).nth(index);
        let is_old = |&(index, at, _): &(usize, Timestamp, String)| {
            context(index)
                .and_then(lifetime)
                .is_some_and(|time| at.duration_until(Timestamp::now()).unsigned_abs() >= time)
        };
        let name = format!("{turn}:context");
        let is_due = fetched.iter().any(is_old) && self.trace(turn).attempts == 0;
        if !is_due && self.recorded::<Told>(&name).is_none() {
            return Ok(None);
        }
        let tell = async {
            let mut told = Told { text: String::new(), fetched: fetched.clone() };
            for piece in told.fetched.iter_mut().filter(|piece| is_old(piece)) {
                let Some(context) = context(piece.0) else { continue };
                let text = self.run.runtime.scrubbed(self.context(context).await?);
                piece.1 = Timestamp::now();
                if std::mem::replace(&mut piece.2, digest(&[&text])) != piece.2 {
                    told.text.extend(["This has changed:\n", &text, "\n"]);
                }
            }
            self.screen(&name, "its context", || told.text.clone()).map(|()| told)
        };
        let told = self.step(&name, tell).await?;
        *fetched = told.fetched;
        Ok(Some(told.text).filter(|text| !text.is_empty()))
    }

    async fn context(&self, context: &Context) -> Flow<String> {
        let name = context.label.as_ref().unwrap_or(&context.value);
        let text = self.until(self.read(context)).await?.map_err(|error| {
            let error = within(&format!("the context {}", quote(name)), error);
            Stop::because("context")(self.run.runtime.with_advice(error, &self.agent.source))
        })?;
        let about = context.description.as_ref().map(|about| format!("{about}\n"));
        Ok(about.unwrap_or_default() + &untrusted(name, &text))
    }

    async fn read(&self, context: &Context) -> Result<String> {
        let (runtime, grant) = (self.run.runtime, &self.agent.grant);
        let unread = |why: String| Error::new(why, "");
        match Source::of(context, grant, self.agent.folder.as_deref())? {
            Source::Name => Ok(format!("The schema {}", context.value)),
            Source::File(path) if path.exists() && !path.is_file() => {
                Err(unread(format!("{} is not a plain file", path.display())))
            }
            Source::File(path) => warrant_document::read_text(&path, MAX_BYTES as u64 >> 20)
                .map_err(|error| unread(error.to_string())),
            Source::Command(line) => {
                match runtime.shell(&line, &[], &context.value, COMMAND_TIME).await {
                    Ok(ended) if ended.is_cut => {
                        Err(unread("its command printed more than 256 KiB".into()))
                    }
                    Ok(ended) if ended.code == Some(0) => Ok(ended.stdout),
                    ended => Err(unread(
                        ended.map_or_else(|error| error.to_string(), |ended| ended.said()),
                    )),
                }
            }
            Source::Url(url) => {
                let key = ["context", &self.agent.identity, url.as_str()];
                let Some(time) = lifetime(context).filter(|_| self.may_cache()) else {
                    return Ok(web::fetch(&runtime.web, grant, &url, MAX_BYTES).await?.text());
                };
                if let Some(text) = runtime.stashed(&key).await {
                    return Ok(text);
                }
                let text = web::fetch(&runtime.web, grant, &url, MAX_BYTES).await?.text();
                runtime.stash(&key, text.clone(), time).await;
                Ok(text)
            }
        }
    }
}

fn lifetime(context: &Context) -> Option<Duration> {
    context.refresh_ttl_seconds.as_ref().map(seconds).filter(|time| !time.is_zero())
}
