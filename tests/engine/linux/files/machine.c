/* Prints what the C library makes of the machine, and checks what Linux would show otherwise. */
#include "guests/check.h"
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/inotify.h>

static void interfaces(void) {
    struct ifaddrs *all;
    CHECK(!getifaddrs(&all));
    for (struct ifaddrs *one = all; one; one = one->ifa_next) {
        int family = one->ifa_addr->sa_family, skip = family == AF_INET ? 4 : 8;
        char address[64] = "-", mask[64] = "-";
        if (family != AF_PACKET) {
            inet_ntop(family, (char *)one->ifa_addr + skip, address, 64);
            inet_ntop(family, (char *)one->ifa_netmask + skip, mask, 64);
        }
        printf("%s %s %s %#x\n", one->ifa_name, address, mask, one->ifa_flags);
    }
    struct if_nameindex *names = if_nameindex();
    CHECK(names[0].if_index == if_nametoindex("lo") && !names[1].if_name && !if_nametoindex("eth0"));
    struct ifreq found[4];
    struct ifconf list = {sizeof found, {(void *)found}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(!ioctl(fd, SIOCGIFCONF, &list) && list.ifc_len == sizeof *found);
    CHECK(!ioctl(fd, SIOCGIFMTU, found) && found->ifr_mtu == 65536);
    FAILS(setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)), ENOPROTOOPT);
}

static void overflow(void) {
    int fd = inotify_init(), size, file = create("file");
    inotify_add_watch(fd, "file", IN_MODIFY | IN_ATTRIB);
    for (int i = 0; i < 8200; i++) ftruncate(file, 0), fchmod(file, 0600);
    CHECK(!ioctl(fd, FIONREAD, &size) && size == 16385 * 16);
    CHECK(read(fd, buffer, 1 << 17) + read(fd, buffer, 1 << 17) == 1 << 18);
    CHECK(read(fd, buffer, 99) == 16 && ((struct inotify_event *)buffer)->mask == IN_Q_OVERFLOW);
}

int main(int count, char **words) {
    if (count > 1) overflow();
    interfaces();
    return finish();
}
