#include <stdlib.h>

#include "blockwatt.h"

#define FUNCTION __attribute__((noipa))

static volatile int sink;

FUNCTION void leaf(void) { sink++; }
FUNCTION void set_up(void) { leaf(); sink = 0; }
FUNCTION void tear_down(void) { leaf(); sink = 0; }

FUNCTION void work(int n)
{
    if (n)
        work(n - 1);
    leaf();
    sink = 0;
}

FUNCTION void inner(void) { blockwatt_trace_on(); leaf(); sink = 0; }
FUNCTION void outer(void) { inner(); leaf(); sink = 0; }

FUNCTION void descend(int n)
{
    if (n)
        descend(n - 1);
    sink = 0;
}

int main(int count, char **words)
{
    if (count > 1 && words[1][0] == 'm') {
        outer();
        blockwatt_begin("whole");
        for (int i = 0; i < 2; i++) {
            blockwatt_begin("part");
            work(i);
            blockwatt_end();
        }
        blockwatt_end();
        blockwatt_trace_off();
    } else if (count > 1) {
        descend(atoi(words[1]));
    }
    for (int i = 0; i < 3; i++) {
        set_up();
        work(i);
        tear_down();
    }
}
