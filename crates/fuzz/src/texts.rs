//! Users' text on a page, and the search for what is private in it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use warrant_runtime::Detector;
use warrant_web::prose;

/// No text gives a page an element or attribute that loads or runs anything.
pub fn prose(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for page in [prose::block(&text).0, prose::line(&text, 40).0] {
        for tag in page.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or(rest)) {
            let bare: String = tag.split('"').step_by(2).collect::<String>().to_ascii_lowercase();
            let acts =
                ["script", "img", "iframe", "style", "svg", "form", "object", "link", "meta"];
            assert!(!acts.iter().any(|name| bare.starts_with(name)), "{page}");
            assert!(!bare.contains(" on") && !bare.contains(" src"), "{page}");
            assert!(!tag.contains("href=\"javascript") && !tag.contains("href=\"data"), "{page}");
        }
    }
}

/// What is found lies in order within the text, and masking it with itself changes nothing.
pub fn personal(input: &[u8]) {
    static DETECTOR: LazyLock<Detector> =
        LazyLock::new(|| Detector::with(&BTreeMap::new()).expect("its own patterns are sound"));
    let text = String::from_utf8_lossy(input);
    let found = DETECTOR.find(&text);
    assert!(found.is_sorted_by(|a, b| a.at.end <= b.at.start));
    let mut parts = found.iter().map(|own| text[own.at.clone()].to_owned());
    assert_eq!(DETECTOR.mask(&text, |_, _| parts.next()), text);
    assert_eq!(warrant_document::redacted(&text) != text, warrant_document::has_secret(&text));
}
