//! libFuzzer's entry, for the target that `WARRANT_FUZZ` names.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use warrant_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("WARRANT_FUZZ").unwrap_or_default();
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    let found = TARGETS.iter().find(|target| target.name == name);
    found.unwrap_or_else(|| panic!("name one of: {}", names.join(", ")))
});

libfuzzer_sys::fuzz_target!(
    init: {
        let corpus = PathBuf::from(env::var_os("WARRANT_FUZZ_CORPUS").unwrap_or_default());
        for (number, seed) in TARGET.seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus can be written");
        }
    },
    |input: &[u8]| (TARGET.check)(input)
);
