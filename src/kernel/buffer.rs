//! Memory that starts on a cache line.

use std::ops::{Deref, DerefMut};

/// Zeros that start on a cache line, so that no vector straddles two.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    memory: Vec<f64>,
    start: usize,
}

impl Buffer {
    pub fn zeros(len: usize) -> Self {
        const LINE: usize = 64;
        let mut memory = vec![0.0; len + LINE / 8];
        let start = memory.as_ptr().addr().wrapping_neg() % LINE / 8;
        memory.truncate(start + len);
        advise_large_pages(&memory);
        Self { memory, start }
    }

    /// Zeros whose pages exist already, so that the first round does not pay for them.
    pub fn ready(len: usize) -> Self {
        let mut buffer = Self::zeros(len);
        std::hint::black_box(&mut buffer[..]).fill(0.0);
        buffer
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.memory[self.start..]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.memory[self.start..]
    }
}

/// Small pages cost a large team a fault each, and then misses in the address cache every round.
#[cfg(target_os = "linux")]
fn advise_large_pages(memory: &[f64]) {
    use std::ffi::{c_int, c_void};
    const LARGE_PAGE: usize = 2 << 20;
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
    }
    let skipped = memory.as_ptr().addr().wrapping_neg() % LARGE_PAGE;
    let length = size_of_val(memory).saturating_sub(skipped) / LARGE_PAGE * LARGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes no content. It may be ignored.
        unsafe {
            madvise(memory.as_ptr().byte_add(skipped).cast_mut().cast(), length, MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_large_pages(_memory: &[f64]) {}
