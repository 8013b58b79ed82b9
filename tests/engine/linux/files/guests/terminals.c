#include "check.h"
#include <pty.h>
#include <termios.h>

/* Linux hands a terminal's output over in pieces. */
static int collect(int fd, int size) {
    int done = 0;
    for (int got; done < size && (got = read(fd, buffer + done, size - done)) > 0;) done += got;
    return done;
}

#define SHOWS(fd, text) GIVES(collect(fd, sizeof text - 1), text)

static void editing(int master, int slave) {
    PUT(master, "abx\177c\rjunk\025one two\027\4\4");
    READS(slave, "abc\n");
    READS(slave, "one ");
    READS(slave, "");
    SHOWS(master, "abx\b \bc\r\njunk\b \b\b \b\b \b\b \bone two\b \b\b \b\b \b");
    PUT(slave, "out\n");
    SHOWS(master, "out\r\n");
}

static void raw_mode(int master, int slave) {
    struct termios cooked, raw;
    CHECK(tcgetattr(slave, &cooked) == 0 && cooked.c_cc[VEOF] == 4 && cooked.c_cc[VMIN] == 1);
    CHECK((cooked.c_lflag & (ICANON | IEXTEN | TOSTOP)) == (ICANON | IEXTEN));
    raw = cooked;
    cfmakeraw(&raw);
    CHECK(tcsetattr(slave, TCSAFLUSH, &raw) == 0);
    PUT(master, "\3\r");
    SHOWS(slave, "\3\r");
    raw.c_cc[VMIN] = 0, raw.c_cc[VTIME] = 1;
    CHECK(tcsetattr(slave, TCSANOW, &raw) == 0);
    READS(slave, "");
    CHECK(tcsetattr(slave, TCSANOW, &cooked) == 0);
}

static void controlling(int master, int slave) {
    int status;
    pid_t child = CHILD(
        setsid();
        signal(SIGINT, SIG_DFL);
        FAILS(open("/dev/tty", O_RDWR), ENXIO);
        CHECK(ioctl(slave, TIOCSCTTY, 0) == 0 && tcgetpgrp(slave) == getpid());
        PUT(open("/dev/tty", O_RDWR), "ready");
        if (!failures) pause());
    SHOWS(master, "ready");
    PUT(master, "\3");
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGINT);
}

int main(void) {
    int master, slave;
    struct winsize size = {30, 100}, seen;
    CHECK(openpty(&master, &slave, 0, 0, &size) == 0 && isatty(slave) && !isatty(create("file")));
    CHECK(ioctl(master, TIOCGWINSZ, &seen) == 0 && seen.ws_row == 30 && seen.ws_col == 100);
    CHECK(!strcmp(ttyname(slave), ptsname(master)));
    editing(master, slave), raw_mode(master, slave), controlling(master, slave);
    CHECK(close(slave) == 0);
    while (read(master, buffer, 99) > 0) {}
    CHECK(errno == EIO);
    return finish();
}
