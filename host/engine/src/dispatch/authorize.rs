//! Whether the caller may use the target at all.

use pontoon_plugin_api::Result;

use super::{Purpose, Request, Target};
use crate::access::require_questions;
use crate::agents::agents_are_off;
use crate::{Engine, Kind};

/// Which tools and agents a caller gets is settled earlier, where they are listed for it.
pub(super) fn check(engine: &Engine, request: Request<'_>) -> Result<()> {
    let rights = &request.cx.rights;
    match (request.target, request.target.kind()) {
        _ if request.purpose != Purpose::Work => Ok(()),
        (Target::Source(source), _) => engine.require_source(rights, source),
        (_, Kind::Agent) if rights.agents => Ok(()),
        (_, Kind::Agent) => Err(agents_are_off()),
        _ => require_questions(rights),
    }
}

/// An edge refuses the next request of a token whose budget is spent. This stops work that is under
/// way, such as a curator's loop.
pub(super) async fn require_budget(engine: &Engine, request: Request<'_>) -> Result<()> {
    let spends = matches!(
        request.target.kind(),
        Kind::Runtime | Kind::Embedder | Kind::Agent
    );
    if request.purpose == Purpose::Work && spends {
        return engine.require_budget_of(&request.cx.caller).await;
    }
    Ok(())
}
