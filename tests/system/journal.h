/* The library of docs/system-specs.md. */
#include <stddef.h>
#include <window.h>

typedef enum { FINE, DEVICE_FAILED = 2, CLOSED, NO_MORE } code;
typedef struct { code what; int device; } outcome;

outcome open_journal(int device);
long append(const void *data, size_t size);
int title_length(const wchar_t *title);
typedef struct { const wchar_t *title; window_id window; } label;
int label_length(const label *l);

void get_version(int *version);
void pretend_version(int version);
int entries(void);
int entries_v2(void);
typedef struct { unsigned long long used; int shards; } usage;
outcome get_usage(usage *u);
typedef struct { int version; int lines; } summary_v1;
typedef struct { int version; long words; int lines; } summary_v2;
outcome summarise(summary_v2 *s);
int lines_in(const summary_v2 *s);
outcome split(int size, int *parts, int *count);

typedef struct { size_t size; int depth; } scan_options;
typedef struct { size_t size; int width; char end; } print_options;
#define scan_options_SIZE (offsetof(scan_options, depth) + sizeof(((scan_options *)0)->depth))
#define print_options_SIZE (offsetof(print_options, end) + 1)
int size_told(const print_options *options);

typedef struct reader_st *reader;
typedef struct { reader by; const void *text; } lesson;
void begin_reading(const lesson *l);
int read_on(void);
void end_reading(const lesson *l);

typedef enum { NOTE, TIMING, UNHEARD_OF } record_kind;
typedef struct { record_kind kind; } record;
typedef struct { record_kind kind; const char *text; } note;
typedef struct { record_kind kind; int start; } timing;
typedef struct { record_kind kind; long long start; const char *unit; } timing2;
outcome first_record(record **found);
outcome next_record(const char *buffer, size_t size, record **at);

typedef void (*asker)(char **buffer, size_t *size, int *most);
typedef void (*teller)(char *buffer, size_t filled);
void drain(asker ask, teller tell);
void lend_twice(asker ask);
typedef void (*watcher)(void *data, record_kind kind, const void *what);
void watch(watcher each, void *data);
