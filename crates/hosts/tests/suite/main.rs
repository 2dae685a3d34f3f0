//! Rules of installs and of the guard, on real files in scratch folders.

mod bytes;
mod guard;
