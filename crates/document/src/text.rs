//! Reading a user's file as text, within a size.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// Returns a file's text: UTF-8, or UTF-16 with a byte-order mark. `-` is standard input.
pub fn read_text(path: &Path, mebibytes: u64) -> io::Result<String> {
    let (most, mut bytes) = (mebibytes << 20, Vec::with_capacity(4096));
    let too_large = || {
        let size = if mebibytes < 1024 {
            format!("{mebibytes} MiB")
        } else {
            format!("{} GiB", mebibytes >> 10)
        };
        io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {size}"))
    };
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => match File::open(path)? {
            file if file.metadata()?.len() > most => return Err(too_large()),
            file => Box::new(file),
        },
    };
    source.take(most + 1).read_to_end(&mut bytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() as u64 > most => Err(too_large()),
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
            let why = format!("line {line} is not UTF-8 text; save it as UTF-8");
            Err(io::Error::new(ErrorKind::InvalidData, why))
        }
    }
}
