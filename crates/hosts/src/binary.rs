//! Keeping `warrant` on the PATH, where hosts, hooks and the agent's shell look for it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::host::PROGRAM;
use crate::piece::quoted;
use crate::wiring::Wiring;
use crate::{Action, Machine, disk};

/// Where users keep programs of their own, in their home folder. The first is the usual one.
const FOLDERS: [&str; 3] = [".local/bin", "bin", ".cargo/bin"];

/// Links the running binary from one of the user's folders, unless the PATH has one.
pub(crate) fn put_on_path(wiring: &mut Wiring<'_>) {
    let machine = wiring.machine;
    if let Some(found) = machine.which(PROGRAM) {
        return wiring
            .outcome
            .next
            .extend(rival(machine, &found).map(|(what, fix)| format!("{what}; {fix}")));
    }
    let folders = FOLDERS.map(|folder| machine.home.join(folder));
    let listed = folders.iter().find(|folder| machine.path.contains(folder));
    let folder = listed.unwrap_or(&folders[0]);
    let link = disk::real(folder).join(PROGRAM);
    if disk::real(&link) != machine.binary {
        let empty = disk::empty_at(&link).map(Path::to_owned);
        if !wiring.options.dry_run {
            _ = own_link(wiring).filter(|own| *own == link).map(fs::remove_file);
            if let Err(error) =
                fs::create_dir_all(folder).and_then(|()| warrant_os::link(&machine.binary, &link))
            {
                return wiring.outcome.fail(&link, "link", &disk::unwritable(&link)(error));
            }
        }
        wiring.outcome.report(Action::Added, &link, "link", None);
        wiring.record.empties.extend(empty);
        wiring.record.link = Some((link, machine.binary.clone()));
    }
    let advice = || format!("hosts cannot find `{PROGRAM}` yet: {}", add_to_path(folder));
    wiring.outcome.next.extend(listed.is_none().then(advice));
}

pub(crate) fn take_off_path(wiring: &mut Wiring<'_>) {
    if let Some(link) = own_link(wiring) {
        match (!wiring.options.dry_run).then(|| wiring.remove(&link, None)) {
            Some(Err(error)) => return wiring.outcome.fail(&link, "link", &error),
            _ => wiring.outcome.report(Action::Removed, &link, "link", None),
        }
    }
    wiring.record.link = None;
}

/// Returns the link that an install made, if that is still what is there.
fn own_link(wiring: &Wiring<'_>) -> Option<PathBuf> {
    let (link, target) = wiring.record.link.clone()?;
    (fs::read_link(&link).ok()? == target).then_some(link)
}

pub(crate) fn add_to_path(folder: &Path) -> String {
    format!("add `export PATH={}:\"$PATH\"` to your shell's profile", quoted(folder))
}

/// Returns the fault and its fix, if the program that the PATH gives is not the running one.
pub(crate) fn rival(machine: &Machine, found: &Path) -> Option<(String, String)> {
    let own = machine.binary.parent().filter(|_| disk::real(found) != machine.binary)?;
    let fault = format!("hosts will run {}, and not this binary", found.display());
    Some((fault, format!("if that is not meant, {}", add_to_path(own))))
}
