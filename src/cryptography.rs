//! The algorithms of every TLS connection: ring's, and the ECDSA signatures that ring cannot check.
//!
//! go-plugin's certificates are P-521, and an API's may be too.

use std::sync::{Arc, LazyLock};

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest::{self, SHA256, SHA384, SHA512};
use rustls::SignatureScheme;
use rustls::crypto::ring::kx_group;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

pub fn provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        #[allow(deprecated, reason = "it lacks only post-quantum algorithms")]
        let ring = rustls::crypto::ring::default_provider();
        Arc::new(CryptoProvider {
            signature_verification_algorithms: extended(ring.signature_verification_algorithms),
            // A client makes a key for the first, which takes milliseconds with P-384.
            kx_groups: vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1],
            ..ring
        })
    });
    PROVIDER.clone()
}

/// For libraries that cannot be handed a provider.
pub fn make_default() {
    // It fails only if this has been done already.
    let _ = CryptoProvider::clone(&provider()).install_default();
}

/// In TLS 1.3 a scheme stands for its first algorithm. In 1.2 it names the hash, and any curve.
fn extended(ring: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    static WITH_SHA512: [Algorithm; 3] = [&P521_SHA512, &P384_SHA512, &P256_SHA512];
    let mapping = ring.mapping.iter().map(|&(scheme, known)| {
        let more: &[Algorithm] = match scheme {
            SignatureScheme::ECDSA_NISTP256_SHA256 => &[&P521_SHA256],
            SignatureScheme::ECDSA_NISTP384_SHA384 => &[&P521_SHA384],
            _ => &[],
        };
        (scheme, &*[known, more].concat().leak())
    });
    let mapping = mapping.chain([(SignatureScheme::ECDSA_NISTP521_SHA512, &WITH_SHA512[..])]);
    WebPkiSupportedAlgorithms {
        all: [ring.all, &WITH_SHA512, &[&P521_SHA256, &P521_SHA384]].concat().leak(),
        mapping: Vec::from_iter(mapping).leak(),
    }
}

#[derive(Debug)]
struct Ecdsa {
    curve: AlgorithmIdentifier,
    signature: AlgorithmIdentifier,
    hash: &'static digest::Algorithm,
    verify: Verify,
}

type Verify = fn(key: &[u8], hash: &[u8], signature: &[u8]) -> Result<(), p521::ecdsa::Error>;

macro_rules! ecdsa {
    ($library:ident, $curve:ident, $signature:ident, $hash:ident) => {
        Ecdsa {
            curve: alg_id::$curve,
            signature: alg_id::$signature,
            hash: &$hash,
            verify: |key, hash, signature| {
                let signature = $library::ecdsa::Signature::from_der(signature)?;
                $library::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                    .verify_prehash(hash, &signature)
            },
        }
    };
}

static P256_SHA512: Ecdsa = ecdsa!(p256, ECDSA_P256, ECDSA_SHA512, SHA512);
static P384_SHA512: Ecdsa = ecdsa!(p384, ECDSA_P384, ECDSA_SHA512, SHA512);
static P521_SHA512: Ecdsa = ecdsa!(p521, ECDSA_P521, ECDSA_SHA512, SHA512);
static P521_SHA384: Ecdsa = Ecdsa { signature: alg_id::ECDSA_SHA384, hash: &SHA384, ..P521_SHA512 };
static P521_SHA256: Ecdsa = Ecdsa { signature: alg_id::ECDSA_SHA256, hash: &SHA256, ..P521_SHA512 };

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let hash = digest::digest(self.hash, message);
        (self.verify)(key, hash.as_ref(), signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.signature
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    /// The keys and signatures were made with `openssl ecparam -genkey` and `openssl dgst -sign`.
    #[test]
    fn each_added_algorithm_is_offered_and_accepts_only_its_message() {
        let offered = provider().signature_verification_algorithms;
        for (wanted, key, signature) in [
            (
                &P256_SHA512,
                "BGcAxVHsZYV/0QHx4W9ICKznm1PIn/PHAt9/Og4KhOKqsjQrWQRzNIrIoYXlvWGD22FqVCO73d2l\
                 GpbPnyNNZYc=",
                "MEYCIQDPh+cfo6vscwHggEZIQkTaXTIzJQv0nE/u3/13eTb6ZwIhAIL5BHdH+nH46GZtZRySc9tb\
                 E2UfWWpuuPsS30qieFbP",
            ),
            (
                &P384_SHA512,
                "BJdIXyv90larXMXR8ojXRqpCD/YOeffY9jQMPOXhEcr+fHHU6SYLa7vydK100abepiJKNf2VHW6e\
                 EbnrTx2Y6cDjFxFxeLO4PDej8LgsyHCh7NYCGtAHcRudFmJuNIaBAQ==",
                "MGUCMQCZMW4zJ20LKWf2z2XUmEKku4SvTyhLTDV32t0JTCK047kRsyy0Epfwfv5KreFRK8kCMHQ6\
                 1wR+LpCwlGl9m2Mb1z0q7uKX8PBKnAj2yCAfPmvoj22gn6RN/o6JfCBml61YvA==",
            ),
            (
                &P521_SHA256,
                "BAEQNPbb4QyddbLSO8S+JwUDtGbrsr9w9KNRHnB7w0GXy6+UWSoi/w4/YOofQjl6myJnVvmLMLKA\
                 fDbPKg7a5vuwjwD2OTeWqFLc6trU0d5qslJlJuIjZuAZVKLQPn6KqW6IlHa6DhCC+FX8jZyC5rJb\
                 LcCFeuMFeAcnT1RfazIkGwBbTQ==",
                "MIGIAkIB+PeFP5qKgSFbSoiRq1JZniDELoRscecgm5P8hkEAmLX5x8xfO01FSydYSOeE2HEOTdJy\
                 u6XYCLPt2mxu0M0iMGsCQgFbWWWkBZc5L50Ltz4HQM+mnjEs9W83CkFuk5DPysC+Aj8DucjFyA9M\
                 NGw5Qntm+dkjGBAgYJa2PICQ7kP/pcGFww==",
            ),
            (
                &P521_SHA384,
                "BAEQNPbb4QyddbLSO8S+JwUDtGbrsr9w9KNRHnB7w0GXy6+UWSoi/w4/YOofQjl6myJnVvmLMLKA\
                 fDbPKg7a5vuwjwD2OTeWqFLc6trU0d5qslJlJuIjZuAZVKLQPn6KqW6IlHa6DhCC+FX8jZyC5rJb\
                 LcCFeuMFeAcnT1RfazIkGwBbTQ==",
                "MIGIAkIAwvR0cGGpB0G3s2oN9JctZ/5D848TavUKXJ0rTtsfxynMBShxaGOkOaGQ0oOva1UA7COD\
                 UqM+AEQr+j/Pu7GdV6MCQgE1v2V47Z0VLHLzenoFu1Hx+2V4pwPsleDjHxIwO8vK3nwA8qxlXqbo\
                 LMvojLjdyL47Skt7Py+FeEnpjWgBvcop+g==",
            ),
            (
                &P521_SHA512,
                "BAEQNPbb4QyddbLSO8S+JwUDtGbrsr9w9KNRHnB7w0GXy6+UWSoi/w4/YOofQjl6myJnVvmLMLKA\
                 fDbPKg7a5vuwjwD2OTeWqFLc6trU0d5qslJlJuIjZuAZVKLQPn6KqW6IlHa6DhCC+FX8jZyC5rJb\
                 LcCFeuMFeAcnT1RfazIkGwBbTQ==",
                "MIGIAkIB3oKOXwqp2cce0Xg2PshEeFPARjviQW/K7DPBBfw9GbiIbTIlT7hSfpIMyRR9OKlCAmI3\
                 L0UOK5eeJRiaTiPvGJUCQgHA+8IcjabVgXB0LrczZkvcKDy4XihnS51Xh7213GkBX7HE6fSm00+F\
                 tclOau1+e65L3jHL8LEGB7N2qMIk/awmiQ==",
            ),
        ] {
            let is_wanted = |it: &&Algorithm| {
                (it.public_key_alg_id(), it.signature_alg_id()) == (wanted.curve, wanted.signature)
            };
            let mut in_handshakes = offered.mapping.iter().flat_map(|(_, all)| *all);
            let [key, signature] = [key, signature].map(|it| BASE64_STANDARD.decode(it).unwrap());
            for algorithm in [offered.all.iter().find(is_wanted), in_handshakes.find(is_wanted)] {
                let accepts = |message| {
                    algorithm.unwrap().verify_signature(&key, message, &signature).is_ok()
                };
                assert!(accepts(b"message") && !accepts(b"massage"), "{wanted:?}");
            }
        }
    }
}
