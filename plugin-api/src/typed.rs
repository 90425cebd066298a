//! Tools as types: the schema, the parser and the description all come from one struct.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::prelude::*;

/// A tool, as the struct of its arguments.
///
/// The struct's doc comment is the tool's description, and a field's is that argument's. A model
/// reads both in every conversation, so keep them short.
///
/// ```
/// use pontoon_plugin_api::prelude::*;
///
/// /// Gives the hour of high tide.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct HighTide {
///     harbour: String,
/// }
///
/// impl TypedTool for HighTide {
///     const NAME: &str = "high_tide";
///     const EFFECT: Effect = Effect::ReadOnly;
///     type Output = String;
/// }
///
/// let tools = TypedTools::new(()).with(async |_, _, asked: HighTide| {
///     Ok(format!("Noon, at {}.", asked.harbour))
/// });
/// pontoon_plugin_api::check::assert_conforms(Plugin::new("tides", "1.0.0").tools(tools));
/// ```
pub trait TypedTool: DeserializeOwned + JsonSchema + Send + 'static {
    /// Letters, digits, `-` and `_`.
    const NAME: &str;
    /// What it does to the world.
    const EFFECT: Effect = Effect::Unknown;
    /// Arguments for programs, which it takes but leaves out of its schema.
    const UNLISTED: &[&str] = &[];

    /// Its result. A struct also reaches the caller as data.
    type Output: Serialize + Send + 'static;

    /// The result for a model or a person. By default a string as it is, and anything else as JSON.
    fn text(output: &Self::Output) -> String {
        match serde_json::to_value(output).unwrap_or_default() {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }

    /// The tool as it is listed.
    fn tool() -> Tool {
        let schema = schemars::schema_for!(Self);
        let description = schema.get("description").and_then(Value::as_str);
        let mut tool = Tool::new(Self::NAME, unwrapped(description.unwrap_or_default()))
            .effect(Self::EFFECT)
            .with_effect_flags();
        tool.input_schema = schema_of::<Self>();
        tool.input_schema = tool.object_schema();
        // The call is checked instead, since the schema must not forbid what is unlisted.
        if !Self::UNLISTED.is_empty() {
            tool.input_schema.shift_remove("additionalProperties");
        }
        if let Some(Value::Object(arguments)) = tool.input_schema.get_mut("properties") {
            arguments.retain(|name, _| !Self::UNLISTED.contains(&name.as_str()));
            let schemas = arguments.values_mut().filter_map(Value::as_object_mut);
            schemas.for_each(abridge);
        }
        tool
    }
}

/// A set of [`TypedTool`]s that share a state, such as their settings.
pub struct TypedTools<S> {
    state: Arc<S>,
    entries: Vec<Entry<S>>,
}

struct Entry<S> {
    tool: Tool,
    unlisted: &'static [&'static str],
    run: Box<Handler<S>>,
}

type Handler<S> =
    dyn Fn(Arc<S>, Context, ToolCall) -> BoxFuture<'static, Result<ToolOutput>> + Send + Sync;

impl<S: Send + Sync + 'static> TypedTools<S> {
    /// A set with no tools yet.
    pub fn new(state: S) -> Self {
        Self {
            state: Arc::new(state),
            entries: Vec::new(),
        }
    }

    /// Adds the tool whose arguments `function` takes.
    #[must_use]
    pub fn with<T, F>(
        mut self,
        function: impl Fn(Arc<S>, Context, T) -> F + Send + Sync + 'static,
    ) -> Self
    where
        T: TypedTool,
        F: Future<Output = Result<T::Output>> + Send + 'static,
    {
        let run = move |state, cx, call: ToolCall| {
            let running = call.parse_given().map(|it| function(state, cx, it));
            async move {
                let output = running?.await?;
                let data = serde_json::to_value(&output).map_err(Error::failed)?;
                Ok(ToolOutput::new(T::text(&output)).data(data.as_object().cloned()))
            }
            .boxed()
        };
        self.entries.push(Entry {
            tool: T::tool(),
            unlisted: T::UNLISTED,
            run: Box::new(run),
        });
        self
    }
}

#[async_trait]
impl<S: Send + Sync + 'static> Tools for TypedTools<S> {
    async fn list(&self, _: &Context) -> Result<Toolset> {
        let tools = self.entries.iter().map(|entry| entry.tool.clone());
        Ok(Toolset::new(Vec::from_iter(tools)))
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let entry = self.entries.iter().find(|it| it.tool.name == call.name);
        let entry =
            entry.ok_or_else(|| Error::not_found(format!("there is no tool `{}`", call.name)))?;
        entry.tool.refuse_unknown_arguments(&call, entry.unlisted)?;
        (entry.run)(self.state.clone(), cx.clone(), call).await
    }
}

impl Tool {
    /// Refuses an argument that is neither in the schema's `properties` nor `unlisted`, unless the
    /// schema invites others. An ignored filter would pass for an applied one.
    pub fn refuse_unknown_arguments(&self, call: &ToolCall, unlisted: &[&str]) -> Result<()> {
        let others = self.input_schema.get("additionalProperties");
        let mut keys = self.input_schema.keys().map(String::as_str);
        let is_composed = keys.any(|key| ["oneOf", "anyOf", "allOf"].contains(&key));
        if is_composed || others.is_some_and(|it| *it != false) {
            return Ok(());
        }
        let listed = crate::schema::properties(&self.input_schema);
        let given = call.arguments.iter().filter(|(_, value)| !value.is_null());
        let mut names = given.map(|(name, _)| name.as_str());
        let Some(name) = names.find(|it| !listed.contains(it) && !unlisted.contains(it)) else {
            return Ok(());
        };
        let hint = match listed.as_slice() {
            [] => "it takes none".into(),
            names => format!("it takes {}", names.join(", ")),
        };
        Err(Error::invalid(format!("`{}` has no argument `{name}`", self.name)).hint(hint))
    }
}

impl ToolCall {
    /// A call of a typed tool. Arguments that are `None` are left out.
    pub fn of<T: TypedTool + Serialize>(arguments: &T) -> Self {
        Self::new(T::NAME).with_arguments(arguments)
    }

    /// Adds the fields of a struct to the arguments, except those that are `None`.
    #[must_use]
    pub fn with_arguments(mut self, more: &impl Serialize) -> Self {
        let more: Object = serde_json::to_value(more).unwrap_or_default().into_field();
        let given = more.into_iter().filter(|(_, value)| !value.is_null());
        self.arguments.extend(given);
        self
    }

    /// As [`ToolCall::parse`], but `null` counts as left out, which is what models mean by it.
    pub fn parse_given<T: DeserializeOwned>(&self) -> Result<T> {
        let mut call = self.clone();
        call.arguments.retain(|_, value| !value.is_null());
        call.parse()
    }
}

/// Takes out of an argument's schema what only costs a model context: that it may be null, the
/// width of a number, and a default that says nothing.
fn abridge(schema: &mut Object) {
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [Value::Object(own), other] = choices.as_slice()
        && other.get("type").is_some_and(|it| it == "null")
    {
        let own = own.clone();
        schema.shift_remove("anyOf");
        for (key, value) in own {
            schema.entry(key).or_insert(value);
        }
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let [own, other] = types.as_slice()
        && other == "null"
    {
        schema.insert("type".into(), own.clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = unwrapped(text);
    }
    let is_text = schema.get("type").is_some_and(|it| it == "string");
    schema.retain(|key, value| match key.as_str() {
        "format" => is_text,
        "minimum" => *value != 0,
        "default" => !(value.is_null() || *value == false || *value == ""),
        _ => true,
    });
}

/// A doc comment with each paragraph on one line.
fn unwrapped(text: &str) -> String {
    let paragraphs = text.split("\n\n").map(|it| it.replace('\n', " "));
    Vec::from_iter(paragraphs).join("\n\n")
}
