//! What everyday programs do with their arguments. Any other is taken to change nothing.

use std::path::Path;

use super::shell::{Shell, UNKNOWN};
use crate::host::PROGRAM;

/// Programs that run the rest of their line: the options that take a value, and how many operands
/// come before the command.
const WRAPPERS: [(&str, &[&str], usize); 13] = [
    ("builtin", &[], 0),
    ("command", &[], 0),
    ("doas", &["-u"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("exec", &["-a"], 0),
    ("nice", &["-n"], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("sudo", &["-u", "-g"], 0),
    ("time", &["-f", "-o"], 0),
    ("timeout", &["-k", "-s"], 1),
    ("xargs", &["-I", "-L", "-P", "-d", "-n"], 0),
];

/// A command's arguments, as most programs read them.
#[derive(Default)]
struct Arguments<'a> {
    /// Each option, with its value or "".
    options: Vec<(&'a str, &'a str)>,
    operands: Vec<&'a str>,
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

    fn of(mut words: &'a [String], valued: &[&str]) -> Self {
        let mut arguments = Self::default();
        while let [operand, rest @ ..] = arguments.read_options(words, valued) {
            arguments.operands.push(operand);
            words = rest;
        }
        arguments
    }

    fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().find(|(name, _)| names.contains(name)).map(|(_, value)| *value)
    }

    /// Returns whether a letter is among the short options, alone or in a cluster. Perl's
    /// `-M` starts a module's name, and no cluster.
    fn has(&self, letter: char) -> bool {
        let is_cluster = |name: &str| !name.starts_with("--") && !name.starts_with("-M");
        self.options.iter().any(|(name, _)| is_cluster(name) && name.contains(letter))
    }
}

impl Shell<'_> {
    pub fn command(&mut self, words: &[String]) {
        let [program, words @ ..] = words else { return };
        let name = program.rsplit('/').next().unwrap_or_default();
        if let Some((_, valued, operands)) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name) {
            return self.apart(|shell| shell.wrapped(name, words, valued, *operands));
        }
        let input = std::mem::take(&mut self.piped);
        let plain = Arguments::of(words, &[]);
        match name {
            PROGRAM => self.effects.calls.push((self.folder.clone(), words.to_vec())),
            "cd" | "pushd" | "popd" => {
                let next = plain.operands.first().map(|folder| self.folder.join(folder));
                let next = next.unwrap_or_else(|| self.previous.clone());
                self.previous = std::mem::replace(&mut self.folder, next);
            }
            "eval" => self.script(&words.join(" ")),
            "sh" | "bash" | "dash" | "ksh" | "zsh" | "script" => {
                let shell = Arguments::of(words, &["-o", "-eo", "-euo"]);
                let script = match shell.operands.first() {
                    Some(given) if shell.has('c') => given.to_string(),
                    Some(_) => return,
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
            "grep" | "rg" if plain.has('l') => {
                self.piped = plain.operands.into_iter().skip(1).map(Into::into).collect();
            }
            "find" => self.find(words),
            "git" => self.apart(|shell| shell.git(words)),
            _ => written(name, words).iter().for_each(|path| self.write(path)),
        }
    }

    fn wrapped(&mut self, name: &str, words: &[String], valued: &[&str], operands: usize) {
        let mut own = Arguments::default();
        let rest = own.read_options(words, valued).iter().skip(operands);
        let mut command: Vec<_> = rest.skip_while(|word| word.contains('=')).cloned().collect();
        self.folder.extend(own.value(&["-C", "--chdir"]));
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

    fn for_each(&mut self, items: &[String], command: &[String], stand_in: &str) {
        for item in items {
            let words: Vec<_> = command.iter().map(|word| word.replace(stand_in, item)).collect();
            self.apart(|shell| shell.command(&words));
        }
    }

    fn find(&mut self, words: &[String]) {
        let starts = words.iter().take_while(|word| !word.starts_with(['-', '(', '!']));
        let found: Vec<_> = starts.map(|start| format!("{start}/*")).collect();
        for (at, word) in words.iter().enumerate() {
            match word.as_str() {
                "-delete" => found.iter().for_each(|path| self.write(path)),
                "-exec" | "-execdir" => {
                    let command = words[at + 1..].split(|word| word == ";" || word == "+").next();
                    self.for_each(&found, command.unwrap_or_default(), "{}");
                }
                _ => {}
            }
        }
        self.piped = found;
    }

    /// Git is how a ledger is shared and restored, so only removing files by name counts.
    fn git(&mut self, words: &[String]) {
        let mut own = Arguments::default();
        let [verb, rest @ ..] = own.read_options(words, &["-C", "-c"]) else { return };
        self.folder.extend(own.value(&["-C"]));
        let arguments = Arguments::of(rest, &["-e", "--exclude"]);
        let is_harmless =
            arguments.has('n') || arguments.value(&["--dry-run", "--cached"]).is_some();
        if matches!(verb.as_str(), "rm" | "mv" | "clean") && !is_harmless {
            arguments.operands.iter().for_each(|path| self.write(path));
        }
    }
}

/// Returns the files that a program writes, moves or deletes.
fn written(name: &str, words: &[String]) -> Vec<String> {
    const TARGET: [&str; 2] = ["-t", "--target-directory"];
    let owned = |paths: &[&str]| paths.iter().map(ToString::to_string).collect();
    match name {
        "rm" | "rmdir" | "unlink" | "shred" | "tee" | "sponge" | "ed" | "ex" => {
            owned(&Arguments::of(words, &[]).operands)
        }
        "touch" | "truncate" => owned(&Arguments::of(words, &["-d", "-r", "-s", "-t"]).operands),
        "patch" => owned(Arguments::of(words, &["-i", "-p"]).operands.get(..1).unwrap_or_default()),
        "dd" => words.iter().filter_map(|word| word.strip_prefix("of=")).map(Into::into).collect(),
        "sed" | "perl" => {
            const SCRIPT: [&str; 4] = ["-e", "-f", "--expression", "--file"];
            let mut arguments = Arguments::of(words, &SCRIPT);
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
            let Some(target) = named.or_else(|| arguments.operands.pop()) else { return vec![] };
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
        _ => vec![],
    }
}
