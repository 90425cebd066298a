//! Pages as resources, at `wiki://NAME/PATH`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use pontoon_plugin_api::prelude::*;

use crate::read_log::Extent;
use crate::registry::WikiRegistry;

pub(super) const SCHEME: &str = "wiki://";
const PER_PAGE: usize = 500;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// The cursor is a count of resources, over all wikis.
pub(super) async fn list(
    registry: &WikiRegistry,
    cx: &Context,
    cursor: &str,
) -> Result<ResourceList> {
    let start: usize = if cursor.is_empty() {
        Ok(0)
    } else {
        cursor.parse()
    }
    .map_err(|_| Error::invalid("that cursor is not one of this server's"))?;
    let (mut resources, mut seen) = (Vec::new(), 0);
    for open_wiki in registry.all(cx) {
        let (name, skip, count) = (
            open_wiki.name.clone(),
            start.saturating_sub(seen),
            PER_PAGE - resources.len(),
        );
        let part = open_wiki.with(cx, move |wiki| {
            let listed = wiki.pages().skip(skip).take(count).map(|page| {
                // A URI's reader would resolve `../` away.
                let place = format!("{name}/{}", page.path().trim_start_matches("../"));
                Resource::new(format!("{SCHEME}{}", utf8_percent_encode(&place, ESCAPED)))
                    .name(crate::convert::marked(page.title(), page))
                    .description(page.meta().description.clone().unwrap_or_default())
                    .mime_type("text/markdown")
            });
            Ok((listed.collect::<Vec<_>>(), wiki.pages().len()))
        });
        let (listed, count) = part.await?;
        resources.extend(listed);
        seen += count;
    }
    let next = start.saturating_add(resources.len());
    Ok(ResourceList::new(resources).next_cursor(if next < seen {
        next.to_string()
    } else {
        String::new()
    }))
}

pub(super) async fn read(
    registry: &WikiRegistry,
    cx: &Context,
    resource: Resource,
) -> Result<Resource> {
    let absent = Error::not_found(format!("there is no resource {}", resource.uri));
    let place = resource
        .uri
        .strip_prefix(SCHEME)
        .map(|place| percent_decode_str(place).decode_utf8_lossy().into_owned());
    let (name, path) = place
        .as_deref()
        .and_then(|place| place.split_once('/'))
        .ok_or(absent.clone())?;
    let (open_wiki, path) = (
        registry
            .all(cx)
            .into_iter()
            .find(|open_wiki| open_wiki.name == name)
            .ok_or(absent.clone())?,
        path.to_owned(),
    );
    let reader = open_wiki.reads.reader(cx);
    open_wiki
        .with(cx, move |wiki| {
            let page = wiki
                .get(&path)
                .or_else(|| wiki.at_path(&format!("../{path}")))
                .ok_or(absent)?;
            reader.note_read(page, Extent::Whole);
            Ok(resource.mime_type("text/markdown").text(page.text()))
        })
        .await
}
