/* The table of objects, the checks on entry, and what tests can set and read. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "fake.h"

State state = {.device_count = 3, .driver_version = CUDA_VERSION};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool on_driver_thread;
static pid_t initialised_in, host_node_runs_in;
static long calls, last_id;
/* Of one thread, so that the background thread's calls do not count. */
static _Thread_local long own_calls, failing_call;
static CUresult injected;
static const char *failed_function;
static struct { const char *function; long count; } tallies[256];

static void tally(const char *function) {
    int at = 0;
    while (tallies[at].function && tallies[at].function != function) at++;
    tallies[at].function = function;
    tallies[at].count++;
}

static bool is_free(const char *function) {
    const char *words[] = {"Free", "Destroy", "Unload", "Unregister", "Release"};
    for (size_t at = 0; at < sizeof words / sizeof *words; at++)
        if (strstr(function, words[at])) return true;
    return false;
}

static void let_others_in(void) {
    pthread_mutex_unlock(&lock);
    usleep(1000);
    pthread_mutex_lock(&lock);
}

static bool is_in_host_node(void) { return host_node_runs_in && host_node_runs_in == getpid(); }

CUresult enter(const char *function, int demands) {
    pthread_mutex_lock(&lock);
    while (is_in_host_node() && !(demands & NEVER_WAITS) && !on_driver_thread) let_others_in();
    if (!function) return CUDA_SUCCESS;
    tally(function);
    /* A free that fails cannot be tried again safely, so there would be nothing to test. */
    calls++;
    if (++own_calls == failing_call && is_free(function)) failing_call++;
    if (own_calls == failing_call) {
        failed_function = function;
        return injected;
    }
    if (on_driver_thread) {
        state.forbidden_calls++;
        return CUDA_ERROR_NOT_PERMITTED;
    }
    if (demands & INITIALISED) REQUIRE(initialised_in == getpid(), NOT_INITIALIZED);
    if ((demands & IN_CONTEXT) == IN_CONTEXT) {
        REQUIRE(current_context(), INVALID_CONTEXT);
        REQUIRE(current_context()->alive, CONTEXT_IS_DESTROYED);
        TRY(state.sticky);
    }
    return demands & UNSAFE_IN_CAPTURE ? check_captures(false) : CUDA_SUCCESS;
}

void leave(CUresult *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#ifndef _WIN32
/* Or a child could find the lock held by a thread that it does not have. */
static void take_lock(void) { pthread_mutex_lock(&lock); }
static void give_lock(void) { pthread_mutex_unlock(&lock); }
__attribute__((constructor)) static void prepare_forks(void) {
    pthread_atfork(take_lock, give_lock, give_lock);
}
#endif

/* For a call that waits for the GPU, with the lock held. Like the driver's, it ignores signals. */
void wait_while_stalled(void) {
    while (state.is_stalled || is_in_host_node()) let_others_in();
}

/* A thread that does nothing but ask is waiting, so the work should run. */
bool is_asked_again_and_again(const void *handle) {
    static _Thread_local struct { const void *handle; long call, times; } last;
    last.times = last.handle == handle && last.call == own_calls - 1 ? last.times + 1 : 0;
    last.handle = handle;
    last.call = own_calls;
    return last.times >= 3 && !state.is_stalled;
}

/* While it is stalled, no work runs, and whoever waits for any has to go on waiting. */
void fake_stall(bool is_stalled) {
    LOCK();
    state.is_stalled = is_stalled;
}

/* Makes the answer to "is it capturing?" late, so that other threads can act in between. */
void fake_jitter(bool jitters) { state.jitters = jitters; }

/* As on Windows: the host cannot touch managed memory while a kernel runs. Nor is there IPC. */
void fake_limit(bool is_limited) { state.is_limited = is_limited; }

Object *create(Kind kind, Object *context) {
    Object *made = calloc(1, sizeof *made);
    *made = (Object){.kind = kind, .alive = true, .context = context, .next = state.live};
    made->id = ++last_id;
    if (state.live) state.live->previous = made;
    return state.live = made;
}

Object *find(const void *handle, Kind kind) {
    Object *object = (Object *)handle;
    return (uintptr_t)handle > 2 && object->kind == kind && object->alive ? object : NULL;
}

CUresult destroy(const void *handle, Kind kind) {
    Object *object = find(handle, kind);
    if (!object) {
        state.double_frees++;
        return CUDA_ERROR_INVALID_HANDLE;
    }
    if (object->pending_uses) state.early_frees++;
    object->alive = false;
    *(object->previous ? &object->previous->next : &state.live) = object->next;
    if (object->next) object->next->previous = object->previous;
    return CUDA_SUCCESS;
}

typedef struct { CUhostFn function; void *data; } HostCall;

static void *driver_thread(void *argument) {
    HostCall *call = argument;
    on_driver_thread = true;
    call->function(call->data);
    return NULL;
}

void call_on_driver_thread(CUhostFn function, void *data) {
    HostCall call = {function, data};
    pthread_t thread;
    pthread_create(&thread, NULL, driver_thread, &call);
    pthread_join(thread, NULL);
}

/* With the lock held, and a queue half run. The node may need the GIL, so calls that keep the GIL
   must get in meanwhile, as they do in the real driver. All others wait. */
void run_host_node(CUhostFn function, void *data) {
    host_node_runs_in = getpid();
    pthread_mutex_unlock(&lock);
    call_on_driver_thread(function, data);
    pthread_mutex_lock(&lock);
    host_node_runs_in = 0;
}

CUresult cuInit(unsigned flags) {
    ENTER(ALWAYS);
    REQUIRE(!flags, INVALID_VALUE);
    TRY(state.init_status);
    REQUIRE(state.device_count, NO_DEVICE);
    if (!initialised_in) initialised_in = getpid();
    return initialised_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int *version) {
    *version = state.driver_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error ? "the fake driver refused" : "no error";
    return CUDA_SUCCESS;
}

void fake_configure(int device_count, int driver_version, CUresult init_status) {
    state.device_count = device_count;
    state.driver_version = driver_version;
    state.init_status = init_status;
}

/* The nth call from now fails. Zero turns that off. */
void fake_fail_call(long nth, CUresult status) {
    LOCK();
    failing_call = nth ? own_calls + nth : 0;
    injected = status;
    failed_function = NULL;
}

const char *fake_failed_function(void) { return failed_function; }

long fake_calls(const char *function) {
    LOCK();
    for (int at = 0; function && tallies[at].function; at++)
        if (!strcmp(tallies[at].function, function)) return tallies[at].count;
    return function ? 0 : calls;
}

long fake_live(Kind kind) {
    LOCK();
    long count = 0;
    for (Object *object = state.live; object; object = object->next) count += object->kind == kind;
    return count;
}

void fake_take_misuses(long counts[4]) {
    LOCK();
    counts[0] = state.double_frees;
    counts[1] = state.early_frees;
    counts[2] = state.forbidden_calls;
    counts[3] = state.orphans;
    state.double_frees = state.early_frees = state.forbidden_calls = state.orphans = 0;
}

__attribute__((destructor)) static void report(void) {
    if (!getenv("FAKE_DRIVER_REPORT")) return;
    long live = 0;
    for (Kind kind = 0; kind < FUNCTION; kind++) live += fake_live(kind);
    printf("live %ld, misuses %ld\n", live,
           state.double_frees + state.early_frees + state.forbidden_calls + state.orphans);
}
