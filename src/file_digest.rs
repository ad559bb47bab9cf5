//! The SHA-256 of a file that may have a gigabyte, for which the user is waiting.

use std::fs::File;
use std::io::{self, Read};
use std::sync::mpsc::sync_channel;
use std::thread;

use ring::digest::{Context, Digest, SHA256};

const CHUNK: u64 = 1 << 20;

/// Another thread reads while this one hashes, unless the system has no thread to give.
pub fn sha256(file: &File) -> io::Result<Digest> {
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(2);
        let read = move || chunks(file).try_for_each(|chunk| sender.send(chunk));
        match thread::Builder::new().spawn_scoped(scope, read) {
            Ok(_) => hash(receiver),
            Err(_) => hash(chunks(file)),
        }
    })
}

fn chunks(file: &File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        let length = file.take(CHUNK).read_to_end(&mut chunk);
        length.map(|length| (length > 0).then_some(chunk)).transpose()
    })
}

fn hash(chunks: impl IntoIterator<Item = io::Result<Vec<u8>>>) -> io::Result<Digest> {
    let mut context = Context::new(&SHA256);
    for chunk in chunks {
        context.update(&chunk?);
    }
    Ok(context.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_counts_once_and_an_error_is_not_an_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for length in [0, 1, CHUNK, 3 * CHUNK + 1] {
            let bytes = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
            std::fs::write(&path, &bytes).unwrap();
            let found = sha256(&File::open(&path).unwrap()).unwrap();
            assert_eq!(found.as_ref(), ring::digest::digest(&SHA256, &bytes).as_ref());
        }
        let unreadable = File::options().write(true).open(&path).unwrap();
        assert!(sha256(&unreadable).is_err());
    }
}
