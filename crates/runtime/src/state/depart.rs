//! Moving a run to a peer. It stops here before its token exists anywhere else, and goes on here
//! only on the peer's signed word that it never will there.

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, RequestBuilder};
use serde_json::{Value, json};
use warrant_aaif::handoff;
use warrant_aaif::migration::{Receipt, Token};
use warrant_document::{MAX_BYTES, quote};
use warrant_models::Web;

use crate::operator::Settings;
use crate::record::{Ending, Fact};
use crate::text::{cause, clip};
use crate::{Error, Journal, Report, Result, Runtime, Status, Transfer, web};

const STAYED: &str =
    "the run is still here; move it again, or go on with it by `warrant agent resume`";
const PATIENCE: Duration = Duration::from_mins(2);

impl Report {
    pub(crate) fn is_elsewhere(&self) -> Error {
        let (name, peer) =
            (self.name(), self.transfer.as_ref().map_or("a peer", |transfer| &transfer.peer));
        match self.status {
            Status::Moved => {
                Error::new(format!("run {name} has moved to {peer}"), "go on with it there")
            }
            _ => Error::new(
                format!("run {name} is on its way to {peer}"),
                format!("`warrant agent settle {name}` finds out whether it has arrived"),
            ),
        }
    }
}

impl Runtime {
    pub fn expect_peer(&self, name: &str) -> Result<()> {
        self.settings.peer(name)?.key(name).map(drop)
    }

    /// Stops a run here, and has `keep` store its state, with a token that is good for so many seconds.
    pub async fn migrate_by_file(
        &self,
        journal: &mut Journal,
        peer: &str,
        seconds: i64,
        keep: impl FnOnce(&Value) -> io::Result<()>,
    ) -> Result<Report> {
        let state = self.depart(journal, peer, seconds).await?;
        if let Err(error) = keep(&state) {
            self.conclude(journal, false).await?;
            return Err(Error::new(format!("cannot write the state: {error}"), STAYED));
        }
        Ok(journal.report())
    }

    /// Streams a run to a peer's server. If the peer does not take it, it can go on here.
    pub async fn migrate_by_stream(
        &self,
        journal: &mut Journal,
        peer: &str,
        seconds: i64,
    ) -> Result<Report> {
        let request = self.ask_peer(peer, "handoff")?.header(CONTENT_TYPE, handoff::MEDIA_TYPE);
        let state = self.depart(journal, peer, seconds).await?;
        let why = match request.body(handoff::write(state)).send().await {
            Err(error) if error.is_connect() => {
                self.conclude(journal, false).await?;
                let why = Some(cause(&error)).filter(|why| !why.contains("CaUsedAsEndEntity"));
                let why =
                    why.unwrap_or("its certificate is an authority's, and lacks `CA:FALSE`".into());
                return Err(Error::new(format!("cannot reach {peer}: {why}"), STAYED));
            }
            // This answer comes before anything is read, so the token has gone to no one who could use it.
            Ok(reply) if matches!(reply.status().as_u16(), 401 | 403) => {
                self.conclude(journal, false).await?;
                return Err(Error::new(
                    format!("{peer} refused it: {}", said(reply).await),
                    STAYED,
                ));
            }
            Ok(reply) => said(reply).await,
            Err(error) => cause(&error),
        };
        let report = self.settle(journal, None).await?;
        match report.status {
            Status::Moved => Ok(report),
            _ => Err(Error::new(self.scrubbed(format!("{peer} did not take it: {why}")), STAYED)),
        }
    }

    async fn depart(&self, journal: &mut Journal, name: &str, seconds: i64) -> Result<Value> {
        let (peer, report) = (self.settings.peer(name)?, journal.report());
        let crew = self.prepare(journal.opening.bundle.clone(), journal.options())?;
        let refusal = match report.status {
            Status::Completed | Status::Cancelled => {
                Some((format!("it is {}", report.status), "start another there".into()))
            }
            _ if report.work.is_some() => {
                Some(("it holds a job of this workspace".into(), "run `warrant work` there".into()))
            }
            _ if !crew.stays_in(&peer.regions) => Some((
                format!("{name} is not known to be in the run's region"),
                format!("if it is, set `regions` under [peers.{name}] in {}", Settings::FILE),
            )),
            _ if report.waits.iter().any(|wait| wait.request.is_some())
                && !self.is_unanswered(&report).await =>
            {
                Some((
                    "a request of it has been answered, or has run out".into(),
                    "resume it first".into(),
                ))
            }
            _ => None,
        };
        refusal.map_or(Ok(()), |(why, hint): (String, String)| {
            Err(Error::new(format!("run {} cannot move: {why}", report.name()), hint))
        })?;
        let mut state = self.capture(journal, &crew).await?;
        (state["status"], state["provenance"]["target_platform"]) =
            ("migrating".into(), name.into());
        let (key, now) = (peer.key(name)?, Timestamp::now().as_second());
        let token = Token::issue(&mut state, self.key()?, &key, now, seconds)?;
        if format!("{state:#}").len() >= MAX_BYTES {
            return Err(Error::new("its state is larger than 16 MiB", "let it finish here"));
        }
        let transfer = Transfer {
            id: token.jti,
            peer: name.into(),
            key: key.to_string(),
            expires: Timestamp::from_second(token.exp).unwrap_or_default(),
            was_served: journal.is_served(),
        };
        self.note(journal, Status::Migrating, transfer).await?;
        // The peer asks anew, and so does this machine if the run stays.
        self.withdraw(journal.requests(), "its run is moving").await;
        Ok(state)
    }

    async fn note(&self, journal: &mut Journal, status: Status, transfer: Transfer) -> Result<()> {
        let event = || json!({"event": "transfer", "status": status, "state": transfer.id, "peer": transfer.peer});
        self.witness(journal.opening.care, Some(journal.id()), event)?;
        let transfer = Some(transfer).filter(|_| status != Status::Paused);
        journal.append_past(
            Fact::Stopped(Box::new(Ending { transfer, ..Ending::of(status) })),
            &self.secrets,
        )?;
        journal.sync().await?;
        self.sync_audit(journal.opening.care).await
    }

    /// Ends a transfer by the peer's receipt, which is asked for if it is not given.
    pub async fn settle(&self, journal: &mut Journal, receipt: Option<&str>) -> Result<Report> {
        let (name, transfer) = (journal.report().name().to_owned(), journal.transfer()?);
        let by_hand = |why: String| {
            let hint = format!(
                "run `warrant agent receipt {}` there, and give what it prints to `warrant agent settle {name} --receipt`",
                transfer.id
            );
            Error::new(
                self.scrubbed(format!(
                    "it is not known whether {} has run {name}: {why}",
                    transfer.peer
                )),
                hint,
            )
        };
        let asked = async {
            let request =
                self.ask_peer(&transfer.peer, "receipt").map_err(|error| error.message)?;
            let request = request
                .header(CONTENT_TYPE, "application/json")
                .body(json!({"transfer": transfer.id}).to_string());
            let reply = request.send().await.map_err(|error| cause(&error))?;
            let answer = answer_in(reply).await;
            answer["receipt"].as_str().map(str::to_owned).ok_or_else(|| refusal_in(&answer))
        };
        let text = match receipt {
            Some(text) => text.to_owned(),
            None => asked.await.map_err(by_hand)?,
        };
        let taken = Receipt::read(&text, &transfer.id, &transfer.key.parse()?);
        self.conclude(
            journal,
            taken.ok_or_else(|| by_hand("that is not its receipt for this transfer".into()))?,
        )
        .await
    }

    /// Takes a run back with no receipt, on the operator's word that the peer never ran it.
    pub async fn reclaim(&self, journal: &mut Journal) -> Result<Report> {
        let expires = journal.transfer()?.expires;
        if Timestamp::now() < expires {
            return Err(Error::new(
                format!("its token is good until {expires}"),
                "wait, or get a receipt",
            ));
        }
        self.conclude(journal, false).await
    }

    async fn conclude(&self, journal: &mut Journal, is_taken: bool) -> Result<Report> {
        let transfer = journal.transfer()?;
        let was_served = transfer.was_served;
        self.note(journal, if is_taken { Status::Moved } else { Status::Paused }, transfer).await?;
        if was_served && !is_taken {
            self.enqueue(journal).await?;
        }
        Ok(journal.report())
    }

    fn ask_peer(&self, name: &str, route: &str) -> Result<RequestBuilder> {
        let peer = self.settings.peer(name)?;
        let unfit = |why: String| {
            Error::new(
                why,
                format!("mend [peers.{name}] in {}, or move it with --file", Settings::FILE),
            )
        };
        let url = peer.url.as_deref().and_then(web::url).filter(|url| url.scheme() == "https");
        let mut url =
            url.ok_or_else(|| unfit(format!("{} has no https:// address", quote(name))))?;
        url.set_path(&format!("/api/{route}"));
        let mut builder = Web::builder(&url).timeout(PATIENCE);
        if let Some(file) = &peer.ca {
            let read =
                std::fs::read(self.machine.config.join(file)).map_err(|error| error.to_string());
            let roots = read.and_then(|bytes| {
                Certificate::from_pem_bundle(&bytes).map_err(|error| cause(&error))
            });
            builder = builder.tls_certs_only(
                roots.map_err(|why| unfit(format!("cannot use {}: {why}", file.display())))?,
            );
        }
        let token = self.setting(
            peer.token.as_ref().ok_or_else(|| unfit(format!("{} has no `token`", quote(name))))?,
        )?;
        Ok(builder.build().map_err(|error| unfit(cause(&error)))?.post(url).bearer_auth(token))
    }
}

impl Journal {
    fn transfer(&self) -> Result<Transfer> {
        let report = self.report();
        let transfer = report.transfer.clone().filter(|_| report.status == Status::Migrating);
        transfer.ok_or_else(|| {
            Error::new(
                format!("run {} is {}", report.name(), report.status),
                "there is nothing to settle",
            )
        })
    }
}

fn refusal_in(answer: &Value) -> String {
    let parts: Vec<_> = ["error", "hint"].iter().filter_map(|key| answer[key].as_str()).collect();
    if parts.is_empty() { "it gave no reason".into() } else { clip(&parts.join("; "), 1000).into() }
}

async fn answer_in(reply: reqwest::Response) -> Value {
    let (body, _) = crate::web::body_of(reply, 1 << 20).await.unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}

async fn said(reply: reqwest::Response) -> String {
    refusal_in(&answer_in(reply).await)
}
