//! Reads `store.url`. No error repeats an unknown part of it, which may be a mistyped password.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use pontoon_plugin_api::{Error, Result, resolve_path};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::secrets;

/// sqlx would ignore any other, a misspelt `sslmode` included, and log its value.
const PARAMETERS: [&str; 13] = [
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
    "connect_timeout",
    "channel_binding",
];

/// Hosted services add these for other clients.
const IGNORED: [&str; 2] = ["pgbouncer", "supa"];
/// Other drivers know these. An error may repeat them, since they are no part of a password.
const UNSUPPORTED: [&str; 6] = [
    "ssl",
    "sslnegotiation",
    "sslcrl",
    "gssencmode",
    "target_session_attrs",
    "schema",
];
const FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];

pub(super) struct Address {
    pub options: PgConnectOptions,
    /// How long a new connection may take, if the URL says.
    pub connect_timeout: Option<Duration>,
}

pub(super) fn parse(text: &str, base_dir: &Path) -> Result<Address> {
    secrets::remember(text);
    // An `@` after the host means that a character of the password was taken for the host's end.
    let is_whole = |url: &Url| {
        url.fragment().is_none()
            && !url.path().contains('@')
            && !url.query().is_some_and(|query| query.contains('@'))
    };
    let mut url = Url::parse(text)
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
    let says_nothing = |name: &str, value: &str| {
        IGNORED.contains(&name) || FILES.contains(&name) && value.is_empty()
    };
    take(&mut url, says_nothing);
    for (name, value) in url.query_pairs() {
        if !PARAMETERS.contains(&&*name) {
            let message = match UNSUPPORTED.contains(&&*name) {
                true => format!("`store.url` has the parameter `{name}`, which is not supported"),
                false => "`store.url` has an unknown parameter".into(),
            };
            return Err(
                Error::invalid(message).hint(format!("choose from {}", PARAMETERS.join(", ")))
            );
        }
        if name == "password" {
            secrets::remember(&value);
        }
    }
    let unreadable = || {
        Error::invalid("`store.url` has a value that cannot be read").hint(
            "`port` is a number, `connect_timeout` a number of seconds, `channel_binding` is disable, \
             prefer or require, and `sslmode` is disable, prefer, require, verify-ca or verify-full",
        )
    };
    let seconds = take(&mut url, |name, _| name == "connect_timeout");
    let seconds = seconds.map(|it| it.parse()).transpose();
    let seconds = seconds.map_err(|_| unreadable())?.filter(|it| *it > 0);
    // sqlx has no channel binding. Its purpose is to prove that the server is the one that was
    // meant, and a checked certificate proves that too.
    let needs_proof = match take(&mut url, |name, _| name == "channel_binding").as_deref() {
        None | Some("disable" | "prefer") => false,
        Some("require") => true,
        Some(_) => return Err(unreadable()),
    };
    // The system's authorities are trusted anyway.
    let is_system = |name: &str, value: &str| (name, value) == ("sslrootcert", "system");
    let needs_proof = take(&mut url, is_system).is_some() || needs_proof;
    let has_authority = url.query_pairs().any(|(name, _)| name == "sslrootcert");
    resolve_files(&mut url, base_dir)?;

    let mut options = PgConnectOptions::from_url(&url).map_err(|_| unreadable())?;
    if needs_proof && matches!(options.get_ssl_mode(), PgSslMode::Disable) {
        let message = "`store.url` asks for proof of the server, and also for no TLS";
        return Err(Error::invalid(message).hint("take out `sslmode=disable`"));
    }
    // The usual `prefer` would give the password and every conversation to whoever answers.
    let has_mode = url.query_pairs().any(|(name, _)| name == "sslmode");
    if needs_proof || !has_mode && !is_on_this_machine(&options) {
        options = options.ssl_mode(PgSslMode::VerifyFull);
    } else if has_authority && matches!(options.get_ssl_mode(), PgSslMode::Require) {
        // libpq does the same. sqlx would ignore the authority.
        options = options.ssl_mode(PgSslMode::VerifyCa);
    }
    if options.get_application_name().is_none() {
        options = options.application_name("pontoon");
    }
    Ok(Address {
        // Poolers refuse the first, and would mix one host's prepared statements with another's.
        options: options.extra_float_digits(None).statement_cache_capacity(0),
        connect_timeout: seconds.map(Duration::from_secs),
    })
}

/// A file that is missing would otherwise be taken for a server that cannot be reached.
fn resolve_files(url: &mut Url, base_dir: &Path) -> Result<()> {
    for parameter in FILES {
        let Some(file) = take(url, |name, _| name == parameter) else {
            continue;
        };
        let file = resolve_path(base_dir, file);
        if let Err(error) = std::fs::File::open(&file) {
            let message = format!("the `{parameter}` of `store.url` cannot be read: {error}");
            return Err(Error::invalid(message)
                .hint("give its path, absolute or from the folder of the settings file"));
        }
        url.query_pairs_mut()
            .append_pair(parameter, &file.to_string_lossy());
    }
    Ok(())
}

/// Takes out a parameter that sqlx does not know, and gives its last value.
fn take(url: &mut Url, is_it: impl Fn(&str, &str) -> bool) -> Option<String> {
    let pairs = url.query_pairs().into_owned();
    let (mut taken, kept): (Vec<_>, Vec<_>) = pairs.partition(|(name, value)| is_it(name, value));
    url.query_pairs_mut().clear().extend_pairs(kept);
    taken.pop().map(|(_, value)| value)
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
            ("db.example/pontoon?sslrootcert=Cargo.toml", true),
            ("db.example/pontoon?sslmode=require", false),
            ("db.example/pontoon?sslmode=prefer", false),
            ("db.example/pontoon?sslmode=disable", false),
            ("db.example/p?sslmode=require&channel_binding=require", true),
            ("db.example/p?sslmode=require&channel_binding=prefer", false),
            ("localhost/p?channel_binding=require", true),
            ("db.example/p?sslmode=require&sslrootcert=system", true),
            ("LocalHost/pontoon", false),
            ("127.0.0.2/pontoon", false),
            ("[::1]/pontoon", false),
            ("%2Frun%2Fpostgresql/pontoon", false),
            ("db.example/pontoon?host=/run/postgresql", false),
        ] {
            let mode = parse(
                &format!("postgres://{place}"),
                env!("CARGO_MANIFEST_DIR").as_ref(),
            )
            .unwrap()
            .options
            .get_ssl_mode();
            assert_eq!(matches!(mode, PgSslMode::VerifyFull), is_checked, "{place}");
        }
    }
}
