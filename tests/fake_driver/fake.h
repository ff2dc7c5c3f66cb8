/* A stateful stand-in for libcuda. Device memory is host memory, and queued work runs only when
   something waits for it, so missing ordering and early frees show every time. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL /* declares every variant under its exact name */
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 4, MOST_PARAMETERS = 400, MOST_USES = 33 };

typedef enum {
    CONTEXT, DEVICE_MEMORY, HOST_MEMORY, REGISTRATION, STREAM, EVENT, MODULE, GRAPH, EXECUTABLE,
    USER_OBJECT, POOL, FUNCTION, DEFAULT_STREAM, KINDS
} Kind;

typedef struct Object Object;
typedef struct Work Work;
typedef struct Special Special;

struct Work {
    Work *next;
    Object *function; /* these two are for graph_nodes.c */
    Special *special;
    Object *uses[MOST_USES]; /* what must not be freed before this has run */
    int use_count;
    void *to;                /* a copy if `from` is set, else a fill */
    const void *from;
    size_t nbytes;
    unsigned fill, fill_size; /* which is 1 unless it is set */
    Object *allocates, *frees;
    Object *awaited;         /* a stream that must first have done `awaited_count` pieces */
    long awaited_count;
    bool faults;
    uint32_t *mixed, salt; /* the kernel "mix": *mixed = 31 * *mixed + *addend + salt */
    const uint32_t *addend;
};

typedef struct {
    char name[256];
    int count, sizes[MOST_PARAMETERS];
} Declaration;

/* Every handle points to one of these. They are never reused, so a stale handle is recognised. */
struct Object {
    Kind kind;
    bool alive;
    long id;
    Object *context, *next, *previous;
    long pending_uses;
    unsigned flags;
    /* context */
    int device, retains, cache_config;
    Object *default_stream, *peers[MOST_DEVICES];
    /* memory */
    char *start;
    size_t nbytes;
    Object *pool;
    bool is_unborn, is_managed, is_imported;
    /* pool */
    size_t reserved, threshold, most;
    /* stream, graph and executable */
    Work *first, *last;
    long queued, done;
    Object *capture; /* the graph that a stream or event is being captured into */
    /* graph */
    Object *origin, *user_objects[4];
    int user_object_count;
    bool invalidated, has_edge_data;
    uintptr_t thread;
    /* event */
    Object *stream;
    long position;
    /* user object */
    CUhostFn destroy;
    void *user_data;
    /* function */
    Object *module;
    const Declaration *declaration;
    int shared_limit, takes_large_clusters;
};

typedef struct {
    const char *name;
    int major, minor;
    size_t memory;
    int peer_group;
} Gpu;

typedef struct {
    int device_count, driver_version;
    CUresult init_status, sticky;
    long double_frees, early_frees, forbidden_calls, orphans;
    bool is_stalled, jitters, is_limited;
    Object *live; /* a list of all live objects */
} State;

extern State state;
extern const Gpu gpus[MOST_DEVICES];

/* What a function demands before it does anything. NEVER_WAITS is for those that keep the GIL. */
enum { ALWAYS = 0, INITIALISED = 1, IN_CONTEXT = 3, UNSAFE_IN_CAPTURE = 4, NEVER_WAITS = 8 };

CUresult enter(const char *function, int demands);
void leave(CUresult *);

#define TRY(call) do { CUresult failed = (call); if (failed) return failed; } while (0)
#define REQUIRE(condition, error) do { if (!(condition)) return CUDA_ERROR_##error; } while (0)
#define ENTER(demands) \
    __attribute__((cleanup(leave))) CUresult entered = enter(__func__, demands); TRY(entered)
#define LOCK() __attribute__((cleanup(leave))) CUresult entered = enter(NULL, ALWAYS)
/* Outputs are garbage unless the call succeeds. */
#define SPOIL(output) memset(output, 0xA5, sizeof *(output))

Object *create(Kind kind, Object *context);
Object *find(const void *handle, Kind kind); /* null unless it is alive and of that kind */
CUresult destroy(const void *handle, Kind kind);
Object *current_context(void);
Object *memory_at(uintptr_t address);
CUresult allocate(Kind kind, size_t nbytes, void **start);
void *map(size_t nbytes); /* null if there is no room */
void unmap(void *start, size_t nbytes);
size_t free_bytes(int device);
void run_in_pool(const Work *work);
bool has_reached(Object *stream, long count);
void append_work(Object *queue, Work work);
void describe_kernel(Work *work, Object *function, void **arguments);
void run_special(const Special *node);
bool captures_host_function(CUstream handle, CUhostFn function, void *data);
bool ends_chain(const Object *graph, const CUgraphNode *nodes, size_t count);
Object *stream_of(CUstream handle);
CUresult submit(CUstream handle, Work work);
void run_until(Object *stream, long count);
void run_context(Object *context); /* all contexts if null */
void wait_while_stalled(void);
bool is_asked_again_and_again(const void *handle);
CUresult check_captures(bool even_if_relaxed);
void call_on_driver_thread(CUhostFn function, void *data);
void run_host_node(CUhostFn function, void *data);
