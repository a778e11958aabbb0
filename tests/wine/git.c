/* The git.exe of the tests under Wine. It passes each command to git.sh, which runs on the host.
 * Wine gives a host's program none of its pipes, so the three streams go through files. */

#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

static char *utf8(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

static void copy(int from, int to) {
    char piece[65536];
    for (int size; (size = read(from, piece, sizeof piece)) > 0;) write(to, piece, size);
}

int wmain(int count, wchar_t **arguments, wchar_t **variables) {
    char files[3][MAX_PATH];
    int streams[3];
    for (int n = 0; n < 3; n++) {
        snprintf(files[n], MAX_PATH, "%s/%lu.%d", STREAMS_FOLDER, GetCurrentProcessId(), n);
        streams[n] = open(files[n], O_RDWR | O_CREAT | O_TRUNC | O_BINARY | O_TEMPORARY, 0600);
        setmode(n, O_BINARY);
    }
    copy(0, streams[0]);

    int variable_count = 0;
    while (variables[variable_count]) variable_count++;
    char **words = calloc(count + variable_count + 8, sizeof(char *)), **next = words;
    *next++ = "/bin/bash";
    *next++ = SCRIPT;
    for (int n = 0; n < 3; n++) *next++ = files[n];
    *next++ = utf8(_wgetcwd(NULL, 0));
    for (; *variables; variables++) {
        wchar_t *name = *variables;
        if (!wcsncmp(name, L"GIT_", 4) || !wcsncmp(name, L"HOME=", 5) || !wcsncmp(name, L"XDG_", 4))
            *next++ = utf8(name);
    }
    *next++ = "git";
    for (int n = 1; n < count; n++) *next++ = utf8(arguments[n]);

    int (*run_on_host)(char **words, int wait) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    int status = run_on_host(words, TRUE);
    copy(streams[1], 1);
    copy(streams[2], 2);
    return status;
}
