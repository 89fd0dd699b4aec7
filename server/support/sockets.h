#ifndef SHARDD_SERVER_SUPPORT_SOCKETS_H
#define SHARDD_SERVER_SUPPORT_SOCKETS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

// Each returns a descriptor, or complains and returns -1.
int socket_listen(const char *host, uint32_t port);
// Connecting, and each later read and write, gives up after `seconds`.
int socket_connect(const char *host, uint32_t port, int seconds);

typedef struct {
    char host[INET6_ADDRSTRLEN]; // Numeric.
    uint32_t port;
} SocketAddress;

SocketAddress socket_local_address(int descriptor);
SocketAddress socket_describe_address(const struct sockaddr *address);

// Whether the peer has closed, or at least has shut down its sending side: TCP cannot tell.
bool socket_peer_has_left(int descriptor);

#endif
