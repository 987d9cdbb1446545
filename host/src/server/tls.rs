//! The server's certificate, which can change while it runs.

use anyhow::{Context, Result, ensure};
use parking_lot::RwLock;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;

/// Handshakes fail until it is set.
#[derive(Debug, Default)]
pub struct Certificate(RwLock<Option<Arc<CertifiedKey>>>);

impl Certificate {
    /// Serves new connections with this PEM chain and key, if they belong together.
    pub fn set(&self, chain: &[u8], key: &[u8]) -> Result<()> {
        let key = PrivateKeyDer::from_pem_slice(key).context("no PEM private key found")?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let certified = CertifiedKey::from_der(certificates(chain)?, key, &provider)
            .context("the key does not fit the certificate")?;
        *self.0.write() = Some(Arc::new(certified));
        Ok(())
    }

    pub fn set_from_files(&self, chain: &Path, key: &Path) -> Result<()> {
        self.set(&read(chain)?, &read(key)?)
            .with_context(|| format!("cannot use {} with {}", chain.display(), key.display()))
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

/// With any `client_cas`, every client must show a certificate that one of them signed.
pub fn acceptor(certificate: Arc<Certificate>, client_cas: &[PathBuf]) -> Result<TlsAcceptor> {
    let mut roots = RootCertStore::empty();
    for path in client_cas {
        for authority in certificates(&read(path)?).with_context(|| path.display().to_string())? {
            roots.add(authority).with_context(|| path.display().to_string())?;
        }
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = match client_cas {
        [] => WebPkiClientVerifier::no_client_auth(),
        _ => WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?,
    };
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.with_client_cert_verifier(verifier).with_cert_resolver(certificate);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
    ensure!(!chain.is_empty(), "no PEM certificate found");
    Ok(chain)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
