//! Colours and line styles that colour-blind readers can tell apart.

/// The Okabe-Ito palette, without its yellow, which is too faint for a line on white.
pub(super) const PALETTE: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
/// Axes, and the symbols of notes.
pub(super) const INK: &str = "#333333";

/// How one series is drawn.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pen {
    pub color: &'static str,
    pub dashed: bool,
    /// How many series before this one would otherwise look the same.
    pub repeat: usize,
}

impl Pen {
    /// The value of `stroke-dasharray`. No pattern of a line is also one of a bound.
    pub fn dashes(self) -> &'static str {
        let lines = ["none", "1.6 2", "8 2 1.6 2", "6 2 1.6 2 1.6 2"];
        let bounds = ["6 3.5", "12 4", "3 5", "10 3 4 3"];
        (if self.dashed { bounds } else { lines })[self.repeat % 4]
    }
}

/// The colour at `fraction` of the viridis map, interpolated between nine even samples of it.
pub(super) fn viridis(fraction: f64) -> String {
    const STOPS: [u32; 9] =
        [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];
    let place = fraction.clamp(0.0, 1.0) * 8.0;
    let k = (place as usize).min(7);
    let channel = |shift: u32| {
        let [from, to] = [k, k + 1].map(|k| f64::from((STOPS[k] >> shift) & 0xff));
        (from + (to - from) * (place - k as f64)).round() as u8
    };
    format!("#{:02x}{:02x}{:02x}", channel(16), channel(8), channel(0))
}
