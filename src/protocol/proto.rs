//! The messages that are decoded whole, generated from `proto/`.

include!(concat!(env!("OUT_DIR"), "/provider.rs"));
