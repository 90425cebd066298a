//! Sends spans to an OpenTelemetry collector, as the standard `OTEL_*` variables say.

use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::registry::LookupSpan;

use crate::config::from_environment;

/// How long a collector that does not answer may delay the end of the process.
const LAST_EXPORT: Duration = Duration::from_secs(5);

/// Sends what is left when it is dropped.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// None unless an endpoint is set.
    pub fn start() -> anyhow::Result<Option<Self>> {
        let has_endpoint = [
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            "OTEL_EXPORTER_OTLP_ENDPOINT",
        ]
        .into_iter()
        .find_map(from_environment);
        let is_off = from_environment("OTEL_SDK_DISABLED")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
            || from_environment("OTEL_TRACES_EXPORTER").is_some_and(|it| it == "none");
        let Some(endpoint) = has_endpoint.filter(|_| !is_off) else {
            return Ok(None);
        };
        // The exporter would fall back on an address of its own.
        anyhow::ensure!(
            url::Url::parse(&endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
            "the OTLP endpoint must be an http or https address"
        );
        #[allow(deprecated, reason = "the provider that every other client here uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .build()?;
        let name = from_environment("OTEL_SERVICE_NAME").unwrap_or_else(|| "pontoon".into());
        let resource = Resource::builder().with_service_name(name).build();
        Ok(Some(Self(
            SdkTracerProvider::builder()
                .with_resource(resource)
                .with_batch_exporter(exporter)
                .build(),
        )))
    }

    /// Only Pontoon's own spans: log lines may quote what users and servers said.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer("pontoon"))
            .with_location(false)
            .with_threads(false)
            .with_filter(filter_fn(|it| {
                it.is_span() && it.target().starts_with("pontoon")
            }))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!("the last traces were not sent: {error}");
        }
    }
}
