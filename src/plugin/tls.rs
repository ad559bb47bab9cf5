//! go-plugin's mTLS: each side makes a certificate, and trusts the other's and nothing else.

use std::io;
use std::sync::Arc;

use rcgen::{CertificateParams, ExtendedKeyUsagePurpose, KeyPair};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, SignatureScheme};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::cryptography;
use crate::platform::Connection;

const HOST: &str = "localhost";

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("no certificate could be made: {0}")]
    Generate(rcgen::Error),
    #[error("the CLI's certificate could not be read: {0}")]
    Pem(rustls::pki_types::pem::Error),
    #[error(transparent)]
    Configure(#[from] rustls::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// tfbrace's own certificate, with a key that never leaves memory.
pub struct Identity {
    certificate: rcgen::Certificate,
    key: PrivateKeyDer<'static>,
}

impl Identity {
    pub fn generate() -> Result<Self, TlsError> {
        let key =
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(TlsError::Generate)?;
        let mut params = CertificateParams::new([HOST.to_owned()]).map_err(TlsError::Generate)?;
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ClientAuth, ExtendedKeyUsagePurpose::ServerAuth];
        Ok(Self {
            certificate: params.self_signed(&key).map_err(TlsError::Generate)?,
            key: key.into(),
        })
    }

    pub fn pem(&self) -> String {
        self.certificate.pem()
    }

    pub fn der(&self) -> &CertificateDer<'static> {
        self.certificate.der()
    }

    /// Secures a connection to the plugin whose handshake held this certificate.
    pub async fn connect(&self, plain: Connection, theirs: &[u8]) -> Result<Connection, TlsError> {
        let pin = Pin::to(theirs.to_vec().into());
        let mut config = rustls::ClientConfig::builder_with_provider(pin.provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(pin)
            .with_client_auth_cert(vec![self.der().clone()], self.key.clone_key())?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        let name = ServerName::try_from(HOST).map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(Arc::new(config)).connect(name, plain).await?))
    }

    /// Admits only the CLI that passed this certificate.
    pub fn acceptor(&self, theirs_pem: &str) -> Result<TlsAcceptor, TlsError> {
        let theirs = CertificateDer::from_pem_slice(theirs_pem.as_bytes());
        let pin = Pin::to(theirs.map_err(TlsError::Pem)?);
        let mut config = rustls::ServerConfig::builder_with_provider(pin.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(pin)
            .with_single_cert(vec![self.der().clone()], self.key.clone_key())?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config).into())
    }
}

/// Go's certificates are self-signed authorities, which webpki refuses as leaves. So the peer
/// must show exactly this one, and sign the handshake with its key.
#[derive(Debug)]
struct Pin {
    certificate: CertificateDer<'static>,
    provider: Arc<CryptoProvider>,
}

impl Pin {
    fn to(certificate: CertificateDer<'static>) -> Arc<Self> {
        Arc::new(Self { certificate, provider: cryptography::provider() })
    }

    fn check(&self, shown: &CertificateDer<'_>) -> Result<(), rustls::Error> {
        (*shown == self.certificate).then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! signature_checks {
    () => {
        signature_checks!(verify_tls12_signature);
        signature_checks!(verify_tls13_signature);

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.provider.signature_verification_algorithms.supported_schemes()
        }
    };
    ($check:ident) => {
        fn $check(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            let algorithms = &self.provider.signature_verification_algorithms;
            crypto::$check(message, certificate, signature, algorithms)
        }
    };
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(shown).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Pin {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        shown: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check(shown).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether both ends finish the handshake.
    async fn meet(client: &Identity, server: &Identity, pins: [&Identity; 2]) -> bool {
        let (near, far) = tokio::io::duplex(1 << 16);
        let [client_trusts, server_trusts] = pins;
        let acceptor = server.acceptor(&server_trusts.pem()).unwrap();
        let (connected, accepted) =
            tokio::join!(client.connect(Box::new(near), client_trusts.der()), acceptor.accept(far));
        connected.is_ok() && accepted.is_ok()
    }

    #[tokio::test]
    async fn each_side_admits_only_the_pinned_certificate() {
        let [client, server, other] = [(); 3].map(|()| Identity::generate().unwrap());
        assert!(meet(&client, &server, [&server, &client]).await);
        assert!(!meet(&other, &server, [&server, &client]).await);
        assert!(!meet(&client, &other, [&server, &client]).await);
    }
}
