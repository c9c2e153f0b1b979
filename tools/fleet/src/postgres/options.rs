//! A connection's options, from the URL and then from the variables, as libpq takes them.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::client::variable;
use crate::{Error, Result};

/// Where the server of a Linux distribution has its socket, and where one built from source has.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";
const UPSTREAM_SOCKETS: &str = "/tmp";

/// The options that are supported, each with libpq's environment variable for it, if it has one.
const KNOWN: [(&str, &str); 14] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslpassword", ""),
];

pub(super) struct Options(HashMap<&'static str, String>);

impl Options {
    /// From what follows `postgres://`. Any part of a wrong URL may be a password, so no error
    /// repeats one.
    pub fn parse(url: &str) -> Result<Self> {
        let (rest, query) = url.split_once('?').unwrap_or((url, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        if database.contains('@') || query.contains('@') && !authority.contains('@') {
            return Err(wrong("write / ? and @ within a password or a name as %2F %3F and %40"));
        }
        if rest.contains("password=") {
            return Err(wrong("its parameters must follow a ?"));
        }
        let (account, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let with_port = server.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
        let (host, port) = with_port.unwrap_or((server, ""));
        let host = host.trim_matches(['[', ']']);
        let mut given = vec![
            ("user", user),
            ("password", password),
            ("host", host),
            ("port", port),
            ("dbname", database),
        ];
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or_default();
            if !KNOWN.iter().any(|known| known.0 == name) {
                let names = KNOWN.map(|known| known.0).join(", ");
                return Err(wrong(&format!("its parameters may be {names}")));
            }
            // Otherwise a secret would become part of a name or a path, which errors repeat.
            if value.contains("password=") {
                return Err(wrong("its parameters must be separated by &"));
            }
            given.push((name, value));
        }
        let values = KNOWN.into_iter().filter_map(|(name, variable_name)| {
            let value = given.iter().rfind(|given| given.0 == name && !given.1.is_empty());
            let value = value.map(|given| percent_decode_str(given.1).decode_utf8_lossy().into());
            Some((name, value.or_else(|| variable(variable_name))?))
        });
        Ok(Self(values.collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A host that starts with `/` is the folder of a Unix socket, and so is the default.
    pub fn host(&self) -> &str {
        // libpq's default is built into it. Any account can make a socket in /tmp, so that is not
        // tried on a computer that has the other folder.
        let is_packaged = Path::new(PACKAGED_SOCKETS).is_dir();
        self.get("host").unwrap_or(if is_packaged { PACKAGED_SOCKETS } else { UPSTREAM_SOCKETS })
    }

    pub fn number(&self, name: &str) -> Result<Option<u16>> {
        let parse =
            |text: &str| text.parse().map_err(|_| wrong(&format!("{name} must be a number")));
        self.get(name).map(parse).transpose()
    }

    /// What the option's word stands for. The first word is the default.
    pub fn choice<T: Copy>(&self, name: &str, words: &[(&str, T)]) -> Result<T> {
        let chosen = words.iter().find(|word| self.get(name).is_none_or(|given| given == word.0));
        chosen.map(|word| word.1).ok_or_else(|| {
            let words: Vec<_> = words.iter().map(|word| word.0).collect();
            wrong(&format!("{name} must be one of {}", words.join(", ")))
        })
    }
}

fn wrong(remedy: &str) -> Error {
    Error::Invalid(format!("the postgres:// URL cannot be used: {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_taken_apart() {
        let options = Options::parse("a%40b:p@ss:%2F@[::1]:6543/my%20db?sslmode=require").unwrap();
        let parts = ["user", "password", "host", "port", "dbname", "sslmode"];
        let parts = parts.map(|name| options.get(name).unwrap());
        assert_eq!(parts, ["a@b", "p@ss:/", "::1", "6543", "my db", "require"]);
        let options = Options::parse("/fleet?host=%2Frun%2Fpostgresql").unwrap();
        assert_eq!(options.get("host"), Some("/run/postgresql"));
    }

    #[test]
    fn a_password_that_breaks_the_url_is_not_repeated() {
        for url in [
            "me:12/secret@host/db",
            "me:12?secret@host/db",
            "me@host/db?secret",
            "me@host/db&password=secret",
            "me@host/db?sslkey=my.key;sslpassword=secret",
            "me@host?dbname=db?password=secret",
        ] {
            let error = Options::parse(url).err().unwrap().to_string();
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
