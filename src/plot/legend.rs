//! The legend, set under the axes so that it hides no data.

use super::frame::Frame;
use super::svg::Svg;
use super::text::{self, SMALL};

/// The width of an entry's symbol.
pub(super) const SYMBOL: f64 = 26.0;
const INDENT: f64 = SYMBOL + 6.0;
const GAP: f64 = 10.0;

/// A label, and a symbol that spans x from 0 to [`SYMBOL`] at y = 0.
#[derive(Debug)]
pub(super) struct Entry {
    pub symbol: Svg,
    pub label: String,
}

/// Adds `entries` at the foot of `frame`, in as few rows as its width allows.
pub(super) fn draw(frame: &mut Frame, entries: &[Entry]) {
    if entries.is_empty() {
        return;
    }
    let labels: Vec<_> =
        entries.iter().map(|entry| text::wrap(&entry.label, SMALL, frame.width - INDENT)).collect();
    let widths: Vec<_> = labels.iter().map(|lines| INDENT + text::widest(lines, SMALL)).collect();
    let column_widths = |rows| -> Vec<f64> {
        widths.chunks(rows).map(|column| column.iter().copied().fold(0.0, f64::max) + GAP).collect()
    };
    let fits = |&rows: &usize| column_widths(rows).iter().sum::<f64>() - GAP <= frame.width;
    let rows = (1..=8).rev().map(|columns| entries.len().div_ceil(columns)).find(fits);
    let rows = rows.unwrap_or(entries.len());

    let mut legend = Svg::default();
    let (mut x, mut height) = (0.0, 0.0f64);
    for (column, width) in column_widths(rows).into_iter().enumerate() {
        let mut y = 0.0;
        for (entry, lines) in entries.iter().zip(&labels).skip(column * rows).take(rows) {
            legend.place("symbol", (x, y + 8.0), &entry.symbol);
            legend.text(lines, (x + INDENT, y + SMALL), SMALL, "class='entry'");
            y += text::height(lines, SMALL) + 2.0;
        }
        x += width;
        height = height.max(y);
    }
    frame.svg.place("legend", (0.0, frame.height + frame.bottom + 5.0), &legend);
    frame.bottom += 5.0 + height;
}
