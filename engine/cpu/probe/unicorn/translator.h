/* Tells a listener of each translation, and calls its hook as each block begins. */
#pragma once
#include "emit.h"

typedef struct Listener {
    /* A uc_cb_hookcode_t. */
    void *hook;
    /* Gives the last argument that the hook is to get in the next translation. If the code cannot
     * be fetched, no `translated` follows.
     */
    void *(*prepare)(struct Listener *self);
    void (*translated)(struct Listener *self, const void *block, const Accesses *accesses);
    /* QEMU has thrown all translations away. */
    void (*discarded)(struct Listener *self);
} Listener;

void translator_install(void);
void translator_set_listener(Listener *listener);
/* Later translations call no hook. */
void translator_unhook(void);
