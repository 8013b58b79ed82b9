#include "check.h"
#include <arpa/inet.h>
#include <linux/errqueue.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#define SET(fd, level, name, value) CHECK(!setsockopt(fd, level, name, &(int){value}, sizeof(int)))

static struct sockaddr_in address;
#define THERE (struct sockaddr *)&address, sizeof address
static union { struct cmsghdr head; char space[256]; } control;
static struct iovec part = {buffer, 4000};
static struct msghdr message;
static int client, server;
static volatile sig_atomic_t urgent;

static int option(int fd, int level, int name) {
    int value;
    return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) ? -1 : value;
}

static int asked(int fd, int request) {
    int value;
    return ioctl(fd, request, &value) ? -1 : value;
}

static int bound(int type) {
    int fd = socket(AF_INET, type, 0);
    address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    CHECK(!bind(fd, THERE) && !getsockname(fd, (void *)&address, &(socklen_t){16}));
    return fd;
}

static void connect_tcp(void) {
    int listener = bound(SOCK_STREAM);
    client = socket(AF_INET, SOCK_STREAM, 0);
    SET(client, IPPROTO_TCP, TCP_NODELAY, 1);
    CHECK(!listen(listener, 1) && !connect(client, THERE));
    server = accept(listener, 0, 0);
    close(listener);
}

static int comes(int fd, int events) { return poll(&(struct pollfd){fd, events}, 1, 2000); }

static int receive(int fd, int flags) {
    message = (struct msghdr){0, 0, &part, 1, &control, sizeof control};
    return recvmsg(fd, &message, flags);
}

static void *told(int level, int type) {
    for (struct cmsghdr *c = CMSG_FIRSTHDR(&message); c; c = CMSG_NXTHDR(&message, c))
        if (c->cmsg_level == level && c->cmsg_type == type) return CMSG_DATA(c);
    CHECK(!"a control message is missing");
    return buffer;
}

static void values(void) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(option(fd, IPPROTO_IP, IP_TTL) == 64 && option(fd, IPPROTO_TCP, TCP_MAXSEG) == 536);
    SET(fd, SOL_SOCKET, SO_KEEPALIVE, 7);
    CHECK(option(fd, SOL_SOCKET, SO_KEEPALIVE) == 1);
    FAILS(setsockopt(fd, IPPROTO_IP, IP_TTL, &(int){256}, 4), EINVAL);
    FAILS(setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){0}, 4), EINVAL);
    FAILS(setsockopt(fd, IPPROTO_UDP, UDP_CORK, &(int){1}, 4), ENOPROTOOPT);
    FAILS(setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "none", 4), ENOENT);
    FAILS(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "none", 4), ENODEV);
    int pair[2];
    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    SET(pair[0], SOL_SOCKET, SO_SNDBUF, 4000);
    CHECK(send(pair[0], buffer, 7968, 0) == 7968);
    FAILS(send(pair[0], buffer, 7969, MSG_DONTWAIT), EMSGSIZE);
}

static void datagrams(void) {
    int to = bound(SOCK_DGRAM), from = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(!connect(from, THERE));
    SET(from, IPPROTO_UDP, UDP_SEGMENT, 1200);
    CHECK(send(from, buffer, 2500, 0) == 2500);
    CHECK(receive(to, 0) == 1200 && receive(to, 0) == 1200 && receive(to, 0) == 100);
    SET(to, IPPROTO_UDP, UDP_GRO, 1);
    CHECK(send(from, buffer, 2500, 0) == 2500 && receive(to, 0) == 2500);
    CHECK(*(int *)told(IPPROTO_UDP, UDP_GRO) == 1200);
    SET(from, IPPROTO_UDP, UDP_SEGMENT, 0);

    SET(from, IPPROTO_IP, IP_TTL, 9);
    SET(to, IPPROTO_IP, IP_RECVTTL, 1);
    SET(to, IPPROTO_IP, IP_PKTINFO, 1);
    SET(to, SOL_SOCKET, SO_TIMESTAMP, 1);
    CHECK(send(from, "ab", 2, MSG_MORE) == 2 && events_now(to, POLLIN) == 0);
    PUT(from, "cd");
    GIVES(receive(to, 0), "abcd");
    struct in_pktinfo *packet = told(IPPROTO_IP, IP_PKTINFO);
    CHECK(packet->ipi_ifindex == 1 && packet->ipi_addr.s_addr == address.sin_addr.s_addr);
    CHECK(*(int *)told(IPPROTO_IP, IP_TTL) == 9);
    CHECK(labs(((struct timeval *)told(SOL_SOCKET, SCM_TIMESTAMP))->tv_sec - time(0)) < 5);

    close(to);
    from = socket(AF_INET, SOCK_DGRAM, 0);
    SET(from, IPPROTO_IP, IP_RECVERR, 1);
    CHECK(sendto(from, "lost", 4, 0, THERE) == 4 && comes(from, 0));
    GIVES(receive(from, MSG_ERRQUEUE), "lost");
    CHECK(((struct sock_extended_err *)told(IPPROTO_IP, IP_RECVERR))->ee_errno == ECONNREFUSED);
    FAILS(receive(from, MSG_ERRQUEUE), EAGAIN);
}

static void connecting(void) {
    int listener = bound(SOCK_STREAM), fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    FAILS(connect(fd, THERE), EINPROGRESS);
    CHECK(comes(fd, POLLOUT) && option(fd, SOL_SOCKET, SO_ERROR) == ECONNREFUSED);
    SET(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, 30);
    CHECK(!listen(listener, 1));
    fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    FAILS(connect(fd, THERE), EINPROGRESS);
    CHECK(comes(fd, POLLOUT) && connect(fd, THERE) == 0 && !events_now(listener, POLLIN));
    FAILS(connect(fd, THERE), EISCONN);
    PUT(fd, "x");
    CHECK(comes(listener, POLLIN));
}

static void streams(void) {
    connect_tcp();
    struct tcp_info info;
    CHECK(!getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}));
    CHECK(info.tcpi_state == TCP_ESTABLISHED && info.tcpi_pmtu == 65535 && info.tcpi_snd_cwnd == 10);
    SET(server, SOL_SOCKET, SO_RCVLOWAT, 4);
    PUT(client, "abc");
    CHECK(!events_now(server, POLLIN));
    SET(client, IPPROTO_TCP, TCP_CORK, 1);
    PUT(client, "defg");
    /* It goes by itself, in the end. */
    READS(server, "abcdefg");
    PUT(client, "ghij");
    SET(client, IPPROTO_TCP, TCP_CORK, 0);
    CHECK(recv(server, 0, 9, MSG_TRUNC) == 4);
    CHECK(!setsockopt(server, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, 8) && !close(server));
    FAILS(read(client, buffer, 1), ECONNRESET);
}

static void on_urgent(int number) { urgent++; }

static void out_of_band(void) {
    connect_tcp();
    signal(SIGURG, on_urgent);
    CHECK(!fcntl(server, F_SETOWN, getpid()));
    FAILS(recv(server, buffer, 1, MSG_OOB), EINVAL);
    CHECK(send(client, "ab!", 3, MSG_OOB) == 3);
    PUT(client, "cd");
    while (!urgent) usleep(100);
    CHECK(comes(server, POLLPRI) && asked(server, SIOCATMARK) == 0 && asked(server, FIONREAD) == 2);
    READS(server, "ab");
    CHECK(asked(server, SIOCATMARK) == 1);
    GIVES(recv(server, buffer, 9, MSG_OOB), "!");
    CHECK(!events_now(server, POLLPRI));
    READS(server, "cd");
    SET(server, SOL_SOCKET, SO_OOBINLINE, 1);
    CHECK(send(client, "e?", 2, MSG_OOB) == 2);
    READS(server, "e");
    READS(server, "?");
}

int main(void) {
    values(), datagrams(), connecting(), streams(), out_of_band();
    return finish();
}
