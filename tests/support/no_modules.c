/* Preloaded where the kernel has no /proc/modules, for whose end cuFile would wait for ever. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

FILE *fopen64(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
    return next(strcmp(path, "/proc/modules") ? path : "/dev/null", mode);
}

/* Which conda's libstdc++ calls instead. */
FILE *fopen(const char *path, const char *mode) { return fopen64(path, mode); }
