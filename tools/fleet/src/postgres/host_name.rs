//! Whether a certificate is a host's, by the rules of libpq's `verify-full`.
//!
//! The host is compared with each alternative name. The common name counts too, unless there is an
//! alternative name of the host's own kind: an address for an address, or a name for a name.

use std::net::IpAddr;

use openssl::nid::Nid;
use openssl::x509::{X509Ref, X509StoreContextRef, X509VerifyResult};

/// For OpenSSL's callback, which sees each certificate of a chain. The server's has depth 0.
pub(super) fn verify(context: &mut X509StoreContextRef, host: &str) -> bool {
    let is_sound = context.error_depth() > 0
        || context.current_cert().is_some_and(|certificate| belongs_to(certificate, host));
    if !is_sound {
        context.set_error(hostname_mismatch());
    }
    is_sound
}

#[allow(unsafe_code, reason = "the crate `openssl` has no name for this result")]
fn hostname_mismatch() -> X509VerifyResult {
    // SAFETY: it asks only for a code that OpenSSL defines.
    unsafe { X509VerifyResult::from_raw(openssl_sys::X509_V_ERR_HOSTNAME_MISMATCH) }
}

fn belongs_to(certificate: &X509Ref, host: &str) -> bool {
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let mut has_own_kind = false;
    for name in certificate.subject_alt_names().iter().flatten() {
        if let Some(pattern) = name.dnsname() {
            has_own_kind |= address.is_none();
            if matches(pattern.as_bytes(), host) {
                return true;
            }
        } else if let Some(octets) = name.ipaddress() {
            has_own_kind |= address.is_some();
            if address.as_deref() == Some(octets) {
                return true;
            }
        }
    }
    let common_name = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
    !has_own_kind && common_name.is_some_and(|name| matches(name.data().as_slice(), host))
}

/// A leading `*` stands for one label, so `*.example.com` has `a.example.com` but no `a.b.example.com`.
fn matches(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_exactly_one_label() {
        for host in ["db.example.com", "DB.Example.COM"] {
            assert!(matches(b"*.example.com", host) && matches(b"db.example.com", host), "{host}");
        }
        for host in ["example.com", ".example.com", "a.b.example.com", "db.example.com.test"] {
            assert!(!matches(b"*.example.com", host), "{host}");
        }
        for pattern in ["*", "*.", "d*.example.com", "db.*.com", "db.example.com\0.test"] {
            assert!(!matches(pattern.as_bytes(), "db.example.com"), "{pattern}");
        }
    }
}
