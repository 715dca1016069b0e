//! What surrounds a panel's data: axes, labels and title, and the room that they take.

use super::color::INK;
use super::svg::{Pixel, Px, Svg};
use super::text::{self, LABEL, SMALL, TITLE};
use super::ticks::{SUPERSCRIPT, Tick, Ticks};

const TICK: f64 = 4.0;

/// One panel, with its origin at the top left of the data area.
///
/// That area has a fixed size and the margins grow with what is put in them, so no text is ever
/// short of room.
#[derive(Debug)]
pub(super) struct Frame {
    pub svg: Svg,
    pub width: f64,
    pub height: f64,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Frame {
    pub fn new((width, height): Pixel) -> Self {
        Self { svg: Svg::default(), width, height, left: 0.0, right: 6.0, top: 9.0, bottom: 0.0 }
    }

    pub fn grid(&mut self, x: &Ticks, y: &Ticks) {
        let (width, height) = (self.width, self.height);
        let upright = x.major.iter().map(|tick| vec![(tick.at, 0.0), (tick.at, height)]);
        let level = y.major.iter().map(|tick| height - tick.at).map(|y| vec![(0.0, y), (width, y)]);
        let lines: Vec<_> = upright.chain(level).collect();
        self.svg.path(&lines, format_args!("fill='none' stroke='#e6e6e6' stroke-width='0.6'"));
    }

    /// The border of the data area, or of a colour bar beside it.
    pub fn outline(&mut self, left: f64, right: f64) {
        let (top, foot) = (0.0, self.height);
        self.rules(&[vec![(left, top), (right, top), (right, foot), (left, foot), (left, top)]]);
    }

    fn rules(&mut self, lines: &[Vec<Pixel>]) {
        let style = "fill='none' stroke-width='0.8' stroke-linecap='square'";
        self.svg.path(lines, format_args!("{style} stroke='{INK}'"));
    }

    pub fn x_axis(&mut self, ticks: &Ticks, label: &str) {
        let foot = self.height;
        let rules: Vec<_> =
            strokes(ticks).map(|(x, length)| vec![(x, foot), (x, foot + length)]).collect();
        self.rules(&rules);
        for tick in &ticks.major {
            self.tick_label("x-tick", tick, (tick.at, foot + 19.0), "middle");
            self.left = self.left.max(tick.width() / 2.0 - tick.at);
            self.right = self.right.max(tick.at + tick.width() / 2.0 - self.width);
        }
        let lines = text::wrap(label, LABEL, self.width);
        self.svg.text(&lines, (self.width / 2.0, foot + 37.0), LABEL, "text-anchor='middle'");
        self.bottom = 25.0 + text::height(&lines, LABEL);
    }

    pub fn y_axis(&mut self, ticks: &Ticks, label: &str) {
        self.left = self.upright_axis(ticks, label, 0.0, -1.0).max(self.left);
    }

    /// An axis that faces right, `offset` pixels beyond the data area.
    pub fn right_axis(&mut self, ticks: &Ticks, label: &str, offset: f64) {
        let room = self.upright_axis(ticks, label, self.width + offset, 1.0);
        self.right = self.right.max(offset + room);
    }

    /// Draws an axis at `x` that faces left (`side` −1) or right (1), and returns its width.
    fn upright_axis(&mut self, ticks: &Ticks, label: &str, x: f64, side: f64) -> f64 {
        let foot = self.height;
        let rule = |(at, length)| vec![(x, foot - at), (x + side * length, foot - at)];
        self.rules(&strokes(ticks).map(rule).collect::<Vec<_>>());
        let (class, anchor) = if side < 0.0 { ("y-tick", "end") } else { ("color-tick", "start") };
        for tick in &ticks.major {
            self.tick_label(class, tick, (x + side * (TICK + 3.0), foot - tick.at + 4.0), anchor);
        }
        let lines = text::wrap(label, LABEL, foot);
        let (near, depth) = (TICK + 8.0 + ticks.widest(), text::height(&lines, LABEL));
        let start = if side < 0.0 { x - near - depth } else { x + near };
        let turned = "text-anchor='middle' transform='rotate(-90)'";
        self.svg.text(&lines, (-foot / 2.0, start + LABEL), LABEL, turned);
        near + depth
    }

    fn tick_label(&mut self, class: &str, tick: &Tick, (x, y): Pixel, anchor: &str) {
        let power = match tick.power.as_str() {
            "" => String::new(),
            power => format!("<tspan dy='-5' font-size='{SUPERSCRIPT}'>{power}</tspan>"),
        };
        let (x, y, base) = (Px(x), Px(y), &tick.base);
        self.svg.push(format_args!(
            "<text class='{class}' x='{x}' y='{y}' font-size='{SMALL}' \
             text-anchor='{anchor}'>{base}{power}</text>"
        ));
    }

    pub fn title(&mut self, title: &str) {
        let lines = text::wrap(title, TITLE, self.width);
        self.top += text::height(&lines, TITLE);
        self.svg.text(&lines, (0.0, TITLE - 1.0 - self.top), TITLE, "class='title'");
    }
}

/// The place and length of every tick's stroke.
fn strokes(ticks: &Ticks) -> impl Iterator<Item = (f64, f64)> {
    let major = ticks.major.iter().map(|tick| (tick.at, TICK));
    major.chain(ticks.minor.iter().map(|&at| (at, TICK / 2.0)))
}
