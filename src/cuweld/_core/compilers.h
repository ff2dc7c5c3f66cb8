/* All that the core asks of a compiler beyond C11. gcc and clang have one form, and MSVC the other.

   MSVC needs /std:c11 /experimental:c11atomics. tests/core/test_portability.py keeps the other
   files to what it takes. */

#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef _MSC_VER

#define ALWAYS_INLINE static __forceinline
#define NEVER_INLINE static __declspec(noinline)
#define NEVER_COPIED NEVER_INLINE
#define LIKELY(condition) (!!(condition))
#define UNUSED
#define THREAD_LOCAL __declspec(thread)

/* Each stores the low bits of the answer, and says whether those are not all of it. */

ALWAYS_INLINE bool add_overflows(int64_t a, int64_t b, int64_t *out)
{
    *out = (int64_t)((uint64_t)a + (uint64_t)b);
    return ((a ^ *out) & (b ^ *out)) < 0;
}

ALWAYS_INLINE bool subtract_overflows(int64_t a, int64_t b, int64_t *out)
{
    *out = (int64_t)((uint64_t)a - (uint64_t)b);
    return ((a ^ b) & (a ^ *out)) < 0;
}

ALWAYS_INLINE bool multiply_overflows(int64_t a, int64_t b, int64_t *out)
{
    *out = (int64_t)((uint64_t)a * (uint64_t)b);
    if (!((uint64_t)(a | b) >> 31)) return false; /* which spares most calls a division */
    return a == -1 ? b == INT64_MIN : a && *out / a != b;
}

#else

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#ifdef __clang__
#define NEVER_COPIED NEVER_INLINE
#else
#define NEVER_COPIED static __attribute__((noinline, noclone))
#endif
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNUSED __attribute__((unused))
#define THREAD_LOCAL _Thread_local

#define add_overflows(a, b, out) __builtin_add_overflow((int64_t)(a), (int64_t)(b), out)
#define subtract_overflows(a, b, out) __builtin_sub_overflow((int64_t)(a), (int64_t)(b), out)
#define multiply_overflows(a, b, out) __builtin_mul_overflow((int64_t)(a), (int64_t)(b), out)

#endif
