//! The line with which a plugin says where it listens: `1|5|unix|/tmp/plugin1|grpc|CERTIFICATE`.

use std::fmt;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

pub use crate::platform::Address;
use crate::protocol::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handshake {
    pub version: Version,
    pub address: Address,
    /// DER. Empty without TLS.
    pub certificate: Vec<u8>,
}

/// It never repeats the line, which may be anything that the provider printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HandshakeError {
    #[error("the first line that it printed is not a plugin handshake")]
    Garbled,
    #[error("its handshake offers neither protocol 5 nor protocol 6 over gRPC")]
    Protocol,
    #[error("its handshake has no usable address")]
    Address,
    #[error("its handshake has no usable certificate")]
    Certificate,
}

impl Handshake {
    pub fn parse(line: &str) -> Result<Self, HandshakeError> {
        let fields: Vec<_> = line.trim().split('|').collect();
        let ["1", version, network, address, rest @ ..] = &fields[..] else {
            return Err(HandshakeError::Garbled);
        };
        let version = Version::parse(version).filter(|_| rest.first() == Some(&"grpc"));
        let address = match *network {
            "unix" => Some(Address::Unix(address.into())),
            "tcp" => address.parse().ok().map(Address::Tcp),
            _ => None,
        };
        Ok(Self {
            version: version.ok_or(HandshakeError::Protocol)?,
            address: address.ok_or(HandshakeError::Address)?,
            certificate: (BASE64_STANDARD_NO_PAD.decode(rest.get(1).unwrap_or(&"")))
                .map_err(|_| HandshakeError::Certificate)?,
        })
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (network, address) = self.address.parts();
        let certificate = BASE64_STANDARD_NO_PAD.encode(&self.certificate);
        write!(f, "1|{}|{network}|{address}|grpc|{certificate}", self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_round_trips() {
        for line in ["1|6|unix|/tmp/a b/plugin1|grpc|AAEC/w", "1|5|tcp|127.0.0.1:10000|grpc|"] {
            assert_eq!(Handshake::parse(&format!("{line}\r\n")).unwrap().to_string(), line);
        }
        assert!(Handshake::parse("1|5|unix|/s|grpc|AAEC|true").is_ok());
    }

    #[test]
    fn each_fault_is_named() {
        let fault = |line| Handshake::parse(line).unwrap_err();
        assert_eq!(fault("Hello"), HandshakeError::Garbled);
        assert_eq!(fault("1|4|unix|/s|grpc|"), HandshakeError::Protocol);
        assert_eq!(fault("1|5|unix|/s"), HandshakeError::Protocol);
        assert_eq!(fault("1|5|tcp|nowhere|grpc|"), HandshakeError::Address);
        assert_eq!(fault("1|5|unix|/s|grpc|!"), HandshakeError::Certificate);
    }
}
