//! One runtime's turn at a request: it is described, asked, and asked again where that can help.

mod judge;
mod think;
mod truncation;

use std::time::Duration;

use pontoon_plugin_api::method::{Complete, DescribeRuntime, Method, Nothing};
use pontoon_plugin_api::prelude::*;

pub(super) use self::think::ThinkFilter;
use super::{Attempt, Innermost, content};
use crate::Kind;
use crate::runtimes::{needs, require_abilities};

/// The pauses before each further try, after a passing fault.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A longer `Retry-After` goes to the caller.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const MOST_REFITS: usize = 3;

pub(crate) enum Prompt<'a> {
    /// A client's own, which is never trimmed, and whose faults are not the model's.
    Verbatim(Completion),
    /// An adapter's, which trims it by itself.
    Fixed(Completion),
    /// Built to fit a context of the given size.
    Fitted(&'a (dyn Fn(Option<u32>) -> Result<Completion> + Sync)),
}

impl Innermost for Prompt<'_> {
    type Output = Reply;
    const METHOD: &'static str = Complete::NAME;

    async fn call(&mut self, attempt: Attempt<'_>) -> Result<Reply> {
        let (instance, cx) = (attempt.instance, attempt.cx);
        let describing = DescribeRuntime::call(instance.adapter(), cx, Nothing {});
        attempt
            .unless_silent(instance.describe_by(describing))
            .await?;
        let mut context = instance.model_info().context_tokens;
        // Another adapter may answer sooner than a second further try.
        let mut pauses = PAUSES.into_iter().take(if attempt.is_last { 2 } else { 1 });
        let (mut refits, mut is_guessing) = (0..MOST_REFITS, false);
        let (is_verbatim, is_fitted) = (
            matches!(self, Self::Verbatim(_)),
            matches!(self, Self::Fitted(_)),
        );
        loop {
            let mut request = match self {
                Self::Verbatim(request) | Self::Fixed(request) => request.clone(),
                Self::Fitted(build) => build(context)?,
            };
            require_abilities(instance, &request)?;
            let error = match attempt.ask(&mut request, is_fitted).await {
                Ok(reply) => {
                    instance.limit_context(context.filter(|_| is_guessing));
                    return Ok(reply);
                }
                Err(error) => error,
            };
            if error.kind != ErrorKind::TimedOut {
                attempt.account.note_failure();
            }
            instance.forget_if_gone(&error);
            // A refusal may quote a client's own prompt, so a size in such a one is not believed.
            instance.limit_context(
                error
                    .context_tokens
                    .filter(|_| !is_verbatim && request.model.is_empty()),
            );
            let may_repeat = attempt.listener.is_none_or(|it| !it.has_output());
            if may_repeat
                && is_fitted
                && error.kind == ErrorKind::ContextLength
                && refits.next().is_some()
            {
                is_guessing = error.context_tokens.is_none();
                context = Some(smaller_context(
                    context,
                    error.context_tokens,
                    request.estimate_tokens(),
                ));
                tracing::info!(
                    "the prompt was too long for `{}`, so a shorter one is sent",
                    instance.name
                );
                continue;
            }
            let pause = pause_after(&error, pauses.next(), attempt.is_last);
            match pause.filter(|it| may_repeat && *it < cx.remaining()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(attempt.apportion(error, &request, is_verbatim)),
            }
        }
    }
}

impl Attempt<'_> {
    async fn ask(&self, request: &mut Completion, is_an_answer: bool) -> Result<Reply> {
        let instance = self.instance;
        let expected = content::send(&instance.name, request);
        self.account.note_input(request);
        self.listener.inspect(|it| it.restart());
        let asking = Complete::call(instance.adapter(), self.cx, request.clone());
        let mut reply = self.unless_silent(asking).await?;
        self.account.note(&reply);
        instance.note_answer();
        content::receive(&instance.name, expected, &mut reply)?;
        reply.text = think::answer_in(&reply.text).into();
        self.require_read_whole(request, reply.usage.input_tokens)
            .await?;
        judge::check(request, &reply, is_an_answer)?;
        if reply.truncated && reply.text.trim().is_empty() && reply.tool_calls.is_empty() {
            self.observation.prove_nothing();
        }
        // A reply that came whole is passed on only now, so that a bad one can still be replaced.
        if let Some(listener) = self
            .listener
            .filter(|it| !it.has_output() && !reply.text.is_empty())
        {
            listener.pass(Event::text(&reply.text)).await;
        }
        Ok(reply)
    }

    /// Some failures may be the caller's doing as well as the model's. A trial will tell which.
    fn apportion(&self, mut error: Error, request: &Completion, is_verbatim: bool) -> Error {
        let is_refused = error.kind == ErrorKind::Failed && matches!(error.status, Some(400 | 422));
        // Ollama and llama.cpp answer 500 to a schema that they cannot use.
        let is_tripped = error.status == Some(500) && needs(request).next().is_some();
        if is_refused || is_verbatim && (is_tripped || error.kind == ErrorKind::BadReply) {
            self.observation.doubt();
        }
        if is_refused && is_verbatim {
            error.kind = ErrorKind::Unsupported;
            error.message = "the model server refused the request".into();
            error.hint = Some("the operator's log has its reason".into());
        }
        error
    }

    async fn require_read_whole(&self, request: &Completion, read: u64) -> Result<()> {
        let mut is_cut = truncation::is_impossible(request, read);
        if !is_cut && truncation::is_suspect(request.most_tokens(), read) {
            let cx = self.cx.quiet();
            let asking = Complete::call(self.instance.adapter(), &cx, truncation::padded(request));
            if let Ok(reply) = self.unless_silent(asking).await {
                self.account.note(&reply);
                is_cut = (1..=read).contains(&reply.usage.input_tokens);
            }
        }
        if is_cut {
            return Err(truncation::error(read));
        }
        Ok(())
    }

    /// Where the model streams, its timeout counts from its latest event.
    async fn unless_silent<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(listener) = self.listener else {
            return work.await;
        };
        listener.wake();
        let timeout = self.instance.timeout(Kind::Runtime, self.settings);
        tokio::select! {
            biased;
            result = work => result,
            () = listener.silence(timeout) => {
                let message = format!("the model sent nothing for {:.1} s", timeout.as_secs_f64());
                Err(Error::new(ErrorKind::TimedOut, message).hint("raise the adapter's `timeout` if it is just slow"))
            }
        }
    }
}

/// The size that the server told. If the prompt was built for that already, the guess at its tokens
/// was too low, so it must shrink by a third: the reply keeps a quarter of a context.
fn smaller_context(tried: Option<u32>, told: Option<u32>, tokens: usize) -> u32 {
    let shrunk = u32::try_from(tokens * 8 / 9).unwrap_or(u32::MAX);
    let told = told.filter(|told| tried.is_none_or(|tried| *told < tried));
    told.unwrap_or(shrunk)
}

/// None unless the fault may pass soon.
fn pause_after(error: &Error, usual: Option<Duration>, is_last: bool) -> Option<Duration> {
    let may_pass = match error.kind {
        ErrorKind::RateLimited => true,
        ErrorKind::Unavailable => matches!(error.status, Some(500 | 502..)),
        _ => false,
    };
    // The spread keeps calls that failed together from returning together.
    let usual = usual
        .filter(|_| may_pass)?
        .mul_f64(rand::random_range(0.75..1.25));
    let asked = error.retry_after_ms.map(Duration::from_millis);
    asked.map_or(Some(usual), |pause| {
        (is_last && pause <= LONGEST_PAUSE).then_some(pause)
    })
}
