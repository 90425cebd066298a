//! `pontoon serve`, seen from a client.

use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{PATIENCE, Process};

/// A running host.
pub struct Server {
    /// Its origin, with no slash at the end.
    pub url: String,
    /// Sent as a bearer token with each request, when set.
    pub token: Option<String>,
    pub process: Process,
    client: Client,
}

/// A whole HTTP response.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

/// An HTTP client that uses no proxy and follows no redirect.
pub fn client() -> Client {
    client_builder().build().unwrap()
}

/// The makings of [`client`]. It trusts no certificate.
pub fn client_builder() -> ClientBuilder {
    #[allow(deprecated, reason = "reqwest wants a provider, even without TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none());
    builder.tls_certs_only([]).timeout(PATIENCE)
}

impl Server {
    /// Waits for a host's `ready` line.
    pub async fn ready(mut process: Process) -> Self {
        let line = process
            .line()
            .await
            .expect("the host ended before it was ready");
        let ready: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert_eq!(ready["event"], "ready");
        // Not its `url`, which `server.public_url` can point at another machine.
        let url = format!("http://127.0.0.1:{}", ready["port"]);
        Self {
            url,
            token: None,
            process,
            client: client(),
        }
    }

    /// From now on, reaches the host at another address, such as a proxy's.
    pub fn through(&mut self, url: &str, client: Client) {
        (self.url, self.client) = (url.into(), client);
    }

    /// A request to finish by hand and send with [`Reply::to`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).json(&body)).await
    }

    /// Sends a bridge request, such as `{"query": "..."}`, and returns its result's data.
    pub async fn ask(&self, data: Value) -> Value {
        let reply = self
            .post("/message:send", json!({ "data": data }))
            .await
            .ok();
        reply["artifacts"][0]["parts"][0]["data"].clone()
    }

    /// Calls an MCP tool with no handshake, and returns the call's result.
    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        crate::mcp::result_of(self.post("/mcp", call).await.ok())
    }
}

impl Reply {
    /// Sends a request and reads all of the response.
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self {
            status,
            headers,
            text: response.text().await.unwrap(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Asserts the status, and returns the JSON body.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    /// The JSON body of a 200 response.
    #[track_caller]
    pub fn ok(&self) -> Value {
        self.expect(200)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
