/* Linux's Documentation/arm64/tagged-address-abi.rst. */
#include "catch.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#define TAG(pointer, tag) ((__typeof__(&*(pointer)))((uintptr_t)(pointer) | (uintptr_t)(tag) << 56))
#define SA_EXPOSE_TAGBITS 0x800
#define CONTROL() prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0)

static int word;

static void *turn_off(void *unused) {
    CHECK(CONTROL() == PR_TAGGED_ADDR_ENABLE && !prctl(PR_SET_TAGGED_ADDR_CTRL, 0, 0, 0, 0));
    FAILS(write(1, TAG("x", 1), 1), EFAULT);
    return NULL;
}

static void *wait_for_word(void *unused) {
    CHECK(!syscall(SYS_futex, TAG(&word, 7), FUTEX_WAIT, 0, NULL));
    return NULL;
}

/* A page must be the same under every tag, whenever it changes. */
static void pages(void) {
    volatile char *plain = page(PROT_READ | PROT_WRITE), *tagged = TAG(plain, 0xb4);
    *tagged = 1;
    CHECK(*plain == 1);
    CHECK(passed(CHILD(CHECK(*tagged == 1); *plain = 2; CHECK(*tagged == 2))));
    CHECK(passed(CHILD(CHECK(*plain == 1); *tagged = 3; CHECK(*plain == 3))));
}

/* Calls that only manage addresses take tags without being asked to. */
static void mappings(void) {
    volatile char *plain = page(PROT_READ | PROT_WRITE), *tagged = TAG(plain, 0xb4);
    *tagged = 4;
    CHECK(!madvise((void *)tagged, 4096, MADV_DONTNEED) && *tagged == 0);
    *tagged = 5;
    CHECK(!mprotect((void *)tagged, 4096, PROT_READ));
    CHECK(RAISED(*tagged = 6) == SIGSEGV && info.si_code == SEGV_ACCERR && info.si_addr == plain);
    CHECK(*tagged == 5 && !munmap((void *)tagged, 4096));
    CHECK(RAISED((void)*tagged) == SIGSEGV && info.si_code == SEGV_MAPERR);
}

static void calls(void) {
    int ends[2];
    CHECK(!pipe(ends) && CONTROL() == 0);
    FAILS(write(ends[1], TAG("text", 1), 4), EFAULT);
    FAILS(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 1, 0, 0), EINVAL);
    FAILS(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0), EINVAL);
    CHECK(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0));
    struct iovec part = {TAG("text", 2), 4};
    CHECK(writev(ends[1], TAG(&part, 3), 1) == 4);
    GIVES(read(ends[0], TAG(buffer, 4), 9), "text");
    CHECK(!access(TAG("/", 5), F_OK));
    CHECK(passed(CHILD(CHECK(CONTROL() == PR_TAGGED_ADDR_ENABLE))));
}

static void only_on_linux(char *program) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, turn_off, NULL) && !pthread_join(thread, NULL));
    CHECK(CONTROL() == PR_TAGGED_ADDR_ENABLE);
    CHECK(!pthread_create(&thread, NULL, wait_for_word, NULL));
    usleep(1000);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAKE, 1) == 1 && !pthread_join(thread, NULL));
    CHECK(passed(CHILD(execl(program, TAG(program, 6), "after", "exec", NULL), failures++)));
    char *locked = page(PROT_NONE);
    FAILS(mmap(TAG(locked, 1), 4096, 0, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), ENOMEM);
    catch_faults(SA_EXPOSE_TAGBITS);
    CHECK(RAISED(*TAG((volatile char *)locked, 9) = 1) && info.si_addr == TAG(locked, 9));
    CHECK(machine.fault_address == (uintptr_t)locked);
}

int main(int argc, char **argv) {
    if (argc == 3) return CONTROL();
    catch_faults(0);
    pages();
    if (argc == 1) mappings();
    calls();
    if (argc == 1) only_on_linux(argv[0]);
    return finish();
}
