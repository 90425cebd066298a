//! Changes pieces of an XML text, and leaves the rest as it is.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

/// `replace` may read on, and what it returns takes the place of the event and all that it read.
/// None if nothing was replaced, or the XML is damaged.
pub(super) fn rewrite<'a>(
    xml: &'a str,
    mut replace: impl FnMut(&mut Reader<&'a [u8]>, &Event<'a>) -> Option<String>,
) -> Option<String> {
    let xml = xml.trim_start_matches('\u{feff}');
    let (mut reader, mut out, mut copied) = (Reader::from_str(xml), String::new(), 0);
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().ok()?;
        if event == Event::Eof {
            return (copied > 0).then(|| out + &xml[copied..]);
        }
        if let Some(new) = replace(&mut reader, &event) {
            out.extend([xml.get(copied..start)?, &new]);
            copied = reader.buffer_position() as usize;
        }
    }
}

/// By its name without the prefix.
pub(super) fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = tag
        .attributes()
        .flatten()
        .find(|it| it.key.local_name().as_ref() == name)?;
    Some(unescape(&found.value).ok()?.into_owned())
}

/// Reads on to the end of the element that `tag` starts, and returns the XML inside it.
pub(super) fn inner(reader: &mut Reader<&[u8]>, tag: &BytesStart<'_>) -> Option<String> {
    let text = reader.read_text(tag.name()).ok()?;
    Some(text.to_string())
}

/// The pieces of text between the tags, still escaped.
pub(super) fn texts(xml: &str) -> impl Iterator<Item = &str> {
    let pieces = xml.split('<').enumerate();
    pieces.filter_map(|(at, piece)| {
        if at == 0 {
            Some(piece)
        } else {
            Some(piece.split_once('>')?.1)
        }
    })
}
