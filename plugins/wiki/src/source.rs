use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{
    self as core, Follow, Mode, NodeKind, ProblemKind, Role, Search, Visibility, Wiki,
};

use crate::convert;
use crate::documents::notes;
use crate::read_log::Extent;
use crate::registry::{OpenWiki, WITH_DRAFTS};
use crate::semantic::{QueryEmbedding, SemanticSearch};
use crate::watched::failure;

const ORIENTATION_PAGES: usize = 3;
/// The most nodes, and the most edges, in the graph that comes with a search.
const CONTEXT_GRAPH: usize = 120;

pub(crate) struct WikiSource {
    pub open_wiki: Arc<OpenWiki>,
    pub serving: bool,
}

#[async_trait]
impl Source for WikiSource {
    fn info(&self) -> SourceInfo {
        SourceInfo::new().operations(["describe", "read", "graph", "neighbors", "refs"])
    }

    async fn search(&self, cx: &Context, query: Query) -> Result<Found> {
        self.open_wiki.await_documents(cx).await?;
        let embedding = match query.mode {
            None | Some(SearchMode::Hybrid | SearchMode::Vector) => {
                self.open_wiki.embed_query(cx, &query.text).await
            }
            _ => QueryEmbedding::default(),
        };
        if let (Some(mode @ (SearchMode::Hybrid | SearchMode::Vector)), Some(semantic)) =
            (query.mode, &self.open_wiki.semantic)
        {
            let lacks = |why: &str| format!("this wiki has no {} search: {why}", mode.name());
            semantic.model().await.map_err(|mut error| {
                error.message = lacks(&error.message);
                error
            })?;
            // Not `unavailable`, which would count against a source whose other searches work.
            if let (SearchMode::Vector, None, Some(limitation)) =
                (mode, &embedding.sense, &embedding.limitation)
            {
                return Err(Error::unsupported(lacks(limitation))
                    .hint("use hybrid, which falls back to keywords"));
            }
        }
        let open_wiki = &self.open_wiki;
        let (allows_private, keeps_private) =
            (open_wiki.private_to_models, open_wiki.keeps_private(cx));
        // The owner is told how many of the pages that it would have found were kept from the model.
        let own = cx.clone().with_call(|call| call.rights.no_private = false);
        let work = move |wiki: &Wiki| {
            let wiki = wiki.with_documents();
            let found = search(wiki, &query, &embedding, allows_private)?;
            let is_private = |page| !Visibility::Drafts.shows(page);
            if !keeps_private || !wiki.pages().any(is_private) {
                return Ok(found);
            }
            let count = found.hits.iter().filter(|hit| hit.private).count();
            let found = search(wiki.view(Visibility::Drafts), &query, &embedding, false)?;
            Ok(found.private_left_out(count as u32))
        };
        open_wiki.with(&own, work).await
    }

    async fn describe(&self, cx: &Context) -> Result<Description> {
        let serving = self.serving;
        let described = self
            .open_wiki
            .with(cx, move |wiki| Ok(describe(wiki, serving)));
        let mut description = described.await?;
        if self
            .open_wiki
            .semantic
            .as_ref()
            .is_some_and(SemanticSearch::is_ready)
        {
            description
                .modes
                .extend([SearchMode::Vector, SearchMode::Hybrid]);
        }
        Ok(description)
    }

    async fn read(&self, cx: &Context, read: Read) -> Result<Page> {
        let reader = self.open_wiki.reads.reader(cx);
        self.open_wiki.await_documents(cx).await?;
        self.open_wiki
            .with(cx, move |wiki| {
                match asked_for(wiki.with_documents(), &read) {
                    Some(page) => {
                        reader.note_read(page, Extent::Whole);
                        let mut shown = convert::page(page);
                        let others = page.wiki().namesakes(&read.id, page);
                        if !others.is_empty() {
                            let paths = others.iter().map(|it| it.path()).collect();
                            shown.extra.insert("namesakes".into(), paths);
                        }
                        Ok(shown)
                    }
                    None if wiki.withholds(&read.id) => {
                        Err(Error::denied("not approved for serving"))
                    }
                    None => Err(Error::not_found(format!("there is no page `{}`", read.id))
                        .hint("give the id or path of a search result")),
                }
            })
            .await
    }

    async fn graph(&self, cx: &Context, query: GraphQuery) -> Result<Graph> {
        self.open_wiki
            .with(cx, move |wiki| {
                let graph = wiki.graph(WITH_DRAFTS);
                let nodes: Vec<_> =
                    (0..graph.nodes.len().min(or_default(query.limit, 100))).collect();
                Ok(convert::graph(wiki, graph, &nodes, &[], usize::MAX))
            })
            .await
    }

    async fn neighbors(&self, cx: &Context, query: NeighborQuery) -> Result<Neighborhood> {
        self.open_wiki
            .with(cx, |wiki| Ok(neighbors(wiki, query)))
            .await
    }

    async fn refs(&self, cx: &Context) -> Result<Vec<Reference>> {
        self.open_wiki
            .with(cx, |wiki| {
                let mut refs = BTreeMap::new();
                for page in wiki.pages() {
                    for label in &page.meta().sources {
                        let reference = refs.entry(label).or_insert_with(|| Reference::new(label));
                        reference.page_ids.push(page.id().into());
                        reference.paths.push(page.path().into());
                    }
                }
                Ok(refs.into_values().collect())
            })
            .await
    }

    async fn probe(&self, _cx: &Context) -> Result<()> {
        self.open_wiki.watched.snapshot().await.map(drop)
    }
}

fn or_default(value: u32, default: usize) -> usize {
    if value == 0 { default } else { value as usize }
}

fn search(
    wiki: &Wiki,
    query: &Query,
    embedding: &QueryEmbedding,
    allows_private: bool,
) -> Result<Found> {
    let hit = |found: &core::Hit| {
        let is_private = !allows_private && !Visibility::Drafts.shows(found.page);
        convert::hit(found).private(is_private)
    };
    let mut search = Search::new(&query.text);
    search.mode = match query.mode {
        None | Some(SearchMode::Lexical | SearchMode::Hybrid) => Mode::Ranked,
        Some(SearchMode::Vector) => Mode::Meaning,
        Some(SearchMode::Literal) => Mode::Literal,
        Some(other) => {
            return Err(
                Error::unsupported(format!("this wiki has no {} search", other.name()))
                    .hint("use lexical or literal"),
            );
        }
    };
    search.limit = or_default(query.limit, search.limit);
    search.passage_chars = or_default(query.passage_chars, search.passage_chars);
    (search.variants, search.exclude) = (query.variants.clone(), query.exclude.clone());
    search.drafts = WITH_DRAFTS;
    let mut hints = Vec::new();
    if !query.filter.is_empty() {
        let chosen = wiki
            .select(&parse_object(&query.filter)?)
            .map_err(Error::invalid)?;
        search
            .exclude
            .extend(wiki.others(&chosen.pages).map(|page| page.path().into()));
        hints = chosen.hints;
    }
    let hits = wiki
        .search_with(&search, embedding.sense.as_ref())
        .map_err(failure)?;
    let mut found = Found::new()
        .title(wiki.introduction(WITH_DRAFTS).0)
        .limitations(limitations(wiki, hits.is_empty()));
    found.filtered = !query.filter.is_empty();
    found.limitations.extend(hints);
    found.limitations.extend(wiki.editor().pending());
    found.limitations.extend(embedding.note());
    found.mode = match embedding.sense {
        Some(_) => query.mode.or(Some(SearchMode::Hybrid)),
        None => embedding.limitation.as_ref().map(|_| SearchMode::Lexical),
    };
    found.hits = hits.iter().map(hit).collect();
    let is_weak = hits.first().is_none_or(core::Hit::is_weak);
    if is_weak {
        found.unknown_words = Some(wiki.unknown_words(&search).map_err(failure)?);
    }
    // Counting the files that are left out is worth its time only for a "Not found".
    if is_weak || wiki.options().documents.searched {
        let (report, pages) = (
            wiki.document_report(),
            Vec::from_iter(hits.iter().map(|it| it.page)),
        );
        found
            .limitations
            .extend(notes::limitations(&report, (!is_weak).then_some(&pages)));
        found.not_searched = notes::not_searched(&report);
    }
    if query.context {
        let mut opening = Search::new("");
        (opening.limit, opening.passage_chars, opening.drafts) =
            (ORIENTATION_PAGES, search.passage_chars, WITH_DRAFTS);
        let documents = wiki.pages().filter(core::Page::is_document);
        opening.exclude = documents.map(|it| it.path().into()).collect();
        found.orientation = wiki
            .search(&opening)
            .map_err(failure)?
            .iter()
            .map(hit)
            .collect();
        found.graph = context_graph(wiki, &hits);
    }
    Ok(found)
}

/// The hits, then the neighbours that most of them share.
fn context_graph(wiki: &Wiki, hits: &[core::Hit]) -> Graph {
    let pages: Vec<_> = hits.iter().map(|hit| hit.page).collect();
    let graph = core::Graph::around(wiki, &pages, WITH_DRAFTS);
    let mut degrees = vec![0; graph.nodes.len()];
    graph
        .edges
        .iter()
        .for_each(|edge| degrees[edge.target] += 1);
    let mut nodes: Vec<_> = (0..graph.nodes.len()).collect();
    nodes[pages.len()..].sort_by_key(|&node| {
        (
            !matches!(graph.nodes[node].kind, NodeKind::Page(_)) && degrees[node] < 2,
            -degrees[node],
        )
    });
    // A neighbour is worth showing only if there is room for its edges.
    let mut edges = 0;
    let fitting = nodes.iter().take_while(|&&node| {
        edges += degrees[node];
        edges as usize <= CONTEXT_GRAPH
    });
    nodes.truncate(fitting.count().max(pages.len()).min(CONTEXT_GRAPH));
    convert::graph(wiki, &graph, &nodes, &[], CONTEXT_GRAPH)
}

fn limitations(wiki: &Wiki, found_nothing: bool) -> Vec<String> {
    let is_published = wiki.visibility() == Visibility::Published;
    let withheld = if is_published {
        wiki.withheld_count()
    } else {
        0
    };
    let unread = wiki
        .skipped()
        .iter()
        .filter(|(_, problem)| problem.kind != ProblemKind::Symlink)
        .count();
    let counted = |count: usize, one: &str, many: &str| match count {
        0 => None,
        1 => Some(format!("1 {one}.")),
        _ => Some(format!("{count} {many}.")),
    };
    let nothing = if wiki.pages().len() + wiki.withheld_count() == 0 {
        "The wiki has no Markdown pages."
    } else {
        "No page matches the query."
    };
    let notes = [
        found_nothing.then(|| nothing.to_owned()),
        counted(
            withheld,
            "draft page is withheld",
            "draft pages are withheld",
        ),
        counted(
            unread,
            "file is too large or unreadable, and was not searched",
            "files are too large or unreadable, and were not searched",
        ),
    ];
    notes.into_iter().flatten().collect()
}

fn describe(wiki: &Wiki, serving: bool) -> Description {
    let (title, description) = wiki.introduction(WITH_DRAFTS);
    let (served, with_documents) = (wiki.orientation(WITH_DRAFTS), wiki.with_documents());
    let mut extra = Object::new();
    for (key, role) in [
        ("hot_page", Role::Hot),
        ("index_page", Role::Index),
        ("overview_page", Role::Overview),
    ] {
        let page = served.iter().find(|page| page.role() == role);
        extra.insert(key.into(), page.map_or("", core::Page::path).into());
    }
    // Counting means resolving every link, which pays only where the graph is kept for reuse.
    if serving {
        let graph = wiki.graph(WITH_DRAFTS);
        extra.insert("graph_node_count".into(), graph.nodes.len().into());
        extra.insert("graph_edge_count".into(), graph.edges.len().into());
    }
    Description::new(title)
        .description(description)
        .layout(wiki.folder().layout.name())
        .page_count((with_documents.pages().len() + wiki.withheld_count()) as u64)
        .served_count(with_documents.pages().len() as u64)
        .signature(with_documents.signature())
        .modes(vec![SearchMode::Lexical, SearchMode::Literal])
        .variants(true)
        .extra(extra)
}

fn asked_for<'a>(wiki: &'a Wiki, read: &Read) -> Option<core::Page<'a>> {
    if read.linked_from.is_empty() {
        return wiki.find(&read.id);
    }
    match wiki.resolve(&read.linked_from, &read.id, core::LinkForm::Wikilink) {
        core::Resolution::Attachment(path) => wiki.at_path(&path?),
        found => wiki.page(found.page()?),
    }
}

fn neighbors(wiki: &Wiki, query: NeighborQuery) -> Neighborhood {
    let graph = wiki.graph(WITH_DRAFTS);
    let (mut found, mut seeds) = (Neighborhood::new(), Vec::new());
    for name in query.seeds {
        match graph.find(wiki, &name) {
            Some(seed) if seeds.contains(&seed) => {}
            Some(seed) => {
                seeds.push(seed);
                found.seeds.push(graph.nodes[seed].id.clone());
            }
            None => found.unmatched.push(name),
        }
    }
    let follow = match query.direction {
        Direction::In => Follow::In,
        Direction::Out => Follow::Out,
        _ => Follow::Both,
    };
    let nodes = graph.reach(
        &seeds,
        query.depth,
        follow,
        &query.relations,
        or_default(query.limit, 50),
    );
    found.graph(convert::graph(
        wiki,
        graph,
        &nodes,
        &query.relations,
        usize::MAX,
    ))
}
