//! The user's machine, as far as an install depends on it.

use std::path::{Path, PathBuf};

use crate::{HOSTS, Host};

#[derive(Clone, Debug)]
pub struct Machine {
    pub home: PathBuf,
    /// The folder of Warrant's own settings.
    pub config: PathBuf,
    /// The folders on the PATH.
    pub path: Vec<PathBuf>,
    /// The running program.
    pub binary: PathBuf,
    /// The hosts whose folders a variable has moved.
    pub moved: Vec<(&'static Host, PathBuf)>,
}

impl Machine {
    /// Returns the hosts that have a program or a folder here.
    pub fn hosts(&self) -> Vec<&'static Host> {
        let is_here = |host: &&Host| {
            self.moved(host).unwrap_or_else(|| self.home.join(host.folder)).is_dir()
                || self.which(host.program).is_some()
        };
        HOSTS.iter().filter(is_here).collect()
    }

    /// Returns the top of the project that holds a folder: the nearest workspace or repository
    /// below the home folder, or else the folder itself.
    pub fn project<'a>(&self, folder: &'a Path) -> &'a Path {
        let is_top = |above: &&Path| above.join(".warrant").is_dir() || above.join(".git").exists();
        folder.ancestors().take_while(|above| *above != self.home).find(is_top).unwrap_or(folder)
    }

    pub(crate) fn moved(&self, host: &Host) -> Option<PathBuf> {
        self.moved.iter().find(|(moved, _)| *moved == host).map(|(_, folder)| folder.clone())
    }

    /// Finds a program on the PATH. Relative folders are passed over, as a project could fill them.
    pub(crate) fn which(&self, program: &str) -> Option<PathBuf> {
        let folders = self.path.iter().filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(program)).find(|file| warrant_os::is_program(file))
    }
}
