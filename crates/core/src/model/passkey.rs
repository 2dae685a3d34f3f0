//! A passkey's assertion as an SSHSIG, in the WebAuthn form that OpenSSH defines and verifies.
//!
//! A passkey is then an ordinary key, of the type for security keys, with its site as the application.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};
use p256::pkcs8::DecodePublicKey;
use sha2::{Digest, Sha256};
use ssh_key::public::{KeyData, SkEcdsaSha2NistP256};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, PublicKey, SshSig};

use super::NAMESPACE;

const ALGORITHM: &[u8] = b"webauthn-sk-ecdsa-sha2-nistp256@openssh.com";
const MAGIC: &[u8] = b"SSHSIG\0\0\0\x01";
/// The flags that say that the user was present, and was verified.
const VERIFIED: u8 = 0b101;

/// What `navigator.credentials.get` answers.
#[derive(Clone, Debug)]
pub struct Assertion {
    pub authenticator_data: Vec<u8>,
    pub client_data: Vec<u8>,
    /// In DER.
    pub signature: Vec<u8>,
}

/// Returns a new passkey's public key, which a browser gives in DER, as OpenSSH writes it.
pub fn passkey(site: &str, der: &[u8]) -> Option<String> {
    let point = VerifyingKey::from_public_key_der(der).ok()?.to_sec1_point(false);
    Some(PublicKey::from(KeyData::from(SkEcdsaSha2NistP256::new(point, site))).to_string())
}

/// Returns the site of a key that is a passkey. `ssh-keygen` starts each application with `ssh:`.
pub(crate) fn site_of(key: &PublicKey) -> Option<&str> {
    Some(key.key_data().sk_ecdsa_p256()?.application()).filter(|site| !site.starts_with("ssh:"))
}

/// Returns the challenge by which a passkey signs a statement, in base64url.
pub fn challenge(statement: &str) -> String {
    let data = SshSig::signed_data(NAMESPACE, HashAlg::Sha512, statement.as_bytes());
    BASE64_URL_SAFE_NO_PAD.encode(data.unwrap_or_default())
}

impl Assertion {
    /// Returns it as an armoured signature, if it is a key's verified signature over a statement.
    pub fn armoured(&self, public: &str, statement: &str) -> Option<String> {
        let key = PublicKey::from_openssh(public).ok()?;
        let client: serde_json::Value = serde_json::from_slice(&self.client_data).ok()?;
        let numbers =
            ssh_key::Signature::try_from(Signature::from_der(&self.signature).ok()?).ok()?;
        let (state, extensions) = self.authenticator_data.get(32..)?.split_at_checked(5)?;
        let inner = [
            &strings(&[ALGORITHM, numbers.as_bytes()]),
            state,
            &strings(&[client["origin"].as_str()?.as_bytes(), &self.client_data, extensions]),
        ];
        let outer = strings(&[
            &key.to_bytes().ok()?,
            NAMESPACE.as_bytes(),
            b"",
            b"sha512",
            &inner.concat(),
        ]);
        let text = BASE64_STANDARD.encode([MAGIC, &outer].concat());
        let lines: Vec<_> = text.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
        let armoured = format!(
            "-----BEGIN SSH SIGNATURE-----\n{}\n-----END SSH SIGNATURE-----\n",
            lines.join("\n")
        );
        signer(&armoured, statement).map(|_| armoured)
    }
}

/// Returns the passkey that signed a statement, on its own site and with its user verified.
pub(super) fn signer(armoured: &str, statement: &str) -> Option<PublicKey> {
    let text: String = armoured.lines().filter(|line| !line.starts_with('-')).collect();
    let blob = BASE64_STANDARD.decode(text).ok()?;
    let ([key, _, _, _, inner], []) = take(blob.strip_prefix(MAGIC)?)? else { return None };
    let ([ALGORITHM, numbers], rest) = take(inner)? else { return None };
    let (state, rest) = rest.split_at_checked(5)?;
    let ([origin, client, extensions], []) = take(rest)? else { return None };
    let (key, origin) = (PublicKey::from_bytes(key).ok()?, str::from_utf8(origin).ok()?);
    let site = site_of(&key)?;
    // WebAuthn fixes the order of these members, so that a verifier need not parse them.
    let start = format!(
        r#"{{"type":"webauthn.get","challenge":"{}","origin":"{origin}""#,
        challenge(statement)
    );
    let is_asked = client
        .strip_prefix(start.as_bytes())
        .is_some_and(|rest| !rest.starts_with(br#","crossOrigin":true"#));
    let is_at_home = origin.split_once("://")?.1.split(':').next() == Some(site);
    let numbers =
        ssh_key::Signature::new(Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 }, numbers).ok()?;
    let signed = [&Sha256::digest(site)[..], state, extensions, &Sha256::digest(client)].concat();
    let verifier =
        VerifyingKey::from_sec1_point(key.key_data().sk_ecdsa_p256()?.ec_point()).ok()?;
    verifier.verify(&signed, &Signature::try_from(numbers).ok()?).ok()?;
    (is_asked && is_at_home && state[0] & VERIFIED == VERIFIED).then_some(key)
}

/// Returns SSH strings, each after its length.
fn strings(parts: &[&[u8]]) -> Vec<u8> {
    let string = |part: &&[u8]| {
        [&u32::try_from(part.len()).unwrap_or_default().to_be_bytes(), *part].concat()
    };
    parts.iter().flat_map(string).collect()
}

/// Returns the first SSH strings, and what follows them.
fn take<const N: usize>(mut bytes: &[u8]) -> Option<([&[u8]; N], &[u8])> {
    let mut parts = [&[][..]; N];
    for part in &mut parts {
        let (length, rest) = bytes.split_first_chunk()?;
        (*part, bytes) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    }
    Some((parts, bytes))
}
