//! libpq's `ssl*` parameters, carried out by rustls.

mod certificate;
mod verifier;

use std::error::Error;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DEFAULT_VERSIONS, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::target::{Params, TargetError};
use verifier::{Trust, Verifier};

type Problem = Box<dyn Error>;

/// As `sslrootcert`, this means the operating system's authorities.
const SYSTEM_ROOTS: &str = "system";
static ONLY_TLS_13: &[&SupportedProtocolVersion] = &[&rustls::version::TLS13];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// What was asked of TLS. Its files are read at each connection, since certificates get renewed.
#[derive(Clone)]
pub(crate) struct Tls {
    mode: Mode,
    roots: PathBuf,
    revocations: PathBuf,
    certificate: PathBuf,
    key: PathBuf,
    sends_name: bool,
    versions: &'static [&'static SupportedProtocolVersion],
}

impl Tls {
    pub fn new(params: &Params, home: &Path) -> Result<Self, TargetError> {
        let modes = "`disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";
        let mode = params.read("sslmode", modes, |mode| match mode {
            "disable" => Some(Mode::Disable),
            "allow" => Some(Mode::Allow),
            "prefer" => Some(Mode::Prefer),
            "require" => Some(Mode::Require),
            "verify-ca" => Some(Mode::VerifyCa),
            "verify-full" => Some(Mode::VerifyFull),
            _ => None,
        })?;
        let mode = match (params.get("sslrootcert"), mode) {
            (Some(SYSTEM_ROOTS), None | Some(Mode::VerifyFull)) => Mode::VerifyFull,
            // Anyone can get a public authority's certificate for some name.
            (Some(SYSTEM_ROOTS), Some(_)) => {
                let expected = "`verify-full` when `sslrootcert` is `system`";
                return Err(TargetError::Value { keyword: "sslmode", expected });
            }
            (_, mode) => mode.unwrap_or(Mode::Prefer),
        };
        let versions = params.read("ssl_min_protocol_version", "`TLSv1.2` or `TLSv1.3`", |it| match it {
            "TLSv1" | "TLSv1.1" | "TLSv1.2" => Some(DEFAULT_VERSIONS),
            "TLSv1.3" => Some(ONLY_TLS_13),
            _ => None,
        })?;
        let file =
            |keyword, name| params.get(keyword).map_or(home.join(".postgresql").join(name), PathBuf::from);
        Ok(Self {
            mode,
            roots: file("sslrootcert", "root.crt"),
            revocations: file("sslcrl", "root.crl"),
            certificate: file("sslcert", "postgresql.crt"),
            key: file("sslkey", "postgresql.key"),
            sends_name: params.get("sslsni") != Some("0"),
            versions: versions.unwrap_or(DEFAULT_VERSIONS),
        })
    }

    /// Returns the ways to connect over TCP. The second is for when the first is turned away.
    pub fn ways(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect, Problem> {
        #[allow(deprecated, reason = "only for lack of post-quantum keys; aws-lc is far slower to build")]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            trust: self.trust(&provider)?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(self.versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = if self.certificate.exists() {
            // `with_client_auth_cert` would refuse a version 1 certificate, which the server accepts.
            let key = provider.key_provider.load_private_key(self.private_key()?)?;
            let identity = CertifiedKey::new(read_pem(&self.certificate)?, key);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        } else {
            builder.with_no_client_auth()
        };
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    /// In any mode, the server is checked if there are roots to check it against.
    fn trust(&self, provider: &Arc<CryptoProvider>) -> Result<Option<Trust>, Problem> {
        let roots: Vec<CertificateDer> = if self.roots == Path::new(SYSTEM_ROOTS) {
            rustls_native_certs::load_native_certs().certs
        } else if self.roots.exists() {
            read_pem(&self.roots)?
        } else if self.mode >= Mode::VerifyCa {
            return Err(format!("there is no root certificate at {}", self.roots.display()).into());
        } else {
            return Ok(None);
        };
        let revocations = if self.revocations.exists() { read_pem(&self.revocations)? } else { Vec::new() };
        Ok(Some(Trust::new(roots, revocations, provider.clone())?))
    }

    fn private_key(&self) -> Result<PrivateKeyDer<'static>, Problem> {
        let shown = self.key.display();
        let stat = fs::metadata(&self.key).map_err(|error| format!("cannot read {shown}: {error}"))?;
        // A key that root owns may be shared with a group.
        if stat.mode() & if stat.uid() == 0 { 0o037 } else { 0o077 } != 0 {
            return Err(format!("the key {shown} is not private (chmod 600)").into());
        }
        PrivateKeyDer::from_pem_file(&self.key)
            .map_err(|error| format!("{shown} is not an unencrypted PEM key: {error}").into())
    }
}

fn read_pem<T: PemObject>(path: &Path) -> Result<Vec<T>, Problem> {
    let items: Result<Vec<T>, _> = T::pem_file_iter(path).and_then(Iterator::collect);
    match items {
        Ok(items) if items.is_empty() => {
            Err(format!("{} is not a PEM file of its kind", path.display()).into())
        }
        items => items.map_err(|error| format!("cannot read {}: {error}", path.display()).into()),
    }
}
