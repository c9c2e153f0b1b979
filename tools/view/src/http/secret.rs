//! The secret that keeps the computer's other accounts out.
//!
//! It is the first part of every path, as in `/SECRET/api/store`. The page's links are relative, so
//! they all carry it. A cookie would not do: a browser sends its cookies for 127.0.0.1 to every
//! port, and so to any server that another account runs.

use std::io;

use hyper::StatusCode;
use subtle::ConstantTimeEq;

use super::HttpError;

pub(super) struct Secret(String);

impl Secret {
    /// 128 bits from the operating system.
    pub fn generate() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What follows `/SECRET` in a path.
    pub fn strip_from<'a>(&self, path: &'a str) -> Result<&'a str, HttpError> {
        let path = path.strip_prefix('/').unwrap_or(path);
        let (given, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        if given.as_bytes().ct_eq(self.0.as_bytes()).into() {
            return Ok(rest);
        }
        Err(HttpError::new(
            StatusCode::FORBIDDEN,
            "open the whole address that dormouse printed; it has a new secret at each start",
        ))
    }
}
