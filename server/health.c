#include "server/health.h"

#include "server/support/complain.h"
#include "server/support/sockets.h"

#include <gnutls/gnutls.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 2, ANSWER_BYTES = 1024 };

static const char question[] = "GET /healthz HTTP/1.1\r\nHost: shardd\r\nConnection: close\r\n\r\n";
static const char healthy[] = "HTTP/1.1 200";

static void ask_plainly(int descriptor, char *answer) {
    if (send(descriptor, question, sizeof question - 1, 0) > 0)
        recv(descriptor, answer, ANSWER_BYTES, MSG_WAITALL);
}

// The certificate is not verified: nothing secret is sent, and it would not name this address.
static void ask_over_tls(int descriptor, char *answer) {
    gnutls_certificate_credentials_t credentials = NULL;
    gnutls_session_t session = NULL;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return;
    if (gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_AUTO_REAUTH) == 0) {
        gnutls_set_default_priority(session);
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
        gnutls_transport_set_int(session, descriptor);
        if (gnutls_handshake(session) == 0 && gnutls_record_send(session, question, sizeof question - 1) > 0)
            gnutls_record_recv(session, answer, ANSWER_BYTES);
        gnutls_deinit(session);
    }
    gnutls_certificate_free_credentials(credentials);
}

bool health_check(const ServeOptions *options) {
    signal(SIGPIPE, SIG_IGN);
    // Linux takes a wildcard address, as a destination, to mean this machine.
    int descriptor = socket_connect(options->host, options->port, TIMEOUT_SECONDS);
    if (descriptor < 0)
        return false;
    char answer[ANSWER_BYTES] = {0};
    if (options->tls_certificate)
        ask_over_tls(descriptor, answer);
    else
        ask_plainly(descriptor, answer);
    close(descriptor);
    return memcmp(answer, healthy, sizeof healthy - 1) == 0 ||
           complain("%s port %u did not answer /healthz with 200", options->host, options->port);
}
