//! Whole commands: a real CLI, tfbrace and real provider processes.

#![cfg(unix)]

mod chaos;
mod controls;
mod crash;
mod faults;
mod job_control;
mod lifetimes;
mod run;
mod secrets;
mod signals;
mod support;
mod transparency;
mod unguarded;
