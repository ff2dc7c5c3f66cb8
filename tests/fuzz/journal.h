/* Draws values, and notes them as the compiler sees them. The journal has a line for each label. */

#include <stdint.h>

uint64_t judge_integer(void);
double judge_real(void);
const char *judge_text(void);
void judge_bytes(void *bytes, uint64_t size);

void judge_label(const char *label);
void judge_note_integer(int is_negative, uint64_t bits);
void judge_note_real(double real);
void judge_note_bytes(char kind, const void *bytes, uint64_t size);

#define JUDGE_DRAW_integer(x) x = judge_integer()
#define JUDGE_DRAW_real(x) x = judge_real()
#define JUDGE_DRAW_address(x) x = (void *)(judge_integer() >> 17 | 1)
#define JUDGE_DRAW_text(x) x = judge_text()
#define JUDGE_DRAW_bytes(x) judge_bytes(x, sizeof(x))

#define JUDGE_NOTE_integer(x) judge_note_integer((x) < 0, x)
#define JUDGE_NOTE_real(x) judge_note_real(x)
#define JUDGE_NOTE_address(x) judge_note_integer(0, (uint64_t)(x))
#define JUDGE_NOTE_text(x) judge_note_bytes('t', x, __builtin_strlen(x))
#define JUDGE_NOTE_bytes(x) judge_note_bytes('b', &(x), sizeof(x))
