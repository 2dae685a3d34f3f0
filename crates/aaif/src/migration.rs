//! The token under which a state moves to another platform, and the receipt that says whether it did.
//! Both are JWTs, signed with Ed25519. Times are seconds since 1970.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::integrity::{self, Checksum, PrivateKey, PublicKey};
use crate::{Error, Result};

/// The most seconds for which a token may be good.
pub const LIFETIME: i64 = 15 * 60;
/// How far an issuer's clock may be ahead.
const SKEW: i64 = 60;
const AGAIN: &str = "take the run back where it came from, and move it again";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    /// These two are fingerprints of keys.
    iss: String,
    aud: String,
    /// The state's id, which names the transfer.
    pub jti: String,
    iat: i64,
    pub exp: i64,
    agent_id: String,
    run_id: Option<String>,
    /// The checksum that the state would have without its token.
    digest: String,
}

fn digest(state: &Value) -> Result<String> {
    let mut bare = state.clone();
    bare["provenance"].as_object_mut().map(|members| members.remove("migration_token"));
    integrity::digest(&bare)
}

fn signed(claims: &impl Serialize, key: &PrivateKey) -> String {
    let key = EncodingKey::from_ed_der(&key.pkcs8());
    jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), claims, &key).expect("claims are JSON")
}

fn opened<T: DeserializeOwned>(text: &str, key: &PublicKey) -> Option<T> {
    let mut rules = Validation::new(Algorithm::EdDSA);
    rules.required_spec_claims.clear();
    // The callers check these, against a time that they are given.
    (rules.validate_exp, rules.validate_aud) = (false, false);
    let key = DecodingKey::from_ed_der(key.bytes());
    Some(jsonwebtoken::decode(text.trim(), &key, &rules).ok()?.claims)
}

impl Token {
    /// Gives a valid state a token for one platform, and then its checksum.
    pub fn issue(
        state: &mut Value,
        from: &PrivateKey,
        to: &PublicKey,
        now: i64,
        seconds: i64,
    ) -> Result<Self> {
        let text = |field: &str| state[field].as_str().map(str::to_owned);
        let token = Self {
            iss: from.public().fingerprint(),
            aud: to.fingerprint(),
            jti: text("state_id").unwrap_or_default(),
            iat: now,
            exp: now + seconds.min(LIFETIME),
            agent_id: text("agent_id").unwrap_or_default(),
            run_id: text("run_id"),
            digest: digest(state)?,
        };
        state["provenance"]["migration_token"] = signed(&token, from).into();
        integrity::seal(state).map(|()| token)
    }

    /// Returns a token that is good here and now, and which of the issuers signed it.
    pub fn read(
        text: &str,
        issuers: &[PublicKey],
        here: &PublicKey,
        now: i64,
    ) -> Result<(Self, usize)> {
        let found = issuers.iter().zip(0..).find_map(|(key, n)| Some((opened(text, key)?, n)));
        let (token, issuer): (Self, _) = found.ok_or_else(|| {
            let hint = "add its source under [peers] in agents.toml, if you trust it";
            Error::new("no peer signed its migration token, or that has been changed", hint)
        })?;
        let (fault, hint) = match () {
            () if token.aud != here.fingerprint() => ("is for another platform", AGAIN),
            () if token.exp.saturating_sub(token.iat) > LIFETIME => {
                ("is good for more than 15 minutes", AGAIN)
            }
            () if token.iat > now + SKEW => ("is dated in the future", "set both clocks"),
            () if token.exp <= now => ("has expired", AGAIN),
            () => return Ok((token, issuer)),
        };
        Err(Error::new(format!("its migration token {fault}"), hint))
    }

    /// Refuses any state but the one that it was issued for.
    pub fn expect_of(&self, state: &Value) -> Result<()> {
        let is_same = integrity::checksum_of(state)? == Checksum::Matches
            && state["state_id"] == self.jti
            && state["agent_id"] == self.agent_id
            && state["run_id"].as_str() == self.run_id.as_deref()
            && digest(state)? == self.digest;
        let changed = || Error::new("the state has changed since its token was issued", AGAIN);
        is_same.then_some(()).ok_or_else(changed)
    }
}

/// A platform's word that it has taken a transfer, or that it never will.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub jti: String,
    pub taken: bool,
}

impl Receipt {
    pub fn sign(&self, key: &PrivateKey) -> String {
        signed(self, key)
    }

    /// Returns whether this transfer was taken, if the text is that platform's word on it.
    pub fn read(text: &str, transfer: &str, from: &PublicKey) -> Option<bool> {
        opened(text, from).filter(|own: &Self| own.jti == transfer).map(|own| own.taken)
    }
}
