//! The evidence for the built-in pack. Each test shows that a released provider crashes on a
//! configuration, and what the entry makes of it. The entries for the reference crashes, whose
//! providers conda-forge lacks, are tested on fixtures.

#[path = "../field/mocks.rs"]
mod mocks;
#[path = "../cli/support/mod.rs"]
mod support;

mod listing;
mod only_new;
mod release;

mod aws;
mod consul;
mod docker;
mod github;
mod google;
mod grafana;
mod helm;
mod kubernetes;
mod utilities;
mod vault;
