//! The memory of the child.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// Bound to one address space, so a process that later gets the same pid is out of its reach.
/// Once the child has gone, every read fails with [`io::ErrorKind::UnexpectedEof`].
pub struct Memory(File);

impl Memory {
    pub fn open(pid: u32) -> io::Result<Self> {
        File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).map(Self)
    }

    pub fn read(&self, address: u64, size: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.0.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&self, address: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    pub fn u32(&self, address: u64) -> io::Result<u32> {
        self.array(address).map(u32::from_le_bytes)
    }

    pub fn u64(&self, address: u64) -> io::Result<u64> {
        self.array(address).map(u64::from_le_bytes)
    }

    /// Writes to the child's private copy of the page. The file behind it does not change.
    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, address)
    }
}
