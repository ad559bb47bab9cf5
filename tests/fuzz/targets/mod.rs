//! Each reader of outside data, as a function of any bytes that panics if a property fails.

mod executables;
mod files;
#[cfg(contains_panics)]
mod go_types;
mod logs;
mod protocol;
mod target;

pub use self::target::Target;

pub fn all() -> impl Iterator<Item = &'static Target> {
    let groups = [
        protocol::TARGETS,
        files::TARGETS,
        logs::TARGETS,
        executables::TARGETS,
        #[cfg(contains_panics)]
        go_types::TARGETS,
    ];
    groups.into_iter().flatten()
}
