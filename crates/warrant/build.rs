//! Links the binary for a quick start on Linux, where loading it is most of a short command's time.

use std::fmt::Write;
use std::{env, fs};

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=hot.txt");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return;
    }
    // Nothing is relocated at its start. Libraries, heap and stack are still placed at random.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder inside, there is one library fewer to load.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");

    // Some linkers take no such script.
    let choice = ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER", "MOLD_PATH"].map(variable).concat();
    if variable("PROFILE") == "release" && choice.is_empty() {
        let script = variable("OUT_DIR") + "/hot.ld";
        fs::write(&script, hot_first()).expect("the build's folder can be written");
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
}

/// Returns a script that puts the functions of everyday commands side by side, so that they take few
/// pages. `bench/order` lists them, and a name that no longer exists does no harm.
fn hot_first() -> String {
    let mut sections = String::new();
    for name in include_str!("hot.txt").lines() {
        _ = writeln!(sections, "*(.text.{name})");
    }
    format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}
