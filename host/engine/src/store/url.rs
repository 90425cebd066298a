//! Reads `store.url`. No error repeats any of it: in a mistyped URL, any part may be the password.

use percent_encoding::percent_decode_str;
use pontoon_plugin_api::{Error, Result};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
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
    let options = PgConnectOptions::from_url(&url).map_err(|_| {
        Error::invalid("`store.url` has a value that cannot be read").hint(
            "`port` is a number, and `sslmode` is disable, prefer, require, verify-ca or verify-full",
        )
    })?;
    Ok(match options.get_application_name() {
        Some(_) => options,
        None => options.application_name("pontoon"),
    })
}
