//! A saved plan: its changes, and a note of tfbrace's own that the CLIs pass over.
//!
//! A plan is a zip archive, of which the CLIs read only the members that they know. OpenTofu's
//! encryption wraps it in a JSON object, of which it reads only the keys that it knows.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::protocol::Message;

const PLAN_MEMBER: &str = "tfplan";
const NOTE_MEMBER: &str = "tfbrace.json";
const MAX_MEMBER_BYTES: u64 = 2 << 30;

/// In a `Plan`.
const RESOURCE_CHANGES: u32 = 3;
/// In each of those.
const PROVIDER: u32 = 8;
const CHANGE: u32 = 9;
const PRIVATE: u32 = 10;
const ADDRESS: u32 = 13;
/// In a `Change`.
const ACTION: u32 = 1;
const VALUES: u32 = 2;
/// In a value.
const MSGPACK: u32 = 1;

pub struct PlanFile {
    path: PathBuf,
    pub is_encrypted: bool,
}

/// What a plan does to one resource instance.
pub struct PlannedChange {
    pub address: String,
    /// Its source address, in lower case.
    pub provider: String,
    pub action: PlannedAction,
    /// The provider's own data for the change.
    pub private: Message,
    /// As msgpack: the value before the change if there is one, then the value after it.
    pub values: Vec<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlannedAction {
    /// The provider gets no call.
    Nothing,
    Create,
    /// Of a data source, during the apply.
    Read,
    Update,
    Delete,
    Replace,
}

#[derive(Deserialize)]
struct Envelope<T> {
    tfbrace: Option<T>,
}

impl PlanFile {
    /// `None` if the file is no plan, or only points to a remote one.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        File::open(path)?.take(8).read_to_end(&mut start)?;
        let is_encrypted = start.starts_with(b"{\"meta\":");
        let is_plan = is_encrypted || start.starts_with(b"PK\x03\x04");
        Ok(is_plan.then(|| Self { path: path.to_owned(), is_encrypted }))
    }

    pub fn note<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        if self.is_encrypted {
            let reader = BufReader::new(File::open(&self.path)?);
            return Ok(serde_json::from_reader::<_, Envelope<T>>(reader)?.tfbrace);
        }
        Ok(self.member(NOTE_MEMBER)?.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// Writes in place, as the CLI does, so that the file keeps its owner, mode and links.
    pub fn add_note(&self, note: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_string(note)?;
        let mut file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        if self.is_encrypted {
            let end = file.seek(SeekFrom::End(-1))?;
            if io::read_to_string(&file)? != "}" {
                return Err(io::Error::other("it is cut short"));
            }
            file.seek(SeekFrom::Start(end))?;
            return file.write_all(format!(",\"tfbrace\":{json}}}").as_bytes());
        }
        let mut archive = ZipWriter::new_append(file)?;
        archive.start_file(NOTE_MEMBER, SimpleFileOptions::default())?;
        archive.write_all(json.as_bytes())?;
        Ok(archive.finish().map(drop)?)
    }

    /// Those of an encrypted plan cannot be read.
    pub fn changes(&self) -> io::Result<Vec<PlannedChange>> {
        let plan = Message::from(self.member(PLAN_MEMBER)?.unwrap_or_default());
        Ok(plan.repeated(RESOURCE_CHANGES).filter_map(|it| PlannedChange::decode(&it)).collect())
    }

    fn member(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let mut archive = ZipArchive::new(BufReader::new(File::open(&self.path)?))?;
        let Some(index) = archive.index_for_name(name) else { return Ok(None) };
        let mut bytes = Vec::new();
        archive.by_index(index)?.take(MAX_MEMBER_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == MAX_MEMBER_BYTES {
            return Err(io::Error::other(format!("its {name} is larger than 2 GiB")));
        }
        Ok(Some(bytes))
    }
}

impl PlannedChange {
    fn decode(message: &Message) -> Option<Self> {
        let (_, provider) = message.text(PROVIDER)?.split_once("provider[\"")?;
        let change = message.get(CHANGE)?;
        Some(Self {
            address: message.text(ADDRESS).unwrap_or_default().to_owned(),
            provider: provider.split('"').next()?.to_lowercase(),
            action: match change.varint(ACTION) {
                1 | 9 => PlannedAction::Create,
                2 => PlannedAction::Read,
                3 => PlannedAction::Update,
                5 => PlannedAction::Delete,
                6 | 7 => PlannedAction::Replace,
                _ => PlannedAction::Nothing,
            },
            private: message.get(PRIVATE).unwrap_or_default(),
            values: change.repeated(VALUES).filter_map(|value| value.get(MSGPACK)).collect(),
        })
    }

    pub fn type_name(&self) -> &str {
        type_in(&self.address)
    }
}

fn type_in(address: &str) -> &str {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        let key = r#"(?:\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\])?"#;
        Regex::new(&format!(r"^(?:module\.[^.\[]+{key}\.)*(?:data\.)?([^.]+)\."))
            .expect("the pattern is valid")
    });
    TYPE.captures(address).and_then(|found| found.get(1)).map_or("", |name| name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_is_found_in_any_address() {
        for address in [
            "a_b.c",
            "data.a_b.c[0]",
            r#"module.data["x.y.z"].a_b.module["p.q"]"#,
            r#"module.m["\"].x_y.z"].module.n[1].data.a_b.c"#,
        ] {
            assert_eq!(type_in(address), "a_b", "{address}");
        }
    }
}
