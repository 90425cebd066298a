//! The tools that work on one source.

use futures_util::future::{OptionFuture, join, join_all};
use pontoon_engine::ask::{Mode, Question, snippet};
use pontoon_engine::{SourceRef, suggest};
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::definitions::{BUNDLE, CONTEXT, GRAPH, LIST, NEIGHBORS, READ};
use super::{count, output, unasked};
use crate::App;
use crate::bridge::sources::Entry;
use crate::bridge::{bundle, field, graph, options, result_json, text};
use crate::sources::guidance;

/// A reply's text and data, or the source's failure.
type Outcome = Result<(Option<String>, Value)>;

struct Call<'a> {
    app: &'a App,
    cx: Context,
    entries: &'a [Entry],
    arguments: &'a Object,
}

pub(super) async fn call(
    app: &App,
    cx: &Context,
    name: &str,
    entries: &[Entry],
    arguments: &Object,
) -> Result<ToolOutput> {
    // A call can give up the right to see drafts, and never gain it.
    let keeps_drafts =
        field(arguments, &["includeDrafts", "include_drafts"]) != Some(&Value::Bool(false));
    let cx = cx
        .quiet()
        .with_call(|call| call.rights.drafts &= keeps_drafts);
    let call = Call {
        app,
        cx,
        entries,
        arguments,
    };
    let outcome = match name {
        READ => call.read().await?,
        GRAPH => call.graph().await?,
        NEIGHBORS => call.neighbors().await?,
        BUNDLE => call.bundle().await?,
        _ => call.search(name == CONTEXT).await?,
    };
    Ok(match outcome {
        // Many clients show their model only the text.
        Ok((text, data)) => output(text.unwrap_or_else(|| data.to_string()), name, data),
        Err(error) => {
            let data = json!({"tool": name, "message": error.to_string()});
            output(error.to_string(), "llmwiki_source_error", data).is_error(true)
        }
    })
}

impl Call<'_> {
    fn entry(&self, id: &str) -> Result<&Entry> {
        choose(
            self.entries,
            text(self.arguments, &["sourceId", "source_id"]),
            id,
        )
    }

    async fn put<M: method::Method>(&self, entry: &Entry, input: M::Input) -> Result<M::Output> {
        self.app
            .engine
            .call_source::<M>(&self.cx, ready(entry)?, input)
            .await
            .result
    }

    /// The texts under some keys, each of which holds one or a list.
    fn texts(&self, keys: &[&str]) -> Vec<&str> {
        let given = keys.iter().filter_map(|key| self.arguments.get(*key));
        let items = given.flat_map(|it| {
            it.as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        items
            .filter_map(Value::as_str)
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect()
    }

    async fn read(&self) -> Result<Outcome> {
        let id = text(self.arguments, &["pageId", "page_id", "id", "path"]).ok_or_else(|| {
            Error::invalid("`pageId` is missing").hint("give a citation's id, or a path")
        })?;
        let entry = self.entry(id)?;
        let id = unprefixed(entry, id).unwrap_or(id);
        let page = self.put::<method::ReadPage>(entry, Read::new(id)).await;
        Ok(page.map(|page| {
            let retired = page.extra.get("retired").and_then(Value::as_str);
            let notice = retired.map(|why| format!("This page is retired ({why}).\n\n"));
            (
                Some(notice.unwrap_or_default() + &page.text),
                json!({"source": entry.to_json(), "pageId": id, "page": page_json(page)}),
            )
        }))
    }

    async fn graph(&self) -> Result<Outcome> {
        let (entry, limit) = (self.entry("")?, count(self.arguments, "limit", 120, 500)?);
        let whole = self
            .put::<method::ReadGraph>(entry, GraphQuery::new(limit))
            .await;
        Ok(whole.map(|whole| {
            let graph = graph::of([(entry.descriptor.id.as_str(), &whole)]);
            (
                None,
                json!({"source": entry.to_json(), "limit": limit, "graph": graph}),
            )
        }))
    }

    async fn neighbors(&self) -> Result<Outcome> {
        let ids = self.texts(&["nodeId", "node_id", "nodeIds", "node_ids"]);
        if ids.is_empty() {
            return Err(Error::invalid("`nodeIds` is missing")
                .hint("give the ids of graph nodes or citations"));
        }
        let query = NeighborQuery::default()
            .depth(count(self.arguments, "depth", 1, 4)?)
            .limit(count(self.arguments, "limit", 120, 500)?)
            .direction(options::direction(text(self.arguments, &["direction"]))?)
            .relations(
                self.texts(&["relation", "relations"])
                    .into_iter()
                    .map(String::from)
                    .collect::<Vec<_>>(),
            );
        let mut groups: Vec<(&Entry, NeighborQuery)> = Vec::new();
        for id in &ids {
            let entry = self.entry(id)?;
            let seed = unprefixed(entry, id).unwrap_or(id).to_owned();
            match groups
                .iter_mut()
                .find(|(known, _)| known.descriptor.id == entry.descriptor.id)
            {
                Some((_, query)) => query.seeds.push(seed),
                None => groups.push((entry, query.clone().seeds(vec![seed]))),
            }
        }
        let mut calls = Vec::new();
        for (entry, query) in &groups {
            calls.push(self.put::<method::Neighbors>(entry, query.clone()));
        }
        let reached: Result<Vec<_>> = join_all(calls).await.into_iter().collect();
        Ok(reached.map(|reached| {
            let view = |ids: Value, graph: graph::Graph| {
                json!({
                    "nodeIds": ids, "depth": query.depth, "direction": query.direction, "relations": query.relations,
                    "limit": query.limit, "graph": graph, "citations": [],
                })
            };
            let parts = || groups.iter().zip(&reached);
            let mut all = view(json!(ids), graph::of(parts().map(|((entry, _), it)| (entry.descriptor.id.as_str(), &it.graph))));
            let text = all.to_string();
            all["sources"] = groups.iter().map(|(entry, _)| entry.to_json()).collect();
            let own = parts().map(|((entry, query), it)| {
                let owner = entry.descriptor.id.as_str();
                let mut own = view(query.seeds.iter().map(|seed| format!("{owner}:{seed}")).collect(), graph::of([(owner, &it.graph)]));
                own["source"] = entry.to_json();
                own["unmatched"] = json!(it.unmatched);
                own
            });
            all["neighborhoods"] = own.collect();
            (Some(text), all)
        }))
    }

    async fn bundle(&self) -> Result<Outcome> {
        let entry = self.entry("")?;
        let described = async {
            let about = self
                .app
                .engine
                .describe_source(&self.cx, ready(entry)?)
                .await?;
            let mut references = Vec::new();
            if ready(entry)?.remote().is_none() {
                match self.put::<method::Refs>(entry, method::Nothing {}).await {
                    Err(error) if error.kind == ErrorKind::Unsupported => {}
                    listed => references = listed?,
                }
            }
            let bundle = bundle::to_json(&entry.descriptor.id, &about, &references);
            Ok((
                None,
                json!({"source": entry.to_json(), "sourceBundle": bundle, "steps": [], "diagnostics": []}),
            ))
        };
        Ok(described.await)
    }

    /// A run on one source, with no model.
    async fn search(&self, with_context: bool) -> Result<Outcome> {
        let query =
            text(self.arguments, &["query"]).ok_or_else(|| Error::invalid("`query` is missing"))?;
        let (entry, limit) = (self.entry("")?, count(self.arguments, "limit", 8, 50)?);
        let mut retrieval = field(self.arguments, &["retrieval"])
            .map(options::retrieval)
            .transpose()?;
        if let Some(retrieval) = retrieval.as_mut().filter(|it| it.query.limit == 0) {
            retrieval.query.limit = limit;
        }
        let source = match ready(entry) {
            Ok(source) => source,
            Err(error) => return Ok(Err(error)),
        };
        let question = Question {
            text: query.into(),
            mode: Mode::EvidenceOnly,
            sources: Some(vec![(source.clone(), Query::default().limit(limit))]),
            graph: with_context,
            retrieval: retrieval.map(Box::new),
            ..Question::default()
        };
        let engine = &self.app.engine;
        let about =
            OptionFuture::from(with_context.then(|| engine.describe_source(&self.cx, source)));
        let (answer, about) = join(engine.ask(&self.cx, question), about).await;
        let answer = answer.map_err(unasked)?;
        let found = match answer.searches.first().map(|it| &it.result) {
            Some(Ok(found)) => found,
            Some(Err(error)) => return Ok(Err(error.clone())),
            None => return Err(Error::failed("the source was not searched")),
        };
        let mut run = result_json(&answer, Mode::EvidenceOnly, "", "");
        let mut data = json!({"source": entry.to_json(), "query": query, "diagnostics": run["diagnostics"].take()});
        let hits: Vec<_> = answer.citations.iter().map(|it| it.hit.clone()).collect();
        let listed = |hits: &[Hit]| {
            hits.iter()
                .map(|hit| hit_json(source, hit))
                .collect::<Value>()
        };
        let mut text = lines(source, &hits);
        if with_context {
            let about = about.and_then(Result::ok).unwrap_or_default();
            data["wikiTitle"] = if found.title.is_empty() {
                &about.title
            } else {
                &found.title
            }
            .as_str()
            .into();
            data["orientation"] = listed(&found.orientation);
            data["citations"] = run["citations"].take();
            data["limitations"] = json!(found.limitations);
            data["graph"] = run["graph"].take();
            if about.variants {
                data["retrievalGuidance"] =
                    camel_case(guidance::of(&about, &found.orientation, &hits));
            }
            if !found.orientation.is_empty() {
                text = format!(
                    "{text}\n\nPages that introduce the source:\n{}",
                    lines(source, &found.orientation)
                );
            }
        } else {
            data["results"] = listed(&hits);
        }
        Ok(Ok((Some(text), data)))
    }
}

fn ready(entry: &Entry) -> Result<&SourceRef> {
    entry
        .source
        .as_ref()
        .map_err(|reason| Error::unavailable(reason.explain(&entry.descriptor.id)))
}

fn page_id(hit: &Hit) -> &str {
    if hit.id.is_empty() {
        &hit.path
    } else {
        &hit.id
    }
}

fn best_words(hit: &Hit) -> String {
    hit.passages
        .first()
        .map(|it| snippet(&it.text))
        .unwrap_or_default()
}

fn lines(source: &SourceRef, hits: &[Hit]) -> String {
    let line = |hit: &Hit| {
        format!(
            "- {}:{} ({}): {}",
            source.id,
            page_id(hit),
            hit.title,
            best_words(hit)
        )
    };
    if hits.is_empty() {
        "No page matches.".into()
    } else {
        hits.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn hit_json(source: &SourceRef, hit: &Hit) -> Value {
    json!({
        "id": format!("{}:{}", source.id, page_id(hit)),
        "pageId": page_id(hit),
        "title": hit.title,
        "path": hit.path,
        "snippet": best_words(hit),
        "score": hit.score,
        "sourceRefs": hit.source_refs,
    })
}

fn camel_case(value: Value) -> Value {
    let key = |key: &str| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words
            .filter_map(|word| word.split_at_checked(1))
            .fold(first, |key, (head, rest)| key + &head.to_uppercase() + rest)
    };
    match value {
        Value::Array(items) => items.into_iter().map(camel_case).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, it)| (key(&name), camel_case(it)))
            .collect(),
        other => other,
    }
}

/// The source that is named, else the one that prefixes the page's id, else the only ready one.
fn choose<'a>(entries: &'a [Entry], named: Option<&str>, page_id: &str) -> Result<&'a Entry> {
    let ids = || entries.iter().map(|entry| entry.descriptor.id.as_str());
    if let Some(id) = named {
        let entry = entries.iter().find(|entry| entry.descriptor.id == id);
        return entry.ok_or_else(|| {
            Error::invalid(format!("there is no source `{id}`")).hint(suggest(id, ids()))
        });
    }
    let prefixing = entries
        .iter()
        .filter(|entry| unprefixed(entry, page_id).is_some());
    if let Some(entry) = prefixing.max_by_key(|entry| entry.descriptor.id.len()) {
        return Ok(entry);
    }
    match entries
        .iter()
        .filter(|entry| entry.source.is_ok())
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] => Err(Error::invalid("no source is ready").hint(format!("{LIST} says why"))),
        _ => Err(
            Error::invalid("several sources are ready, so `sourceId` is needed")
                .hint(suggest("", ids())),
        ),
    }
}

fn unprefixed<'a>(entry: &Entry, page_id: &'a str) -> Option<&'a str> {
    page_id
        .strip_prefix(&entry.descriptor.id)?
        .strip_prefix(':')
}

/// A page in the source protocol's shape, with the fields that only its source knows. An adapter
/// that relays another server keeps the whole reply in `extra`, and that is passed on unchanged.
fn page_json(mut page: Page) -> Object {
    let extra = std::mem::take(&mut page.extra);
    if extra.contains_key("text") {
        return extra;
    }
    let mut fields: Object = json!(page).into_field();
    fields.retain(|key, value| key != "extra" && !value.is_null());
    for (key, value) in extra {
        fields.entry(key).or_insert(value);
    }
    fields
}
