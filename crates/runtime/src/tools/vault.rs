//! Secrets from vaults, through each maker's own command. No shell reads what a definition wrote.

use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;
use tokio::time::Instant;
use warrant_aaif::model::{Vault, VaultRef};
use warrant_document::quote;

use crate::operator::Grant;
use crate::text::{clip, digest, plain, word};
use crate::{Error, Result, Runtime, shell, web};

/// How long a secret is used before it is read again.
const KEPT: Duration = Duration::from_mins(5);
const PATIENCE: Duration = Duration::from_mins(1);
/// `az` sends the operator's token to whichever host a secret's address names.
const AZURE: [&str; 3] = [".vault.azure.net", ".vault.azure.cn", ".vault.usgovcloudapi.net"];

/// Returns the name under which a secret is granted.
pub(super) fn name(VaultRef { provider, path, key, .. }: &VaultRef) -> String {
    format!("{provider}:{path}{}", key.as_ref().map(|key| format!("#{key}")).unwrap_or_default())
}

/// Returns the program that prints a secret, and its arguments.
pub(super) fn command(secret: &VaultRef, grant: &Grant) -> Result<Vec<String>> {
    let (path, version) =
        (secret.path.as_str(), secret.version.as_deref().filter(|&own| own != "latest"));
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let unfit = |form: &str| Error::new(format!("{} is not of the form {form}", quote(path)), "");
    if !version.is_none_or(is_plain) {
        return Err(Error::new("the version of its secret is no plain name or number", ""));
    }
    // Some of these programs read a file in place of a value that starts with `@` or `file://`.
    let is_bare = !path.is_empty() && !path.starts_with(['-', '@']) && !path.contains("://");
    let (start, rest) = match secret.provider {
        Vault::HashicorpVault if is_bare => (
            "vault read -format=json",
            vec![Some(path.into()), version.map(|own| format!("version={own}"))],
        ),
        Vault::HashicorpVault => return Err(unfit("MOUNT/data/NAME")),
        Vault::AwsSecretsmanager if is_bare => {
            let kind = |own: &str| if uuid::Uuid::parse_str(own).is_ok() { "id" } else { "stage" };
            let region = path
                .strip_prefix("arn:")
                .and_then(|arn| arn.split(':').nth(2))
                .filter(|own| is_plain(own));
            let version = version.map(|own| format!("--version-{}={own}", kind(own)));
            (
                "aws secretsmanager get-secret-value --output=json --query=SecretString",
                vec![
                    Some(format!("--secret-id={path}")),
                    version,
                    region.map(|own| format!("--region={own}")),
                ],
            )
        }
        Vault::AwsSecretsmanager => return Err(unfit("ARN or NAME")),
        Vault::AzureKeyvault => {
            let url = web::url(path).filter(|url| {
                let is_azure = |host: &str| AZURE.iter().any(|end| host.ends_with(end));
                url.scheme() == "https"
                    && url.username().is_empty()
                    && url.host_str().is_some_and(is_azure)
            });
            let url = url.ok_or_else(|| unfit("https://VAULT.vault.azure.net/secrets/NAME"))?;
            let id = format!(
                "--id={}/{}",
                url.as_str().trim_end_matches('/'),
                version.unwrap_or_default()
            );
            (
                "az keyvault secret show --output=json --query=value",
                vec![Some(id.trim_end_matches('/').into())],
            )
        }
        Vault::GcpSecretmanager if is_bare && path.starts_with("projects/") => {
            let (name, written) = path.split_once("/versions/").unwrap_or((path, "latest"));
            (
                "gcloud secrets versions access",
                vec![Some(format!("{name}/versions/{}", version.unwrap_or(written)))],
            )
        }
        Vault::GcpSecretmanager => return Err(unfit("projects/PROJECT/secrets/NAME")),
        Vault::OnePassword if path.starts_with("op://") && version.is_none() => {
            let is_item = path.split('/').count() == 4;
            let field = secret.key.as_ref().filter(|_| is_item).map(|key| format!("/{key}"));
            ("op read --no-newline", vec![Some(format!("{path}{}", field.unwrap_or_default()))])
        }
        Vault::OnePassword => return Err(unfit("op://VAULT/ITEM/FIELD, with no version")),
        Vault::Custom => {
            let unbound = || {
                Error::new(
                    "no custom vault is bound",
                    format!("--bind {}", word("vault:custom=COMMAND")),
                )
            };
            ("sh -c --", vec![Some(grant.bound("vault", "custom").ok_or_else(unbound)?.clone())])
        }
    };
    Ok(start.split(' ').map(Into::into).chain(rest.into_iter().flatten()).collect())
}

/// Returns the secret in what a program printed. An error never quotes that.
fn value(secret: &VaultRef, printed: &str) -> Result<String, String> {
    let json =
        |text: &str| serde_json::from_str::<Value>(text).map_err(|_| "it is not JSON".to_owned());
    let mut key = secret.key.as_deref();
    let whole = match secret.provider {
        Vault::HashicorpVault => {
            let mut data = json(printed)?.get_mut("data").map(Value::take).unwrap_or_default();
            if data["metadata"].is_object() && data.get("data").is_some() {
                data["data"].take()
            } else {
                data
            }
        }
        Vault::AwsSecretsmanager | Vault::AzureKeyvault => json(printed)?,
        Vault::OnePassword => {
            key = key.filter(|_| secret.path.split('/').count() != 4);
            printed.into()
        }
        Vault::GcpSecretmanager | Vault::Custom => printed.into(),
    };
    let found = match (key, whole) {
        (Some(key), whole) => {
            let members = whole.as_str().map_or(Ok(whole.clone()), json)?;
            members.get(key).cloned().ok_or(format!("it has no key {}", quote(key)))?
        }
        (None, Value::Object(members)) if members.len() > 1 => {
            return Err("it has several keys, and no `key` is named".into());
        }
        (None, Value::Object(members)) => members.into_values().next().unwrap_or_default(),
        (None, whole) => whole,
    };
    let text =
        Some(plain(&found).trim().to_owned()).filter(|text| !found.is_null() && !text.is_empty());
    text.ok_or("it is empty, deleted or not text".into())
}

/// Reads a secret, and from now on keeps it out of all that is recorded.
pub(super) async fn read(runtime: &Runtime, grant: &Grant, secret: &VaultRef) -> Result<String> {
    let (words, name, asked) =
        (command(secret, grant)?, name(secret), serde_json::json!(secret).to_string());
    let ask = async {
        let mut program = Command::new(&words[0]);
        program.args(&words[1..]).current_dir(&runtime.machine.root);
        let ended = tokio::time::timeout(PATIENCE, shell::run(program, &asked)).await;
        let found = match ended.map_err(std::io::Error::from).flatten() {
            Ok(ended) if ended.code == Some(0) => value(secret, &ended.stdout),
            Ok(ended) => Err(format!("`{}` failed: {}", words[0], clip(ended.stderr.trim(), 600))),
            Err(error) => Err(format!("`{}` did not run: {error}", words[0])),
        };
        let found = found.map_err(|why| {
            let hint = format!("see that `{}` is installed, signed in, and can read it", words[0]);
            Error::new(runtime.scrubbed(format!("cannot read the secret {name}: {why}")), hint)
        })?;
        runtime.secrets.learn(&name, &found);
        Ok::<_, Error>((found, Instant::now() + KEPT))
    };
    let key = digest(&[&words.join("\n"), &asked]);
    Ok(runtime
        .tokens
        .get(&key, |(_, until)| Instant::now() < *until, Box::pin(ask))
        .await?
        .0
        .clone())
}
