/* NUMA policies, with only the first node. */
#include "check.h"
#include <linux/mempolicy.h>

int main(void) {
    int mode = -1;
    unsigned long nodes[32] = {0};
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* A host may lack NUMA, or forbid these calls. Blockwatt would have to leave a note. */
    if (syscall(SYS_get_mempolicy, NULL, NULL, 0, NULL, 0) && (errno == ENOSYS || errno == EPERM)) return finish();
    CHECK(syscall(SYS_get_mempolicy, NULL, nodes, 1024, NULL, MPOL_F_MEMS_ALLOWED) == 0 && nodes[0] & 1);
    nodes[0] = 1;
    FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, NULL, 0), EINVAL);
    CHECK(syscall(SYS_set_mempolicy, MPOL_BIND, nodes, 2) == 0);
    nodes[0] = 0;
    CHECK(passed(CHILD(CHECK(!syscall(SYS_get_mempolicy, &mode, nodes, 1024, NULL, 0) && mode == MPOL_BIND && nodes[0] == 1))));
    CHECK(syscall(SYS_mbind, page, 8192, MPOL_PREFERRED, NULL, 0, 0) == 0 && munmap(page + 4096, 4096) == 0);
    FAILS(syscall(SYS_mbind, page, 8192, MPOL_PREFERRED, NULL, 0, 0), EFAULT);
    CHECK(syscall(SYS_get_mempolicy, &mode, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR) == 0 && mode == 0);
    return finish();
}
