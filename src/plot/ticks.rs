//! Round values along an axis, as many as have room for their labels.

use super::scale::Scale;
use super::text::{self, SMALL};

/// The font size of an exponent.
pub(super) const SUPERSCRIPT: f64 = 9.5;

/// A labelled place on an axis.
#[derive(Debug)]
pub(super) struct Tick {
    /// Pixels from the axis's low end.
    pub at: f64,
    pub base: String,
    /// The superscript, which may be empty.
    pub power: String,
}

impl Tick {
    pub fn width(&self) -> f64 {
        text::width(&self.base, SMALL) + text::width(&self.power, SUPERSCRIPT)
    }
}

/// The labelled ticks of an axis, and the places of the unlabelled ones.
#[derive(Debug, Default)]
pub(super) struct Ticks {
    pub major: Vec<Tick>,
    pub minor: Vec<f64>,
}

impl Ticks {
    pub fn horizontal(scale: Scale, length: f64) -> Self {
        Ruler { scale, length, horizontal: true }.ticks()
    }

    pub fn vertical(scale: Scale, length: f64) -> Self {
        Ruler { scale, length, horizontal: false }.ticks()
    }

    pub fn widest(&self) -> f64 {
        self.major.iter().map(Tick::width).fold(0.0, f64::max)
    }
}

/// `digits` × 10^`exponent`. Ticks are kept so, since their labels are then exact.
#[derive(Debug, Clone, Copy)]
struct Decimal {
    digits: i64,
    exponent: i32,
}

impl Decimal {
    fn value(self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().unwrap_or(f64::NAN)
    }

    /// The label as base and superscript: 0.0025 if `plain`, otherwise 2.5×10 and −3.
    fn label(self, plain: bool, decimals: usize) -> (String, String) {
        let minus = |text: String| text.replace('-', "−");
        if plain {
            return (minus(format!("{:.decimals$}", self.value())), String::new());
        }
        if self.digits == 0 {
            return ("0".into(), String::new());
        }
        let digits = self.digits.unsigned_abs().to_string();
        let (first, rest) = digits.split_at(1);
        let power = self.exponent + rest.len() as i32;
        let sign = if self.digits < 0 { "−" } else { "" };
        let base = match (first, rest.trim_end_matches('0')) {
            ("1", "") => format!("{sign}10"),
            (_, "") => format!("{sign}{first}×10"),
            (_, rest) => format!("{sign}{first}.{rest}×10"),
        };
        (base, minus(power.to_string()))
    }
}

struct Ruler {
    scale: Scale,
    length: f64,
    horizontal: bool,
}

impl Ruler {
    fn ticks(&self) -> Ticks {
        let logarithmic = self.scale.log.then(|| self.logarithmic()).flatten();
        logarithmic.unwrap_or_else(|| Ticks { major: self.even(), minor: Vec::new() })
    }

    fn place(&self, number: Decimal) -> Option<f64> {
        let fraction = self.scale.fraction(number.value())?;
        (-1e-9..=1.0 + 1e-9).contains(&fraction).then_some(fraction * self.length)
    }

    fn tick(&self, number: Decimal, plain: bool, decimals: i32) -> Option<Tick> {
        let at = self.place(number)?;
        let (base, power) = number.label(plain, decimals.max(0) as usize);
        Some(Tick { at, base, power })
    }

    fn fits(&self, ticks: &[Tick]) -> bool {
        ticks.windows(2).all(|pair| {
            let labels = (pair[0].width() + pair[1].width()) / 2.0 + 10.0;
            pair[1].at - pair[0].at >= if self.horizontal { labels.max(36.0) } else { 24.0 }
        })
    }

    /// Whether the axis reads well without exponents.
    fn is_plain(&self) -> bool {
        (2e-3..2e5).contains(&self.scale.lo.abs().max(self.scale.hi.abs()))
    }

    /// Multiples of the least step, 1, 2 or 5 times a power of ten, that leaves room.
    fn even(&self) -> Vec<Tick> {
        let Scale { lo, hi, whole, .. } = self.scale;
        let least = (hi / 2.0 - lo / 2.0).log10().floor() as i32 - 1;
        let least = least.max(if whole { 0 } else { -322 });
        let steps = (least..least + 4)
            .flat_map(|exponent| [1, 2, 5].map(|digits| Decimal { digits, exponent }));
        let multiples = |step: Decimal| -> Vec<Tick> {
            let (first, last) = ((lo / step.value()).floor(), (hi / step.value()).ceil());
            (first as i64..=last as i64)
                .map(|k| Decimal { digits: k * step.digits, ..step })
                .filter_map(|number| self.tick(number, self.is_plain(), -step.exponent))
                .collect()
        };
        steps.map(multiples).find(|ticks| ticks.len() <= 9 && self.fits(ticks)).unwrap_or_default()
    }

    /// Powers of ten, with 2 and 5 where they are few. `None` if the range is too short for that.
    fn logarithmic(&self) -> Option<Ticks> {
        let (lo, hi) = (self.scale.lo.log10(), self.scale.hi.log10());
        let numbers = |digits: &'static [i64], stride: i32| {
            (lo.floor() as i32..=hi.ceil() as i32)
                .filter(move |exponent| exponent % stride == 0)
                .flat_map(move |exponent| {
                    digits.iter().map(move |&digits| Decimal { digits, exponent })
                })
        };
        let labelled = |digits, stride, plain| -> Vec<Tick> {
            numbers(digits, stride).filter_map(|n| self.tick(n, plain, -n.exponent)).collect()
        };
        let decade = self.length / (hi - lo);
        let strides = [1, 2, 3, 4, 5, 10, 20, 25, 50, 100, 200];
        let (stride, mut major) = (strides.into_iter())
            .map(|stride| (stride, labelled(&[1], stride, false)))
            .find(|(_, ticks)| self.fits(ticks))?;
        if stride == 1 && major.len() < 3 {
            let finer = labelled(&[1, 2, 5], 1, self.is_plain());
            if finer.len() >= 3 && self.fits(&finer) {
                major = finer;
            }
        }
        let minor: &[i64] = match stride {
            1 if decade >= 30.0 => &[2, 3, 4, 5, 6, 7, 8, 9],
            2..=5 => &[1],
            _ => &[],
        };
        let minor = numbers(minor, 1).filter_map(|number| self.place(number)).collect();
        (major.len() >= 2).then_some(Ticks { major, minor })
    }
}
