#include "journal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#define ONE_OF(values) values[next() % (sizeof values / sizeof *values)]
#define WRITE(...) (end += sprintf(end, __VA_ARGS__))

static uint64_t state;
static char written[1 << 24], *end;

static uint64_t next(void) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return state >> 32;
}

void judge_begin(uint64_t seed) {
    state = seed;
    *(end = written) = 0;
}

const char *judge_end(void) { return written; }

/* Often at the edge of some type's range, once it is cut to that type. */
uint64_t judge_integer(void) {
    uint64_t high = next(), low = next(), edge = 1ull << ((8 << next() % 4) - 1);
    uint64_t values[] = {0, -1, edge, edge - 1};
    return next() % 3 ? high << 32 | low : ONE_OF(values);
}

double judge_real(void) {
    static const double values[] = {0.0, -0.0, INFINITY, -FLT_MAX, FLT_TRUE_MIN, DBL_MAX, NAN};
    return next() % 6 ? (int)next() / 977.0 : ONE_OF(values);
}

const char *judge_text(void) {
    static const char *values[] = {"", "a", "two words", "caf\303\251"};
    return ONE_OF(values);
}

void judge_bytes(void *bytes, uint64_t size) {
    while (size--) ((unsigned char *)bytes)[size] = next() % 8 ? next() : 0;
}

void judge_label(const char *label) { WRITE("\n%s", label); }

void judge_note_integer(int is_negative, uint64_t bits) {
    WRITE(is_negative ? "\ti%lld" : "\ti%llu", (long long)bits);
}

void judge_note_real(double real) { judge_note_bytes('r', &real, sizeof real); }

void judge_note_bytes(char kind, const void *bytes, uint64_t size) {
    WRITE("\t%c", kind);
    for (size_t i = 0; i < size; i++) WRITE("%02x", ((const unsigned char *)bytes)[i]);
}
