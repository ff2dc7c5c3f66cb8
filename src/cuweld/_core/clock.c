/* The time, for short waits. It includes nothing of the core's, whose names windows.h also has. */

#include <stdint.h>

#ifdef _WIN32

#include <windows.h>

uint64_t nanoseconds(void)
{
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    uint64_t ticks = (uint64_t)now.QuadPart, each_second = (uint64_t)rate.QuadPart;
    return ticks / each_second * 1000000000 + ticks % each_second * 1000000000 / each_second;
}

#else

#include <time.h>

uint64_t nanoseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
