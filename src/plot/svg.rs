//! The few SVG elements that charts are made of.

use std::fmt::{self, Display, Write};

use super::color::Pen;
use super::text::{self, LEADING};

/// A position in pixels: x to the right, y downwards.
pub(super) type Pixel = (f64, f64);

/// A length, written to a hundredth of a pixel.
pub(super) struct Px(pub f64);

impl Display for Px {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns −0 into 0.
        write!(f, "{}", (self.0 * 100.0).round() / 100.0 + 0.0)
    }
}

/// A symbol for a value that the axis cannot show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    Cross,
    Above,
    Below,
    NotPositive,
}

/// SVG elements in drawing order.
#[derive(Debug, Default)]
pub(super) struct Svg(pub String);

impl Svg {
    pub fn push(&mut self, element: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "{element}");
    }

    /// All of `inner`, with its origin moved to `(x, y)`.
    pub fn place(&mut self, class: &str, (x, y): Pixel, inner: &Svg) {
        let (x, y, inner) = (Px(x), Px(y), &inner.0);
        self.push(format_args!("<g class='{class}' transform='translate({x} {y})'>\n{inner}</g>"));
    }

    /// Lines of a user's text, the first with its baseline at `(x, y)`.
    pub fn text(&mut self, lines: &[String], (x, y): Pixel, size: f64, attributes: &str) {
        for (k, line) in lines.iter().enumerate() {
            let (x, y, line) = (Px(x), Px(y + k as f64 * size * LEADING), text::escape(line));
            self.push(format_args!(
                "<text x='{x}' y='{y}' font-size='{size}' {attributes}>{line}</text>"
            ));
        }
    }

    /// One path through each of the `pieces`.
    pub fn path(&mut self, pieces: &[Vec<Pixel>], attributes: fmt::Arguments<'_>) {
        let mut data = String::new();
        for (k, &(x, y)) in pieces.iter().flat_map(|piece| piece.iter().enumerate()) {
            let _ = write!(data, "{}{} {}", if k == 0 { 'M' } else { 'L' }, Px(x), Px(y));
        }
        if !data.is_empty() {
            self.push(format_args!("<path {attributes} d='{data}'/>"));
        }
    }

    pub fn line(&mut self, pieces: &[Vec<Pixel>], pen: Pen) {
        let (color, dashes) = (pen.color, pen.dashes());
        let style = "fill='none' stroke-width='1.6' stroke-linejoin='round'";
        self.path(
            pieces,
            format_args!("class='line' {style} stroke='{color}' stroke-dasharray='{dashes}'"),
        );
    }

    pub fn band(&mut self, outlines: &[Vec<Pixel>], pen: Pen) {
        self.path(outlines, format_args!("class='band' fill='{}' fill-opacity='0.2'", pen.color));
    }

    /// Discs, squares, diamonds or rings, by how often the colour has been used.
    pub fn dots(&mut self, centres: &[Pixel], pen: Pen) {
        const DISC: &str = "m-2.6 0a2.6 2.6 0 0 0 5.2 0a2.6 2.6 0 0 0-5.2 0";
        let shape = [DISC, "m-2.4-2.4h4.8v4.8h-4.8z", "m-3.4 0l3.4-3.4 3.4 3.4-3.4 3.4z", DISC];
        let (shape, color) = (shape[pen.repeat % 4], pen.color);
        let paint = if pen.repeat % 4 == 3 { "fill='none' stroke" } else { "fill" };
        let mut data = String::new();
        for &(x, y) in centres {
            let _ = write!(data, "M{} {}{shape}", Px(x), Px(y));
        }
        if !data.is_empty() {
            self.push(format_args!("<path class='dots' {paint}='{color}' d='{data}'/>"));
        }
    }

    pub fn mark(&mut self, mark: Mark, (x, y): Pixel, color: &str) {
        let (class, shape, fill, width) = match mark {
            Mark::Cross => ("cross", "m-4-4l8 8m0-8l-8 8", "none", 2.0),
            Mark::Above => ("above", "m0-4l3.5 6h-7z", color, 1.0),
            Mark::Below => ("below", "m0 4l3.5-6h-7z", color, 1.0),
            Mark::NotPositive => ("not-positive", "m0 4l4-7h-8z", "white", 1.3),
        };
        let (x, y) = (Px(x), Px(y));
        self.push(format_args!(
            "<path class='{class}' fill='{fill}' stroke='{color}' stroke-width='{width}' \
             d='M{x} {y}{shape}'/>"
        ));
    }

    pub fn rect(&mut self, (x, y): Pixel, (width, height): Pixel, fill: &str) {
        let [x, y, width, height] = [x, y, width, height].map(Px);
        self.push(format_args!(
            "<rect x='{x}' y='{y}' width='{width}' height='{height}' fill='{fill}'/>"
        ));
    }
}
