//! All that Warrant asks of the operating system beyond Rust's portable library.
//!
//! It is written for Unix. A port to another system changes this crate and no other.

mod draft;
mod file;
mod process;
mod run;
mod stamp;

pub use draft::{Draft, create, replace};
pub use file::{
    Access, Folder, is_program, link, make_folder, options, path_from, read_at, read_plain,
    sync_folder, sync_tree, write_at,
};
pub use process::{
    Group, allow_many_files, become_program, catch_interrupts, exit_at_second_interrupt, host_name,
    interruption,
};
pub use run::{Ending, Finished, STDOUT_BYTES, Stream, run};
pub use stamp::{Stamp, mix};
