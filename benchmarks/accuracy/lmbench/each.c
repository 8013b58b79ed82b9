/* Runs commands in turn, so that one recording holds them all: FOLDER ITERATIONS WORD... ; ... */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status = chdir(argv[1]);
    for (int first = 2, at = first; at < argc && !status; at++) {
        if (strcmp(argv[at], ";"))
            continue;
        argv[at] = NULL;
        setenv("ITERATIONS", argv[first], 1);
        if (!fork())
            _exit(execv(argv[first + 1], argv + first + 1));
        wait(&status);
        first = at + 1;
    }
    return status != 0;
}
