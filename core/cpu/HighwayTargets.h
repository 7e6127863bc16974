#pragma once

// Include before any Highway header. Each instruction set costs a compilation of the vector code, so
// only those with fused multiply-add and fixed-size vectors are kept. Other processors use plain loops.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define BACKSTEP_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
