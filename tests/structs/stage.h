/* A library whose structs C keeps, or that are a pointer and a size. See docs/struct-specs.md. */

#include <stddef.h>

typedef enum { OK, REFUSED, MISSING } status;

typedef struct stage stage;
typedef struct actor actor;
typedef void (*cue)(actor *who);
typedef int (*question)(int number, void *data);

struct stage { void *data; actor *first; const char *title; };

#define ACTOR_FIELDS \
    void *data; stage *on; actor *next; int lines; cue prompt, farewell; union { int seat; } place;

struct actor { ACTOR_FIELDS };
typedef struct { ACTOR_FIELDS int pitch; } singer;
typedef struct { actor as_actor; int steps; long long lines; } dancer;
typedef struct { void *data; stage *on; actor *next; long lines; } prop;
typedef struct { actor *lead; } bill;

status open_stage(stage *s);
status close_stage(stage *s);
stage *house_stage(void);
status play(stage *s);

status enter(stage *s, actor *who);
status leave(actor *who, cue farewell);
void leave_at_once(actor *who, cue farewell, const char *note);
status on_cue(actor *who, cue prompt);
status on_first_cue(actor *who, cue prompt);
void on_question(actor *who, question answer, void *data);
int ask(int number);
status give_script(actor *who, const void *script, size_t size);
status sing(singer *who, int pitch);
status dance(dancer *who, int steps);
int lines_of(const actor *who);
int is_on_stage(const actor *who);
actor *first_actor(const stage *s);
actor *lead_actor(const stage *s);
status find_first(stage *s, actor **found);
void get_bill(stage *s, bill *made);
int total_lines(actor **cast, int count);
actor *house_singer_as_actor(void);
singer *house_singer(void);

typedef struct { size_t length; void *start; } slice;
typedef struct { const char *text; signed char length; } word;
typedef struct { int number; slice name; } entry;

status store(const slice *value);
status fetch(slice *value);
status swap(slice *value);
status skip_blanks(slice *text);
status read_into(slice *room);
void forget(void);
size_t total_length(const slice *parts, int count);
void list_halves(slice *halves);
int is_null(const slice *value);
word first_word(word text);
int word_length(const word *text);
void claim(int length, int points, word *made);
void claim_all(slice *made);
void get_entry(entry *made);
int name_length(const entry *given);
void show(void (*each)(const slice *value));
