//! Signing with a passkey, in two calls that say the same. The first gets a challenge, and the
//! second brings the authenticator's answer. Nothing is kept between them: the statement is made
//! anew, so an answer fits only if nothing has changed.

use std::cell::Cell;
use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::{Extension, Json};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use warrant_core::model::{self, Assertion, Standing, Verdict, challenge, fresh_salt};
use warrant_core::ops::{Decide, Enrol, Keyring, Keys, Passkey, Receipt, Review, Revoke, Signer};
use warrant_core::{Error, Result, Workspace};

use crate::reply::Problem;
use crate::tokens::SESSION;
use crate::{Bearer, Desk};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ceremony {
    act: Act,
    answer: Option<Answer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Act {
    /// `seen` is the digest of the packet on the page.
    Decide {
        id: String,
        seen: String,
        verdict: Verdict,
        option: Option<String>,
        why: Option<String>,
    },
    /// Enrols a passkey that the browser has just made.
    Create {
        name: String,
        credential: String,
        der: Bytes,
    },
    Enrol {
        name: String,
        public: String,
    },
    Revoke {
        key: String,
        why: String,
        #[serde(default)]
        keep_all: bool,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    salt: String,
    credential: String,
    authenticator_data: Bytes,
    client_data: Bytes,
    signature: Bytes,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Bytes(Vec<u8>);

impl TryFrom<String> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_URL_SAFE_NO_PAD.decode(text).map(Self)
    }
}

#[derive(Default, Serialize)]
pub struct Step {
    signed: Option<Receipt>,
    challenge: Option<String>,
    salt: String,
    /// The passkeys that may answer.
    credentials: Vec<String>,
    /// What the human should know before signing.
    warning: Option<String>,
    /// The line that enrols a new key from a terminal.
    command: Option<String>,
}

/// A passkey in a browser. Asked for a signature that it has not given, it notes the challenge.
struct Remote<'a> {
    public: &'a str,
    salt: &'a str,
    assertion: Option<Assertion>,
    asked: Cell<Option<String>>,
}

impl Signer for Remote<'_> {
    fn public(&self) -> String {
        self.public.into()
    }

    fn is_protected(&self) -> bool {
        true
    }

    fn salt(&self) -> String {
        self.salt.into()
    }

    fn sign(&self, text: &str) -> Result<String> {
        let challenge = challenge(text);
        let answers =
            |given: &&Assertion| String::from_utf8_lossy(&given.client_data).contains(&challenge);
        let given = self.assertion.as_ref().filter(answers);
        self.asked.set(given.is_none().then_some(challenge));
        given.and_then(|given| given.armoured(self.public, text)).ok_or_else(|| {
            Error::refused(
                "that is no signature by this passkey, with you verified",
                "nothing was signed; unlock it with its PIN, a fingerprint or your face",
            )
        })
    }
}

/// Returns the enrolled passkeys that can sign at a site.
pub fn usable(keys: &Keyring, site: &str) -> Vec<Passkey> {
    let enrolled = keys.keys.iter().filter(|key| key.record.standing == Standing::Enrolled);
    enrolled.filter_map(|key| key.passkey.clone()).filter(|passkey| passkey.site == site).collect()
}

pub async fn answer(
    State(desk): State<Arc<Desk>>,
    Extension(bearer): Extension<Bearer>,
    body: Result<Json<Ceremony>, JsonRejection>,
) -> Result<Json<Step>, Problem> {
    bearer.expect_writes().map_err(Problem::forbidden)?;
    let Json(ceremony) = body?;
    let is_owner = bearer.name == SESSION;
    Ok(Json(
        desk.serve(bearer, move |workspace, desk| ceremony.advance(workspace, desk, is_owner))
            .await?,
    ))
}

impl Ceremony {
    /// Only whoever started the server can make the root, and only they have one remembered.
    fn advance(self, workspace: &mut Workspace, desk: &Desk, is_owner: bool) -> Result<Step> {
        let (act, keys) = (self.act.with_public_key(&desk.site)?, workspace.run(Keys)?);
        let (mut passkeys, mut step) = (usable(&keys, &desk.site), Step::default());
        if let Act::Enrol { name, public } = &act {
            passkeys.extend(Passkey::of(public).filter(|_| keys.root.is_none()));
            step.command =
                shlex::try_join(["warrant", "key", "add", public.trim(), "--name", name]).ok();
        }
        if keys.root.is_none() && !is_owner {
            return Err(Error::refused(
                "a named token cannot enrol the first key",
                "open the address that `warrant serve` printed",
            ));
        }
        let chosen = passkeys.iter().find(|key| {
            self.answer.as_ref().is_none_or(|answer| answer.credential == key.credential)
        });
        let chosen = match (chosen, &self.answer, &step.command) {
            (Some(chosen), ..) => chosen,
            (None, None, Some(_)) => return Ok(step),
            _ => {
                return Err(Error::refused(
                    "that passkey is not enrolled here",
                    "add one on the page of keys, or sign in a terminal",
                ));
            }
        };
        step.credentials = passkeys.iter().map(|key| key.credential.clone()).collect();
        step.salt = self.answer.as_ref().map_or_else(fresh_salt, |answer| answer.salt.clone());
        let assertion = self.answer.map(|given| Assertion {
            authenticator_data: given.authenticator_data.0,
            client_data: given.client_data.0,
            signature: given.signature.0,
        });
        let signer =
            Remote { public: &chosen.public, salt: &step.salt, assertion, asked: Cell::default() };
        let warning = Cell::new(None);
        let outcome = act.run(workspace, &signer, &|effect| {
            warning.set(Some(format!("You are about to revoke it: {effect}.")))
        });
        if let Some(challenge) = signer.asked.take() {
            return Ok(Step { challenge: Some(challenge), warning: warning.take(), ..step });
        }
        let signed = Some(outcome?);
        // A key that is enrolled already needs no signature, and says nothing of whom the user trusts.
        signed
            .iter()
            .filter(|receipt| is_owner && receipt.written)
            .try_for_each(|_| (desk.project.remember)(workspace))?;
        Ok(Step { signed, ..Step::default() })
    }
}

impl Act {
    fn with_public_key(self, site: &str) -> Result<Self> {
        let Self::Create { name, credential, der } = self else { return Ok(self) };
        let public = model::passkey(site, &der.0).map(|key| format!("{key} {credential}"));
        let public = public.filter(|line| Passkey::of(line).is_some());
        public.map(|public| Self::Enrol { name, public }).ok_or_else(|| {
            Error::refused("that is no ECDSA P-256 passkey", "use another authenticator")
        })
    }

    fn run(
        self,
        workspace: &mut Workspace,
        signer: &dyn Signer,
        preview: &dyn Fn(&str),
    ) -> Result<Receipt> {
        match self {
            Self::Decide { id, seen, verdict, option, why } => {
                let packet = &workspace.run(Review { id })?;
                if packet.digest() != seen {
                    let message =
                        format!("{} changed while you were reviewing it", packet.subject.name());
                    return Err(Error::refused(message, "nothing was signed; reload the page"));
                }
                let option = option.filter(|_| verdict == Verdict::Approve);
                workspace.run(Decide { packet, verdict, option, why, signer })
            }
            Self::Enrol { name, public } => {
                workspace.run(Enrol { public, name: Some(name), unprotected: false, signer })
            }
            Self::Revoke { key, why, keep_all } => {
                workspace.run(Revoke { key, why, keep: Vec::new(), keep_all, preview, signer })
            }
            Self::Create { .. } => unreachable!("it has become an enrolment"),
        }
    }
}
