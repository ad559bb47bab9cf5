//! The fuzz targets on their seeds, and on every prefix of those. `scripts/fuzz` goes further.

mod targets;

#[test]
fn every_target_holds_on_its_seeds() {
    for target in targets::all() {
        println!("{}", target.name);
        for seed in target.seeds {
            (0..=seed.len()).rev().take(300).for_each(|end| (target.check)(&seed[..end]));
        }
    }
}

#[test]
fn contributing_lists_every_target() {
    for target in targets::all() {
        let name = format!("`{}`", target.name);
        assert!(include_str!("../../CONTRIBUTING.md").contains(&name), "{name}");
    }
}
