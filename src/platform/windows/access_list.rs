//! Files and folders that have their access list from the moment that they exist.

use std::fs::File;
use std::io;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW as parse_descriptor, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, SECURITY_ATTRIBUTES,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE,
};

use super::account::Account;
use super::win32::{buffer, check, own, wide};

/// An access list has at most 64 KiB.
const ROOM: u32 = 65 << 10;
/// The system, the administrators, and the owner, who on a file server may be another account.
const ALSO_ADMITTED: [&str; 3] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-4"];

/// A security descriptor, in one piece.
pub struct AccessList(Vec<u64>);

impl AccessList {
    /// Keeps other users out of a file, or out of a folder and all that is made in it.
    pub fn private() -> io::Result<Self> {
        let user = Account::own()?.user;
        let admitted = ALSO_ADMITTED.into_iter().chain([&*user]);
        Self::parse(&String::from_iter(admitted.map(|who| format!("(A;OICI;FA;;;{who})"))))
    }

    /// These entries, and none from the folder above.
    fn parse(entries: &str) -> io::Result<Self> {
        let (text, mut parsed, mut size) = (wide(format!("D:P{entries}")), null_mut(), 0);
        // SAFETY: the text ends in a zero. The result has the stated size, and is freed once copied.
        unsafe {
            check(parse_descriptor(text.as_ptr(), SDDL_REVISION_1, &mut parsed, &mut size))?;
            let mut copy = buffer(size);
            copy.as_mut_ptr().cast::<u8>().copy_from(parsed.cast(), size as usize);
            LocalFree(parsed);
            Ok(Self(copy))
        }
    }

    pub fn of(file: &Path) -> io::Result<Self> {
        let (name, mut room, mut size) = (long_name(file)?, buffer(ROOM), 0);
        let (wanted, answer) = (DACL_SECURITY_INFORMATION, room.as_mut_ptr().cast());
        // SAFETY: the name ends in a zero, and the buffer has the stated size.
        check(unsafe { GetFileSecurityW(name.as_ptr(), wanted, answer, ROOM, &mut size) })?;
        Ok(Self(room))
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<()> {
        // SAFETY: the name ends in a zero, and the descriptor outlives the call.
        check(unsafe { CreateDirectoryW(long_name(path)?.as_ptr(), &self.attributes()) })
    }

    pub fn create_file(&self, path: &Path) -> io::Result<File> {
        let (name, attributes) = (long_name(path)?, self.attributes());
        // SAFETY: the name ends in a zero, the descriptor outlives the call, and the handle is new.
        let handle = unsafe {
            own(CreateFileW(
                name.as_ptr(),
                GENERIC_READ | GENERIC_WRITE,
                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                &attributes,
                CREATE_NEW,
                FILE_ATTRIBUTE_NORMAL,
                null_mut(),
            ))
        };
        handle.map(File::from)
    }

    fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.0.as_ptr().cast_mut().cast(),
            bInheritHandle: 0,
        }
    }
}

/// Only in this form may a path be longer than 260 characters.
fn long_name(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
    // Some virtual drives cannot tell a folder's real name.
    Ok(wide(folder.canonicalize().unwrap_or(folder.into()).join(name)))
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW as spell_descriptor;

    use super::super::win32::until_zero;
    use super::*;
    use crate::platform::{SecretFile, private_dir, replace_file};

    fn entries(path: &Path) -> String {
        let (mut list, mut text) = (AccessList::of(path).unwrap(), null_mut());
        let (list, wanted) = (list.0.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
        // SAFETY: the descriptor is whole, and the text is never freed.
        unsafe {
            check(spell_descriptor(list, SDDL_REVISION_1, wanted, &mut text, null_mut())).unwrap();
            String::from_utf16_lossy(until_zero(text))
        }
    }

    /// Everyone, those who are logged in, or the local group of users.
    fn admits_others(path: &Path) -> bool {
        [";WD)", ";AU)", ";BU)"].iter().any(|who| entries(path).contains(who))
    }

    #[test]
    fn what_is_private_admits_no_other_user_and_a_replaced_file_stays_as_it_was() {
        let (folder, secret) = (private_dir().unwrap(), SecretFile::new("token").unwrap());
        assert!(!admits_others(folder.path()) && !admits_others(&secret.path));

        let file = folder.path().join("new");
        replace_file(&file, b"one").unwrap();
        replace_file(&file, b"two").unwrap();
        assert!(!admits_others(&file), "{}", entries(&file));

        let shared = folder.path().join("shared");
        AccessList::parse("(A;;FA;;;WD)").unwrap().create_file(&shared).unwrap();
        replace_file(&shared, b"two").unwrap();
        assert!(admits_others(&shared), "{}", entries(&shared));
    }
}
