//! TLS, as libpq's `sslmode` defines it.
//!
//! The server's certificate is checked whenever there are root certificates, and the two `verify`
//! modes insist on having them. Only `verify-full` checks the host's name.
//!
//! It uses OpenSSL, as libpq does. rustls keeps to the rules of the web, and refuses much that is
//! usual around PostgreSQL: X.509 version 1, a host in the common name, an authority as a server.
//!
//! In one thing it departs from libpq. Once a server has offered TLS, no failure leads to a second
//! try in plain text.

use std::path::{Path, PathBuf};

use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::ssl::{
    SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode, SslVersion,
};
use openssl::x509::store::{X509Lookup, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use postgres_openssl::MakeTlsConnector;
use tokio_postgres::config::SslMode;

use super::host_name;
use super::options::Options;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("prefer", Mode::Prefer),
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// The ways to connect, in the order in which they are tried, and what makes the TLS.
pub(super) fn configure(
    options: &Options,
    host: &str,
) -> Result<(&'static [SslMode], MakeTlsConnector)> {
    let mode = mode(options, host)?;
    let mut builder = SslConnector::builder(SslMethod::tls_client()).map_err(unusable)?;
    builder.set_min_proto_version(Some(SslVersion::TLS1_2)).map_err(unusable)?;
    if mode != Mode::Disable {
        check_server(&mut builder, options, mode, host)?;
        identify_client(&mut builder, options)?;
    }
    let mut connector = MakeTlsConnector::new(builder.build());
    // OpenSSL's own check of the name is not libpq's.
    connector.set_callback(|connection, _| {
        connection.set_verify_hostname(false);
        Ok(())
    });
    let ways: &[_] = match mode {
        Mode::Disable => &[SslMode::Disable],
        Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
        // This goes on in plain text only if the server answers that it has no TLS.
        Mode::Prefer => &[SslMode::Prefer],
        _ => &[SslMode::Require],
    };
    Ok((ways, connector))
}

fn mode(options: &Options, host: &str) -> Result<Mode> {
    let mode = options.choice("sslmode", &MODES)?;
    if host.starts_with('/') {
        return Ok(Mode::Disable);
    }
    if !trusts_system(options) {
        return Ok(mode);
    }
    // Anyone can get a certificate from the system's authorities, so only the name tells.
    if options.get("sslmode").is_some() && mode != Mode::VerifyFull {
        return Err(Error::Invalid("sslrootcert=system needs sslmode=verify-full".into()));
    }
    Ok(Mode::VerifyFull)
}

fn trusts_system(options: &Options) -> bool {
    options.get("sslrootcert") == Some("system")
}

fn check_server(
    builder: &mut SslConnectorBuilder,
    options: &Options,
    mode: Mode,
    host: &str,
) -> Result<()> {
    let Some(roots) = file(options, "sslrootcert", "root.crt") else {
        if mode >= Mode::VerifyCa {
            let remedy = "this sslmode needs sslrootcert: a file of certificates, or \"system\"";
            return Err(Error::Invalid(remedy.into()));
        }
        builder.set_verify(SslVerifyMode::NONE);
        return Ok(());
    };
    // A new builder trusts the system's authorities.
    if !trusts_system(options) {
        builder.set_cert_store(X509StoreBuilder::new().map_err(unusable)?.build());
        builder.set_ca_file(&roots).map_err(unreadable(&roots))?;
    }
    if let Some(revoked) = file(options, "sslcrl", "root.crl") {
        let store = builder.cert_store_mut();
        let lookup = store.add_lookup(X509Lookup::file()).map_err(unusable)?;
        lookup.load_crl_file(&revoked, SslFiletype::PEM).map_err(unreadable(&revoked))?;
        let whole_chain = X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL;
        store.set_flags(whole_chain).map_err(unusable)?;
    }
    if mode == Mode::VerifyFull {
        let host = host.to_owned();
        builder.set_verify_callback(SslVerifyMode::PEER, move |is_trusted, context| {
            is_trusted && host_name::verify(context, &host)
        });
    }
    Ok(())
}

fn identify_client(builder: &mut SslConnectorBuilder, options: &Options) -> Result<()> {
    let Some(certificate) = file(options, "sslcert", "postgresql.crt") else { return Ok(()) };
    let path = file(options, "sslkey", "postgresql.key");
    let path = path.ok_or_else(|| Error::Invalid("sslcert needs sslkey".into()))?;
    builder.set_certificate_chain_file(&certificate).map_err(unreadable(&certificate))?;
    let bytes = std::fs::read(&path).map_err(Error::at(&path))?;
    // With no pass phrase at all, OpenSSL would wait for one at the terminal.
    let phrase = options.get("sslpassword").unwrap_or_default();
    if phrase.contains('\0') {
        return Err(Error::Invalid("sslpassword cannot hold a NUL".into()));
    }
    let key = PKey::private_key_from_der(&bytes)
        .or_else(|_| PKey::private_key_from_pem_passphrase(&bytes, phrase.as_bytes()))
        .map_err(|cause| {
            let remedy = "if the key has a pass phrase, give it as sslpassword";
            Error::Invalid(format!("{}; {remedy}", unreadable(&path)(cause)))
        })?;
    builder.set_private_key(&key).map_err(unreadable(&path))
}

/// The file that the option names, or else the usual one if it exists.
fn file(options: &Options, name: &str, usual: &str) -> Option<PathBuf> {
    let usual = std::env::home_dir().map(|home| home.join(".postgresql").join(usual));
    options.get(name).map(PathBuf::from).or(usual.filter(|path| path.exists()))
}

fn unusable(cause: ErrorStack) -> Error {
    Error::Invalid(format!("setting up TLS: {cause}"))
}

fn unreadable(path: &Path) -> impl Fn(ErrorStack) -> Error {
    move |cause| Error::Invalid(format!("{} cannot be used for TLS: {cause}", path.display()))
}
