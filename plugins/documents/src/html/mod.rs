//! Turns a web page into Markdown for a model to read.
//!
//! The best crate, html-to-markdown-rs 3.19, changes facts: KaTeX's ½ becomes `1/221` and a cube root
//! `x3`, and it drops MathJax 2 and `noscript`.

mod charset;
mod elements;
mod formula;
mod page;
mod table;
mod writer;

use std::borrow::Cow;

use html5gum::{StartTag, Token, Tokenizer};

use charset::declared_encoding;
use page::Page;

use super::{Document, MIB, plain};

type Tag = StartTag<()>;

const MAX_SOURCE: usize = 64 * MIB;
/// Tags left unclosed pile up, so even honest pages can be thousands deep.
const MAX_DEPTH: usize = 100_000;

pub(super) fn document(bytes: &[u8]) -> Result<Document, String> {
    markdown(&decoded(bytes)?).map(Document::of_markdown)
}

pub(super) fn decoded(bytes: &[u8]) -> Result<String, String> {
    plain::text(bytes, declared_encoding(bytes))
}

/// All the text of a part of a book or an Office file, which has no menus to leave out.
pub(super) fn fragment(html: &str) -> Result<String, String> {
    Ok(read(html, Page::new(true))?.1)
}

fn markdown(html: &str) -> Result<String, String> {
    if html.len() > MAX_SOURCE {
        return Err(
            "it is more than 64 MiB of HTML; save it without its pictures or split it".into(),
        );
    }
    let (title, mut body) = read(html, Page::new(false))?;
    if body.is_empty() {
        // Some pages hide everything until a script shows it, or never close their menu.
        (_, body) = read(html, Page::new(true))?;
    }
    if body.is_empty() {
        return Err(
            "it is a page with no text; if scripts fill it in, print it to PDF from a browser"
                .into(),
        );
    }
    let heading = format!("# {title}");
    if title.is_empty() || body.lines().any(|line| line == heading) {
        return Ok(body + "\n");
    }
    Ok(format!("{heading}\n\n{body}\n"))
}

fn read(html: &str, mut page: Page) -> Result<(String, String), String> {
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                // In XHTML, `<script/>` has no content.
                if let Some(state) = elements::raw_state(&name).filter(|_| !tag.self_closing) {
                    tokens.set_state(state);
                }
                page.start(&name, &tag);
            }
            Token::EndTag(tag) => page.end(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => page.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
        if page.depth() > MAX_DEPTH {
            return Err("its tags are nested too deeply; save it as text from a browser".into());
        }
    }
    Ok(page.finish())
}

/// An attribute's value, empty if it is absent.
fn attribute<'a>(tag: &'a Tag, name: &str) -> Cow<'a, str> {
    let value = tag.attributes.get(name.as_bytes());
    value.map_or("".into(), |value| String::from_utf8_lossy(value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_keeps_its_numerals_and_the_symbol_font_its_signs() {
        let html = "<ol type=a start=2><li>x</ol><ol type=I><li value=14>50 <font face=Symbol>m</font>g \
                    <span style='color: red; font-family: \"Symbol\"'>³<span style='font-family:Arial'>m</span></span></ol>";
        assert_eq!(super::fragment(html).unwrap(), "b. x\n\nXIV. 50 μg ≥m");
    }

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[track_caller]
    fn check(html: &str, expected: &str) {
        assert_eq!(markdown(html).unwrap(), format!("{expected}\n"));
    }

    #[test]
    fn the_title_leads_unless_a_heading_repeats_it() {
        check(
            "<title>Ebb &amp;\n flow</title><h2>Low<br>tide</h2>Mud",
            "# Ebb & flow\n\n## Low tide\n\nMud",
        );
        check("<title>Ebb</title><h1>Ebb</h1>", "# Ebb");
        check(
            "<svg><title>Icon</title></svg><p># of boats",
            "\\# of boats",
        );
    }

    #[test]
    fn scripts_and_furniture_are_dropped() {
        check(
            "<style>p{}</style><script>if (a<b) '<p>x'</script><script src='a'/>\
             <nav><ul><li>Home</ul></nav><div role=navigation>Up</div><p hidden>Gone\
             <p>Kept<button>Copy</button><i style='display: none'>no</i><!-- no -->\
             <article><footer>By Ann</footer></article><footer>Legal</footer>",
            "Kept\n\nBy Ann",
        );
    }

    #[test]
    fn a_page_that_is_all_hidden_is_still_read() {
        check("<div hidden><p>Ebb<script>x</script></div>", "Ebb");
        let error = markdown("<title>App</title><script>run()</script>").unwrap_err();
        assert!(error.contains("no text"), "{error}");
    }

    #[test]
    fn inline_formatting_and_targets_are_kept() {
        check(
            "a<b> bold </b><i></i>10<sup>3</sup> <code>x`y</code>",
            "a **bold** 10<sup>3</sup> `` x`y ``",
        );
        check(
            "<a href='/a b'>A</a> <a href='#top'>B</a> <a href='javascript:f()'>C</a>",
            "[A](</a b>) B C",
        );
        check("<code><a href=f.html>f</a>()</code>", "[`f()`](f.html)");
        check(
            "<a href=/x><h2>Ebb</h2><p>Mud</p></a>",
            "## [Ebb](/x)\n\nMud",
        );
        check(
            "<img alt=Map src=m.png> <img alt=Buoy src='data:,x'><img src=y>",
            "![Map](m.png) Buoy",
        );
    }

    #[test]
    fn lists_and_quotes_nest_without_end_tags() {
        check(
            "<ol start=9><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>f",
            "9. a\n   - b\n   - c\n10. d\n\n    e\n\nf",
        );
        check(
            "a<blockquote><p>b<p>c<br>d</blockquote>e",
            "a\n\n> b\n>\n> c\n> d\n\ne",
        );
    }

    #[test]
    fn code_keeps_its_shape() {
        check(
            "<pre><code class=language-sh>\nif a &lt; b\n\n\n  <b>```</b><br>fi\n</code></pre>",
            "````sh\nif a < b\n\n\n  ```\nfi\n````",
        );
        check(
            "<ul><li>Run<pre>a\n b</pre></ul>",
            "- Run\n\n  ```\n  a\n   b\n  ```",
        );
    }

    #[test]
    fn table_cells_stay_in_their_columns() {
        check(
            "<table><caption>Tides<tr><th colspan=2>When<th>m<tr><td rowspan=2>Mon<td>a|b<td>1\
             <tr><td>c<br>d</div><td>2</table>",
            "Tides\n\n| When | | m |\n| --- | --- | --- |\n| Mon | a\\|b | 1 |\n| | c<br>d | 2 |",
        );
        check(
            "<table><tr><td>Side<td><h1>Ebb</h1>Mud</table>",
            "Side\n\n# Ebb\n\nMud",
        );
    }

    #[test]
    fn formulas_become_tex() {
        let half = "<mfrac><mn>1</mn><mn>2</mn></mfrac>";
        let source = "<annotation encoding=application/x-tex>\\tfrac12</annotation>";
        for (html, tex) in [
            (format!("<math>\n{half}\n</math>"), "\\frac{1}{2}"),
            (format!("<math alttext=1/2>{half}</math>"), "1/2"),
            (
                format!("<span><math><semantics>{half}{source}</semantics></math><span aria-hidden=true>21</span></span>"),
                "\\tfrac12",
            ),
            (
                format!("<span class=MathJax_Preview>12</span><span id=MathJax-Element-1-Frame><math>{half}</math></span><script type='math/tex; mode=display'>a<b</script>"),
                "a<b",
            ),
            ("<m:math><m:msup><m:mn>10</m:mn><m:mn>3</m:mn></m:msup></m:math>".into(), "10^{3}"),
            ("<math><mroot><mn>8</mn><mn>3</mn></mroot><mo>&lt;</mo><msqrt><mn>9</mn></msqrt></math>".into(), "\\sqrt[3]{8} < \\sqrt{9}"),
            ("<math><msup><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></msup></math>".into(), "{a + 1}^{2}"),
            ("<math><mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts></math>".into(), "{}_{}^{14}C"),
            ("<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable></math>".into(), "\\begin{matrix} 1 & 2 \\\\ 3 \\end{matrix}"),
        ] {
            check(&format!("<p>Add {html} litres"), &format!("Add ${tex}$ litres"));
        }
        check("<math><mn>1</mn><h2>Ebb</h2>Mud", "$1$\n\n## Ebb\n\nMud");
    }

    #[test]
    fn ruby_and_text_for_readers_without_scripts_are_kept() {
        check(
            "<ruby>潮<rt>しお</rt></ruby>と<ruby>汐<rp>（<rt>せき<rp>）</ruby>。",
            "潮(しお)と汐(せき)。",
        );
        check(
            "<p>Ebb</p><noscript><p>Low tide is at 5.</p></noscript>",
            "Ebb\n\nLow tide is at 5.",
        );
    }

    #[test]
    fn deep_nesting_is_read_or_refused() {
        for tags in [
            "<div>",
            "<b>",
            "<ul><li>",
            "<blockquote>",
            "<table><td>",
            "<math>",
        ] {
            let text = markdown(&format!("{}ebb", tags.repeat(5_000))).unwrap();
            assert!(text.contains("ebb") && text.len() < 100, "{text}");
        }
        let error = markdown(&"<q>".repeat(MAX_DEPTH + 1)).unwrap_err();
        assert!(error.contains("too deeply"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn misnested_tags_lose_no_text(
            tags in prop::collection::vec(
                "</?(p|b|i|a|code|pre|h2|ul|ol|li|blockquote|table|tr|td|th|br)( href=x)?>潮?",
                0..40,
            ),
        ) {
            let html = tags.concat() + "潮";
            let text = markdown(&html).unwrap();
            prop_assert_eq!(text.matches('潮').count(), html.matches('潮').count());
        }
    }
}
