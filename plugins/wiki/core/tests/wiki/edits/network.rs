//! The graph's figures, against values worked out by hand.

use pontoon_wiki_core::network::Clock;

use super::*;

fn star() -> Site {
    Site::new(&[
        ("index.md", "[[hub]]"),
        (
            "concepts/hub.md",
            "---\nrelated: [{slug: a, relation: Causes}]\nsources: [s]\ntags: [x]\n---\n[[a]] [[b]] [[hub]] [[nowhere]] <!-- [[c]] -->",
        ),
        (
            "entities/a.md",
            "---\ntitle: 'A \"1\"'\nsources: [s]\nas_of: 2020-01-01\nchecked: 2022-01-01\n---\n[b](b.md)",
        ),
        (
            "entities/b.md",
            "---\nsources: [s, t]\nupdated: 2022-03-01\n---\n",
        ),
        ("c.md", "---\nstatus: invalidated\n---\n"),
    ])
}

#[test]
fn metrics_follow_their_definitions() {
    let metrics = json!(star().open().network(true).metrics());
    let topology = &metrics["topology"];
    assert_eq!(
        (&topology["nodeCount"], &topology["edgeCount"]),
        (&json!(4), &json!(4))
    );
    assert_eq!(
        topology["degree"],
        json!({"mean": 2, "median": 2, "std": 1.41, "p95": 4, "max": 4, "isolated": 1})
    );
    assert_eq!(
        topology["hubs"],
        json!([{"slug": "hub", "title": "hub", "type": "concept", "inDegree": 1, "outDegree": 3, "totalDegree": 4}])
    );
    assert_eq!(
        (
            &topology["components"]["count"],
            &topology["components"]["fragmentationIndex"]
        ),
        (&json!(2), &json!(0.25))
    );
    assert_eq!(
        metrics["sourceOverlap"]["overExtractedSources"],
        json!([{"source": "s", "pageCount": 3, "slugs": ["hub", "a", "b"]}])
    );
    assert_eq!(
        metrics["typeEdges"]["types"],
        json!(["entity", "concept", "unknown"])
    );
    assert_eq!(
        metrics["typeEdges"]["ratios"],
        json!([[1, 0, 0], [0.667, 0.333, 0], [0, 0, 0]])
    );
    assert_eq!(
        json!(Site::new(&[]).open().network(true).metrics())["typeBalance"]["dominant"],
        json!(null)
    );
}

#[test]
fn edges_have_origins_and_relations_and_limits_suggest_a_way_out() {
    let site = star();
    let wiki = site.open();
    let network = wiki.network(true);
    let edges = json!(network.neighbors("A", None).unwrap());
    assert_eq!(
        edges["inbound"],
        json!([{"source": "hub", "target": "a", "origins": ["wikilink", "related"], "relation": "causes"}])
    );
    assert_eq!(
        json!(network.neighbors("nowhere", Some(2)).unwrap()),
        json!({"edges": []})
    );

    let filter = from(json!({"center": "a", "k": 2, "limit": 2}));
    let graph = network.select(&filter).unwrap();
    assert!(
        graph.to_mermaid().contains("n1[\"A #34;1#34;\"]")
            && graph.to_dot().contains(r#""a" [label="A \"1\""]"#)
    );
    let refusal = json!(graph.within_limit(&filter).unwrap_err());
    let actions: Vec<_> = refusal["suggestions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["action"].as_str().unwrap())
        .collect();
    assert_eq!(
        (&refusal["matchedCount"], actions),
        (&json!(3), vec!["add_filter", "reduce_k", "increase_limit"])
    );
}

#[test]
fn a_fact_that_has_held_longer_is_trusted_longer() {
    let scan = json!(
        star()
            .open()
            .network(true)
            .freshness("2022-03-03", 5, Clock::Edits)
            .unwrap()
    );
    assert_eq!(
        scan["skipped"],
        json!({"invalidated": 1, "noReferenceClock": 1, "dreams": 0})
    );
    let figures = |due: &Value| {
        ["trialDays", "intervalDays", "overdueDays"].map(|key| due[key].as_i64().unwrap())
    };
    assert_eq!(
        (figures(&scan["due"][0]), figures(&scan["upcoming"][0])),
        ([731, 60, 1], [0, 7, -5])
    );
}
