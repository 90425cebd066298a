//! Finds the encoding that a page declares.

use encoding_rs::Encoding;
use html5gum::{Token, Tokenizer};

use super::attribute;

/// The standard asks for 1024 bytes, but browsers look further and pages rely on it.
const HEAD: usize = 16 * 1024;

/// The encoding named by a `meta` element or by the XML declaration.
pub(super) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let meta = Tokenizer::new(head)
        .flatten()
        .find_map(|token| match token {
            Token::StartTag(tag) if tag.name == b"meta" => {
                Encoding::for_label(attribute(&tag, "charset").as_bytes()).or_else(|| {
                    let is_type =
                        attribute(&tag, "http-equiv").eq_ignore_ascii_case("content-type");
                    named_by("charset", &attribute(&tag, "content")).filter(|_| is_type)
                })
            }
            _ => None,
        });
    meta.or_else(|| {
        let declaration = head.strip_prefix(b"<?xml")?.split(|&b| b == b'>').next()?;
        named_by("encoding", &String::from_utf8_lossy(declaration))
    })
}

fn named_by(key: &str, text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let mut words = text.split_once(key)?.1.split([' ', '=', '"', '\'', ';']);
    Encoding::for_label(words.find(|word| !word.is_empty())?.as_bytes())
}

#[cfg(test)]
mod tests {
    use crate::text_of;

    #[test]
    fn a_declaration_decides_what_bytes_alone_cannot() {
        for head in [
            "<meta charset=ISO-8859-15>",
            "<!-- <meta charset=gbk> --><meta charset='iso-8859-15'>",
            "<META HTTP-EQUIV=Content-Type CONTENT='text/html; Charset=iso-8859-15'>",
            "<?xml version=\"1.0\" encoding=\"ISO-8859-15\"?>",
        ] {
            let page = [head.as_bytes(), b"<p>5 \xA4"].concat();
            assert_eq!(text_of("html", &page).unwrap(), "5 €\n", "{head}");
        }
    }

    #[test]
    fn a_declaration_that_the_bytes_belie_is_ignored() {
        for page in [
            "<meta charset=latin1>près de la jetée".as_bytes(),
            b"<meta charset=utf-8>pr\xE8s de la jet\xE9e",
            b"<meta charset=utf-16>pr\xE8s de la jet\xE9e",
        ] {
            assert_eq!(text_of("html", page).unwrap(), "près de la jetée\n");
        }
    }
}
