//! Runs the target that `FUZZ_TARGET` names under libFuzzer. See `scripts/fuzz`.

#![no_main]

mod targets;

use std::sync::LazyLock;

use targets::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET");
    targets::all().find(|target| target.name == name).unwrap_or_else(|| {
        let names = Vec::from_iter(targets::all().map(|target| target.name));
        eprintln!("There is no target `{name}`. The targets are: {}.", names.join(", "));
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(
    init: {
        for (index, seed) in TARGET.seeds.iter().enumerate() {
            std::fs::write(format!("corpus/seed-{index}"), seed).expect("the corpus folder");
        }
    },
    |bytes: &[u8]| (TARGET.check)(bytes)
);
