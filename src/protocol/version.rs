//! The major version of the provider protocol.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V5 = 5,
    V6 = 6,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "5" => Some(Self::V5),
            "6" => Some(Self::V6),
            _ => None,
        }
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (*self as u8).fmt(f)
    }
}
