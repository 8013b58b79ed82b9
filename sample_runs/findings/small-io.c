/* A log is written a record at a time, and then through a buffer. */
#include <unistd.h>

#include "sample.h"

enum { RECORDS = 3000 };

APART static unsigned write_each(void)
{
    int log = fileno(tmpfile());
    unsigned bytes = 0;
    for (uint32_t record = 0; record < RECORDS; record++)
        bytes += write(log, &record, sizeof record); /* fault */
    return bytes;
}

APART static unsigned write_buffered(void)
{
    int log = fileno(tmpfile());
    uint32_t buffer[RECORDS];
    for (uint32_t record = 0; record < RECORDS; record++)
        buffer[record] = record;
    return write(log, buffer, sizeof buffer);
}

MAIN(write_each, write_buffered)
