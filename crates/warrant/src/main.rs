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
    let cli::Cli { global, command } = match cli::Cli::try_parse() {
        Ok(parsed) => parsed,
        // To a host, exit status 2 from a hook means that the agent is to be blocked.
        Err(error) if cli::is_hook() => {
            _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    match command.run(&global) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            terminal::report(&error, global.json);
            ExitCode::FAILURE
        }
    }
}
