//! As whom a process runs, and with how many of that user's rights.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, IsTokenRestricted, SID_AND_ATTRIBUTES, TOKEN_INFORMATION_CLASS,
    TOKEN_QUERY, TokenIntegrityLevel, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{buffer, check, own, until_zero};

/// A security identifier takes at most 68 bytes, after the 16 that point to it.
const ROOM: u32 = 128;

#[derive(Clone, Debug)]
pub struct Account {
    /// The security identifier, such as `S-1-5-18`.
    pub user: String,
    /// Higher for an elevated process, and lower for a sandboxed one.
    integrity: u32,
    is_restricted: bool,
}

impl Account {
    pub fn own() -> io::Result<Self> {
        // SAFETY: it returns a constant.
        Self::behind(unsafe { GetCurrentProcess() })
    }

    pub fn of(process: &OwnedHandle) -> io::Result<Self> {
        Self::behind(process.as_raw_handle())
    }

    /// Whether this is the same user, and could do all that `other` can. If not, a provider that
    /// runs as `other` would lend it rights.
    pub fn includes(&self, other: &Self) -> bool {
        self.user == other.user
            && self.integrity >= other.integrity
            && (other.is_restricted || !self.is_restricted)
    }

    fn behind(process: HANDLE) -> io::Result<Self> {
        let mut token = null_mut();
        // SAFETY: the process's handle is open, and the token's is new.
        let token = unsafe {
            check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
            own(token)?
        };
        // An integrity level is the last number of its identifier, as in `S-1-16-8192`.
        let level = identifier(&token, TokenIntegrityLevel)?;
        let integrity = level.rsplit('-').next().unwrap_or_default().parse();
        Ok(Self {
            user: identifier(&token, TokenUser)?,
            integrity: integrity.map_err(io::Error::other)?,
            // SAFETY: the token's handle is open.
            is_restricted: unsafe { IsTokenRestricted(token.as_raw_handle()) } != 0,
        })
    }
}

fn identifier(token: &OwnedHandle, class: TOKEN_INFORMATION_CLASS) -> io::Result<String> {
    let (mut answer, mut length, mut text) = (buffer(ROOM), 0, null_mut());
    let answer = answer.as_mut_ptr().cast();
    // SAFETY: the buffer has the stated size. Both classes fill it with a `SID_AND_ATTRIBUTES`
    // that points into it. The text is the system's, and is freed once it has been copied.
    unsafe {
        check(GetTokenInformation(token.as_raw_handle(), class, answer, ROOM, &mut length))?;
        check(ConvertSidToStringSidW((*answer.cast::<SID_AND_ATTRIBUTES>()).Sid, &mut text))?;
        let copy = String::from_utf16_lossy(until_zero(text));
        LocalFree(text.cast());
        Ok(copy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_user_or_fewer_rights_do_not_pass_for_ours() {
        let own = Account::own().unwrap();
        assert!(own.user.starts_with("S-1-") && own.integrity >= 0x2000, "{own:?}");
        assert!(own.includes(&own));
        let sandboxed = Account { integrity: 0x1000, ..own.clone() };
        assert!(own.includes(&sandboxed));
        let another = Account { user: "S-1-5-21-1-2-3-4".into(), integrity: 0x4000, ..own.clone() };
        for other in [sandboxed, another, Account { is_restricted: true, ..own.clone() }] {
            assert!(!other.includes(&own), "{other:?}");
        }
    }
}
