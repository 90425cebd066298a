//! The one parser: a page's text in, its metadata, links, headings and passages out.

pub(crate) mod dates;
mod extracted;
mod frontmatter;
pub(crate) mod html;
pub(crate) mod labels;
mod links;
pub(crate) mod logseq;
mod markdown;
mod marks;
pub(crate) mod markup;
mod maths;
mod meta;
mod passages;
mod properties;
pub(crate) mod references;
mod salvage;
mod yaml;

use std::ops::Range;

pub use dates::{date, date_in};
pub(crate) use extracted::Stretch;
pub(crate) use frontmatter::property;
pub use frontmatter::{Field, Frontmatter, Scalar, Value};
pub use links::{Link, LinkForm};
pub use markdown::Heading;
pub(crate) use marks::Marks;
pub use meta::Meta;
pub(crate) use passages::Span;
pub(crate) use properties::{Properties, after_marker, same_key};

use crate::{Layout, Limits, Problem};

/// One page, parsed. All ranges are byte offsets into the text that was given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Document {
    /// The metadata block, and where the body starts.
    pub frontmatter: Frontmatter,
    /// What the page says about itself.
    pub meta: Meta,
    /// Its links to other files, in order. Web addresses are not among them.
    pub links: Vec<Link>,
    /// Its headings, in order.
    pub headings: Vec<Heading>,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
    pub(crate) spans: Vec<Span>,
    /// Its links to a part of itself: the line of each, and the bytes after its `#`.
    pub(crate) own_links: Vec<(u32, Range<usize>)>,
    /// The lines of its tasks that are not done.
    pub(crate) open_tasks: Vec<u32>,
    /// Its code and maths, and its comments, each in order.
    verbatim: Vec<Range<usize>>,
    comments: Vec<Range<usize>>,
}

impl Document {
    /// Parses the text of the page at `path`. Any text is a page, so this cannot fail.
    pub fn parse(path: &str, text: &str, layout: Layout, limits: &Limits) -> Self {
        let lines = Lines::new(text);
        let mut frontmatter = Frontmatter::parse(text, limits);
        let mut links = links::in_frontmatter(text, &frontmatter, layout, &lines);
        let body = markdown::parse(text, frontmatter.body_start, layout, &lines);
        if layout == Layout::Logseq {
            frontmatter.add_properties(text);
        }
        let meta = Meta::gather(path, text, layout, &frontmatter, &body);
        let spans = passages::split(text, frontmatter.body_start, &body, &lines);
        let open_tasks =
            properties::open_tasks(text, frontmatter.body_start, layout, &body, &lines);
        let mut problems = frontmatter.problems.clone();
        problems.extend(body.problems);
        links.extend(body.links);
        Self {
            frontmatter,
            meta,
            links,
            headings: body.headings,
            problems,
            spans,
            own_links: body.own_links,
            open_tasks,
            verbatim: body.verbatim,
            comments: body.comments,
        }
    }

    /// Whether the byte at an offset is code or maths.
    pub(crate) fn is_verbatim(&self, at: usize) -> bool {
        markdown::covers(&self.verbatim, at)
    }

    /// The comment that holds the byte at an offset.
    pub(crate) fn comment_at(&self, at: usize) -> Option<&Range<usize>> {
        let next = self.comments.partition_point(|it| it.end <= at);
        self.comments.get(next).filter(|it| it.start <= at)
    }
}

/// Turns byte offsets into line numbers.
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}

/// The lines from `start` on, each with its offset and its line end.
pub(crate) fn lines_from(text: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    text[start..]
        .split_inclusive('\n')
        .scan(start, |next, line| {
            let at = std::mem::replace(next, *next + line.len());
            Some((at, line))
        })
}

/// Where `part`, which must be a slice of `text`, lies in it.
pub(crate) fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
