//! What crosses between host and adapter. A missing or `null` field takes its default and an
//! unknown one is ignored, so either side may be the newer.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

/// Declares a message: a non-exhaustive struct with `new` and a setter for each field.
macro_rules! message {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident ($($required:ident: $required_type:ty),*) {
            $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $name {$(
            $(#[$field_meta])*
            #[serde(deserialize_with = "crate::message::null_as_default")]
            pub $field: $type,
        )*}

        impl $name {
            /// Makes one, with every other field at its default.
            #[allow(clippy::needless_update)]
            pub fn new($($required: impl $crate::IntoField<$required_type>),*) -> Self {
                Self { $($required: $required.into_field(),)* ..Self::default() }
            }
            $(
                #[doc = concat!("Sets `", stringify!($field), "`.")]
                #[must_use]
                #[allow(clippy::wrong_self_convention)]
                pub fn $field(mut self, value: impl $crate::IntoField<$type>) -> Self {
                    self.$field = value.into_field();
                    self
                }
            )*
        }
    )*};
}

mod agent;
mod call;
mod client;
mod content;
mod manifest;
mod prompt;
mod runtime;
mod source;
mod tools;

pub use agent::*;
pub use call::*;
pub use client::*;
pub use content::*;
pub use manifest::*;
pub use prompt::*;
pub use runtime::*;
pub use source::*;
pub use tools::*;

/// A JSON object: settings, options, tool arguments or a schema.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// What a setter accepts: the field's type, text for a `String`, or a value for an `Option`.
pub trait IntoField<T> {
    /// Converts it.
    fn into_field(self) -> T;
}

impl<T> IntoField<T> for T {
    fn into_field(self) -> T {
        self
    }
}

impl<T> IntoField<Option<T>> for T {
    fn into_field(self) -> Option<T> {
        Some(self)
    }
}

impl IntoField<String> for &str {
    fn into_field(self) -> String {
        self.to_owned()
    }
}

impl IntoField<String> for &String {
    fn into_field(self) -> String {
        self.clone()
    }
}

impl<const N: usize> IntoField<Vec<String>> for [&str; N] {
    fn into_field(self) -> Vec<String> {
        self.map(str::to_owned).into()
    }
}

/// Takes `json!({...})`. Anything but an object gives an empty one.
impl IntoField<Object> for serde_json::Value {
    fn into_field(self) -> Object {
        match self {
            Self::Object(object) => object,
            _ => Object::new(),
        }
    }
}

/// The JSON Schema of `T`, self-contained and without what would only cost a model context.
pub fn schema_of<T: schemars::JsonSchema>() -> Object {
    let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema: Object = schema.to_value().into_field();
    schema.shift_remove("title");
    schema.shift_remove("description");
    schema
}

/// Reads an object as `T`. The error names the key at fault.
pub fn parse_object<T: DeserializeOwned>(object: &Object) -> crate::Result<T> {
    serde_path_to_error::deserialize(object).map_err(|error| {
        let path = error.path().to_string();
        match path.as_str() {
            "." => crate::Error::invalid(error.inner()),
            _ => crate::Error::invalid(format!("`{path}`: {}", error.inner())),
        }
    })
}

pub(crate) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
