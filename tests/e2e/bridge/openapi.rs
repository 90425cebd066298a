use reqwest::Method;
use serde_json::Value;
use support::Reply;

use super::harbour;

fn follow<'a>(document: &'a Value, reference: &Value) -> &'a Value {
    let pointer = reference.as_str().unwrap().trim_start_matches('#');
    document
        .pointer(pointer)
        .unwrap_or_else(|| panic!("{reference} is not defined"))
}

fn check_references(document: &Value, value: &Value) {
    if let Some(reference) = value.get("$ref") {
        follow(document, reference);
    }
    let fields = value.as_object().into_iter().flat_map(|it| it.values());
    for inner in fields.chain(value.as_array().into_iter().flatten()) {
        check_references(document, inner);
    }
}

#[tokio::test]
async fn every_documented_operation_is_served_and_takes_its_example() {
    let home = harbour();
    home.settings("[server]\ntoken = 'dummy-token'\nagents = true");
    let model = support::Model::start(support::json!([])).await;
    home.adapter(
        "vectors",
        "openai",
        support::json!({"base_url": model.url, "embedding_model": "mock"}),
    );
    let mut server = home.serve(&["--wiki", "harbour"]).await;
    server.token = Some("dummy-token".into());
    let document = server.get("/openapi.json").await.ok();
    check_references(&document, &document);
    for path in [
        "/message:send",
        "/mcp",
        "/tasks",
        "/v1/chat/completions",
        "/sources/{name}/search",
    ] {
        assert!(document["paths"][path].is_object(), "{path} is missing");
    }

    for (pattern, methods) in document["paths"].as_object().unwrap() {
        let path = pattern
            .replace("{name}", "harbour")
            .replace("models/{id}", "models/pontoon")
            .replace("{id}", "fog")
            .replace("{agent}", "nobody")
            .replace("{task}", "none");
        for (method, operation) in methods.as_object().unwrap() {
            let verb = Method::from_bytes(method.to_uppercase().as_bytes()).unwrap();
            let mut request = server
                .request(verb, &path)
                .header("accept", "application/json, text/event-stream");
            for parameter in operation["parameters"].as_array().unwrap() {
                if parameter["in"] == "header" {
                    let value = parameter["schema"]["examples"][0].as_str().unwrap();
                    request = request.header(parameter["name"].as_str().unwrap(), value);
                }
            }
            let body = &operation["requestBody"]["content"]["application/json"]["schema"];
            if let Some(reference) = body.get("$ref") {
                request = request.json(&follow(&document, reference)["examples"][0]);
            }
            let reply = Reply::to(request).await;
            let told = format!("{method} {path}: {} {}", reply.status, reply.text);
            if pattern.contains("{agent}") || pattern.contains("{task}") {
                // There is no such agent or task, which only the right handler can know.
                assert!(
                    ["nobody", "a2a-protocol.org"]
                        .iter()
                        .any(|it| reply.text.contains(it)),
                    "{told}"
                );
            } else {
                assert_eq!(reply.status, 200, "{told}");
            }
        }
    }
}
