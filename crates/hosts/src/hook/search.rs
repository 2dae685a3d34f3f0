//! Programs that walk folders, and whether they would come upon the ledger's files.

use globset::Glob;

use super::programs::Arguments;
use super::shell::{Shell, TREE, UNKNOWN};

/// Returns whether a pattern for names could pick out the ledger or its files.
fn picks_ledger(pattern: &str) -> bool {
    let Ok(glob) = Glob::new(pattern).map(|glob| glob.compile_matcher()) else { return false };
    ["0.json", "ledger", ".warrant"].iter().any(|name| glob.is_match(name))
}

/// Returns what is found from some starts, by default the present folder.
fn below(starts: &[&str], found: &str) -> Vec<String> {
    let starts = if starts.is_empty() { &["."] } else { starts };
    starts.iter().map(|start| format!("{start}/{found}")).collect()
}

/// Returns what `grep -l` or `rg -l` prints. Only `grep -r` enters hidden folders.
pub(super) fn grep(name: &str, words: &[String]) -> Vec<String> {
    let arguments = Arguments::of(words, &["-e", "--include", "--exclude", "--exclude-dir"]);
    let starts = arguments.operands.get(usize::from(arguments.value(&["-e"]).is_none())..);
    let starts = starts.unwrap_or_default();
    let names = arguments.value(&["--include"]);
    let is_deep = arguments.has('r') || arguments.has('R');
    if name == "grep" && is_deep && names.is_none_or(picks_ledger) && !arguments.spares_ledger() {
        return below(starts, TREE);
    }
    starts.iter().map(ToString::to_string).collect()
}

/// Returns what git's pathspecs cover. A pattern matches at any depth, and `:!` leaves out.
pub(super) fn pathspecs(specs: &[&str]) -> Vec<String> {
    let (spared, named): (Vec<_>, Vec<_>) = specs.iter().partition(|spec| spec.starts_with(':'));
    if spared.iter().any(|spec: &&str| spec.contains(".warrant")) {
        return vec![];
    }
    let start = |spec| if picks_ledger(spec) && spec.contains('*') { "." } else { spec };
    below(&named.into_iter().map(start).collect::<Vec<_>>(), TREE)
}

impl Shell<'_> {
    pub(super) fn find(&mut self, words: &[String]) {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let first = words.iter().position(|word| word.starts_with(['-', '(', '!']));
        let (starts, rest) = words.split_at(first.unwrap_or(words.len()));
        let tests = rest.split(|word| word.starts_with("-exec")).next().unwrap_or_default();
        let is_name = |word: &str| matches!(word, "-name" | "-iname");
        let names: Vec<_> = tests.windows(2).filter(|pair| is_name(pair[0])).collect();
        let narrows = |word: &&str| {
            let is_wide = matches!(*word, "-type" | "-o" | "-delete" | "-print" | "-print0");
            matches!(*word, "!" | "d" | "l")
                || (word.starts_with('-') && !is_wide && !is_name(word))
        };
        let found = match tests.iter().any(narrows) {
            _ if !names.is_empty() && !names.iter().any(|pair| picks_ledger(pair[1])) => UNKNOWN,
            true => "*",
            false => TREE,
        };
        let found = below(starts, found);
        for (at, word) in rest.iter().enumerate() {
            match *word {
                "-delete" => found.iter().for_each(|path| self.write(path)),
                "-exec" | "-execdir" => {
                    let command = rest[at + 1..].split(|word| matches!(*word, ";" | "+")).next();
                    self.for_each(&found, command.unwrap_or_default(), "{}");
                }
                _ => {}
            }
        }
        self.piped = found;
    }
}
