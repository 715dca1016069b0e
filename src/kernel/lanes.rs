//! Vectors of numbers, in each instruction set.

#[cfg(target_arch = "x86_64")]
pub(super) use avx2::Avx512;

/// Numbers in a vector.
pub(super) const LANES: usize = 4;

/// `len` rounded up to whole vectors.
pub(crate) fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES)
}

/// An instruction set that this processor has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Isa {
    /// AVX2 with FMA on x86-64, and NEON on aarch64.
    is_wide: bool,
}

impl Isa {
    pub const PORTABLE: Self = Self { is_wide: false };

    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return Self { is_wide: true };
        }
        Self { is_wide: cfg!(all(target_arch = "aarch64", target_feature = "neon")) }
    }

    pub fn name(self) -> &'static str {
        match self.is_wide {
            true if cfg!(target_arch = "aarch64") => "neon",
            true => "avx2+fma",
            false => "portable",
        }
    }

    #[inline]
    pub(super) fn wide(self) -> Option<Wide> {
        self.is_wide.then_some(Wide(()))
    }

    #[inline]
    pub(super) fn run(self, routine: impl Routine) {
        match self.wide() {
            Some(wide) => wide.run(routine),
            None => run_with::<Portable>(routine),
        }
    }
}

/// Proof that the processor has the wide instructions.
#[derive(Clone, Copy)]
pub(super) struct Wide(());

impl Wide {
    #[inline]
    pub fn run(self, routine: impl Routine) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: only `Isa::best` sets the flag that gives a `Wide`, after asking the processor.
        unsafe {
            avx2::run(routine)
        };
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        run_with::<neon::Neon>(routine);
        #[cfg(not(any(
            target_arch = "x86_64",
            all(target_arch = "aarch64", target_feature = "neon")
        )))]
        run_with::<Portable>(routine);
    }
}

/// Out of line, or every caller would get a copy of the loop to compile.
#[inline(never)]
fn run_with<V: Lanes>(routine: impl Routine) {
    routine.run::<V>();
}

/// A loop that can be compiled for any [`Lanes`]. `run` must be `#[inline(always)]`, so that it is
/// compiled inside the function that enables the instructions.
pub(super) trait Routine {
    fn run<V: Lanes>(self);
}

/// All that a matrix product needs. In memory it is its numbers, in order.
pub(super) trait Vector: Copy {
    const LEN: usize = size_of::<Self>() / size_of::<f64>();

    fn splat(value: f64) -> Self;
    /// # Safety
    /// `LEN` numbers must be readable at `from`.
    unsafe fn load(from: *const f64) -> Self;
    /// # Safety
    /// `LEN` numbers must be writable at `to`.
    unsafe fn store(self, to: *mut f64);
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// self + a·b
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// Hints that the numbers at `at` will soon be read.
    #[inline(always)]
    fn prefetch(_at: *const f64) {}
}

/// A vector of [`LANES`] numbers.
pub(super) trait Lanes: Vector {
    /// Whether sixteen vectors fit in the registers. If not, a loop that plans for them spills.
    const IS_REGISTER: bool;

    /// self − a·b
    fn minus_product(self, a: Self, b: Self) -> Self;
    /// Lane l takes lane l xor 1.
    fn swap_neighbours(self) -> Self;
    /// Lane l takes lane l xor 2.
    fn swap_halves(self) -> Self;

    /// The sum of the lanes, in each of them.
    #[inline(always)]
    fn total(self) -> Self {
        let pairs = self.add(self.swap_neighbours());
        pairs.add(pairs.swap_halves())
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Portable([f64; 4]);

impl Portable {
    #[inline(always)]
    fn zip(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self.0, other.0);
        Self([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2]), f(a[3], b[3])])
    }
}

impl Vector for Portable {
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
    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }

    // Not `mul_add`: without the instruction that is a slow library call.
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self.add(a.mul(b))
    }
}

impl Lanes for Portable {
    const IS_REGISTER: bool = false;

    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        self.zip(a.mul(b), |own, product| own - product)
    }

    #[inline(always)]
    fn swap_neighbours(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([b, a, d, c])
    }

    #[inline(always)]
    fn swap_halves(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([c, d, a, b])
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(clippy::undocumented_unsafe_blocks, reason = "the note on each vector covers its blocks")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Lanes, Routine, Vector};

    #[target_feature(enable = "avx2,fma")]
    pub fn run(routine: impl Routine) {
        routine.run::<Avx2>();
    }

    /// Spelled out, since the compiler would choose `vpermpd`, which is twice the work on AMD's cores.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn swap_halves(vector: __m256d) -> __m256d {
        let swapped;
        unsafe {
            std::arch::asm!(
                "vperm2f128 {0}, {1}, {1}, 1",
                lateout(ymm_reg) swapped,
                in(ymm_reg) vector,
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        swapped
    }

    /// Private, and named only by `run`, so its methods execute only where AVX2 and FMA exist.
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Avx2(__m256d);

    impl Vector for Avx2 {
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
        fn mul(self, other: Self) -> Self {
            Self(unsafe { _mm256_mul_pd(self.0, other.0) })
        }

        #[inline(always)]
        fn plus_product(self, a: Self, b: Self) -> Self {
            Self(unsafe { _mm256_fmadd_pd(a.0, b.0, self.0) })
        }

        #[inline(always)]
        fn prefetch(at: *const f64) {
            unsafe { _mm_prefetch::<_MM_HINT_T0>(at.cast()) }
        }
    }

    impl Lanes for Avx2 {
        const IS_REGISTER: bool = true;

        #[inline(always)]
        fn minus_product(self, a: Self, b: Self) -> Self {
            Self(unsafe { _mm256_fnmadd_pd(a.0, b.0, self.0) })
        }

        #[inline(always)]
        fn swap_neighbours(self) -> Self {
            Self(unsafe { _mm256_permute_pd::<0b0101>(self.0) })
        }

        #[inline(always)]
        fn swap_halves(self) -> Self {
            Self(unsafe { swap_halves(self.0) })
        }
    }

    /// Eight numbers. It is named only within functions that enable AVX-512, which are called after asking the processor.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Avx512(__m512d);

    impl Vector for Avx512 {
        #[inline(always)]
        fn splat(value: f64) -> Self {
            Self(unsafe { _mm512_set1_pd(value) })
        }

        #[inline(always)]
        unsafe fn load(from: *const f64) -> Self {
            Self(unsafe { _mm512_loadu_pd(from) })
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut f64) {
            unsafe { _mm512_storeu_pd(to, self.0) }
        }

        #[inline(always)]
        fn add(self, other: Self) -> Self {
            Self(unsafe { _mm512_add_pd(self.0, other.0) })
        }

        #[inline(always)]
        fn mul(self, other: Self) -> Self {
            Self(unsafe { _mm512_mul_pd(self.0, other.0) })
        }

        #[inline(always)]
        fn plus_product(self, a: Self, b: Self) -> Self {
            Self(unsafe { _mm512_fmadd_pd(a.0, b.0, self.0) })
        }

        #[inline(always)]
        fn prefetch(at: *const f64) {
            Avx2::prefetch(at);
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[allow(
    clippy::undocumented_unsafe_blocks,
    reason = "the build's target has NEON, and `Lanes` covers the pointers"
)]
mod neon {
    use std::arch::aarch64::*;

    use super::{Lanes, Vector};

    /// Two of the 32 registers. Every operation rounds as its AVX2 form does.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Neon(float64x2_t, float64x2_t);

    impl Vector for Neon {
        #[inline(always)]
        fn splat(value: f64) -> Self {
            unsafe { Self(vdupq_n_f64(value), vdupq_n_f64(value)) }
        }

        #[inline(always)]
        unsafe fn load(from: *const f64) -> Self {
            unsafe { Self(vld1q_f64(from), vld1q_f64(from.add(2))) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut f64) {
            unsafe {
                vst1q_f64(to, self.0);
                vst1q_f64(to.add(2), self.1);
            }
        }

        #[inline(always)]
        fn add(self, other: Self) -> Self {
            unsafe { Self(vaddq_f64(self.0, other.0), vaddq_f64(self.1, other.1)) }
        }

        #[inline(always)]
        fn mul(self, other: Self) -> Self {
            unsafe { Self(vmulq_f64(self.0, other.0), vmulq_f64(self.1, other.1)) }
        }

        #[inline(always)]
        fn plus_product(self, a: Self, b: Self) -> Self {
            unsafe { Self(vfmaq_f64(self.0, a.0, b.0), vfmaq_f64(self.1, a.1, b.1)) }
        }
    }

    impl Lanes for Neon {
        const IS_REGISTER: bool = true;

        #[inline(always)]
        fn minus_product(self, a: Self, b: Self) -> Self {
            unsafe { Self(vfmsq_f64(self.0, a.0, b.0), vfmsq_f64(self.1, a.1, b.1)) }
        }

        #[inline(always)]
        fn swap_neighbours(self) -> Self {
            unsafe { Self(vextq_f64::<1>(self.0, self.0), vextq_f64::<1>(self.1, self.1)) }
        }

        #[inline(always)]
        fn swap_halves(self) -> Self {
            Self(self.1, self.0)
        }
    }
}
