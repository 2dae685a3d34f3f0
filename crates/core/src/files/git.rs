//! Asking git. No command here writes to the repository.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use warrant_os::path_from;

/// The end of a command that is about the project's own files.
const OWN: [&str; 3] = ["--", ".", ":!.warrant"];

/// A folder inside a git work tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Git {
    /// Where commands run. Paths in and out are relative to it.
    pub folder: PathBuf,
    /// The top of the work tree.
    pub top: PathBuf,
    /// The settings that are given no value.
    blanked: Vec<PathBuf>,
}

impl Git {
    /// Returns `None` for a folder that no repository holds.
    pub fn at(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|above| above.join(".git").exists())?;
        Some(Self { folder: folder.to_owned(), ..Self::of_top(top.to_owned()) })
    }

    pub fn of_top(top: PathBuf) -> Self {
        Self { folder: top.clone(), top, blanked: Vec::new() }
    }

    /// Returns every file that git does not ignore. A nested repository is one entry.
    pub fn files(&self) -> io::Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        Ok(paths(&self.run(&[&list[..], &OWN].concat(), b"")?))
    }

    /// Returns those of some paths that git ignores.
    pub fn ignored(&self, asked: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let input =
            asked.iter().flat_map(|path| [b"./", path.as_os_str().as_encoded_bytes(), b"\0"]);
        let output =
            self.run(&["check-ignore", "-z", "--stdin"], &input.collect::<Vec<_>>().concat())?;
        Ok(paths(&output).iter().map(|path| path.components().skip(1).collect()).collect())
    }

    /// Returns the commit that is checked out, unless there is none yet.
    pub fn commit(&self) -> io::Result<Option<String>> {
        let output = self.run(&["rev-parse", "--quiet", "--verify", "HEAD"], b"")?;
        Ok(Some(String::from_utf8_lossy(&output).trim().to_owned()).filter(|id| !id.is_empty()))
    }

    pub fn branch(&self) -> io::Result<Option<String>> {
        let output = self.run(&["symbolic-ref", "--quiet", "--short", "HEAD"], b"")?;
        Ok(Some(String::from_utf8_lossy(&output).trim().to_owned()).filter(|name| !name.is_empty()))
    }

    /// Returns each wanted regular file whose content differs from the commit's, with its hash if it
    /// exists. Unlike `git status`, this runs none of the repository's filters.
    pub fn raw_changes(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, Option<String>)>> {
        let (git, mut old) = (self.without_filters()?, BTreeMap::new());
        let raw = ["--raw", "-z", "--no-abbrev", "--no-renames", "--relative"];
        let diff = [&["diff-index", "--ignore-submodules"][..], &raw, &["HEAD"], &OWN].concat();
        // Git's index tells which files may have changed, so that no other is read.
        let mut files = match git.run(&diff, b"") {
            Err(_) if self.commit()?.is_none() => self.files()?,
            output => {
                let others = [&["ls-files", "-z", "--others", "--exclude-standard"][..], &OWN];
                let (output, mut files) = (output?, paths(&git.run(&others.concat(), b"")?));
                for pair in
                    String::from_utf8_lossy(&output).split('\0').collect::<Vec<_>>().chunks_exact(2)
                {
                    let object = pair[0].split(' ').nth(2).unwrap_or_default();
                    if pair[0].starts_with(":100") && is_wanted(pair[1]) {
                        old.insert(pair[1].to_owned(), object.to_owned());
                    }
                    files.push(pair[1].into());
                }
                files
            }
        };
        files.sort_unstable();
        files.dedup();
        files.retain(|file| {
            is_wanted(&file.to_string_lossy())
                && self.folder.join(file).symlink_metadata().is_ok_and(|data| data.is_file())
        });
        let mut changes = Vec::new();
        for files in files.chunks(500) {
            let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            let command = ["hash-object", "--"].into_iter().chain(names.iter().map(AsRef::as_ref));
            let hashes = git.run(&command.collect::<Vec<_>>(), b"")?;
            for (name, hash) in names.iter().zip(String::from_utf8_lossy(&hashes).lines()) {
                if old.remove(name.as_ref()).as_deref() != Some(hash) {
                    changes.push((name.to_string(), Some(hash.to_owned())));
                }
            }
        }
        changes.extend(old.into_keys().map(|name| (name, None)));
        changes.sort_unstable();
        Ok(changes)
    }

    /// Returns a git that runs none of the commands that its settings name as filters.
    fn without_filters(&self) -> io::Result<Self> {
        let keys = self.run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."], b"")?;
        Ok(Self { blanked: paths(&keys), ..self.clone() })
    }

    /// Returns the files that commits made in this worktree since a time have left changed. What a pull,
    /// merge or checkout brought is someone else's work.
    pub fn committed_since(&self, time: jiff::Timestamp) -> io::Result<Vec<String>> {
        let since = format!("--since=@{}", time.as_second());
        let own = ["log", "--walk-reflogs", "--grep-reflog=^commit", &since, "--format="];
        let raw = ["--raw", "-z", "--no-renames", "--relative", "HEAD"];
        let output = String::from_utf8_lossy(&self.run(&[own, raw].concat(), b"")?).into_owned();
        // The newest come first. Each file gets its last object, and the one before its first change.
        let mut objects = BTreeMap::new();
        for change in output.split('\0').collect::<Vec<_>>().chunks_exact(2) {
            if let [_, _, old, new, ..] = change[0].split(' ').collect::<Vec<_>>()[..] {
                objects.entry(change[1]).or_insert((old, new)).0 = old;
            }
        }
        objects.retain(|file, (old, new)| old != new && !file.starts_with(".warrant/"));
        Ok(objects.into_keys().map(Into::into).collect())
    }

    /// Returns the files that the last 20,000 commits have deleted, each with a NUL after it.
    pub fn deleted(&self) -> io::Result<Vec<u8>> {
        let log = [
            "log",
            "--format=",
            "--name-only",
            "-z",
            "--no-renames",
            "--relative",
            "--diff-filter=D",
        ];
        let commits = self.run(&["rev-list", "--max-count=20000", "HEAD"], b"")?;
        self.run(&[&log[..], &["--no-walk", "--stdin"]].concat(), &commits)
    }

    /// Returns the paths, from the top, that differ from the commit.
    pub fn dirty(&self) -> io::Result<Vec<PathBuf>> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let output = self.run(&[&status[..], &OWN].concat(), b"")?;
        Ok(output
            .split(|&byte| byte == 0)
            .filter_map(|entry| entry.get(3..))
            .map(path_from)
            .collect())
    }

    /// Returns the files below `folder` that git has had and that were since changed or deleted,
    /// in the work tree or in a commit after the one that added `marker`. Each comes with the
    /// object that git had.
    pub fn altered(&self, folder: &str, marker: &str) -> io::Result<Vec<(PathBuf, String)>> {
        let raw = ["--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--diff-filter=DMT"];
        let changes = |command: &[&str]| self.run(&[command, &raw, &["--", folder]].concat(), b"");
        let mut output = changes(&["diff-files"])?;
        if self.commit()?.is_some() {
            output.extend(changes(&["diff-index", "--cached", "HEAD"])?);
            let added = ["log", "-1", "--format=%H", "--diff-filter=A", "--", marker];
            let added = String::from_utf8_lossy(&self.run(&added, b"")?).trim().to_owned();
            if !added.is_empty() {
                output.extend(changes(&["log", "--format=", &format!("{added}..HEAD")])?);
            }
        }
        let parts: Vec<_> = output.split(|&byte| byte == 0).collect();
        let object =
            |header: &[u8]| Some(str::from_utf8(header).ok()?.split(' ').nth(2)?.to_owned());
        Ok(parts
            .chunks_exact(2)
            .filter_map(|pair| Some((path_from(pair[1]), object(pair[0])?)))
            .collect())
    }

    /// Returns the content of each object.
    pub fn objects(&self, ids: &[&str]) -> io::Result<Vec<Vec<u8>>> {
        let output = self.run(&["cat-file", "--batch=%(objectsize)"], ids.join("\n").as_bytes())?;
        let (mut rest, mut objects) = (&output[..], Vec::new());
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let size =
                str::from_utf8(&rest[..end]).ok().and_then(|size| size.parse::<usize>().ok());
            rest = &rest[end + 1..];
            objects.push(rest.get(..size.unwrap_or(0)).unwrap_or_default().to_vec());
            rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
        }
        Ok(objects)
    }

    /// Returns whether the index or any commit holds one of these paths.
    pub fn holds(&self, paths: &[String]) -> io::Result<bool> {
        for paths in paths.chunks(500) {
            let paths: Vec<_> = paths.iter().map(String::as_str).collect();
            for command in [&["ls-files", "--"][..], &["rev-list", "-1", "--all", "--reflog", "--"]]
            {
                if !self.run(&[command, &paths].concat(), b"")?.is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
        let mut git = Command::new("git");
        // Inside a git hook these would point at another repository, or be relative to another folder.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"] {
            git.env_remove(variable);
        }
        // A partial clone would otherwise fetch what it lacks, with a command of its own choosing.
        git.envs(
            (arguments[0] == "diff-index" || arguments.contains(&"--walk-reflogs"))
                .then_some(("GIT_ALLOW_PROTOCOL", "")),
        );
        for (number, key) in self.blanked.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{number}"), key);
            git.env(format!("GIT_CONFIG_VALUE_{number}"), "");
            git.env("GIT_CONFIG_COUNT", (number + 1).to_string());
        }
        git.arg("-C").arg(&self.folder);
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=", "-c", "log.showSignature=false"]);
        git.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            git.spawn().map_err(|e| io::Error::other(format!("cannot run git: {e}")))?;
        let stdin = child.stdin.take().filter(|_| !input.is_empty());
        let output = std::thread::scope(|threads| {
            if let Some(mut stdin) = stdin {
                threads.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        // Exit 1 means "none" to every command used here.
        if matches!(output.status.code(), Some(0 | 1)) {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(io::Error::other(format!("git failed: {}", said.lines().next().unwrap_or_default())))
    }
}

fn paths(output: &[u8]) -> Vec<PathBuf> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty()).map(path_from).collect()
}

/// Returns the folder that all worktrees of a repository share. It runs no process, because
/// `next` needs it.
pub(super) fn common_folder(git: &Git) -> PathBuf {
    let own = git.top.join(".git");
    let Ok(link) = fs::read_to_string(&own) else { return own };
    let own = git.top.join(link.trim_start_matches("gitdir:").trim());
    fs::read_to_string(own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim()))
}
