//! The same interface for systems on which no child can be armed.

use std::path::Path;
use std::process::{Command, ExitStatus};

use super::findings::{Activity, HandlerWait, LastMoment, Origin, Parked, Standing, Verdict};
use super::unarmed::Unarmed;

pub fn check(_executable: &Path) -> Result<(), Unarmed> {
    Err(Unarmed::UnsupportedSystem)
}

pub enum Channel {}

impl Channel {
    pub fn new() -> Result<Self, Unarmed> {
        Err(Unarmed::UnsupportedSystem)
    }

    pub fn attach(&self, _command: &mut Command) {
        match *self {}
    }

    pub fn childs_end(&self) -> &Self {
        self
    }

    pub async fn arm(self, _pid: u32) -> Result<Containment, Unarmed> {
        match self {}
    }
}

pub enum Containment {}

impl Containment {
    pub async fn next_panic(&self) -> Parked {
        match *self {}
    }

    pub fn has_panicked(&self) -> bool {
        match *self {}
    }

    pub fn owes_a_panic(&self) -> bool {
        match *self {}
    }

    pub async fn gate(&self) -> Verdict {
        match *self {}
    }

    pub async fn waits(&self) -> Option<Vec<HandlerWait>> {
        match *self {}
    }

    pub async fn end_call(&self) {
        match *self {}
    }

    pub async fn can_follow_calls(&self) -> Option<()> {
        match *self {}
    }

    pub async fn origin_of_thread(&self, _thread: u32) -> Option<Origin> {
        match *self {}
    }

    pub async fn set_aside(&self, _thread: u32) {
        match *self {}
    }

    pub async fn standing(&self) -> Option<Standing> {
        match *self {}
    }

    pub fn activity(&self) -> Activity {
        match *self {}
    }

    pub async fn read_handlers(&self) {
        match *self {}
    }

    pub fn last_moment(&self) -> LastMoment {
        match *self {}
    }

    pub fn intended_status(&self) -> Option<ExitStatus> {
        match *self {}
    }

    pub fn disarm(&self) {
        match *self {}
    }
}
