#include "check.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#define AT(address) (struct sockaddr *)&address, sizeof address

static int option(int fd, int level, int name) {
    int value;
    return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) ? -1 : value;
}

static void streams(void) {
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    CHECK(option(pair[0], SOL_SOCKET, SO_TYPE) == SOCK_STREAM && fcntl(pair[1], F_GETFD) == 1);
    FAILS(recv(pair[1], buffer, 1, MSG_DONTWAIT), EAGAIN);
    PUT(pair[0], "ab");
    PUT(pair[0], "cd");
    GIVES(recv(pair[1], buffer, 3, MSG_PEEK), "abc");
    GIVES(recv(pair[1], buffer, 3, 0), "abc");
    pid_t writer = CHILD(usleep(1000); PUT(pair[0], "ef"));
    GIVES(recv(pair[1], buffer, 3, MSG_WAITALL), "def");
    struct timeval timeout = {0, 2000};
    CHECK(passed(writer) && !setsockopt(pair[1], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    FAILS(read(pair[1], buffer, 1), EAGAIN);
    CHECK(shutdown(pair[0], SHUT_WR) == 0 && events_now(pair[1], POLLRDHUP) == POLLRDHUP);
    READS(pair[1], "");
    CHECK(close(pair[0]) == 0 && events_now(pair[1], 0) == POLLHUP);
    FAILS(send(pair[1], "x", 1, MSG_NOSIGNAL), EPIPE);
}

static void packets(int type) {
    int pair[2];
    CHECK(socketpair(AF_UNIX, type, 0, pair) == 0);
    PUT(pair[0], "first");
    PUT(pair[0], "second");
    CHECK(recv(pair[1], buffer, 2, MSG_TRUNC) == 5);
    READS(pair[1], "second");
}

static void passing_descriptors(void) {
    int pair[2], ends[2], received;
    union { struct cmsghdr head; char space[CMSG_SPACE(sizeof(int))]; } control = {
        {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec part = {buffer, 1};
    struct msghdr message = {0, 0, &part, 1, &control, sizeof control};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && pipe(ends) == 0);
    memcpy(CMSG_DATA(&control.head), &ends[1], sizeof(int));
    CHECK(sendmsg(pair[0], &message, 0) == 1 && sendmsg(pair[0], &message, 0) == 1);
    CHECK(close(ends[1]) == 0 && events_now(ends[0], POLLIN) == 0);
    memset(&control, 0, sizeof control);
    CHECK(recvmsg(pair[1], &message, 0) == 1 && control.head.cmsg_level == SOL_SOCKET);
    CHECK(message.msg_controllen == sizeof control && message.msg_flags == 0);
    memcpy(&received, CMSG_DATA(&control.head), sizeof(int));
    PUT(received, "passed");
    message.msg_controllen = 0;
    CHECK(recvmsg(pair[1], &message, 0) == 1 && message.msg_flags == MSG_CTRUNC && !close(received));
    READS(ends[0], "passed");
    READS(ends[0], "");
}

static void named(struct sockaddr_un address) {
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, AT(address)) == 0);
    FAILS(bind(socket(AF_UNIX, SOCK_STREAM, 0), AT(address)), EADDRINUSE);
    FAILS(connect(socket(AF_UNIX, SOCK_STREAM, 0), AT(address)), ECONNREFUSED);
    CHECK(listen(listener, 1) == 0);
    pid_t client = CHILD(int fd = socket(AF_UNIX, SOCK_STREAM, 0); connect(fd, AT(address)); PUT(fd, "hi"));
    int fd = accept(listener, 0, 0);
    struct ucred peer;
    CHECK(!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}));
    CHECK(peer.pid == client && peer.uid == getuid() && passed(client));
    READS(fd, "hi");
}

static int on_loopback(int type, struct sockaddr_in *address) {
    int fd = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    CHECK(!bind(fd, AT(*address)) && !getsockname(fd, (void *)address, &(socklen_t){16}));
    return fd;
}

static void tcp(void) {
    struct sockaddr_in address, client_address, seen;
    int listener = on_loopback(SOCK_STREAM, &address), client = on_loopback(SOCK_STREAM, &client_address);
    FAILS(connect(socket(AF_INET, SOCK_STREAM, 0), AT(address)), ECONNREFUSED);
    FAILS(bind(socket(AF_INET, SOCK_STREAM, 0), AT(address)), EADDRINUSE);
    FAILS(read(client, buffer, 1), ENOTCONN);
    CHECK(listen(listener, 5) == 0 && connect(client, AT(address)) == 0);
    int server = accept4(listener, (void *)&seen, &(socklen_t){16}, SOCK_NONBLOCK);
    CHECK(!memcmp(&seen, &client_address, 8) && option(client, SOL_SOCKET, SO_ERROR) == 0);
    CHECK(!setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, 4));
    CHECK(option(client, IPPROTO_TCP, TCP_NODELAY) == 1);
    FAILS(read(server, buffer, 1), EAGAIN);
    PUT(server, "reply");
    close(server);
    READS(client, "reply");
    READS(client, "");
}

static void udp(void) {
    struct sockaddr_in one_address, two_address, seen;
    int one = on_loopback(SOCK_DGRAM, &one_address), two = on_loopback(SOCK_DGRAM, &two_address);
    CHECK(sendto(one, "ping", 4, 0, AT(two_address)) == 4);
    GIVES(recvfrom(two, buffer, 99, 0, (void *)&seen, &(socklen_t){16}), "ping");
    CHECK(seen.sin_port == one_address.sin_port && connect(two, AT(seen)) == 0);
    struct iovec part = {buffer, 4};
    struct mmsghdr batch[2] = {{{0, 0, &part, 1}}, {{0, 0, &part, 1}}};
    CHECK(sendmmsg(two, batch, 2, 0) == 2 && batch[1].msg_len == 4);
    part.iov_len = 3;
    CHECK(recvmmsg(one, batch, 2, 0, 0) == 2 && batch[1].msg_len == 3);
    CHECK(batch[1].msg_hdr.msg_flags == MSG_TRUNC);
    FAILS(send(one, "x", 1, 0), EDESTADDRREQ);
    FAILS(send(two, buffer, 70000, 0), EMSGSIZE);
}

int main(void) {
    struct sockaddr_un abstract = {AF_UNIX};
    sprintf(abstract.sun_path + 1, "blockwatt-test-%d", getpid());
    streams(), packets(SOCK_DGRAM), packets(SOCK_SEQPACKET), passing_descriptors();
    named((struct sockaddr_un){AF_UNIX, "socket"}), named(abstract), tcp(), udp();
    return finish();
}
