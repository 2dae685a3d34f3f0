//! What each hook adds to a host's work, with the shell that the host starts it in.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::cells::{self, count, figure, millis, times, verdict};
use crate::Options;
use crate::harness::{Expect, Probe, Sandbox, medians};
use crate::warrant::Workspace;

const RECORDS: usize = 10_000;
const TARGET: Duration = Duration::from_millis(10);
const TRACE: &str = "hooks/trace";
/// The last word shows that the hook ended well, as many print nothing.
const COMMAND: &str = r#""$0" hook --agent claude-code < ../hook.json 2>&1 && echo ended"#;
const SCRIPT: &str = "cd src && cargo test 2>&1 | tail -n 20 > ../log; git add -A && git status";

/// A row's name, what the host sends, and a part of the answer.
fn rows() -> [(&'static str, Value, &'static str); 7] {
    let event = |event| json!({"hook_event_name": event});
    let tool = |event, tool, input| json!({"hook_event_name": event, "tool_name": tool, "tool_input": input});
    let bash = |command| tool("PreToolUse", "Bash", json!({"command": command}));
    [
        ("hooks/brief", event("SessionStart"), "[ready]"),
        ("hooks/guard-passes", bash(SCRIPT), ""),
        ("hooks/guard-refuses", bash("cd src && sh -c 'warrant approve x'"), "deny"),
        (TRACE, tool("PostToolUse", "Write", json!({"file_path": "NUMBER.rs"})), ""),
        ("hooks/prompt", event("UserPromptSubmit"), ""),
        (
            "hooks/stop-reminds",
            json!({"hook_event_name": "Stop", "session_id": "NUMBER"}),
            "You hold",
        ),
        ("hooks/stop-has-reminded", event("Stop"), "ended"),
    ]
}

pub fn names() -> Vec<String> {
    rows().map(|(name, ..)| name.into()).into()
}

pub fn print(options: &Options) -> Result<()> {
    cells::heading(
        "Hooks",
        &format!(
            "At {} records, with a job taken. Times are of the whole process and of the shell \
             around it, and the target is for CPU time.",
            count(RECORDS)
        ),
        &["Row", "CPU ms (wall)", "Target ms", "Result"],
    );
    let Workspace(sandbox) = Workspace::warm(options, RECORDS)?;
    let ready: Value = serde_json::from_str(&sandbox.run(["next", "--json"])?)?;
    let job = ready[0]["id"].as_str().context("no job is ready")?;
    sandbox.run(["job", "take", job])?;
    let mut wanted = rows().into_iter().filter(|(name, ..)| options.wants(name));
    let measured: Result<()> = wanted.try_for_each(|(name, input, answer)| {
        let sample =
            medians(vec![probe(&sandbox, &input, answer)], options.samples).context(name)?[0];
        cells::row(&[
            name.into(),
            times(sample),
            figure(millis(TARGET)),
            verdict(sample.cpu < TARGET),
        ]);
        Ok(())
    });
    sandbox.run(["job", "release", job])?;
    let is_traced = sandbox.path("work/.warrant/local/traces").exists();
    measured?;
    ensure!(is_traced || !options.wants(TRACE), "the hook left no trace");
    Ok(())
}

/// Returns a probe of a hook. `NUMBER` in its input is another number at each call.
fn probe(sandbox: &Sandbox, input: &Value, answer: &str) -> Probe {
    let expect = match answer {
        "" => Expect::text("ended").but_not(&["error", "{"]),
        part => Expect::text(part).but_not(&["error:"]),
    };
    let arguments = ["-c", COMMAND, &sandbox.program().to_string_lossy()].map(String::from);
    let before = arguments.clone();
    let mut call = sandbox.with_program("sh").probe(move || arguments.clone(), expect);
    // Only a conversation that has worked is reminded.
    let edit = json!({"hook_event_name": "PostToolUse", "session_id": "NUMBER", "tool_name": "Write", "tool_input": {"file_path": "a.rs"}});
    let edit = input.get("session_id").map(|_| edit.to_string());
    let mut work = sandbox.with_program("sh").probe(move || before.clone(), Expect::text("ended"));
    let (sandbox, input, mut calls) = (sandbox.clone(), input.to_string(), 0);
    Box::new(move || {
        calls += 1;
        if let Some(edit) = &edit {
            sandbox.write("hook.json", edit.replace("NUMBER", &calls.to_string()))?;
            work()?;
        }
        sandbox.write("hook.json", input.replace("NUMBER", &calls.to_string()))?;
        call()
    })
}
