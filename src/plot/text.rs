//! Escaping, measuring and wrapping text without a font at hand.

/// Font sizes, in pixels.
pub(super) const SMALL: f64 = 12.0;
pub(super) const LABEL: f64 = 13.0;
pub(super) const TITLE: f64 = 14.0;
/// The distance between baselines, in font sizes.
pub(super) const LEADING: f64 = 1.25;

/// `text` as XML content. Characters that XML forbids become U+FFFD.
pub(super) fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\t' | '\n' | '\r' => out.push(' '),
            c if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => out.push('\u{fffd}'),
            c => out.push(c),
        }
    }
    out
}

/// The width in pixels. The viewer picks the font, so this allows for a wide one.
pub(super) fn width(text: &str, size: f64) -> f64 {
    let em = |c| match c {
        'i' | 'j' | 'l' | 'I' | '\'' => 0.29,
        ' ' | '.' | ',' | ':' | ';' | '/' | '|' => 0.33,
        'f' | 'r' | 't' | '(' | ')' | '[' | ']' | '-' => 0.4,
        'm' | 'M' | 'W' | '%' | '@' => 1.0,
        'w' | '=' | '+' | '<' | '>' | '#' | '&' | '^' | '~' | '−' | '×' => 0.84,
        'A'..='Z' => 0.77,
        ' '..='~' => 0.63,
        '\u{300}'..='\u{36f}' => 0.0,
        '\u{a0}'..='\u{22ff}' => 0.85,
        _ => 1.1,
    };
    size * text.chars().map(em).sum::<f64>()
}

/// The width of the widest line.
pub(super) fn widest(lines: &[String], size: f64) -> f64 {
    lines.iter().map(|line| width(line, size)).fold(0.0, f64::max)
}

/// The height of the lines, set one under another.
pub(super) fn height(lines: &[String], size: f64) -> f64 {
    lines.len() as f64 * size * LEADING
}

/// Lines no wider than `room`. A word is split only if it fills a line by itself.
pub(super) fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = f64::INFINITY;
    for word in text.split_ascii_whitespace() {
        let needed = width(" ", size) + width(word, size);
        if let Some(line) = lines.last_mut().filter(|_| used + needed <= room) {
            line.extend([" ", word]);
            used += needed;
            continue;
        }
        let mut line = String::new();
        used = 0.0;
        for c in word.chars() {
            let needed = width(c.encode_utf8(&mut [0; 4]), size);
            if used + needed > room {
                lines.push(std::mem::take(&mut line));
                used = 0.0;
            }
            line.push(c);
            used += needed;
        }
        lines.push(line);
    }
    lines
}
