/* Sizes, as _runtime/sizes.py compiles them. */

#include "core.h"

enum { POPPED = 9 };

bool evaluate_terms(const int64_t *terms, Py_ssize_t count, const void *base, int64_t *out)
{
    int64_t stack[16], *top = stack, a = 0, b;
    for (const int64_t *term = terms, *end = terms + count; term < end; term += 3) {
        if (term[2] == POPPED && top > stack) b = *--top;
        else if (term[2] == POPPED || !read_operand(term, base, &b)) return false;
        switch ((enum Term)term[0]) {
        case SET: a = b; break;
        case PUSH:
            if (top == stack + COUNT_OF(stack)) return false;
            *top++ = a;
            break;
        case SKIP: term += b; break;
        case SKIP_IF_ZERO:
            if (!a) term += b;
            break;
        case SKIP_UNLESS_ZERO:
            if (a) term += b;
            break;
        case ADD:
            if (add_overflows(a, b, &a)) return false;
            break;
        case SUBTRACT:
            if (subtract_overflows(a, b, &a)) return false;
            break;
        case MULTIPLY:
            if (multiply_overflows(a, b, &a)) return false;
            break;
        case DIVIDE:
            if (a < 0 || b <= 0) return false; /* where C would not round down */
            a /= b;
            break;
        case MAGNITUDE:
            if (a < 0 && subtract_overflows(0, a, &a)) return false;
            break;
        case ELEMENT: return false; /* which Python asks the library */
        case LARGER: a = b > a ? b : a; break;
        case SMALLER: a = b < a ? b : a; break;
        case EQUAL: a = a == b; break;
        case UNEQUAL: a = a != b; break;
        case BELOW: a = a < b; break;
        case AT_MOST: a = a <= b; break;
        }
    }
    *out = a;
    return true;
}
