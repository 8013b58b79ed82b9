/* Runs programs one after another. Each is followed by its one argument, or by "" for none. */
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    for (int i = 1, status; i + 1 < count; i += 2) {
        if (!fork())
            return execl(words[i], words[i], *words[i + 1] ? words[i + 1] : NULL, NULL);
        if (wait(&status) < 0 || status)
            return 1;
    }
}
