//! Reading other people's JSON in one pass. A value of the wrong type is converted where that is
//! obvious and otherwise read as absent, so one odd field never costs the whole reply.

use std::fmt;
use std::marker::PhantomData;

use pontoon_plugin_api::{Error, Object, Result};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Reads a reply, which must be a JSON object.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    // serde would also fill a struct from an array, and its messages may quote the reply.
    let parsed = json
        .trim_start()
        .starts_with('{')
        .then(|| serde_json::from_str(json).ok());
    parsed.flatten().ok_or_else(|| {
        Error::bad_reply("the source did not reply with the expected JSON")
            .hint("check its URL and protocol")
    })
}

/// As [`parse`], and also takes half of a surrogate pair, which is what a JavaScript server writes
/// when it cuts a snippet in the middle of an emoji.
pub fn parse_payload<T: DeserializeOwned>(json: &str) -> Result<T> {
    parse(json).or_else(|_| parse(&replace_lone_surrogates(json)))
}

fn replace_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (written, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            (Some(0xd800..=0xdfff), _) => ("\u{fffd}", 6),
            _ if rest.starts_with(r"\\") => (r"\\", 2),
            _ => (r"\", 1),
        };
        mended.push_str(written);
        rest = &rest[length..];
    }
    mended + rest
}

/// Declares structs whose fields are all read leniently, and which can be such fields.
macro_rules! lenient_structs {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $vis struct $name {
            $($(#[$field_meta])* #[serde(deserialize_with = "crate::lenient::field")] $field: $type,)*
        }

        impl $crate::lenient::Lenient for $name {
            fn from_map<'de, A: serde::de::MapAccess<'de>>(map: A) -> Result<Option<Self>, A::Error> {
                serde::Deserialize::deserialize(serde::de::value::MapAccessDeserializer::new(map))
                    .map(Some)
            }
        }
    )*};
}
pub(crate) use lenient_structs;

/// For `deserialize_with`.
pub fn field<'de, D: Deserializer<'de>, T: Lenient + Default>(from: D) -> Result<T, D::Error> {
    Ok(T::read(from)?.unwrap_or_default())
}

/// Says which JSON types make a `Self`.
pub trait Lenient: Sized {
    fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Self>, D::Error> {
        from.deserialize_any(Reader(PhantomData))
    }

    fn from_bool(_: bool) -> Option<Self> {
        None
    }

    fn from_text(_: &str) -> Option<Self> {
        None
    }

    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Option<Self>, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| None)
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Option<Self>, A::Error> {
        IgnoredAny.visit_map(map).map(|_| None)
    }

    fn from_float(number: f64) -> Option<Self> {
        Self::from_text(&number.to_string())
    }
}

/// A value that is passed over without being built.
#[derive(Default)]
pub struct Skipped;

impl Lenient for Skipped {
    fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Self>, D::Error> {
        IgnoredAny::deserialize(from).map(|_| None)
    }
}

impl Lenient for String {
    fn from_text(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
}

impl Lenient for bool {
    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn from_bool(value: bool) -> Option<Self> {
        Some(value)
    }
}

impl Lenient for f64 {
    fn from_text(text: &str) -> Option<Self> {
        text.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }

    fn from_float(number: f64) -> Option<Self> {
        Some(number)
    }
}

impl Lenient for u32 {
    fn from_text(text: &str) -> Option<Self> {
        text.trim().parse().ok()
    }
}

impl Lenient for Object {
    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Option<Self>, A::Error> {
        Self::deserialize(MapAccessDeserializer::new(map)).map(Some)
    }
}

impl<T: Lenient> Lenient for Option<T> {
    fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Self>, D::Error> {
        T::read(from).map(|value| value.map(Some))
    }
}

/// Drops the items that are no `T`. A lone string is a list of one.
impl<T: Lenient> Lenient for Vec<T> {
    fn from_text(text: &str) -> Option<Self> {
        T::from_text(text)
            .filter(|_| !text.is_empty())
            .map(|item| vec![item])
    }

    fn from_list<'de, A: SeqAccess<'de>>(mut list: A) -> Result<Option<Self>, A::Error> {
        let mut items = Vec::new();
        while let Some(Item(item)) = list.next_element::<Item<T>>()? {
            items.extend(item);
        }
        Ok(Some(items))
    }
}

struct Item<T>(Option<T>);

impl<'de, T: Lenient> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::read(from).map(Item)
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: Lenient> Visitor<'de> for Reader<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Option<T>, E> {
        Ok(T::from_bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Option<T>, E> {
        Ok(T::from_text(&number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Option<T>, E> {
        Ok(T::from_text(&number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Option<T>, E> {
        Ok(T::from_float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Option<T>, E> {
        Ok(T::from_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Option<T>, A::Error> {
        T::from_list(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Option<T>, A::Error> {
        T::from_map(map)
    }
}

/// The first text that is not empty.
pub fn first<const N: usize>(texts: [String; N]) -> String {
    texts
        .into_iter()
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}
