/* What execve runs, refuses, keeps and resets. */
#include "check.h"
#include <pthread.h>
#include <spawn.h>
#include <sys/auxv.h>

static void put_file(const char *name, int mode, const char *format, const char *word) {
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, mode);
    dprintf(fd, format, word);
    close(fd);
}

static int run(char *name) { return execv(name, (char *[]){"zero", "last", NULL}); }
static void nothing(int number) {}

static void *replace(void *program) {
    execl(program, "name", "thread", NULL);
    return NULL;
}

static int as_child(int count, char **arguments) {
    if (!strcmp(arguments[1], "thread")) return gettid() != getpid();
    if (!strcmp(arguments[1], "state")) {
        sigset_t mask;
        sigprocmask(SIG_BLOCK, NULL, &mask);
        CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN);
        CHECK(sigismember(&mask, SIGHUP) && fcntl(20, F_GETFD) == 0 && fcntl(21, F_GETFD) < 0);
        CHECK(!strcmp(environ[0], "A=b") && !environ[1] && !strcmp(arguments[0], "name"));
        return failures;
    }
    CHECK(!strcmp(arguments[1], "two words") && !strcmp(arguments[2], "./script"));
    CHECK(!strcmp(arguments[count - 1], "last") && !strcmp((char *)getauxval(AT_EXECFN), arguments[count - 2]));
    return failures;
}

int main(int count, char **arguments) {
    if (count > 1) return as_child(count, arguments);
    char *self = arguments[0];
    CHECK(symlink(self, "self") == 0);
    put_file("script", 0755, "#! %s  two words \nignored\n", "./self");
    put_file("outer", 0755, "#!%s\n", "./script");
    put_file("orphan", 0755, "#!%s\n", "./missing");
    put_file("circle", 0755, "#!%s\n", "./circle");
    put_file("text", 0755, "%s\n", "words");
    put_file("plain", 0644, "#!%s\n", "./script");
    CHECK(passed(CHILD(CHECK(run("./script") == 0))) && passed(CHILD(CHECK(run("./outer") == 0))));
    FAILS(run("./missing"), ENOENT);
    FAILS(run("./orphan"), ENOENT);
    FAILS(run("./circle"), ELOOP);
    FAILS(run("./text"), ENOEXEC);
    FAILS(run("."), EACCES);
    FAILS(access("./plain", X_OK), EACCES);
    CHECK(waitpid(CHILD(_exit(run("./plain") && errno == EACCES ? 5 : 6)), &count, 0) > 0 && WEXITSTATUS(count) == 5);
    memset(buffer, 'x', sizeof buffer - 1);
    char *many[200] = {[0 ... 198] = buffer};
    FAILS(execv(self, many), E2BIG);

    sigset_t mask = {0};
    sigaddset(&mask, SIGHUP);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGUSR1, nothing);
    signal(SIGUSR2, SIG_IGN);
    CHECK(dup2(1, 20) == 20 && dup3(1, 21, O_CLOEXEC) == 21);
    pid_t child;
    char *words[] = {"name", "state", NULL}, *variables[] = {"A=b", NULL};
    CHECK(posix_spawn(&child, self, NULL, NULL, words, variables) == 0 && passed(child));
    CHECK(posix_spawn(&child, "./missing", NULL, NULL, words, variables) == ENOENT);
    CHECK(passed(CHILD(CHECK(fexecve(open(self, O_RDONLY), words, variables) == 0))));
    pthread_t thread;
    CHECK(passed(CHILD(pthread_create(&thread, NULL, replace, self); pause())));
    return finish();
}
