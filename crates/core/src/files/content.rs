//! Hashing one file.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use sha2::{Digest, Sha256};

/// Returns a file's SHA-256, in hex.
///
/// With `as_text`, each CRLF counts as LF, so that the hash is the same whatever line ends git
/// checked out. A file that holds a NUL byte is not text, and is hashed as it is.
pub(super) fn hash(path: &Path, mut as_text: bool, progress: &dyn Fn(usize)) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut buffer = Vec::new();
    let (mut sum, mut done, mut held_return, mut dropped) = (Sha256::new(), 0, false, false);
    loop {
        buffer.clear();
        let size = (&file).take(1 << 18).read_to_end(&mut buffer)?;
        if as_text && buffer.contains(&0) {
            as_text = false;
            if dropped {
                file.rewind()?;
                (sum, done, held_return) = (Sha256::new(), 0, false);
                continue;
            }
        }
        let mut rest = &buffer[..];
        if std::mem::take(&mut held_return) && !(as_text && rest.first() == Some(&b'\n')) {
            sum.update(b"\r");
        }
        if as_text && rest.contains(&b'\r') {
            dropped = true;
            while let Some(at) = rest.windows(2).position(|pair| pair == b"\r\n") {
                sum.update(&rest[..at]);
                rest = &rest[at + 1..];
            }
            // Whether a last CR counts is up to the next block.
            if let Some(before) = rest.strip_suffix(b"\r") {
                (rest, held_return) = (before, true);
            }
        }
        sum.update(rest);
        if size == 0 {
            return Ok(hex::encode(sum.finalize()));
        }
        done += size;
        progress(done);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_replacing_line_ends_in_memory() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            // What matters happens where two blocks meet.
            let mut bytes = vec![b'a'; (1 << 18) - 3];
            let alphabet = if random.bool() { &b"\r\r\n\nb"[..] } else { b"\r\r\n\nb\0" };
            bytes.extend((0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]));
            std::fs::write(&path, &bytes).unwrap();
            let raw = hex::encode(Sha256::digest(&bytes));
            let text = String::from_utf8(bytes.clone()).unwrap().replace("\r\n", "\n");
            let expected =
                if bytes.contains(&0) { raw.clone() } else { hex::encode(Sha256::digest(text)) };
            assert_eq!(hash(&path, true, &|_| ()).unwrap(), expected);
            assert_eq!(hash(&path, false, &|_| ()).unwrap(), raw);
        }
    }
}
