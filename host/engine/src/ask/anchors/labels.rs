//! Writes an anchor, and reads the numbers in what a model wrote for one. Pure.

pub(super) const TARGET: &str = "#citation-";

pub fn anchor(number: usize) -> String {
    format!("[{number}]({TARGET}{number})")
}

/// The citations that a link's target names, which `#citation-n` does not; none for an ordinary link.
pub(super) fn linked(target: &str) -> Option<Vec<usize>> {
    let numbers =
        numbers_in(target).filter(|_| target.trim_start_matches('#').starts_with("citation"));
    numbers.or_else(|| Some(Vec::from_iter(target.strip_prefix(TARGET)?.parse().ok())))
}

/// Reads `1`, `1, 2`, `1-3`, `^1`, `citation-1` or `1†source`.
pub(super) fn numbers_in(label: &str) -> Option<Vec<usize>> {
    let (label, mut numbers) = (label.split('†').next()?.to_lowercase(), Vec::new());
    for item in label.split([',', ';', '，', '、']) {
        let item = item
            .trim()
            .trim_start_matches(['^', '#'])
            .trim_start_matches("citation")
            .trim_start_matches([' ', '-']);
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let number = |text: &str| {
            text.trim()
                .parse::<u16>()
                .ok()
                .filter(|_| !text.contains('+'))
                .map(usize::from)
        };
        let range = number(first)?..=number(last)?;
        if !(1..=10).contains(&range.clone().count()) || label.trim_start().starts_with('-') {
            return None;
        }
        numbers.extend(range);
    }
    Some(numbers)
}
