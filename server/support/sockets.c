#include "server/support/sockets.h"

#include "server/support/complain.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

typedef bool Prepare(int descriptor, const struct addrinfo *address, int seconds);

static bool start_listening(int descriptor, const struct addrinfo *address, int seconds) {
    (void)seconds;
    int yes = 1;
    return setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
           bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0;
}

static bool make_connection(int descriptor, const struct addrinfo *address, int seconds) {
    struct timeval timeout = {.tv_sec = seconds};
    return setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
           setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           connect(descriptor, address->ai_addr, address->ai_addrlen) == 0;
}

// Takes the first of the host's addresses that works.
static int open_socket(const char *host, uint32_t port, int seconds, Prepare *prepare) {
    char service[16];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int status = getaddrinfo(host, service, &hints, &addresses);
    if (status != 0) {
        complain("cannot resolve --host '%s': %s", host, gai_strerror(status));
        return -1;
    }
    int descriptor = -1;
    int error = 0;
    for (struct addrinfo *address = addresses; address; address = address->ai_next) {
        descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (descriptor >= 0 && prepare(descriptor, address, seconds))
            break;
        error = errno;
        if (descriptor >= 0)
            close(descriptor);
        descriptor = -1;
    }
    freeaddrinfo(addresses);
    if (descriptor < 0)
        complain("cannot %s --host %s --port %u: %s", prepare == start_listening ? "listen on" : "connect to", host,
                 port, strerror(error));
    return descriptor;
}

int socket_listen(const char *host, uint32_t port) {
    return open_socket(host, port, 0, start_listening);
}

int socket_connect(const char *host, uint32_t port, int seconds) {
    return open_socket(host, port, seconds, make_connection);
}

SocketAddress socket_describe_address(const struct sockaddr *address) {
    SocketAddress result = {0};
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *version4 = (const void *)address;
        inet_ntop(AF_INET, &version4->sin_addr, result.host, sizeof result.host);
        result.port = ntohs(version4->sin_port);
    } else if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6 *version6 = (const void *)address;
        inet_ntop(AF_INET6, &version6->sin6_addr, result.host, sizeof result.host);
        result.port = ntohs(version6->sin6_port);
    }
    return result;
}

SocketAddress socket_local_address(int descriptor) {
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    getsockname(descriptor, (struct sockaddr *)&address, &length);
    return socket_describe_address((struct sockaddr *)&address);
}

bool socket_peer_has_left(int descriptor) {
    struct pollfd probe = {.fd = descriptor, .events = POLLRDHUP};
    return poll(&probe, 1, 0) > 0;
}
