//! Giving a request its secret, where that host may have it.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Request, Url};
use serde_json::Value;
use tokio::time::Instant;
use warrant_aaif::model::{self, Auth, AuthType, each};

use super::http::form;
use super::vault;
use crate::operator::{Grant, address};
use crate::runtime::Pool;
use crate::text::{clip, digest};
use crate::web::{self, Miss};
use crate::{Error, Result, Runtime};

/// Each access token and each secret from a vault, and until when it is used.
pub(crate) type Tokens = Pool<(String, Instant)>;

#[derive(Clone)]
pub(crate) struct Credential {
    pub auth: Auth,
    /// The parameter of the query that takes an API key, where no header does.
    pub query: Option<String>,
}

impl Credential {
    pub fn of(tool: &model::Tool) -> Option<Self> {
        let auth = tool
            .auth
            .clone()
            .filter(|auth| auth.r#type.is_some_and(|kind| kind != AuthType::None))?;
        Some(Self { auth, query: None })
    }

    /// Returns the name under which its secret is granted. A vault wins over a variable.
    fn name(&self) -> String {
        self.auth
            .vault_ref
            .as_ref()
            .map_or_else(|| self.auth.env_var.clone().unwrap_or_default(), vault::name)
    }

    /// Refuses unless its secret is set, or has a sound place in a vault. That is not asked yet.
    pub fn expect_source(&self, runtime: &Runtime, grant: &Grant) -> Result<()> {
        match &self.auth.vault_ref {
            Some(place) => vault::command(place, grant).map(drop),
            None => self.variable(runtime).map(drop),
        }
    }

    async fn secret(&self, runtime: &Runtime, grant: &Grant) -> Result<String, Miss> {
        let Some(place) = &self.auth.vault_ref else {
            return self.variable(runtime).map_err(Miss::Refused);
        };
        let read = Box::pin(vault::read(runtime, grant, place)).await;
        read.and_then(|secret| self.checked(runtime, secret))
            .map_err(|error| Miss::Unreached(format!("{}; {}", error.message, error.hint)))
    }

    /// Reads its secret from a vault, if it is in one that may be read, as a call would.
    pub async fn probe(&self, runtime: &Runtime, grant: &Grant) -> Result<()> {
        match grant.secrets.iter().any(|granted| granted.variable == self.name()) {
            true => Ok(self.secret(runtime, grant).await.map(drop)?),
            false => Ok(()),
        }
    }

    fn variable(&self, runtime: &Runtime) -> Result<String> {
        let variable = self.name();
        let unset = || Error::new(format!("{variable} is not set"), format!("set {variable}"));
        self.checked(runtime, runtime.secret(&variable).ok_or_else(unset)?)
    }

    fn checked(&self, runtime: &Runtime, secret: String) -> Result<String> {
        let variable = &self.name();
        if matches!(self.auth.r#type, Some(AuthType::Basic | AuthType::Oauth2 | AuthType::AwsSigv4))
        {
            let parts = secret.split_once(':').ok_or_else(|| {
                Error::new(format!("{variable} has no `:`"), "set it to ID:SECRET")
            })?;
            parts
                .1
                .split(':')
                .chain([&*BASE64_STANDARD.encode(&secret)])
                .for_each(|part| runtime.secrets.learn(variable, part));
        }
        Ok(secret)
    }

    fn token_url(&self) -> Result<Option<Url>> {
        let named =
            self.auth.token_url.as_deref().filter(|_| self.auth.r#type == Some(AuthType::Oauth2));
        named
            .map(|text| web::url(text).ok_or_else(|| Error::new("its `token_url` is no URL", "")))
            .transpose()
    }

    /// Refuses unless the secret may go to this host and to the one that issues tokens, and is set.
    pub fn expect_granted(&self, runtime: &Runtime, grant: &Grant, url: &Url) -> Result<()> {
        let issuer = self.token_url()?.filter(|issuer| issuer.origin() != url.origin());
        let refusals = [Some(url), issuer.as_ref()]
            .into_iter()
            .flatten()
            .filter_map(|url| grant.expect_secret(&self.name(), url).err());
        let both = |a: Error, b: Error| {
            Error::new(
                format!("{}, and {}", a.message, b.message),
                format!("{} {}", a.hint, b.hint),
            )
        };
        refusals.reduce(both).map_or_else(|| self.expect_source(runtime, grant), Err)
    }

    /// Returns the header that carries it, for the kinds that need no more than that.
    pub async fn header(
        &self,
        runtime: &Runtime,
        grant: &Grant,
        url: &Url,
    ) -> Result<(HeaderName, HeaderValue), Miss> {
        self.expect_granted(runtime, grant, url).map_err(Miss::Refused)?;
        let secret = self.secret(runtime, grant).await?;
        let (name, value) = match self.auth.r#type {
            Some(AuthType::ApiKey) => (self.auth.header.as_deref().unwrap_or("X-API-Key"), secret),
            Some(AuthType::Basic) => {
                (AUTHORIZATION.as_str(), format!("Basic {}", BASE64_STANDARD.encode(secret)))
            }
            Some(AuthType::Oauth2) => (
                AUTHORIZATION.as_str(),
                format!("Bearer {}", Box::pin(self.token(runtime, grant, &secret)).await?),
            ),
            Some(AuthType::AwsSigv4) => {
                return Err(Miss::Unreached("SigV4 signs only HTTP and OpenAPI tools".into()));
            }
            _ => (AUTHORIZATION.as_str(), format!("Bearer {secret}")),
        };
        header(name, &value)
    }

    pub async fn sign(
        &self,
        runtime: &Runtime,
        grant: &Grant,
        request: &mut Request,
    ) -> Result<(), Miss> {
        self.expect_granted(runtime, grant, request.url()).map_err(Miss::Refused)?;
        let secret = || self.secret(runtime, grant);
        let headers = match (self.auth.r#type, &self.query) {
            (Some(AuthType::AwsSigv4), _) => {
                self.aws(runtime, &secret().await?, request).map_err(Miss::Unreached)?
            }
            (Some(AuthType::ApiKey), Some(name)) => {
                request.url_mut().query_pairs_mut().append_pair(name, &secret().await?);
                Vec::new()
            }
            _ => vec![self.header(runtime, grant, request.url()).await?],
        };
        headers.into_iter().for_each(|(name, value)| _ = request.headers_mut().insert(name, value));
        Ok(())
    }

    /// Returns an access token, by OAuth's grant of client credentials.
    async fn token(&self, runtime: &Runtime, grant: &Grant, secret: &str) -> Result<String, Miss> {
        let issuer = self
            .token_url()
            .map_err(Miss::Refused)?
            .ok_or(Miss::Unreached("it has no `token_url`".into()))?;
        let scope = each(&self.auth.scopes).map(String::as_str).collect::<Vec<_>>().join(" ");
        let ask = async {
            let mut request = Request::new(Method::POST, issuer.clone());
            let fields = [("grant_type", "client_credentials"), ("scope", &scope)];
            *request.body_mut() =
                Some(form(fields.into_iter().filter(|field| !field.1.is_empty())).into());
            request.headers_mut().insert(
                CONTENT_TYPE,
                HeaderValue::from_static("application/x-www-form-urlencoded"),
            );
            // RFC 6749 has the id and the secret form-encoded before they are joined.
            let pair = BASE64_STANDARD.encode(form(secret.split_once(':')).replacen('=', ":", 1));
            runtime.secrets.learn(&self.name(), &pair);
            let sign = async |hop: &mut Request| {
                grant.expect_secret(&self.name(), hop.url()).map_err(Miss::Refused)?;
                header(AUTHORIZATION.as_str(), &format!("Basic {pair}"))
                    .map(|(name, value)| _ = hop.headers_mut().insert(name, value))
            };
            let reply =
                web::send(&runtime.web, grant, request, 1 << 20, sign).await.map_err(|miss| {
                    match miss {
                        Miss::Lost(why) => Miss::Unreached(why),
                        miss => miss,
                    }
                })?;
            let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
            let token = answer["access_token"]
                .as_str()
                .filter(|_| reply.status.is_success())
                .ok_or_else(|| {
                    Miss::Unreached(format!(
                        "{} gave no token: {} {}",
                        address(&issuer),
                        reply.status,
                        clip(answer["error"].as_str().unwrap_or_default(), 100)
                    ))
                })?;
            runtime.secrets.learn(&self.name(), token);
            let lifetime =
                Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(300).min(86_400));
            Ok((token.to_owned(), Instant::now() + lifetime * 9 / 10))
        };
        Ok(runtime
            .tokens
            .get(
                &digest(&[issuer.as_str(), secret, &scope]),
                |(_, until)| Instant::now() < *until,
                Box::pin(ask),
            )
            .await?
            .0
            .clone())
    }

    /// Signs for AWS. The region and service are `scopes`, or else come from the host's name.
    fn aws(
        &self,
        runtime: &Runtime,
        secret: &str,
        request: &Request,
    ) -> Result<Vec<(HeaderName, HeaderValue)>, String> {
        let labels: Vec<_> = request.url().host_str().unwrap_or_default().split('.').collect();
        let scopes: Vec<_> = each(&self.auth.scopes).map(String::as_str).collect();
        let (region, service) = match (&scopes[..], &labels[..]) {
            ([region, service], _)
            | (_, [.., region, service @ ("es" | "aoss"), "amazonaws", "com"]) => {
                (*region, *service)
            }
            (_, [.., "lambda-url", region, "on", "aws"]) => (*region, "lambda"),
            (_, [.., service, region, "amazonaws", "com"]) if region.contains('-') => {
                (*region, *service)
            }
            (_, [.., service, "amazonaws", "com"]) => ("us-east-1", *service),
            _ => {
                return Err(
                    "its host names no AWS service, so `auth.scopes` must be [REGION, SERVICE]"
                        .into(),
                );
            }
        };
        let mut parts = secret.splitn(3, ':').map(str::to_owned);
        let identity = Credentials::new(
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
            parts.next(),
            None,
            "warrant",
        )
        .into();
        let mut settings = SigningSettings::default();
        if service == "s3" {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let params = SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(service)
            .time(SystemTime::now())
            .settings(settings);
        // A proxy on the way may put its own span there.
        let headers = request
            .headers()
            .iter()
            .filter(|(name, _)| *name != "traceparent")
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(
            request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default(),
        );
        let signable =
            SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)
                .map_err(|e| e.to_string())?;
        let signed = sign(signable, &params.build().map_err(|e| e.to_string())?.into())
            .map_err(|e| runtime.scrubbed(e.to_string()))?;
        signed
            .output()
            .headers()
            .map(|(name, value)| header(name, value).map_err(|miss| Error::from(miss).message))
            .collect()
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Miss> {
    let both = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let (name, mut value) = both.ok_or(Miss::Unreached(
        "its secret, or the name of its header, cannot stand in a header".into(),
    ))?;
    value.set_sensitive(true);
    Ok((name, value))
}
