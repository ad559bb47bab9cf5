//! The memory of a child process.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Sizes come from the process itself, and a larger one was misread.
const LARGEST_READ: u64 = 32 << 20;

/// Bound to one address space, so a process that later gets the same pid is out of its reach.
/// Once the child has gone, every read fails with [`io::ErrorKind::UnexpectedEof`].
pub struct Memory(File);

/// Any file serves as an address space, in which an offset is an address.
impl From<File> for Memory {
    fn from(file: File) -> Self {
        Self(file)
    }
}

impl Memory {
    pub fn open(pid: u32) -> io::Result<Self> {
        File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).map(Self)
    }

    pub fn read(&self, address: u64, size: u64) -> io::Result<Vec<u8>> {
        if size > LARGEST_READ {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; size as usize];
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

    pub fn words(&self, addresses: Range<u64>) -> io::Result<Vec<u64>> {
        let bytes = self.read(addresses.start, addresses.end.saturating_sub(addresses.start))?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// Writes to the child's private copy of the page. The file behind it does not change.
    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, address)
    }
}
