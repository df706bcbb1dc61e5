//! Questions about one X.509 certificate, of any version.

use std::time::Duration;

use rustls::CertificateError;
use rustls::pki_types::{ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};

pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self, CertificateError> {
        x509_cert::Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn is_version_1(&self) -> bool {
        self.0.tbs_certificate.version == x509_cert::Version::V1
    }

    pub fn limits_names(&self) -> bool {
        !matches!(self.0.tbs_certificate.get::<NameConstraints>(), Ok(None))
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
        let der = self.0.tbs_certificate.subject_public_key_info.to_der();
        der.map(Into::into).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let (validity, now) = (self.0.tbs_certificate.validity, Duration::from_secs(now.as_secs()));
        if now < validity.not_before.to_unix_duration() {
            Err(CertificateError::NotValidYet)
        } else if now > validity.not_after.to_unix_duration() {
            Err(CertificateError::Expired)
        } else {
            Ok(())
        }
    }

    /// Says whether this certificate's key made `signature` over `message`.
    pub fn signed(&self, message: &[u8], signature: &[u8], by: &dyn SignatureVerificationAlgorithm) -> bool {
        let key = self.0.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
        by.verify_signature(key, message, signature).is_ok()
    }

    /// Says whether this root signed `other`.
    pub fn issued(&self, other: &Self, algorithms: &[&dyn SignatureVerificationAlgorithm]) -> bool {
        let Ok(content) = other.0.tbs_certificate.to_der() else { return false };
        self.0.tbs_certificate.subject == other.0.tbs_certificate.issuer
            && algorithms.iter().any(|by| self.signed(&content, other.0.signature.raw_bytes(), *by))
    }

    /// Matches the alternative names of the host's kind or, only if there are none, the Common Name.
    pub fn is_for(&self, host: &ServerName) -> bool {
        let content = &self.0.tbs_certificate;
        let Ok(extension) = content.get::<SubjectAltName>() else { return false };
        let verdicts: Vec<bool> = extension
            .iter()
            .flat_map(|(_, names)| &names.0)
            .filter_map(|name| match (name, host) {
                (GeneralName::DnsName(name), ServerName::DnsName(host)) => {
                    Some(is_match(name.as_bytes(), host.as_ref()))
                }
                (GeneralName::IpAddress(address), ServerName::IpAddress(host)) => Some(match host {
                    rustls::pki_types::IpAddr::V4(host) => address.as_bytes() == host.as_ref(),
                    rustls::pki_types::IpAddr::V6(host) => address.as_bytes() == host.as_ref(),
                }),
                _ => None,
            })
            .collect();
        if !verdicts.is_empty() {
            return verdicts.contains(&true);
        }
        let mut attributes = content.subject.0.iter().flat_map(|names| names.0.iter());
        let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
        common_name.is_some_and(|name| is_match(name.value.value(), &host.to_str()))
    }
}

/// A leading `*.` in `pattern` stands for exactly one label.
fn is_match(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest.as_bytes()),
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}
