#include "stage.h"

#include <stdlib.h>
#include <string.h>

/* Memory that faults once it is given back. */
#ifdef _WIN32
void *VirtualAlloc(void *address, size_t size, unsigned how, unsigned protection);
int VirtualFree(void *address, size_t size, unsigned how);
enum { MEM_COMMIT_AND_RESERVE = 0x3000, MEM_RELEASE = 0x8000, PAGE_READWRITE = 4 };
#define map(size) VirtualAlloc(NULL, size, MEM_COMMIT_AND_RESERVE, PAGE_READWRITE)
#define munmap(start, size) VirtualFree(start, 0, MEM_RELEASE)
#else
#include <sys/mman.h>
#define map(size) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
#endif

static stage *house;

status open_stage(stage *s)
{
    s->title = "matinee";
    return OK;
}

status close_stage(stage *s)
{
    if (s->first) return REFUSED;
    s->title = (const char *)8;
    if (s == house) munmap(house, sizeof *house), house = NULL;
    return OK;
}

static void *pages(size_t size) { return map(size + 1); }

stage *house_stage(void)
{
    if (!house) open_stage(house = pages(sizeof *house));
    return house;
}

status play(stage *s)
{
    for (actor *who = s->first; who; who = who->next)
        if (who->prompt && !who->farewell) who->prompt(who);
    for (actor **at = &s->first; *at;) {
        actor *who = *at;
        cue farewell = who->farewell;
        if (!farewell) {
            at = &who->next;
            continue;
        }
        *at = who->next;
        who->prompt = who->farewell = NULL;
        farewell(who);
    }
    return OK;
}

status enter(stage *s, actor *who)
{
    if (who->lines < 0) return REFUSED;
    who->on = s;
    who->next = s->first;
    s->first = who;
    return OK;
}

status leave(actor *who, cue farewell)
{
    if (who->lines < 0) return REFUSED;
    who->farewell = farewell;
    return OK;
}

void leave_at_once(actor *who, cue farewell, const char *note)
{
    who->farewell = farewell;
    play(who->on);
}

status on_cue(actor *who, cue prompt)
{
    if (who->lines < 0) return REFUSED;
    who->prompt = prompt;
    return OK;
}

status on_first_cue(actor *who, cue prompt) { return who->prompt ? OK : on_cue(who, prompt); }

static question asked;
static void *asked_data;

void on_question(actor *who, question answer, void *data) { asked = answer, asked_data = data; }
int ask(int number) { return asked(number, asked_data); }

status give_script(actor *who, const void *script, size_t size) { return OK; }
status sing(singer *who, int pitch) { return who->pitch = pitch, OK; }
status dance(dancer *who, int steps) { return who->steps += steps, OK; }
int lines_of(const actor *who) { return who->lines; }
int is_on_stage(const actor *who) { return who->on != NULL; }
actor *first_actor(const stage *s) { return s->first; }
actor *lead_actor(const stage *s) { return s->first; }
status find_first(stage *s, actor **found) { return *found = s->first, OK; }
void get_bill(stage *s, bill *made) { made->lead = s->first; }

int total_lines(actor **cast, int count)
{
    return count ? cast[0]->lines + total_lines(cast + 1, count - 1) : 0;
}

static singer resident = {.lines = 9, .pitch = 440};

actor *house_singer_as_actor(void) { return (actor *)&resident; }
singer *house_singer(void) { return &resident; }

static slice stored;

void forget(void)
{
    if (stored.start) munmap(stored.start, stored.length + 1);
    stored = (slice){0};
}

status store(const slice *value)
{
    forget();
    stored = (slice){value->length, memcpy(pages(value->length), value->start, value->length)};
    return OK;
}

status fetch(slice *value) { return *value = stored, stored.start ? OK : MISSING; }

/* Refuses to replace a value, and says which is there. */
status swap(slice *value) { return stored.start ? (*value = stored, REFUSED) : store(value); }

status skip_blanks(slice *text)
{
    while (text->length && *(char *)text->start == ' ')
        text->length--, text->start = (char *)text->start + 1;
    return OK;
}

/* The size becomes that of the whole value, even if it did not fit. */
status read_into(slice *room)
{
    memcpy(room->start, stored.start, room->length < stored.length ? room->length : stored.length);
    room->length = stored.length;
    return OK;
}

size_t total_length(const slice *parts, int count)
{
    return count ? parts->length + total_length(parts + 1, count - 1) : 0;
}

void list_halves(slice *halves)
{
    size_t half = stored.length / 2;
    halves[0] = (slice){half, stored.start};
    halves[1] = (slice){stored.length - half, (char *)stored.start + half};
}

int is_null(const slice *value) { return !value; }

word first_word(word text)
{
    const char *blank = memchr(text.text, ' ', text.length);
    return (word){text.text, blank ? blank - text.text : text.length};
}

int word_length(const word *text) { return text->length; }
void claim(int length, int points, word *made) { *made = (word){points ? "" : 0, length}; }
void claim_all(slice *made) { *made = (slice){-1, ""}; }
void get_entry(entry *made) { *made = (entry){1, stored}; }
int name_length(const entry *given) { return given->name.length; }
void show(void (*each)(const slice *value)) { each(&stored); }
