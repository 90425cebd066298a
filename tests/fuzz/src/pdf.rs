//! PDF files, and the parts of one that Pontoon reads itself.

/// Bytes that start like a PDF are one. Others are up to five parts, divided by `~`: a page's
/// content, its font, the font's `ToUnicode`, a form, and more of the page. A random change to a
/// whole file mostly breaks its table or its compression, and reaches none of those.
pub fn file(bytes: &[u8]) {
    let file = match bytes.starts_with(b"%PDF-") {
        true => bytes.to_vec(),
        false => assemble(bytes),
    };
    if let Err(unread) = pontoon_documents::read("pdf", &file) {
        // These are the words for a reader that stalled or crashed.
        let was_stopped =
            ["more than 60 s", "stopped its reader"].map(|it| unread.why.contains(it));
        assert_eq!(was_stopped, [false; 2], "{}", unread.why);
    }
}

fn assemble(parts: &[u8]) -> Vec<u8> {
    let mut parts = parts.split(|byte| *byte == b'~');
    let [content, font, cmap, form, page] = [(); 5].map(|()| parts.next().unwrap_or_default());
    let dictionary = |own: &str, more: &[u8]| [b"<<", own.as_bytes(), b" ", more, b">>"].concat();
    let stream = |own: &str, data: &[u8]| {
        let head = format!("<<{own} /Length {}>>\nstream\n", data.len());
        [head.as_bytes(), data, b"\nendstream"].concat()
    };
    let resources = "/Resources <</Font <</F1 5 0 R>> /XObject <</X1 7 0 R>>>>";
    let own =
        format!("/Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {resources}");
    let objects = [
        dictionary("/Type /Catalog /Pages 2 0 R", b""),
        dictionary("/Type /Pages /Kids [3 0 R] /Count 1", b""),
        dictionary(&own, page),
        stream("", content),
        dictionary("/Type /Font", font),
        stream("", cmap),
        stream(
            &format!("/Subtype /Form /BBox [0 0 99 99] {resources}"),
            form,
        ),
    ];
    let mut file = b"%PDF-1.7\n".to_vec();
    let mut table = String::from("xref\n0 8\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend(
            [
                format!("{number} 0 obj\n").as_bytes(),
                &object,
                b"\nendobj\n",
            ]
            .concat(),
        );
    }
    let end = format!(
        "trailer\n<</Size 8 /Root 1 0 R>>\nstartxref\n{}\n%%EOF",
        file.len()
    );
    [file, table.into(), end.into()].concat()
}
