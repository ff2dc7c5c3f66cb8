/* Memory from the system, so that a use after its free faults. windows.h clashes with fake.h. */
#ifdef _WIN32
#include <windows.h>

void *map(size_t nbytes) {
    /* From the top, since no GPU has addresses as low as 4 GiB. */
    return VirtualAlloc(NULL, nbytes, MEM_RESERVE | MEM_COMMIT | MEM_TOP_DOWN, PAGE_READWRITE);
}

void unmap(void *start, size_t nbytes) {
    (void)nbytes;
    VirtualFree(start, 0, MEM_RELEASE);
}
#else
#define _GNU_SOURCE
#include <stddef.h>
#include <sys/mman.h>

void *map(size_t nbytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *mapped = mmap(NULL, nbytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void unmap(void *start, size_t nbytes) { munmap(start, nbytes); }
#endif
