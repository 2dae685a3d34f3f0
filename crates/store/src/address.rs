//! A database's URL, and the rules that keep its password where it belongs.

use std::env;
use std::net::IpAddr;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::{Config, Result, Trouble};

/// Any other could send a password from `~/.pgpass` to a host that it is not for.
const SHAREABLE: [&str; 2] = ["sslmode", "sslrootcert"];
const OTHERS: [&str; 10] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "user",
];

fn unfit(why: impl std::fmt::Display) -> Trouble {
    Trouble::refused(
        format!("the database's URL is not sound: {why}"),
        "write it as postgres://USER@HOST:PORT/DATABASE, with %XX for any of @ / # ? in a password",
    )
}

fn parse(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).map_err(unfit)?;
    if !matches!(url.scheme(), "postgres" | "postgresql") || url.cannot_be_a_base() {
        return Err(unfit("it does not start with postgres://"));
    }
    // The rest of a password would be taken for a name, and shown.
    let is_known = |key: &str| SHAREABLE.contains(&key) || OTHERS.contains(&key);
    if url.path().contains('@') || url.fragment().is_some() {
        return Err(unfit("it has a stray @ or #"));
    }
    if !url.query_pairs().all(|(key, _)| is_known(&key)) {
        return Err(unfit(format!(
            "its options may be {}, {}",
            SHAREABLE.join(", "),
            OTHERS.join(", ")
        )));
    }
    Ok(url)
}

/// Returns a URL's password, as it is written there.
pub fn password_in(text: &str) -> Option<String> {
    let url = parse(text).ok()?;
    let in_query = || url.query()?.split('&').find_map(|pair| pair.strip_prefix("password="));
    url.password().or_else(in_query).map(Into::into)
}

pub(crate) fn without_password(text: &str) -> Result<String> {
    let mut url = parse(text)?;
    _ = url.set_password(None);
    let kept = url.query().into_iter().flat_map(|query| query.split('&'));
    let query = kept.filter(|pair| !pair.starts_with("password=")).collect::<Vec<_>>().join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    Ok(url.into())
}

/// Refuses a URL that may not stand in a committed file.
pub(crate) fn expect_shareable(text: &str) -> Result<()> {
    let url = parse(text)?;
    if url.password().is_none() && url.query_pairs().all(|(key, _)| SHAREABLE.contains(&&*key)) {
        return Ok(());
    }
    Err(Trouble::refused(
        format!(
            "the URL in {} may have no password, and no option but {}",
            Config::FILE,
            SHAREABLE.join(" and ")
        ),
        "put a password in ~/.pgpass, or the whole URL in WARRANT_STORE",
    ))
}

/// Returns how to connect to the database at a URL that the user has given.
pub fn connect_options(text: &str) -> Result<PgConnectOptions> {
    options(text, false)
}

/// The driver adds what libpq's variables and `~/.pgpass` say. A URL that `is_committed` is
/// someone else's choice, so it gets `PGPASSWORD` only if `PGHOST` is its host.
pub(crate) fn options(text: &str, is_committed: bool) -> Result<PgConnectOptions> {
    is_committed.then(|| expect_shareable(text)).transpose()?;
    let url = parse(text)?;
    let mut options = PgConnectOptions::from_url(&url).map_err(unfit)?;
    let host = options.get_host().to_owned();
    if is_committed
        && env::var_os("PGPASSWORD").is_some()
        && env::var("PGHOST").as_ref() != Ok(&host)
    {
        options = options.password("");
    }
    let has = |wanted: &str| url.query_pairs().any(|(key, _)| key == wanted);
    let is_loopback = |address: IpAddr| address.is_loopback();
    let is_near = options.get_socket().is_some()
        || host.starts_with('/')
        || !has("hostaddr")
            && (host == "localhost"
                || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback));
    if !has("sslmode") && env::var_os("PGSSLMODE").is_none() {
        options = options.ssl_mode(if is_near { PgSslMode::Allow } else { PgSslMode::VerifyFull });
    }
    if options.get_application_name().is_none() {
        options = options.application_name("warrant");
    }
    // A pooler refuses to start a session with it.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

/// Returns what messages call a database.
pub(crate) fn place(options: &PgConnectOptions) -> String {
    let host =
        options.get_socket().map_or(options.get_host().into(), |path| path.to_string_lossy());
    let name = options.get_database().unwrap_or(options.get_username());
    format!("{host}:{}/{name}", options.get_port())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_reaches_a_message_or_a_file() {
        let mut random = fastrand::Rng::with_seed(10);
        for _ in 0..3000 {
            let middle: String = (0..3)
                .map(|_| random.choice(b"1a@/#?:%&= \"\\").map(|&byte| char::from(byte)).unwrap())
                .collect();
            let start = random.choice(["4711", "x4711"]).unwrap();
            let url = format!("postgres://ada:{start}{middle}4712@db.example/lab");
            let shown = [
                options(&url, false).map(|own| place(&own)),
                Config::fresh(Some(&url))
                    .map(|config| config.text().replace(&config.workspace, "")),
            ];
            for text in shown.map(|shown| shown.unwrap_or_else(|trouble| trouble.message)) {
                assert!(!text.contains("4711") && !text.contains("4712"), "{url}: {text}");
            }
        }
        let url = "postgres://ada@db.example/lab?password=4711&sslmode=require";
        assert_eq!(without_password(url).unwrap(), "postgres://ada@db.example/lab?sslmode=require");
        assert_eq!(password_in(url).unwrap(), "4711");
    }

    #[test]
    fn another_machine_is_reached_only_over_verified_tls_unless_the_url_says_otherwise() {
        let mode = |url| format!("{:?}", options(url, false).unwrap().get_ssl_mode());
        assert_eq!(mode("postgres://db.example/lab"), "VerifyFull");
        assert_eq!(mode("postgres://localhost/lab?hostaddr=192.0.2.1"), "VerifyFull");
        assert_eq!(mode("postgres://db.example/lab?sslmode=disable"), "Disable");
        assert_eq!(mode("postgres://127.0.0.1/lab"), "Allow");
        assert!(options("postgres://db.example/lab?hostaddr=192.0.2.1", true).is_err());
    }
}
