//! The same interface for systems on which nothing can be sealed.

use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::sync::mpsc;

use super::unsealable::Unsealable;

pub enum Seal {}

pub enum Attempt {}

impl Seal {
    pub fn prepare(_command: &mut Command) -> Result<(), Unsealable> {
        Err(Unsealable::UnsupportedSystem)
    }

    pub fn around<T>(
        _spawn: impl FnOnce() -> T,
        _scratch: Option<PathBuf>,
    ) -> Result<(Self, T), Unsealable> {
        Err(Unsealable::UnsupportedSystem)
    }

    pub fn note_link(&self, _socket: &Path) {
        match *self {}
    }

    pub fn close(&self) -> Result<(), Unsealable> {
        match *self {}
    }

    pub fn watch(&self) -> mpsc::UnboundedReceiver<Attempt> {
        match *self {}
    }

    pub fn keep_open<T>(&self, _given: &T) {
        match *self {}
    }

    pub fn kill_all(&self) {
        match *self {}
    }
}

impl Attempt {
    pub fn thread(&self) -> u32 {
        match *self {}
    }
}
