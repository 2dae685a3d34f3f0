//! LaTeX as MathML.

use std::fmt::Write;
use std::sync::LazyLock;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use maud::Render;
use roxmltree::{Document, Node};

/// The longest formula that is typeset.
const MOST_BYTES: usize = 2000;
/// The parser recurses, once for each byte of `{{{{`.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 64 << 10 } else { 8 << 10 };
const ELEMENTS: &str = "math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow \
    mspace msqrt msub msubsup msup mtable mtd mtext mtr munder munderover a b code em i s span u";
const ATTRIBUTES: &str = "accent accentunder columnspan depth display displaystyle form height largeop linethickness \
    lspace mathvariant maxsize minsize movablelimits rspace scriptlevel stretchy symmetric width";

static LATEX: LazyLock<LatexToMathML> =
    LazyLock::new(|| LatexToMathML::new(MathCoreConfig::default()).expect("it defines no macro"));

pub fn typeset(formula: &str, is_block: bool) -> Option<String> {
    let display = if is_block { MathDisplay::Block } else { MathDisplay::Inline };
    let stack = Some(formula.len()).filter(|bytes| *bytes <= MOST_BYTES)? * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack + (1 << 20), || {
        // The converter passes some text on unescaped, so what it writes is read, and written anew.
        let (mathml, mut out) =
            (LATEX.convert_with_local_state(formula, display).ok()?.mathml, String::new());
        copy(Document::parse(&mathml).ok()?.root_element(), &mut out)?;
        let frame = if is_block { r#"class="formula" tabindex="0""# } else { r#"class="term""# };
        Some(format!("<span {frame}>{out}</span>"))
    })
}

/// Writes a node with only the attributes that lay it out, unless it holds an unknown element.
fn copy(node: Node<'_, '_>, out: &mut String) -> Option<()> {
    if node.is_text() {
        node.text()?.render_to(out);
        return Some(());
    }
    let name = ELEMENTS.split(' ').find(|name| node.has_tag_name(*name))?;
    _ = write!(out, "<{name}");
    for attribute in node.attributes() {
        // The page's policy allows no style in an attribute, so its script sets those.
        let style = (attribute.name() == "style").then_some("data-style");
        if let Some(key) =
            style.or_else(|| ATTRIBUTES.split(' ').find(|key| *key == attribute.name()))
        {
            _ = write!(out, " {key}=\"{}\"", attribute.value().render().0);
        }
    }
    out.push('>');
    node.children().try_for_each(|child| copy(child, out))?;
    write!(out, "</{name}>").ok()
}
