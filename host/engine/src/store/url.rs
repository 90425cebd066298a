//! Reads `store.url`. No error repeats any of it: in a mistyped URL, any part may be the password.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use pontoon_plugin_api::{Error, Result};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::secrets;

/// sqlx would ignore any other, a misspelt `sslmode` included, and log its value.
const PARAMETERS: [&str; 11] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

pub(super) fn parse(text: &str) -> Result<PgConnectOptions> {
    secrets::remember(text);
    // An `@` after the host means that a character of the password was taken for the host's end.
    let is_whole = |url: &Url| {
        url.fragment().is_none()
            && !url.path().contains('@')
            && !url.query().is_some_and(|query| query.contains('@'))
    };
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))
        .filter(|url| url.has_authority() && is_whole(url))
        .ok_or_else(|| {
            Error::invalid("`store.url` is not a PostgreSQL URL").hint(
                "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of \
                 @ / ? # in the password",
            )
        })?;
    if let Some(password) = url.password() {
        secrets::remember(password);
        secrets::remember(&percent_decode_str(password).decode_utf8_lossy());
    }
    for (name, value) in url.query_pairs() {
        if !PARAMETERS.contains(&&*name) {
            return Err(Error::invalid("`store.url` has an unknown parameter")
                .hint(format!("choose from {}", PARAMETERS.join(", "))));
        }
        if name == "password" {
            secrets::remember(&value);
        }
    }
    let mut options = PgConnectOptions::from_url(&url).map_err(|_| {
        Error::invalid("`store.url` has a value that cannot be read").hint(
            "`port` is a number, and `sslmode` is disable, prefer, require, verify-ca or verify-full",
        )
    })?;
    // The usual `prefer` would give the password and every conversation to whoever answers.
    if !url.query_pairs().any(|(name, _)| name == "sslmode") && !is_on_this_machine(&options) {
        options = options.ssl_mode(PgSslMode::VerifyFull);
    }
    Ok(match options.get_application_name() {
        Some(_) => options,
        None => options.application_name("pontoon"),
    })
}

fn is_on_this_machine(options: &PgConnectOptions) -> bool {
    // sqlx connects to this address, if there is one, whatever the host is called.
    let address = std::env::var("PGHOSTADDR").ok();
    let host = address.as_deref().unwrap_or(options.get_host());
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    options.get_socket().is_some()
        || host.starts_with('/')
        || host.eq_ignore_ascii_case("localhost")
        || ip.is_ok_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machines_certificate_is_checked_unless_the_url_says_otherwise() {
        for (place, is_checked) in [
            ("db.example/pontoon", true),
            ("192.0.2.7:5433/pontoon", true),
            ("[2001:db8::1]/pontoon", true),
            ("localhost.example/pontoon", true),
            ("localhost/pontoon?host=db.example", true),
            ("db.example/pontoon?sslrootcert=/ca.pem", true),
            ("db.example/pontoon?sslmode=require", false),
            ("db.example/pontoon?sslmode=prefer", false),
            ("db.example/pontoon?sslmode=disable", false),
            ("LocalHost/pontoon", false),
            ("127.0.0.2/pontoon", false),
            ("[::1]/pontoon", false),
            ("%2Frun%2Fpostgresql/pontoon", false),
            ("db.example/pontoon?host=/run/postgresql", false),
        ] {
            let mode = parse(&format!("postgres://{place}"))
                .unwrap()
                .get_ssl_mode();
            assert_eq!(matches!(mode, PgSslMode::VerifyFull), is_checked, "{place}");
        }
    }
}
