//! The resources of all adapters, as one set.

use std::collections::HashSet;
use std::sync::Arc;

use pontoon_plugin_api::method::{ListResources, ReadResource, Subscribe, Unsubscribe};
use pontoon_plugin_api::prelude::*;

use super::ToolGroup;
use crate::Engine;

pub(super) struct ResourceProvider {
    pub group: Arc<ToolGroup>,
    pub templates: Vec<Resource>,
    pub prefixes: Vec<String>,
}

impl Engine {
    /// One page. A cursor is the position of an adapter, a colon, and that adapter's own cursor.
    /// A page runs on into the next adapter, since many clients read only the first.
    pub async fn list_resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList> {
        let (first, mut own) = cursor.unwrap_or("0:").split_once(':').unwrap_or_default();
        let first: usize = first
            .parse()
            .map_err(|_| Error::invalid("that cursor is not one of this server's"))?;
        let (toolbox, mut page) = (self.toolbox(cx).await, ResourceList::default());
        let mut listed = HashSet::new();
        for (position, provider) in toolbox.resources.iter().enumerate().skip(first) {
            let query = ResourceQuery::new().cursor(own);
            match self
                .call_group::<ListResources>(cx, &provider.group, query)
                .await
            {
                Ok(list) => {
                    let new = list
                        .resources
                        .into_iter()
                        .filter(|it| listed.insert(it.uri.clone()));
                    page.resources.extend(new);
                    // A cursor that never moves would hide the adapters after it.
                    if !list.next_cursor.is_empty() && list.next_cursor != own {
                        return Ok(page.next_cursor(format!("{position}:{}", list.next_cursor)));
                    }
                }
                Err(error)
                    if toolbox.resources.len() == 1
                        || !own.is_empty() && error.kind == ErrorKind::InvalidRequest =>
                {
                    return Err(error);
                }
                Err(error) => tracing::warn!(
                    "`{}` cannot list its resources: {error}",
                    provider.group.name
                ),
            }
            own = "";
        }
        Ok(page)
    }

    pub async fn resource_templates(&self, cx: &Context) -> Vec<Resource> {
        let toolbox = self.toolbox(cx).await;
        toolbox
            .resources
            .iter()
            .flat_map(|it| it.templates.clone())
            .collect()
    }

    /// From the first adapter that has it.
    pub async fn read_resource(&self, cx: &Context, wanted: Resource) -> Result<Resource> {
        let groups = self.providers_of(cx, &wanted.uri).await;
        let mut failure = None;
        for group in &groups {
            match self
                .call_group::<ReadResource>(cx, group, wanted.clone())
                .await
            {
                // Servers word a miss in many ways, and another may have the resource.
                Err(error) if error.rpc.is_some() && groups.len() > 1 => {}
                Err(error) if error.kind == ErrorKind::NotFound && error.rpc.is_none() => {}
                Err(error) => drop(failure.get_or_insert(error)),
                read => return read,
            }
        }
        Err(failure.unwrap_or_else(|| no_resource(&wanted.uri)))
    }

    /// Has `cx.client` told of changes to a resource. Returns the groups that agreed.
    pub async fn subscribe(&self, cx: &Context, uri: &str) -> Result<Vec<String>> {
        let (mut agreed, mut failure) = (Vec::new(), no_resource(uri));
        for group in self.providers_of(cx, uri).await {
            match self
                .call_group::<Subscribe>(cx, &group, Resource::new(uri))
                .await
            {
                Ok(()) => agreed.push(group.name.clone()),
                Err(error) => failure = error,
            }
        }
        Some(agreed).filter(|it| !it.is_empty()).ok_or(failure)
    }

    pub async fn unsubscribe(&self, cx: &Context, uri: &str) {
        for group in self.providers_of(cx, uri).await {
            for replica in &group.replicas {
                let _ = self
                    .call_tools::<Unsubscribe>(cx, replica, Resource::new(uri))
                    .await;
            }
        }
    }

    /// Whether the caller may see the resources of this group.
    pub async fn offers_resources(&self, cx: &Context, group: &str) -> bool {
        self.toolbox(cx)
            .await
            .resources
            .iter()
            .any(|it| it.group.name == group)
    }

    /// Those that claim the URI, the closest claim first. Else those with the same scheme, else all.
    pub(super) async fn providers_of(&self, cx: &Context, uri: &str) -> Vec<Arc<ToolGroup>> {
        let toolbox = self.toolbox(cx).await;
        let scheme = |it: &str| it.split_once(':').map(|(scheme, _)| scheme.to_owned());
        let claim = |prefix: &String| match uri.starts_with(prefix) {
            true => 2 + prefix.len(),
            false => usize::from(scheme(prefix) == scheme(uri)),
        };
        let strength = |it: &ResourceProvider| it.prefixes.iter().map(claim).max().unwrap_or(0);
        let mut ranked: Vec<_> = toolbox
            .resources
            .iter()
            .map(|it| (strength(it), it.group.clone()))
            .collect();
        ranked.sort_by_key(|(strength, _)| std::cmp::Reverse(*strength));
        let least = ranked.first().map_or(0, |(best, _)| 2.min(*best));
        ranked
            .into_iter()
            .filter(|(strength, _)| *strength >= least)
            .map(|(_, group)| group)
            .collect()
    }
}

fn no_resource(uri: &str) -> Error {
    Error::not_found(format!("there is no resource {uri}"))
}
