//! Validating AAIF definitions, beside Python's `jsonschema`.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::cells::{self, count, figure, times, verdict};
use crate::Options;
use crate::data::words;
use crate::harness::{Expect, Sandbox, medians};

const FILES: usize = 1000;
const TARGET: f64 = 20.0;
/// Each row, and how many warnings each of its files has.
const ROWS: [(&str, usize); 2] = [("validate/clean", 0), ("validate/warnings", 2)];
const AGENT: &str = include_str!("../../../../examples/agents/support-desk.json");
const PYTHON: &str = r#"
import glob, json, jsonschema
validator = jsonschema.Draft202012Validator(json.load(open("schema.json")))
valid = [not list(validator.iter_errors(json.load(open(path)))) for path in glob.glob("agents/*")]
print(sum(valid), "documents valid")
"#;

pub fn names() -> Vec<String> {
    ROWS.map(|row| row.0.into()).into()
}

pub fn print(options: &Options) -> Result<()> {
    cells::heading(
        "Validating AAIF definitions",
        &format!(
            "One process checks {} variants of the example agent. Python applies the schema alone; \
             Warrant also looks for what cannot run, and locates it. The ratio is of CPU time.",
            count(FILES)
        ),
        &["Row", "Warrant: CPU ms (wall)", "jsonschema", "Ratio", "Target", "Result"],
    );
    for (name, warnings) in ROWS.into_iter().filter(|row| options.wants(row.0)) {
        let sandbox =
            Sandbox::at(options.scratch.join("validate"), options.warrant.clone()).emptied()?;
        seed(&sandbox, warnings > 0)?;
        let valid = format!("{FILES} documents valid");
        let ending =
            if warnings > 0 { format!(", {} warnings", warnings * FILES) } else { "\n".into() };
        let mut probes = vec![
            sandbox.probe(|| ["validate", "agents"], Expect::text(format!("{valid}{ending}"))),
        ];
        let python = Some(options.peers.join("python/bin/python")).filter(|path| path.exists());
        probes.extend(
            python.map(|path| {
                sandbox.with_program(path).probe(|| ["-c", PYTHON], Expect::text(valid))
            }),
        );
        let samples = medians(probes, options.samples).context(name)?;
        let mut row = vec![name.into(), times(samples[0])];
        row.extend(samples.get(1).into_iter().flat_map(|&peer| {
            let ratio = peer.cpu.div_duration_f64(samples[0].cpu);
            [
                times(peer),
                format!("{}x", figure(ratio)),
                format!("{TARGET}x"),
                verdict(ratio >= TARGET),
            ]
        }));
        cells::row(&row);
    }
    Ok(())
}

fn seed(sandbox: &Sandbox, warns: bool) -> Result<()> {
    sandbox.write("work/schema.json", sandbox.run(["agent", "schema"])?)?;
    let (mut definition, mut rng) = (AGENT.parse::<Value>()?, fastrand::Rng::with_seed(1));
    if warns {
        definition["agent_id"] = json!("desk");
        definition["agent"]["compliance"]["human_in_the_loop"]["trigger"] =
            json!("before a refund");
    }
    for n in 0..FILES {
        let agent = &mut definition["agent"];
        agent["name"] = format!("Desk {n}").into();
        agent["instructions"] = words::detail(&mut rng).into();
        agent["orchestration"]["subagents"][0]["when"]["expr"] =
            format!("topic == 'billing' && amount > {n}").into();
        sandbox.write(&format!("work/agents/{n}.json"), format!("{definition:#}\n"))?;
    }
    Ok(())
}
