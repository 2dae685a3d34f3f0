//! Validating AAIF definitions, beside Python's `jsonschema`.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::cells::{self, count, figure, times, verdict};
use crate::Options;
use crate::data::words;
use crate::harness::{Expect, Sandbox, medians};

const FILES: usize = 1000;
const TARGET: f64 = 20.0;
/// Each row, how many warnings each of its files has, and whether each has its keys in its own order.
const ROWS: [(&str, usize, bool); 3] =
    [("validate/clean", 0, false), ("validate/warnings", 2, false), ("validate/shuffled", 0, true)];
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
            "One process checks {} variants of the example agent, which share its conditions. Python applies the schema alone; \
             Warrant also looks for what cannot run, and locates it. The ratio is of CPU time.",
            count(FILES)
        ),
        &["Row", "Warrant: CPU ms (wall)", "jsonschema", "Ratio", "Target", "Result"],
    );
    for (name, warnings, shuffles) in ROWS.into_iter().filter(|row| options.wants(row.0)) {
        let sandbox =
            Sandbox::at(options.scratch.join("validate"), options.warrant.clone()).emptied()?;
        seed(&sandbox, warnings > 0, shuffles)?;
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

fn seed(sandbox: &Sandbox, warns: bool, shuffles: bool) -> Result<()> {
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
        if shuffles {
            shuffle(&mut definition, &mut rng);
        }
        sandbox.write(&format!("work/agents/{n}.json"), format!("{definition:#}\n"))?;
    }
    Ok(())
}

/// Warrant reads a file over the one before it, which saves nothing once their keys differ.
fn shuffle(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| shuffle(item, rng)),
        Value::Object(members) => {
            let mut all: Vec<_> = std::mem::take(members).into_iter().collect();
            all.iter_mut().for_each(|(_, member)| shuffle(member, rng));
            rng.shuffle(&mut all);
            members.extend(all);
        }
        _ => {}
    }
}
