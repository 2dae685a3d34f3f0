//! Markdown tables, and the figures in them.

use std::borrow::Borrow;
use std::time::Duration;

use crate::harness::Sample;

pub fn heading(title: &str, note: &str, columns: &[impl Borrow<str>]) {
    println!("\n## {title}\n\n{note}\n");
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

pub fn verdict(met: bool) -> String {
    if met { "met" } else { "**missed**" }.into()
}

/// Returns CPU time in milliseconds, with wall time in brackets.
pub fn times(sample: Sample) -> String {
    format!("{} ({})", figure(millis(sample.cpu)), figure(millis(sample.wall)))
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Returns KiB as millions of bytes.
pub fn megabytes(kibibytes: u64) -> f64 {
    f64::from(u32::try_from(kibibytes).unwrap_or(u32::MAX)) * 1024.0 / 1e6
}

/// Returns a number to about three digits.
pub fn figure(number: f64) -> String {
    let decimals = usize::from(number < 100.0) + usize::from(number < 10.0);
    format!("{number:.decimals$}")
}

/// Returns a count with commas between its thousands.
pub fn count(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1000),
    }
}
