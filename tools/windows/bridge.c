/* Under Wine, stands for a Linux program: as NAME.exe it runs `$CUWELD_BRIDGE NAME ARGUMENT...`.

   Wine's pipes mean nothing to Linux, so the standard streams go through files. */

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static char *to_utf8(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

static void pour(FILE *from, FILE *to)
{
    static char block[1 << 16];
    for (size_t count; (count = fread(block, 1, sizeof block, from));) fwrite(block, 1, count, to);
    fflush(to);
}

int wmain(int count, wchar_t **arguments)
{
    FILE *streams[] = {stdin, stdout, stderr};
    wchar_t folder[MAX_PATH], files[3][MAX_PATH], own[MAX_PATH], here[MAX_PATH];
    char **command = calloc(count + 8, sizeof *command), **next = command;
    char *date = getenv("SOURCE_DATE_EPOCH"), setting[64]; /* Linux sees none of our variables */
    *next++ = "env";
    if (date) snprintf(*next++ = setting, sizeof setting, "SOURCE_DATE_EPOCH=%s", date);
    *next++ = to_utf8(_wgetenv(L"CUWELD_BRIDGE"));
    GetTempPathW(MAX_PATH, folder);
    for (int i = 0; i < 3; i++) {
        _setmode(i, _O_BINARY);
        GetTempFileNameW(folder, L"cc", 0, files[i]);
        *next++ = to_utf8(files[i]);
    }
    GetCurrentDirectoryW(MAX_PATH, here);
    GetModuleFileNameW(NULL, own, MAX_PATH);
    *next++ = to_utf8(here);
    *next++ = to_utf8(own);
    for (int i = 1; i < count; i++) {
        *next++ = to_utf8(arguments[i]);
        if (wcscmp(arguments[i], L"-")) continue;
        FILE *input = _wfopen(files[0], L"ab");
        pour(stdin, input);
        fclose(input);
    }
    FARPROC spawn = GetProcAddress(GetModuleHandleW(L"ntdll"), "__wine_unix_spawnvp");
    int status = ((int (*)(char **, int wait))(void *)spawn)(command, 1);
    for (int i = 1; i < 3; i++) {
        FILE *output = _wfopen(files[i], L"rb");
        pour(output, streams[i]);
        fclose(output);
    }
    for (int i = 0; i < 3; i++) DeleteFileW(files[i]);
    return status;
}
