/* Windows' atexit passes no argument, and a DLL's own runs only once other threads have ended. */

#include <windows.h>

int _crt_atexit(void (*function)(void)); /* the program's */

static struct { void (*function)(void *); void *argument; } calls[16];
static int count;

static void make_last_call(void)
{
    count--;
    calls[count].function(calls[count].argument);
}

void after_python(void (*function)(void *), void *argument)
{
    calls[count].function = function;
    calls[count++].argument = argument;
    _crt_atexit(make_last_call);
}

void sleep_for(size_t microseconds) { Sleep(microseconds / 1000); }
