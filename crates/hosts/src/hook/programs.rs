//! What everyday programs do with their arguments. Any other is taken to change nothing.

use std::path::Path;

use super::search;
use super::shell::{Shell, UNKNOWN};
use crate::host::PROGRAM;

/// Programs that run the rest of their line: the options that take a value, and how many operands
/// come before the command.
const WRAPPERS: [(&str, &[&str], usize); 18] = [
    ("builtin", &[], 0),
    ("command", &[], 0),
    ("conda run", &["-n", "-p", "--name", "--prefix"], 0),
    ("doas", &["-u"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("exec", &["-a"], 0),
    ("nice", &["-n"], 0),
    ("nohup", &[], 0),
    ("npx", &["-p", "--package"], 0),
    ("pixi run", &["-e", "--environment"], 0),
    ("poetry run", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("sudo", &["-u", "-g"], 0),
    ("time", &["-f", "-o"], 0),
    ("timeout", &["-k", "-s"], 1),
    ("uv run", &["-p", "--python", "--with", "--project", "--extra", "--group"], 0),
    ("xargs", &["-I", "-L", "-P", "-d", "-n"], 0),
];

/// A command's arguments, as most programs read them.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Each option, with its value or "".
    options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// Reads up to the first operand, and returns the rest.
    fn read_options(&mut self, mut words: &'a [String], valued: &[&str]) -> &'a [String] {
        while let [word, rest @ ..] = words
            && word.starts_with('-')
        {
            let value = rest.first().filter(|_| valued.contains(&word.as_str()));
            let attached = word.split_once('=').unwrap_or((word, ""));
            self.options.push(value.map_or(attached, |value| (word, value)));
            words = &rest[usize::from(value.is_some())..];
        }
        words
    }

    pub fn of(mut words: &'a [String], valued: &[&str]) -> Self {
        let mut arguments = Self::default();
        while let [operand, rest @ ..] = arguments.read_options(words, valued) {
            arguments.operands.push(operand);
            words = rest;
        }
        arguments
    }

    pub fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().find(|(name, _)| names.contains(name)).map(|(_, value)| *value)
    }

    /// Returns whether a letter is among the short options, alone or in a cluster.
    pub fn has(&self, letter: char) -> bool {
        self.options.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }

    /// Returns whether an option names `.warrant`, as one that leaves it out does.
    pub fn spares_ledger(&self) -> bool {
        self.options
            .iter()
            .any(|(name, value)| [name, value].iter().any(|t| t.contains(".warrant")))
    }
}

impl Shell<'_> {
    pub fn command(&mut self, words: &[String]) {
        let [program, words @ ..] = words else { return };
        let name = program.rsplit('/').next().unwrap_or_default();
        for (wrapper, valued, operands) in WRAPPERS {
            let words = match wrapper.split_once(' ') {
                None if wrapper == name => words,
                Some((own, verb)) if own == name && words.first().is_some_and(|w| w == verb) => {
                    &words[1..]
                }
                _ => continue,
            };
            return self.apart(|shell| shell.wrapped(name, words, valued, operands));
        }
        let input = std::mem::take(&mut self.piped);
        let plain = Arguments::of(words, &[]);
        match name {
            PROGRAM => self.apart(|shell| shell.warrant(words)),
            "cd" | "pushd" | "popd" => {
                let next = plain.operands.first().map(|folder| self.path(folder));
                let next = next.unwrap_or_else(|| self.previous.clone());
                self.previous = std::mem::replace(&mut self.folder, next);
            }
            "eval" => self.script(&words.join(" ")),
            "sh" | "bash" | "dash" | "ksh" | "zsh" | "script" => {
                let shell = Arguments::of(words, &["-o", "-eo", "-euo"]);
                let script = match shell.operands.first() {
                    Some(given) if shell.has('c') => given.to_string(),
                    Some(_) => return self.effects.runs = true,
                    None => input.join(" "),
                };
                self.apart(|shell| shell.script(&script));
            }
            "apply_patch" => self.effects.patch(&[words, &input].concat().join("\n"), &self.folder),
            "read" => {
                let line = input.last().map_or(UNKNOWN, String::as_str);
                self.variables
                    .extend(plain.operands.iter().map(|&name| (name.into(), line.into())));
            }
            "echo" | "printf" | "ls" | "which" | "realpath" | "readlink" => {
                self.piped = plain.operands.into_iter().map(Into::into).collect();
            }
            "cat" | "head" | "tail" | "sort" | "uniq" => self.piped = input,
            "grep" | "rg" if plain.has('l') => self.piped = search::grep(name, words),
            "grep" | "rg" | "pwd" | "wc" | "true" => {}
            "find" => self.find(words),
            "git" => self.apart(|shell| shell.git(words)),
            _ => match written(name, words) {
                Some(paths) => paths.iter().for_each(|path| self.write(path)),
                None => self.effects.runs = true,
            },
        }
    }

    fn enter(&mut self, folder: Option<&str>) {
        self.folder = self.path(folder.unwrap_or_default());
    }

    fn warrant(&mut self, words: &[String]) {
        let own = Arguments::of(
            words.split(|word| word == "--").next().unwrap_or(words),
            &["-C", "--as", "--why", "--ttl"],
        );
        if own.value(&["-h", "--help"]).is_some() {
            return;
        }
        self.enter(
            own.value(&["-C"]).or(own.options.iter().find_map(|(name, _)| name.strip_prefix("-C"))),
        );
        if own.operands.first() == Some(&"exec") {
            return self.command(words.splitn(2, |word| word == "--").nth(1).unwrap_or_default());
        }
        self.effects.calls.push((self.folder.clone(), owned(&own.operands)));
    }

    fn wrapped(&mut self, name: &str, words: &[String], valued: &[&str], operands: usize) {
        let mut own = Arguments::default();
        let rest = own.read_options(words, valued).iter().skip(operands);
        let mut command: Vec<_> = rest.skip_while(|word| word.contains('=')).cloned().collect();
        self.enter(own.value(&["-C", "--chdir"]));
        match name {
            "command" if own.has('v') => self.piped = command,
            "xargs" => {
                let attached = own.options.iter().find_map(|(name, _)| name.strip_prefix("-I"));
                let mut items = std::mem::take(&mut self.piped);
                items.extend(items.is_empty().then(|| UNKNOWN.into()));
                if let Some(stand_in) = own.value(&["-I"]).or(attached) {
                    return self.for_each(&items, &command, stand_in);
                }
                command.extend(items);
                self.command(&command);
            }
            _ => self.command(&command),
        }
    }

    pub(super) fn for_each(
        &mut self,
        items: &[String],
        command: &[impl AsRef<str>],
        stand_in: &str,
    ) {
        for item in items {
            let words: Vec<_> =
                command.iter().map(|word| word.as_ref().replace(stand_in, item)).collect();
            self.apart(|shell| shell.command(&words));
        }
    }

    /// Git is how a ledger is shared and restored, so only what it cannot undo counts.
    fn git(&mut self, words: &[String]) {
        let mut own = Arguments::default();
        let [verb, rest @ ..] = own.read_options(words, &["-C", "-c"]) else { return };
        self.enter(own.value(&["-C"]));
        let arguments = Arguments::of(rest, &["-e", "--exclude"]);
        let (operands, has) = (&arguments.operands, |letter| arguments.has(letter));
        let acts = !has('n') && arguments.value(&["--dry-run", "--cached"]).is_none();
        match verb.as_str() {
            "rm" | "mv" if acts => operands.iter().for_each(|path| self.write(path)),
            "clean" if acts && !has('X') && !arguments.spares_ledger() => {
                search::pathspecs(operands).iter().for_each(|path| self.write(path));
            }
            "ls-files" if !has('d') && !has('i') && !has('m') => {
                self.piped = search::pathspecs(operands);
            }
            "grep" if has('l') || arguments.value(&["--name-only"]).is_some() => {
                let specs = operands.get(usize::from(arguments.value(&["-e"]).is_none())..);
                self.piped = search::pathspecs(specs.unwrap_or_default());
            }
            "rev-parse" if arguments.value(&["--show-toplevel"]).is_some() => {
                let top = self.folder.ancestors().find(|above| above.join(".git").exists());
                let root = warrant_core::Workspace::root_of(&self.folder);
                let top = top.or(root.as_deref());
                self.piped = Vec::from_iter(top.map(|top| top.display().to_string()));
            }
            _ => {}
        }
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// Returns the files that a program writes, moves or deletes, if it is a known one.
fn written(name: &str, words: &[String]) -> Option<Vec<String>> {
    const TARGET: [&str; 2] = ["-t", "--target-directory"];
    Some(match name {
        "prettier" => {
            let arguments = Arguments::of(words, &["--config", "--ignore-path"]);
            owned(arguments.value(&["-w", "--write"]).map_or(&[], |_| &arguments.operands))
        }
        "rm" | "rmdir" | "unlink" | "shred" | "tee" | "sponge" | "ed" | "ex" => {
            owned(&Arguments::of(words, &[]).operands)
        }
        "touch" | "truncate" => owned(&Arguments::of(words, &["-d", "-r", "-s", "-t"]).operands),
        "patch" => owned(Arguments::of(words, &["-i", "-p"]).operands.get(..1).unwrap_or_default()),
        "dd" => words.iter().filter_map(|word| word.strip_prefix("of=")).map(Into::into).collect(),
        "sed" | "perl" => {
            const SCRIPT: [&str; 4] = ["-e", "-f", "--expression", "--file"];
            let mut arguments = Arguments::of(words, &SCRIPT);
            // Perl's `-M` and `-I` start a name, and no cluster.
            arguments
                .options
                .retain(|(name, _)| !name.starts_with("-M") && !name.starts_with("-I"));
            // BSD's `-i ''`.
            arguments.operands.retain(|operand| !operand.is_empty());
            let in_place = arguments.has('i') || arguments.value(&["--in-place"]).is_some();
            let files = arguments.operands.get(usize::from(arguments.value(&SCRIPT).is_none())..);
            owned(files.filter(|_| in_place).unwrap_or_default())
        }
        "cp" | "mv" | "ln" | "install" | "rsync" => {
            let mut arguments =
                Arguments::of(words, if name == "rsync" { &["--exclude"] } else { &TARGET });
            let named = arguments.value(&TARGET).filter(|folder| !folder.is_empty());
            let target = named.or_else(|| arguments.operands.pop())?;
            let is_folder =
                named.is_some() || target.ends_with(['/', '.']) || target.ends_with(".warrant");
            let copy = |source: &&str| match Path::new(source).file_name().filter(|_| is_folder) {
                Some(name) => format!("{target}/{}", name.display()),
                None => target.to_owned(),
            };
            let moved = arguments.operands.iter().filter(|_| name == "mv").map(ToString::to_string);
            // A copy of a whole ledger is a backup, or puts one back.
            let sources =
                arguments.operands.iter().filter(|source| !Path::new(source).ends_with(".warrant"));
            sources.map(copy).chain(moved).collect()
        }
        _ => return None,
    })
}
