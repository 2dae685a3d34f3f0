//! What AITP's installer left in the hosts' files. Its servers and hooks would have the agent
//! write to a second store.

use std::path::Path;

use super::Finding;
use crate::config::{Config, HOOKS, Node};
use crate::host::PROGRAM;
use crate::{HOSTS, Install, Machine, Scope, disk};

/// Where it wrote besides the files that the hosts read today.
const CONFIGS: [&str; 4] =
    [".claude/mcp.json", ".codex/mcp.json", ".kimi/mcp.json", ".kimi/config.toml"];
const SKILL_FOLDERS: [&str; 3] = [".codex/skills", ".kimi/skills", ".kimi-code/skills"];
const SKILLS: [&str; 2] = ["using-aitp", "aitp-runtime"];

pub(super) fn leftovers(machine: &Machine, project: &Path) -> Vec<Finding> {
    let (mut configs, mut folders) = (Vec::new(), Vec::new());
    for (scope, top) in [(Scope::Project(project.into()), project), (Scope::User, &machine.home)] {
        for host in &HOSTS {
            let install = Install::new(machine, host, &scope);
            configs.extend([&host.servers, &host.hooks].map(|files| install.file(machine, files)));
            folders.push(install.file(machine, &host.skills));
        }
        configs.extend(CONFIGS.map(|file| top.join(file)));
        folders.extend(SKILL_FOLDERS.map(|folder| top.join(folder)));
    }
    let skills = folders.iter().flat_map(|folder| SKILLS.map(|skill| folder.join(skill)));
    let skill = |skill: std::path::PathBuf| {
        let message = format!("{}: AITP's skill is still installed", skill.display());
        Finding::warning("aitp", message, "delete it, unless you keep v5's tools")
    };
    let entries = configs.iter().filter_map(|file| entries(file)).flatten();
    entries.chain(skills.filter(|skill| skill.exists()).map(skill)).collect()
}

fn entries(file: &Path) -> Option<Vec<Finding>> {
    let config = Config::new(file, &disk::read(file).ok()??);
    let root = config.tree().ok()??;
    let finding = |node: &Node, what: &str, fix: &str| {
        let line = config.line(node.span.start);
        let message = format!("{}:{line}: AITP's {what} is still configured", file.display());
        Finding::warning("aitp", message, fix)
    };
    let lists = HOSTS.iter().map(|host| root.get(host.servers_key));
    let lists = lists.chain([root.get("mcp").and_then(|mcp| mcp.get("servers"))]).flatten();
    let is_v5 = |server: &&Node| {
        let is_ours =
            server.text("command").is_some_and(|command| Path::new(command).ends_with(PROGRAM));
        let arguments = server.get("args").map(Node::value).unwrap_or_default().to_string();
        !is_ours
            && (server.key.as_deref() == Some("aitp") || arguments.contains("brain/v5/native_mcp"))
    };
    let fix = "run `warrant import` on its topics root, then remove the entry, or have it run \
               `warrant mcp --tools aitp-v5`";
    let servers = lists.flat_map(|list| &list.children).filter(is_v5);
    let mut findings: Vec<_> = servers.map(|server| finding(server, "server", fix)).collect();
    let mut pending = Vec::from_iter(root.get(HOOKS));
    while let Some(node) = pending.pop() {
        if node.text("command").is_some_and(|command| command.to_lowercase().contains("aitp")) {
            findings.push(finding(node, "hook", "remove that hook"));
        }
        pending.extend(node.children.iter().rev());
    }
    Some(findings)
}
