//! What a sealed process may still write to. Each leads to tfbrace, or back into the process.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::platform::procfs;
use crate::provider::seal::unsealable::Unsealable;

/// With which Go wakes its own poller.
const EVENT_COUNTER: &str = "anon_inode:[eventfd]";
/// The kernel's list of sockets can skip one while others come and go.
const LOOKS_FOR_LINK: usize = 8;

/// By the names of [`procfs::target`]. The default has none.
#[derive(Default)]
pub struct Outlets(HashSet<PathBuf>);

impl Outlets {
    /// `given` are the pipes and sockets that tfbrace made for the provider.
    pub fn find(members: &[u32], link: &Path, given: &[PathBuf]) -> Result<Self, Unsealable> {
        let mut looks = (0..LOOKS_FOR_LINK).map(|_| procfs::accepted_at(link));
        let links = looks.find(|found| !found.as_ref().is_ok_and(Vec::is_empty));
        let links = links.transpose()?.unwrap_or_default();
        let [link] = &links[..] else { return Err(Unsealable::UnknownLink) };

        let (mut own_pipes, mut others_pipes) = (None, HashSet::new());
        // A pipe that the provider inherited is one that tfbrace has too.
        for pid in members.iter().copied().chain([std::process::id()]) {
            let descriptors = match procfs::descriptors(pid) {
                Err(error) if procfs::has_gone(&error) => continue,
                descriptors => descriptors?,
            };
            let is_server = descriptors.iter().any(|(_, target)| target == link);
            let reads = |(number, target): &(i32, PathBuf)| {
                target.as_os_str().as_encoded_bytes().starts_with(b"pipe:[")
                    && procfs::is_read_only(pid, *number).is_ok_and(|it| it)
            };
            let pipes = descriptors.into_iter().filter(reads).map(|(_, target)| target);
            match is_server && own_pipes.is_none() {
                true => own_pipes = Some(HashSet::from_iter(pipes)),
                false => others_pipes.extend(pipes),
            }
        }
        // The plugin library sends the provider's output through pipes that it reads itself.
        let mut outlets = &own_pipes.ok_or(Unsealable::UnknownLink)? - &others_pipes;
        outlets.extend(given.iter().cloned());
        outlets.extend([link.clone(), EVENT_COUNTER.into(), "/dev/null".into()]);
        Ok(Self(outlets))
    }

    pub fn include(&self, thread: u32, descriptor: i32) -> bool {
        procfs::target(thread, descriptor).is_ok_and(|target| self.0.contains(&target))
    }
}
