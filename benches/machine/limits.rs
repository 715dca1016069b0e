//! One core's limits: multiply-adds a second, and bytes read a second from working sets of given sizes.
//!
//! `compare.py` compiles this for the machine's own processor. It prints one JSON object.

use std::hint::black_box;
use std::time::Instant;

/// The best rate of many short tries, in units a second. A limit is what the core can do undisturbed.
fn best_rate(units: usize, mut work: impl FnMut()) -> f64 {
    let repeats = 20_000_000 / units + 1;
    let mut once = || {
        let clock = Instant::now();
        (0..repeats).for_each(|_| work());
        (units * repeats) as f64 / clock.elapsed().as_secs_f64()
    };
    (0..300).map(|_| once()).fold(0.0, f64::max)
}

fn multiply_adds() -> f64 {
    // Enough independent sums to hide the instruction's latency, and few enough to stay in registers.
    const SUMS: usize = 48;
    best_rate(SUMS * 10_000, || {
        let (mut sums, factor, term) = black_box(([1.0f64; SUMS], 0.5, 1.0));
        for _ in 0..10_000 {
            sums.iter_mut().for_each(|sum| *sum = sum.mul_add(factor, term));
        }
        black_box(sums);
    })
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lines([f64; 32]);

fn reading(bytes: usize) -> f64 {
    let memory = vec![Lines([1.0; 32]); bytes.div_ceil(size_of::<Lines>())];
    best_rate(size_of_val(&memory[..]), || {
        let mut sums = [0.0; 32];
        for lines in black_box(&memory) {
            sums.iter_mut().zip(&lines.0).for_each(|(sum, value)| *sum += value);
        }
        black_box(sums);
    })
}

fn main() {
    let sizes = std::env::args().skip(1).map(|bytes| bytes.parse().expect("a number of bytes"));
    let rates: Vec<f64> = sizes.map(reading).collect();
    println!(r#"{{"multiply_adds": {}, "bytes": {rates:?}}}"#, multiply_adds());
}
