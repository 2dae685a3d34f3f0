//! Private keys, and what is remembered of a workspace outside it. No MCP tool reaches a key.

mod file;
mod memory;

pub use file::KeyFile;
pub use memory::Memory;
