//! Reading a shell script for the commands that it would run and the files that it redirects to.
//!
//! Nothing is run. Every branch is taken, and a word that only running would tell is [`UNKNOWN`].

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::effects::Effects;

pub(super) const UNKNOWN: &str = "$?";
/// As the last part of a path, every file below it, hidden or not.
pub(super) const TREE: &str = "***";
/// How deep scripts and their parts may nest, and how many parts are read in all.
const DEPTH: usize = 100;
const STEPS: usize = 20_000;
/// The longest value that a variable is expanded to.
const VALUE_BYTES: usize = 4096;

pub(super) struct Shell<'a> {
    pub effects: &'a mut Effects,
    pub folder: PathBuf,
    /// Where `cd -` and `popd` lead.
    pub previous: PathBuf,
    pub variables: HashMap<String, String>,
    /// What the next command would read: a document, or the names that the last one printed.
    pub piped: Vec<String>,
    /// A here-document, and where the command that it feeds ends.
    document: Option<(usize, String)>,
    depth: usize,
    steps: usize,
}

impl<'a> Shell<'a> {
    pub fn new(effects: &'a mut Effects, folder: PathBuf) -> Self {
        Self {
            effects,
            previous: folder.clone(),
            folder,
            variables: HashMap::new(),
            piped: Vec::new(),
            document: None,
            depth: 0,
            steps: 0,
        }
    }

    pub fn script(&mut self, source: &str) {
        let mut parser = Parser::new();
        _ = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        if let Some(tree) = parser.parse(source, None) {
            self.read(tree.root_node(), source);
        }
    }

    /// Does something in a process of its own, whose change of folder ends with it.
    pub fn apart(&mut self, work: impl FnOnce(&mut Self)) {
        let folder = self.folder.clone();
        self.nested(work);
        self.folder = folder;
    }

    pub fn write(&mut self, path: &str) {
        let path = (!path.is_empty()).then(|| self.path(path));
        self.effects.writes.extend(path);
    }

    /// Returns where a word leads. One whose start is unknown leads nowhere that exists.
    pub fn path(&self, word: &str) -> PathBuf {
        match (word.strip_prefix("~/"), self.variables.get("HOME")) {
            (Some(rest), Some(home)) => Path::new(home).join(rest),
            _ if word.starts_with('~') || word.starts_with(UNKNOWN) => Path::new("/").join(word),
            _ => self.folder.join(word),
        }
    }

    fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let value =
            if self.depth < DEPTH && self.steps < STEPS { work(self) } else { T::default() };
        self.depth -= 1;
        value
    }

    /// Reads a part of a script, and returns its text if it is a word.
    fn read(&mut self, node: Node<'_>, source: &str) -> String {
        self.nested(|shell| {
            shell.word(node, source).unwrap_or_else(|| {
                shell.statement(node, source);
                UNKNOWN.into()
            })
        })
    }

    fn parts(&mut self, node: Node<'_>, source: &str) -> Vec<String> {
        children(node).map(|part| self.read(part, source)).collect()
    }

    fn field(&mut self, node: Node<'_>, name: &str, source: &str) -> Vec<String> {
        node.children_by_field_name(name, &mut node.walk())
            .map(|part| self.read(part, source))
            .collect()
    }

    fn word(&mut self, node: Node<'_>, source: &str) -> Option<String> {
        let text = source.get(node.byte_range())?;
        let unquoted = |text: &str| shlex::split(text).unwrap_or_default().concat();
        Some(match node.kind() {
            "word" | "raw_string" => unquoted(text),
            "ansi_c_string" => unquoted(&text[1..]),
            "number" | "variable_name" => text.into(),
            "string" => {
                // The text between its parts is kept too, as the grammar leaves line ends there.
                let (mut value, mut at) = (String::new(), node.start_byte() + 1);
                let quoted = |from, to| {
                    unquoted(&format!("\"{}\"", source.get(from..to).unwrap_or_default()))
                };
                for part in children(node).filter(|part| part.kind() != "string_content") {
                    let start =
                        part.start_byte() + source[part.byte_range()].find(['$', '`']).unwrap_or(0);
                    value += &(quoted(at, start) + &self.read(part, source));
                    at = part.end_byte();
                }
                value + &quoted(at, node.end_byte() - 1)
            }
            "concatenation" | "command_name" => self.parts(node, source).concat(),
            "simple_expansion" | "expansion" => match self.parts(node, source).first()?.as_str() {
                "PWD" => self.folder.to_string_lossy().into(),
                name => self.variables.get(name).filter(|value| value.len() < VALUE_BYTES)?.clone(),
            },
            "command_substitution" => {
                let outer = std::mem::take(&mut self.piped);
                self.apart(|shell| drop(shell.parts(node, source)));
                std::mem::replace(&mut self.piped, outer).pop().unwrap_or(UNKNOWN.into())
            }
            _ => return None,
        })
    }

    fn statement(&mut self, node: Node<'_>, source: &str) {
        match node.kind() {
            "command" => {
                if let Some((_, text)) = self.document.take_if(|(end, _)| *end == node.end_byte()) {
                    self.piped = vec![text];
                }
                self.field(node, "redirect", source);
                let words = ["name", "argument"].map(|name| self.field(node, name, source));
                self.command(&words.concat());
            }
            "redirected_statement" => {
                let end = node.child_by_field_name("body").map(|body| body.end_byte());
                let document =
                    children(node).flat_map(children).find(|part| part.kind() == "heredoc_body");
                self.document = end
                    .zip(document.map(|text| source[text.byte_range()].into()))
                    .or(self.document.take());
                self.parts(node, source);
            }
            "pipeline" | "heredoc_redirect" => drop(self.parts(node, source)),
            "herestring_redirect" => self.piped = self.parts(node, source),
            "file_redirect" => {
                let mut signs = (0..node.child_count()).filter_map(|at| node.child(at));
                let writes =
                    signs.any(|sign| matches!(sign.kind(), ">" | ">>" | ">|" | "&>" | "&>>"));
                let target = self.field(node, "destination", source);
                target.first().filter(|_| writes).inspect(|target| self.write(target));
            }
            "variable_assignment" => {
                let [name, value] =
                    ["name", "value"].map(|name| self.field(node, name, source).concat());
                self.variables.insert(name, value);
            }
            "for_statement" => {
                let name = self.field(node, "variable", source).concat();
                let values = self.field(node, "value", source);
                for value in if values.is_empty() { vec![UNKNOWN.into()] } else { values } {
                    self.variables.insert(name.clone(), value);
                    self.field(node, "body", source);
                }
            }
            "subshell" | "process_substitution" => {
                self.apart(|shell| drop(shell.parts(node, source)));
            }
            _ => {
                for (number, part) in children(node).enumerate() {
                    // Only a pipe hands one command's output to the next.
                    self.piped.retain(|_| number == 0);
                    self.read(part, source);
                }
            }
        }
    }
}

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter()
}
