/* Lets a program switch Blockwatt's tracing, and name stretches of its run.
 *
 * Each request is a prctl that Linux refuses, so elsewhere it does nothing.
 */
#ifndef BLOCKWATT_H
#define BLOCKWATT_H

#include <errno.h>
#include <sys/prctl.h>

static __inline__ void blockwatt_request_(unsigned long request, const char *name)
{
    int saved = errno;
    /* Blockwatt looks for this text in a program, to be ready for its first span. */
    prctl(0x42574154 /* "BWAT" */, request, name, "a request of blockwatt.h", 0UL);
    errno = saved;
}

static __inline__ void blockwatt_trace_off(void) { blockwatt_request_(0, 0); }
static __inline__ void blockwatt_trace_on(void) { blockwatt_request_(1, 0); }

/* Spans nest within a thread. A name has at most 200 bytes. */
static __inline__ void blockwatt_begin(const char *name) { blockwatt_request_(2, name); }
static __inline__ void blockwatt_end(void) { blockwatt_request_(3, 0); }

#endif
