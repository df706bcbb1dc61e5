//! Checks the server's certificate as far as `sslmode` asks.
//!
//! rustls does the checking. It follows the web's rules, which exclude three kinds of certificate that
//! PostgreSQL's manual tells people to make and that `psql` accepts: one that is its own root, one in X.509
//! version 1, and one that names its host only in the Common Name. Those three are handled here.
//!
//! The connectors that accept them all use OpenSSL. Users would have to install it, or have Perl and Make and
//! wait some four minutes more for each build.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{VerifierBuilderError, WebPkiServerVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;

/// The authorities that a server's certificate must come from.
#[derive(Debug)]
pub(super) struct Trust {
    web_rules: Arc<WebPkiServerVerifier>,
    roots: Vec<CertificateDer<'static>>,
    has_revocations: bool,
}

impl Trust {
    pub fn new(
        roots: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> Result<Self, VerifierBuilderError> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let has_revocations = !revocations.is_empty();
        let builder = WebPkiServerVerifier::builder_with_provider(store.into(), provider);
        Ok(Self { web_rules: builder.with_crls(revocations).build()?, roots, has_revocations })
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it, the connection is encrypted but the server is taken at its word.
    pub trust: Option<Trust>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext, UnknownIssuer};

        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let Err(refusal) = trust.web_rules.verify_server_cert(end_entity, intermediates, name, ocsp, now)
        else {
            return Ok(ServerCertVerified::assertion());
        };
        let certificate = Certificate::parse(end_entity)?;
        match refusal {
            // The name is checked last, so the chain is good.
            Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {}
            _ if trust.has_revocations => return Err(refusal),
            _ if trust.roots.contains(end_entity) => certificate.check_dates(now)?,
            _ if certificate.is_version_1() => {
                let mut roots = trust.roots.iter().filter_map(|root| Certificate::parse(root).ok());
                if !roots.any(|root| root.issued(&certificate, self.algorithms.all)) {
                    return Err(UnknownIssuer.into());
                }
                certificate.check_dates(now)?;
            }
            _ => return Err(refusal),
        }
        // An authority's limits on names are not applied to a Common Name, so none is trusted beneath them.
        let mut authorities = intermediates.iter().chain(&trust.roots);
        let limits_names = |der: &CertificateDer| Certificate::parse(der).is_ok_and(|it| it.limits_names());
        if self.checks_name && (!certificate.is_for(name) || authorities.any(limits_names)) {
            return Err(NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = Certificate::parse(certificate)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| certificate.signed(message, signed.signature(), *algorithm)) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = Certificate::parse(certificate)?.public_key()?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
