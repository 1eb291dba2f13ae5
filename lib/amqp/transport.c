#include "amqp/transport.h"

#include "amqp/lookup.h"
#include "amqp/tls.h"
#include "base/descriptor.h"
#include "mailbox/registry.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void close_broker_socket(creel_amqp_transport *transport)
{
    creel_mailbox_block_forks(transport->mailbox);
    if (transport->fd >= 0)
        close(transport->fd);
    transport->fd = -1;
    creel_mailbox_allow_forks(transport->mailbox);
}

/* Gives 0 or an errno. */
static int connect_to_address(creel_amqp_transport *transport, const struct addrinfo *address,
                              int64_t deadline)
{
    creel_mailbox_block_forks(transport->mailbox);
    const int fd = transport->fd = creel_descriptor_above_standard(
        socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    int error = errno;
    creel_mailbox_allow_forks(transport->mailbox);
    if (fd < 0)
        return error;

    /* Frames are already written in batches, and the last of each must not be held back. */
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    if (!creel_amqp_await(transport->waker, fd, POLLOUT, deadline))
        return ETIMEDOUT;
    socklen_t size = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

static bool connect_to_host(creel_amqp_transport *transport, const creel_amqp_url *url, int64_t patience)
{
    struct addrinfo *addresses =
        creel_amqp_look_up(url, transport->waker, creel_now() + patience, transport->problem);
    if (!addresses)
        return false;
    int error = 0;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        error = connect_to_address(transport, address, creel_now() + patience);
        if (error == 0)
            break;
        close_broker_socket(transport);
    }
    freeaddrinfo(addresses);
    return error == 0 || creel_amqp_fail_errno(transport->problem, "cannot connect", error);
}

/* SSL_get_error needs both of these to be clear before the call that it explains. */
static void clear_tls_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

static bool shake_hands(creel_amqp_transport *transport, int64_t deadline)
{
    if (!SSL_set_fd(transport->tls, transport->fd))
        return creel_amqp_out_of_memory(transport->problem);
    for (;;) {
        clear_tls_errors();
        const int result = SSL_connect(transport->tls);
        if (result == 1)
            return true;
        const int events = creel_amqp_tls_explain(transport->tls, result, transport->problem);
        if (events == 0)
            return false;
        if (!creel_amqp_await(transport->waker, transport->fd, events, deadline))
            return creel_amqp_fail(transport->problem, "the broker does not answer the TLS handshake");
    }
}

bool creel_amqp_transport_open(creel_amqp_transport *transport, const creel_amqp_url *url,
                               const creel_amqp_options *options, int64_t patience)
{
    /* TLS is set up first, so that a bad file is noticed even while the broker is away. */
    if (url->ssl) {
        transport->tls = creel_amqp_tls_new(options, url->host, transport->problem);
        if (!transport->tls)
            return false;
    }
    return connect_to_host(transport, url, patience) &&
           (!transport->tls || shake_hands(transport, creel_now() + patience));
}

void creel_amqp_transport_close(creel_amqp_transport *transport)
{
    SSL_free(transport->tls);
    transport->tls = NULL;
    transport->read_needs_write = false;
    close_broker_socket(transport);
}

static size_t count_socket_bytes(creel_amqp_transport *transport, ssize_t result)
{
    if (result > 0)
        return (size_t)result;
    if (result == 0)
        creel_amqp_fail(transport->problem, "the broker closed the connection");
    else if (errno != EAGAIN && errno != EINTR)
        creel_amqp_fail_errno(transport->problem, "the connection broke", errno);
    return 0;
}

size_t creel_amqp_transport_read(creel_amqp_transport *transport, void *bytes, size_t size)
{
    if (!transport->tls)
        return count_socket_bytes(transport, recv(transport->fd, bytes, size, 0));
    clear_tls_errors();
    const int result = SSL_read(transport->tls, bytes, (int)size);
    transport->read_needs_write =
        result <= 0 && creel_amqp_tls_explain(transport->tls, result, transport->problem) == POLLOUT;
    return result > 0 ? (size_t)result : 0;
}

/* OpenSSL's writes can raise SIGPIPE, but the connection's thread has that blocked. */
size_t creel_amqp_transport_write(creel_amqp_transport *transport, const void *bytes, size_t size)
{
    if (!transport->tls)
        return count_socket_bytes(transport, send(transport->fd, bytes, size, MSG_NOSIGNAL));
    clear_tls_errors();
    const int result = SSL_write(transport->tls, bytes, size < INT_MAX ? (int)size : INT_MAX);
    if (result > 0)
        return (size_t)result;
    creel_amqp_tls_explain(transport->tls, result, transport->problem);
    return 0;
}
