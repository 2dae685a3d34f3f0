//! The `warrant` command: a thin caller of the operations in `warrant_core`.

mod cli;
mod environment;
mod keys;
mod mcp;
mod render;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Building an index takes a third less time with this allocator, which SQLite uses too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli::Cli { global, command } = cli::Cli::parse();
    match command.run(&global) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            terminal::report(&error, global.json);
            ExitCode::FAILURE
        }
    }
}
