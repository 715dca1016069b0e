//! Vectors of four numbers, in each instruction set.

/// An instruction set that this processor has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Isa {
    avx2: bool,
}

impl Isa {
    pub const PORTABLE: Self = Self { avx2: false };

    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return Self { avx2: true };
        }
        Self::PORTABLE
    }

    pub fn name(self) -> &'static str {
        if self.avx2 { "avx2+fma" } else { "portable" }
    }

    #[inline]
    pub(super) fn run(self, task: impl Task) {
        #[cfg(target_arch = "x86_64")]
        if self.avx2 {
            // SAFETY: only `best` sets the flag, after asking the processor.
            return unsafe { avx2::run(task) };
        }
        task.run::<Portable>();
    }
}

/// A loop that can be compiled for any [`Lanes`]. `run` must be `#[inline(always)]`, so that it is
/// compiled inside the function that enables the instructions.
pub(super) trait Task {
    fn run<V: Lanes>(self);
}

pub(super) trait Lanes: Copy {
    fn splat(value: f64) -> Self;
    /// # Safety
    /// Four numbers must be readable at `from`.
    unsafe fn load(from: *const f64) -> Self;
    /// # Safety
    /// Four numbers must be writable at `to`.
    unsafe fn store(self, to: *mut f64);
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// self + a·b
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// self − a·b
    fn minus_product(self, a: Self, b: Self) -> Self;
    /// Lane k is the sum of the lanes of `rows[k]`.
    fn sums(rows: [Self; 4]) -> Self;
}

#[derive(Clone, Copy)]
struct Portable([f64; 4]);

impl Portable {
    #[inline(always)]
    fn zip(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self.0, other.0);
        Self([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2]), f(a[3], b[3])])
    }
}

impl Lanes for Portable {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: the caller's promise; an array is aligned as its elements are.
        Self(unsafe { from.cast::<[f64; 4]>().read() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: as for `load`.
        unsafe { to.cast::<[f64; 4]>().write(self.0) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }

    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        self.zip(a.mul(b), |own, product| own - product)
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }

    // Not `mul_add`: without the instruction that is a slow library call.
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self.add(a.mul(b))
    }

    #[inline(always)]
    fn sums(rows: [Self; 4]) -> Self {
        Self(rows.map(|Self([a, b, c, d])| (a + b) + (c + d)))
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(clippy::undocumented_unsafe_blocks, reason = "the note on `Avx2` covers each block")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Lanes, Task};

    #[target_feature(enable = "avx2,fma")]
    pub fn run(task: impl Task) {
        task.run::<Avx2>();
    }

    /// (a₀ + a₁, b₀ + b₁, a₂ + a₃, b₂ + b₃).
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn pair_sums(a: __m256d, b: __m256d) -> __m256d {
        let mut odd = _mm256_unpackhi_pd(a, b);
        // The empty statement keeps the compiler from making this the slower `vhaddpd`.
        unsafe {
            std::arch::asm!("/* {0} */", inout(ymm_reg) odd, options(pure, nomem, nostack, preserves_flags))
        };
        _mm256_add_pd(_mm256_unpacklo_pd(a, b), odd)
    }

    /// Private, and named only by `run`, so its methods execute only where AVX2 and FMA exist.
    #[derive(Clone, Copy)]
    struct Avx2(__m256d);

    impl Lanes for Avx2 {
        #[inline(always)]
        fn splat(value: f64) -> Self {
            Self(unsafe { _mm256_set1_pd(value) })
        }

        #[inline(always)]
        unsafe fn load(from: *const f64) -> Self {
            Self(unsafe { _mm256_loadu_pd(from) })
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut f64) {
            unsafe { _mm256_storeu_pd(to, self.0) }
        }

        #[inline(always)]
        fn add(self, other: Self) -> Self {
            Self(unsafe { _mm256_add_pd(self.0, other.0) })
        }

        #[inline(always)]
        fn minus_product(self, a: Self, b: Self) -> Self {
            Self(unsafe { _mm256_fnmadd_pd(a.0, b.0, self.0) })
        }

        #[inline(always)]
        fn mul(self, other: Self) -> Self {
            Self(unsafe { _mm256_mul_pd(self.0, other.0) })
        }

        #[inline(always)]
        fn plus_product(self, a: Self, b: Self) -> Self {
            Self(unsafe { _mm256_fmadd_pd(a.0, b.0, self.0) })
        }

        #[inline(always)]
        fn sums([a, b, c, d]: [Self; 4]) -> Self {
            unsafe {
                let (ab, cd) = (pair_sums(a.0, b.0), pair_sums(c.0, d.0));

                let crossed = _mm256_permute2f128_pd::<0x21>(ab, cd);
                Self(_mm256_add_pd(_mm256_blend_pd::<0b1100>(ab, cd), crossed))
            }
        }
    }
}
