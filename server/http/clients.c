#include "server/http/clients.h"

#include "server/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINGER_SECONDS = 10, DISCARD_BYTES = 256 << 10 };

void clients_init(Clients *clients, const ServeOptions *options) {
    *clients = (Clients){.options = options};
    pthread_mutex_init(&clients->lock, NULL);
}

void clients_destroy(Clients *clients) {
    for (size_t index = 0; index < clients->lingering_count; index++)
        close(clients->lingering[index].descriptor);
    pthread_mutex_destroy(&clients->lock);
}

ClientCounts clients_count(Clients *clients) {
    pthread_mutex_lock(&clients->lock);
    ClientCounts counts = clients->counts;
    pthread_mutex_unlock(&clients->lock);
    return counts;
}

// The HTTP thread then sees the end of the stream, and closes the connection in the usual way.
static void cut_off(Clients *clients, Client *client) {
    shutdown(client->descriptor, SHUT_RDWR);
    client->is_cut_off = true;
    clients->counts.open--;
}

static void evict_most_stalled(Clients *clients) {
    Client *worst = NULL;
    double earliest = INFINITY;
    for (Client *client = clients->first; client; client = client->next) {
        if (!client->is_cut_off && client->good_until < earliest) {
            worst = client;
            earliest = client->good_until;
        }
    }
    if (worst) {
        cut_off(clients, worst);
        clients->counts.evicted++;
    }
}

Client *clients_add(Clients *clients, int descriptor, const struct sockaddr *address) {
    Client *client = calloc(1, sizeof *client);
    if (!client) {
        shutdown(descriptor, SHUT_RDWR);
        return NULL;
    }
    client->descriptor = descriptor;
    client->address = socket_describe_address(address);
    client_awaited(client, monotonic_seconds());
    pthread_mutex_lock(&clients->lock);
    if (clients->counts.open >= clients->options->max_connections)
        evict_most_stalled(clients);
    client->next = clients->first;
    if (client->next)
        client->next->previous = client;
    clients->first = client;
    clients->counts.open++;
    pthread_mutex_unlock(&clients->lock);
    return client;
}

// Closing a socket with unread input resets it, and a client that writes its whole body before it
// reads would see a broken pipe in place of our refusal. A second descriptor keeps it open.
static void linger(Clients *clients, const Client *client) {
    if (clients->lingering_count == MAX_LINGERING)
        return;
    int descriptor = fcntl(client->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor >= 0)
        clients->lingering[clients->lingering_count++] = (Lingering){descriptor, monotonic_seconds() + LINGER_SECONDS};
}

void clients_remove(Clients *clients, Client *client) {
    pthread_mutex_lock(&clients->lock);
    *(client->previous ? &client->previous->next : &clients->first) = client->next;
    if (client->next)
        client->next->previous = client->previous;
    if (!client->is_cut_off) {
        clients->counts.open--;
        if (client->has_unread_body)
            linger(clients, client);
    }
    pthread_mutex_unlock(&clients->lock);
    free(client);
}

void client_awaited(Client *client, double now) {
    client->good_until = now;
}

void client_excused(Client *client) {
    client->good_until = INFINITY;
}

void client_sent(const Clients *clients, Client *client, size_t bytes) {
    // Credit is not saved up: a fast start does not buy a long stall.
    double earned = client->good_until + (double)bytes / (double)clients->options->min_rate;
    double now = monotonic_seconds();
    client->good_until = earned < now ? earned : now;
}

void client_must_read(const Clients *clients, Client *client, size_t bytes) {
    client->good_until = monotonic_seconds() + (double)bytes / (double)clients->options->min_rate;
}

static void cut_off_overdue(Clients *clients, double now) {
    pthread_mutex_lock(&clients->lock);
    for (Client *client = clients->first; client; client = client->next) {
        if (!client->is_cut_off && now > client->good_until + clients->options->client_timeout) {
            cut_off(clients, client);
            clients->counts.timed_out++;
        }
    }
    pthread_mutex_unlock(&clients->lock);
}

// False once the client has closed.
static bool discard_input(int descriptor) {
    char ignored[DISCARD_BYTES];
    ssize_t count = recv(descriptor, ignored, sizeof ignored, MSG_DONTWAIT | MSG_TRUNC);
    return count > 0 || (count < 0 && errno == EAGAIN);
}

// Only this thread removes entries, and the HTTP thread only appends, so indices stay valid.
static bool tend_lingering(Clients *clients, int wake_descriptor, double seconds) {
    struct pollfd watched[MAX_LINGERING + 1];
    pthread_mutex_lock(&clients->lock);
    size_t count = clients->lingering_count;
    for (size_t index = 0; index < count; index++)
        watched[index] = (struct pollfd){clients->lingering[index].descriptor, POLLIN, 0};
    pthread_mutex_unlock(&clients->lock);
    watched[count] = (struct pollfd){wake_descriptor, POLLIN, 0};
    poll(watched, count + 1, (int)(seconds * 1000) + 1);

    double now = monotonic_seconds();
    for (size_t index = count; index-- > 0;) {
        bool is_open = !watched[index].revents || discard_input(watched[index].fd);
        if (is_open && now < clients->lingering[index].deadline)
            continue;
        close(watched[index].fd);
        pthread_mutex_lock(&clients->lock);
        clients->lingering[index] = clients->lingering[--clients->lingering_count];
        pthread_mutex_unlock(&clients->lock);
    }
    return !watched[count].revents;
}

void clients_supervise(Clients *clients, int wake_descriptor, double seconds) {
    double now = monotonic_seconds();
    double end = now + seconds;
    cut_off_overdue(clients, now);
    while (now < end && tend_lingering(clients, wake_descriptor, end - now))
        now = monotonic_seconds();
}
