// Keeps slow and idle clients from holding the daemon's connections.
//
// libmicrohttpd times out only on silence, so a byte now and then would hold a connection for
// ever. Here each client is "in good standing until" some moment, which moves on as it makes
// progress at --min-rate. One that is --client-timeout past that moment is cut off; and when
// connections run out, so is the one furthest past it.
#ifndef SHARDD_SERVER_HTTP_CLIENTS_H
#define SHARDD_SERVER_HTTP_CLIENTS_H

#include "server/options.h"
#include "server/support/sockets.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_LINGERING = 32 };

typedef struct Client {
    int descriptor;
    SocketAddress address;
    _Atomic double good_until;
    bool has_unread_body; // It was answered early, and may still be sending.
    bool is_cut_off;
    struct Client *previous, *next;
} Client;

typedef struct {
    int descriptor;
    double deadline;
} Lingering;

typedef struct {
    size_t open;
    size_t timed_out;
    size_t evicted;
} ClientCounts;

typedef struct {
    const ServeOptions *options;
    pthread_mutex_t lock;
    Client *first;
    ClientCounts counts;
    Lingering lingering[MAX_LINGERING];
    size_t lingering_count;
} Clients;

void clients_init(Clients *clients, const ServeOptions *options);
void clients_destroy(Clients *clients);
ClientCounts clients_count(Clients *clients);

// For the HTTP thread. clients_add cuts the connection off and returns NULL on lack of memory.
// clients_remove must come before the descriptor is closed.
Client *clients_add(Clients *clients, int descriptor, const struct sockaddr *address);
void clients_remove(Clients *clients, Client *client);
void client_awaited(Client *client, double now); // It is the client's turn to send.
void client_excused(Client *client);             // It is the daemon's turn.
void client_sent(const Clients *clients, Client *client, size_t bytes);
void client_must_read(const Clients *clients, Client *client, size_t bytes);

// For the main thread: cuts off who is overdue, then spends up to `seconds` discarding what
// refused clients still send. Returns early when `wake_descriptor` can be read.
void clients_supervise(Clients *clients, int wake_descriptor, double seconds);

#endif
