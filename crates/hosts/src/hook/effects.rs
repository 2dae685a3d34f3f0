//! What a tool call would do, as far as its input shows.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::shell::{Shell, UNKNOWN};

/// The lines of a patch in Codex's format that name a file.
const PATCH_HEADS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Debug, Default)]
pub(super) struct Effects {
    /// What it writes, moves or deletes. A path from a shell may hold a pattern.
    pub writes: Vec<PathBuf>,
    /// Each call of `warrant`, with the folder that it acts in and its words other than options.
    pub calls: Vec<(PathBuf, Vec<String>)>,
    /// Whether it runs a program that may do anything.
    pub runs: bool,
}

impl Effects {
    pub fn of(tool: &str, input: &Value, folder: &Path, home: Option<&Path>) -> Self {
        let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        let mut effects = Self::default();
        match tool {
            "Bash" | "Monitor" => {
                let folder = folder.join(text(&["cwd"]).unwrap_or_default());
                let mut shell = Shell::new(&mut effects, folder);
                shell
                    .variables
                    .extend(home.map(|home| ("HOME".into(), home.display().to_string())));
                shell.script(text(&["command"]).unwrap_or_default());
            }
            "apply_patch" => effects.patch(text(&["command"]).unwrap_or_default(), folder),
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
                let file = text(&["file_path", "notebook_path", "path"]);
                effects.writes.extend(file.map(|file| folder.join(file)));
            }
            _ => {}
        }
        effects
    }

    /// Returns the files that were changed, leaving out what only a shell could have named.
    pub fn files(&self) -> Vec<String> {
        let possible = self.writes.iter().filter(|path| path.parent().is_some_and(Path::is_dir));
        let files = possible.filter_map(|path| path.to_str().map(str::to_owned));
        files.filter(|file| !file.contains('*') && !file.contains(UNKNOWN)).collect()
    }

    pub fn patch(&mut self, patch: &str, folder: &Path) {
        let file = |line: &str| {
            PATCH_HEADS.iter().find_map(|head| Some(folder.join(line.strip_prefix(head)?.trim())))
        };
        self.writes.extend(patch.lines().filter_map(file));
    }
}
