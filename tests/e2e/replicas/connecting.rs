//! `store.url`: its mistakes, its password, and TLS.

use support::*;

use super::SUITE;

/// Runs with the fullest log, and asserts that no password shows. Each has the word `dummy`.
async fn run(url: &str, args: &[&str]) -> Output {
    let home = Home::new().env("PONTOON_LOG", "trace,sqlx=trace");
    home.settings(&format!("[store]\nurl = '{url}'\ntimeout = '1h'"));
    let output = home.run(args).await;
    assert_lacks(&format!("{output:?}"), "dummy");
    output
}

#[tokio::test]
async fn a_mistake_is_named_and_the_password_is_not() {
    let Some(postgres) = Postgres::start(SUITE).await else {
        return;
    };
    let (good, at) = (postgres.url(), postgres.address);
    for (url, complaint) in [
        (
            format!("mysql://pontoon:dummy@{at}/db"),
            "not a PostgreSQL URL",
        ),
        (
            format!("postgres://pontoon:dummy/1@{at}/db"),
            "percent-encode",
        ),
        (format!("postgres://{at}/dummy@{at}/db"), "percent-encode"),
        (format!("{good}?pasword=dummy"), "unknown parameter"),
        (format!("{good}?ssl=dummy"), "the parameter `ssl`"),
        (
            format!("{good}?sslrootcert=dummy.pem"),
            "`sslrootcert` of `store.url` cannot be read",
        ),
        (format!("{good}?sslmode=dummy"), "verify-full"),
        (format!("{good}?sslmode=require"), "does not support TLS"),
        (
            format!("{good}?connect_timeout=dummy"),
            "a number of seconds",
        ),
        (
            format!("{good}?channel_binding=require"),
            "does not support TLS",
        ),
        (
            format!("{good}?channel_binding=require&sslmode=disable"),
            "take out",
        ),
        (format!("{good}-absent"), "does not exist"),
        (
            format!("postgres://pontoon:dummy@{at}/postgres"),
            "authentication failed",
        ),
    ] {
        assert_has(
            &run(&url, &["serve", "--port", "0"]).await.exits(2).stderr,
            complaint,
        );
        assert_has(
            &run(&url, &["config"]).await.ok().stdout,
            r#"store.url = "[hidden]""#,
        );
    }
    // Written as one number, the server's loopback address is a name like any other machine's.
    let std::net::IpAddr::V4(ip) = at.ip() else {
        panic!("{at} is not IPv4")
    };
    let named = good.replace(&ip.to_string(), &ip.to_bits().to_string());
    let refused = run(&named, &["serve", "--port", "0"]).await.exits(2);
    assert_has(&refused.stderr, "`sslmode=disable` waives TLS");
    run(&format!("{named}?sslmode=disable"), &["doctor"])
        .await
        .ok();

    assert_has(
        &run(
            &format!("{good}?pgbouncer=true&supa=base-pooler.x"),
            &["doctor"],
        )
        .await
        .ok()
        .stdout,
        "PostgreSQL answers",
    );
    // A server that takes connections and says nothing. `store.timeout` is an hour.
    let silent = std::net::TcpListener::bind(own_address()).unwrap();
    let asleep = good.replace(&at.to_string(), &silent.local_addr().unwrap().to_string());
    let waited = run(&format!("{asleep}?connect_timeout=1"), &["doctor"]).await;
    assert_has(&waited.exits(1).stdout, "no answer within 1 s");
    let nowhere = good.replace(&at.to_string(), &own_address().to_string());
    assert_has(
        &run(&nowhere, &["doctor"]).await.exits(1).stdout,
        "start the server",
    );

    let home = Home::new().env("DATABASE_URL", &good);
    home.settings("[store]\nurl = { env = 'DATABASE_URL' }\ntimeout = '1h'");
    home.run(&["session", "list"]).await.ok();
    postgres
        .sql("UPDATE _sqlx_migrations SET version = 99 WHERE version = 1")
        .await;
    assert_has(
        &home.run(&["session", "list"]).await.exits(1).stderr,
        "upgrade Pontoon",
    );
    home.settings("lease = 0");
    assert_has(
        &home.run(&["config"]).await.exits(2).stderr,
        "`store.lease` must be 1s or more",
    );
}

#[tokio::test]
async fn tls_checks_the_servers_certificate() {
    let openssl = program("openssl", SUITE, "install OpenSSL (Debian: openssl)");
    let (Some(openssl), Some(mut postgres)) = (openssl, Postgres::start(SUITE).await) else {
        return;
    };
    let home = Home::new();
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=store \
         -addext subjectAltName=IP:{} -addext basicConstraints=critical,CA:FALSE \
         -keyout server.key -out server.crt",
        postgres.address.ip()
    );
    let other = request
        .replace("server.", "other.")
        .replace("CA:FALSE", "CA:TRUE");
    for request in [other, request] {
        Output::of(home.command(&openssl).args(request.split(' ')))
            .await
            .ok();
    }
    for name in ["server.key", "server.crt"] {
        postgres.write(
            &format!("data/{name}"),
            std::fs::read(home.path(name)).unwrap(),
        );
    }
    postgres.write(
        "data/pg_hba.conf",
        "hostssl all all 127.0.0.0/8 scram-sha-256\n",
    );
    postgres.restart(&["ssl=on"]).await;

    let url = |query: &str| format!("{}?{query}", postgres.url());
    let trusting = format!(
        "sslmode=verify-full&sslrootcert={}",
        home.path("server.crt").display()
    );
    let hosted = trusting.replace(
        "verify-full",
        "require&channel_binding=require&connect_timeout=60",
    );
    for query in [&trusting, &hosted, "sslmode=require"] {
        run(&url(query), &["session", "list"]).await.ok();
    }
    home.settings("[store]\ntimeout = '1h'");
    for file in ["", "~/server.crt", "../../server.crt"] {
        let url = url(&format!("sslmode=require&sslrootcert={file}"));
        let mut list = home.command(pontoon());
        list.args(["session", "list"])
            .env("PONTOON_STORE__URL", url);
        Output::of(&mut list).await.ok();
    }
    let distrusting = format!(
        "sslmode=require&sslrootcert={}",
        home.path("other.crt").display()
    );
    for (query, complaint) in [
        (distrusting.as_str(), "invalid peer certificate"),
        ("sslmode=verify-full", "invalid peer certificate"),
        (
            "sslmode=require&channel_binding=require",
            "invalid peer certificate",
        ),
        ("sslmode=disable", "no encryption"),
        ("sslmode=disable", "may demand TLS"),
    ] {
        let refused = run(&url(query), &["serve", "--port", "0"]).await.exits(2);
        assert_has(&refused.stderr, complaint);
    }

    for (name, other) in [
        ("data/server.key", "other.key"),
        ("data/server.crt", "other.crt"),
    ] {
        postgres.write(name, std::fs::read(home.path(other)).unwrap());
    }
    let url = url(&distrusting);
    postgres.restart(&["ssl=on"]).await;
    let refused = run(&url, &["serve", "--port", "0"]).await.exits(2);
    assert_has(&refused.stderr, "basicConstraints=CA:FALSE");
}

#[tokio::test]
async fn an_agent_does_not_inherit_the_hosts_password_or_token() {
    let Some(postgres) = Postgres::start(SUITE).await else {
        return;
    };
    let home = crate::agents::changes::project().await;
    let home = home
        .env("DATABASE_URL", postgres.url())
        .env("PGPASSWORD", "dummy-password");
    let home = home
        .env("DOOR", "dummy-token")
        .env("MODEL_KEY", "for-the-agent");
    home.settings("[store]\nurl = { env = 'DATABASE_URL' }\ntimeout = '1h'");
    home.settings("[server]\ntoken = { expand_env = '${DOOR}${HOME}' }");
    let shown = home
        .run(&["run", "--workspace", "work", "env"])
        .await
        .ok()
        .stdout;
    for kept in ["MODEL_KEY=for-the-agent", "\nHOME="] {
        assert_has(&format!("\n{shown}"), kept);
    }
    for withheld in ["DATABASE_URL", "PGPASSWORD", "DOOR"] {
        assert_lacks(&shown, withheld);
    }
}
