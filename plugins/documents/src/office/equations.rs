//! Rewrites the equations of a Word or PowerPoint file as TeX.
//!
//! `office_oxide` runs an equation's characters together, which turns one half into 12.

use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

use super::rewrite::{attribute, inner, rewrite, texts};

/// Each level copies the text of those inside it, so deeper ones are only set apart by spaces.
const MAX_DEPTH: usize = 64;

/// The XML with each equation as one run of text. None if it has none.
pub(super) fn rewritten(xml: &str) -> Option<String> {
    if !xml.contains("oMath") {
        return None;
    }
    rewrite(xml, |reader, event| match event {
        Event::Start(tag) if tag.local_name().as_ref() == "oMath" => {
            let (name, tex) = (tag.name(), Element::read(reader, tag, 0)?.tex);
            let (name, tex) = (name.as_ref(), escape(tex.trim()));
            let prefix = name.trim_end_matches("oMath");
            let run = format!("<{prefix}r><{prefix}t>${tex}$</{prefix}t></{prefix}r>");
            Some(format!(
                "<{}>{}</{name}>",
                &**tag,
                if tex.is_empty() { "" } else { &run }
            ))
        }
        _ => None,
    })
}

/// An element of Office's maths markup, OMML.
#[derive(Default)]
struct Element {
    name: String,
    /// Its attribute `val`, which is how a property is given.
    value: Option<String>,
    children: Vec<Element>,
    tex: String,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Self {
        Self {
            name: tag.local_name().as_ref().into(),
            value: attribute(tag, "val"),
            ..Self::default()
        }
    }

    /// Reads on to the end of the element that `tag` starts.
    fn read(reader: &mut Reader<&[u8]>, tag: &BytesStart<'_>, depth: usize) -> Option<Self> {
        let mut element = Self::new(tag);
        if element.name == "t" || depth == MAX_DEPTH {
            element.tex = unescape(&texts(&inner(reader, tag)?).join(" "))
                .ok()?
                .into_owned();
            return Some(element);
        }
        loop {
            match reader.read_event().ok()? {
                Event::Start(tag) => element.children.push(Self::read(reader, &tag, depth + 1)?),
                Event::Empty(tag) => element.children.push(Self::new(&tag)),
                Event::End(_) => break,
                Event::Eof => return None,
                _ => {}
            }
        }
        element.tex = element.written();
        Some(element)
    }

    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.children.iter().filter(move |it| it.name == name);
        named.map(|it| it.tex.as_str())
    }

    /// Properties are in a child whose name ends in `Pr`.
    fn property<'a>(&'a self, name: &str, usual: &'a str) -> &'a str {
        let lists = self.children.iter().filter(|it| it.name.ends_with("Pr"));
        let found = lists.flat_map(|it| &it.children).find(|it| it.name == name);
        found.and_then(|it| it.value.as_deref()).unwrap_or(usual)
    }

    fn written(&self) -> String {
        let part = |name| self.all(name).next().unwrap_or_default();
        let script = |sign: char, name| match part(name) {
            "" => String::new(),
            text => format!("{sign}{{{text}}}"),
        };
        let (inner, scripts) = (part("e"), script('_', "sub") + &script('^', "sup"));
        // A script belongs to all of its base.
        let base = match inner.chars().all(char::is_alphanumeric) {
            true => inner.to_owned(),
            false => format!("{{{inner}}}"),
        };
        match self.name.as_str() {
            // A tracked change has taken it out.
            "del" => String::new(),
            "f" if self.property("type", "") == "noBar" => {
                format!("{{{} \\atop {}}}", part("num"), part("den"))
            }
            "f" => format!("\\frac{{{}}}{{{}}}", part("num"), part("den")),
            "rad" if part("deg").is_empty() => format!("\\sqrt{{{inner}}}"),
            "rad" => format!("\\sqrt[{}]{{{inner}}}", part("deg")),
            "sSup" | "sSub" | "sSubSup" => base + &scripts,
            "sPre" => format!("{{}}{scripts}{base}"),
            "nary" => format!("{}{scripts} {inner}", self.property("chr", "∫")),
            "d" => {
                let items = self.all("e").join(self.property("sepChr", "|"));
                let bracket = |name, usual| match self.property(name, usual) {
                    brace @ ("{" | "}") => format!("\\{brace}"),
                    other => other.into(),
                };
                format!(
                    "{}{items}{}",
                    bracket("begChr", "("),
                    bracket("endChr", ")")
                )
            }
            "func" => format!("{} {inner}", part("fName")),
            "limLow" => format!("\\underset{{{}}}{{{inner}}}", part("lim")),
            "limUpp" => format!("\\overset{{{}}}{{{inner}}}", part("lim")),
            "acc" => base + self.property("chr", "\u{302}"),
            "bar" if self.property("pos", "") == "top" => format!("\\overline{{{inner}}}"),
            "bar" => format!("\\underline{{{inner}}}"),
            "m" => {
                let rows = self.all("mr").join(" \\\\ ");
                format!("\\begin{{matrix}} {rows} \\end{{matrix}}")
            }
            "mr" => self.all("e").join(" & "),
            "eqArr" => self.all("e").join(" \\\\ "),
            _ => self.children.iter().map(|it| it.tex.as_str()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_equation_keeps_its_structure() {
        for (omml, tex) in [
            ("<f><num>[1]</num><den>[2]</den></f>", r"\frac{1}{2}"),
            ("<sSup><e>[10]</e><sup>[3]</sup></sSup>", "10^{3}"),
            ("<sSub><e>[a+b]</e><sub>[i]</sub></sSub>", "{a+b}_{i}"),
            ("<rad><deg/><e>[2]</e></rad>", r"\sqrt{2}"),
            ("<rad><deg>[3]</deg><e>[8]</e></rad>", r"\sqrt[3]{8}"),
            ("<d><e>[1]</e><e>[2]</e></d>", "(1|2)"),
            (
                "<nary><naryPr><chr val='∑'/></naryPr><sub>[i]</sub><sup/><e>[x]</e></nary>",
                "∑_{i} x",
            ),
            (
                "<m><mr><e>[1]</e><e>[2]</e></mr></m>",
                r"\begin{matrix} 1 &amp; 2 \end{matrix}",
            ),
            ("[a&lt;]<del>[9]</del>[b]", "a&lt;b"),
        ] {
            let omml = omml.replace('[', "<r><t>").replace(']', "</t></r>");
            assert_eq!(
                rewritten(&format!("<p>a<oMath>{omml}</oMath>b</p>")).unwrap(),
                format!("<p>a<oMath><r><t>${tex}$</t></r></oMath>b</p>")
            );
        }
    }

    #[test]
    fn nesting_past_the_limit_keeps_numbers_apart() {
        let half = "<f><num><t>1</t></num><den><t>2</t></den></f>";
        let deep = format!(
            "<oMath>{}{half}{}</oMath>",
            "<e>".repeat(5000),
            "</e>".repeat(5000)
        );
        let text = rewritten(&deep).unwrap();
        assert!(text.contains("1 ") && text.contains(" 2"), "{text}");
    }
}
