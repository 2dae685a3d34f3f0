//! All that Warrant reads from its environment, other than the variables that options name.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use warrant_core::{Error, Result};
use warrant_hosts::{HOSTS, Machine};

/// A variable whose name holds one of these is taken to be a secret.
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

/// Names that machines come with. They give nothing away, and commands use them for other things.
const STOCK_HOSTS: [&str; 6] = ["localhost", "ubuntu", "debian", "fedora", "archlinux", "runner"];

/// Returns who is likely to be typing. It is a hint, and no identity.
pub fn actor() -> &'static str {
    let usual = if env::var_os("WARRANT_JOB").is_some() { "worker" } else { "cli" };
    HOSTS.iter().find(|host| env::var_os(host.marker).is_some()).map_or(usual, |host| host.name)
}

/// Returns the values of secret variables, the home folder and the host's name, longest first,
/// each with what stands in for it.
pub fn private() -> Vec<(String, String)> {
    let variables = variables().into_iter();
    let is_secret = |(name, value): &(String, String)| {
        value.len() >= 6 && SECRET_NAMES.iter().any(|part| name.to_ascii_uppercase().contains(part))
    };
    let mut secrets: Vec<_> =
        variables.filter(is_secret).map(|(name, value)| (value, format!("${name}"))).collect();
    let host = Some(warrant_os::host_name()).filter(|name| !STOCK_HOSTS.contains(&name.as_str()));
    let password = database().and_then(|url| warrant_store::password_in(&url)).unwrap_or_default();
    let own = [
        (env::var("HOME").unwrap_or_default(), "~"),
        (host.unwrap_or_default(), "$HOSTNAME"),
        (database().unwrap_or_default(), "$WARRANT_STORE"),
        (password, "$PGPASSWORD"),
    ];
    secrets.extend(
        own.into_iter().filter(|own| own.0.len() >= 5).map(|(text, name)| (text, name.into())),
    );
    secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    secrets
}

/// Returns the URL of the database that the user has named.
pub fn database() -> Option<String> {
    env::var("WARRANT_STORE").ok().filter(|url| !url.trim().is_empty())
}

/// Returns the folder of the user's own keys and settings.
pub fn config() -> Result<PathBuf> {
    own_folder("XDG_CONFIG_HOME", ".config")
}

/// Returns the folder of the user's runs and memories.
pub fn state() -> Result<PathBuf> {
    own_folder("XDG_STATE_HOME", ".local/state")
}

fn own_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = named.or_else(|| Some(env::home_dir()?.join(usual)));
    let missing = || Error::refused("there is no home folder", format!("set HOME or {variable}"));
    Ok(folder.ok_or_else(missing)?.join("warrant"))
}

/// Returns every variable that is text.
pub fn variables() -> BTreeMap<String, String> {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    env::vars_os().filter_map(text).collect()
}

/// Returns where the user's programs and the hosts' files are.
pub fn machine() -> Result<Machine> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let home = home.ok_or_else(|| Error::refused("there is no home folder", "set HOME"))?;
    let binary = env::current_exe().and_then(|binary| binary.canonicalize()).map_err(|error| {
        Error::refused(format!("cannot find this program: {error}"), "install it again")
    })?;
    let folder = |variable| std::path::absolute(env::var_os(variable)?).ok();
    Ok(Machine {
        home,
        config: config()?,
        path: env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
        binary,
        moved: HOSTS.iter().filter_map(|host| Some((host, folder(host.variable)?))).collect(),
    })
}

/// Returns the folder of AITP's topics, if v5's variable names one.
pub fn topics_root() -> Option<PathBuf> {
    env::var_os("AITP_TOPICS_ROOT").filter(|root| !root.is_empty()).map(PathBuf::from)
}
