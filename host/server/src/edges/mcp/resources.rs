//! The resources of all adapters as one paged list.

use pontoon_engine::Engine;
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;

/// A cursor is the position of an adapter, a colon, and that adapter's own cursor.
pub(super) async fn list(
    engine: &Engine,
    cx: &Context,
    cursor: Option<&str>,
) -> Result<ResourceList> {
    let (position, own) = cursor.unwrap_or("0:").split_once(':').unwrap_or_default();
    let position: usize = position
        .parse()
        .map_err(|_| Error::invalid("that cursor is not one of this server's"))?;
    let toolbox = engine.toolbox(cx).await;
    let Some(instance) = toolbox.with_resources.get(position) else {
        return Ok(ResourceList::default());
    };
    let query = ResourceQuery::new().cursor(own);
    let list = engine
        .call_tools::<method::ListResources>(cx, instance, query)
        .await?;
    let next = match list.next_cursor.as_str() {
        "" if position + 1 == toolbox.with_resources.len() => String::new(),
        "" => format!("{}:", position + 1),
        own => format!("{position}:{own}"),
    };
    Ok(list.next_cursor(next))
}

pub(super) async fn read(engine: &Engine, cx: &Context, uri: &str) -> Result<Resource> {
    for instance in &engine.toolbox(cx).await.with_resources {
        let read = engine.call_tools::<method::ReadResource>(cx, instance, Resource::new(uri));
        match read.await {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            outcome => return outcome,
        }
    }
    Err(Error::not_found(format!("there is no resource {uri}")))
}
