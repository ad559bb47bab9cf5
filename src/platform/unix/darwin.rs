//! The arguments and variables of another process on macOS.
//!
//! sysinfo would skip an empty argument and take the first variable in its place, and would count
//! the kernel's own notes among the variables.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// Its command line, and its `NAME=value` entries.
#[cfg(target_os = "macos")]
pub fn started_with(pid: u32) -> Option<[Vec<OsString>; 2]> {
    // SAFETY: the call takes and returns plain numbers.
    let mut size = usize::try_from(unsafe { libc::sysconf(libc::_SC_ARG_MAX) }).ok()?;
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?];
    let mut block = vec![0u8; size];
    let (answer, no_change) = (block.as_mut_ptr().cast(), std::ptr::null_mut());
    // SAFETY: the name has three parts, and the buffer has the stated size.
    let result = unsafe { libc::sysctl(name.as_mut_ptr(), 3, answer, &mut size, no_change, 0) };
    split(block.get(..size).filter(|_| result == 0)?)
}

/// The block holds the count of arguments, the program's path, padding, the arguments, and then the
/// variables up to an empty string.
fn split(block: &[u8]) -> Option<[Vec<OsString>; 2]> {
    let (count, rest) = block.split_first_chunk()?;
    let strings = rest.split(|byte| *byte == 0).skip(1).skip_while(|it| it.is_empty());
    let mut strings = strings.map(|it| OsString::from_vec(it.into()));
    let command = strings.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    Some([command, strings.take_while(|it| !it.is_empty()).collect()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_argument_is_kept_and_the_kernels_notes_are_left_out() {
        let strings = b"/bin/tofu\0\0\0tofu\0apply\0\0ROLE=prod\0KEY=a\n\0\0\0ptr_munge=\0";
        let [command, variables] = split(&[&3u32.to_ne_bytes(), &strings[..]].concat()).unwrap();
        assert_eq!(command, ["tofu", "apply", ""]);
        assert_eq!(variables, ["ROLE=prod", "KEY=a\n"]);
    }
}
