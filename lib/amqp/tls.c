#include "amqp/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>

static const char *tls_reason(unsigned long error)
{
    const char *reason = ERR_reason_error_string(error);
    return reason ? reason : "unknown error";
}

static bool refuse_pem_file(creel_amqp_problem *problem, const char *what, const char *path)
{
    const unsigned long error = ERR_peek_error();
    if (ERR_GET_LIB(error) == ERR_LIB_SYS)
        return creel_amqp_refuse(problem, CREEL_SYSTEM, ERR_GET_REASON(error), "cannot read the %s %s: %s",
                                 what, path, creel_amqp_errno_text(ERR_GET_REASON(error)));
    return creel_amqp_refuse(problem, CREEL_INVALID, 0, "cannot use the %s %s: %s", what, path,
                             tls_reason(error));
}

/* Without this, OpenSSL would ask at the terminal for the passphrase of an encrypted key. */
static int give_no_passphrase(char *buffer, int size, int is_writing, void *ctx)
{
    (void)buffer, (void)size, (void)is_writing, (void)ctx;
    return -1;
}

static bool load_pem_files(SSL_CTX *context, const creel_amqp_options *options, creel_amqp_problem *problem)
{
    if (!options->ca_file && !SSL_CTX_set_default_verify_paths(context))
        return creel_amqp_out_of_memory(problem);
    if (options->ca_file && !SSL_CTX_load_verify_locations(context, options->ca_file, NULL))
        return refuse_pem_file(problem, "CA file", options->ca_file);
    if (!options->cert_file)
        return true;
    SSL_CTX_set_default_passwd_cb(context, give_no_passphrase);
    if (!SSL_CTX_use_certificate_chain_file(context, options->cert_file))
        return refuse_pem_file(problem, "certificate file", options->cert_file);
    if (!SSL_CTX_use_PrivateKey_file(context, options->key_file, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return refuse_pem_file(problem, "key file", options->key_file);
    return true;
}

/* An address must be among the certificate's addresses, and may not be sent as the server's name. */
static bool expect_host(SSL *tls, const char *host)
{
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
           (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host));
}

SSL *creel_amqp_tls_new(const creel_amqp_options *options, const char *host, creel_amqp_problem *problem)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *tls = context && load_pem_files(context, options, problem) ? SSL_new(context) : NULL;
    SSL_CTX_free(context); /* `tls` has a reference of its own */
    if (!tls || !expect_host(tls, host) ||
        (SSL_get_min_proto_version(tls) < TLS1_2_VERSION &&
         !SSL_set_min_proto_version(tls, TLS1_2_VERSION))) {
        creel_amqp_refuse(problem, CREEL_NO_MEMORY, 0, "cannot set up TLS: %s", tls_reason(ERR_peek_error()));
        SSL_free(tls);
        return NULL;
    }
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    /* With no renegotiation, a write never has to wait for a read. */
    SSL_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return tls;
}

/* Whether the broker sent an alert that turns down our certificate, or the lack of one. */
static bool is_certificate_alert(int reason)
{
    switch (reason - SSL_AD_REASON_OFFSET) {
    case SSL_AD_ACCESS_DENIED:
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_REQUIRED:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_HANDSHAKE_FAILURE:
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
        return true;
    default:
        return false;
    }
}

static void explain_tls_error(const SSL *tls, creel_amqp_problem *problem)
{
    const long verdict = SSL_get_verify_result(tls);
    const unsigned long error = ERR_peek_error();
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        creel_amqp_refuse(problem, CREEL_SYSTEM, EACCES, "the broker's certificate is for another host name");
    else if (verdict != X509_V_OK)
        creel_amqp_refuse(problem, CREEL_SYSTEM, EACCES, "the broker's certificate is not trusted: %s",
                          X509_verify_cert_error_string(verdict));
    else if (is_certificate_alert(ERR_GET_REASON(error)))
        creel_amqp_refuse(problem, CREEL_SYSTEM, EACCES,
                          "the broker refuses this client's certificate or TLS settings: %s",
                          tls_reason(error));
    else if (ERR_GET_REASON(error) == SSL_R_WRONG_VERSION_NUMBER && !SSL_is_init_finished(tls))
        creel_amqp_refuse(problem, CREEL_SYSTEM, EPROTO, "this port does not speak TLS");
    else
        creel_amqp_fail(problem, "TLS failed: %s", tls_reason(error));
}

int creel_amqp_tls_explain(SSL *tls, int result, creel_amqp_problem *problem)
{
    const int error = errno;
    const int kind = SSL_get_error(tls, result);
    if (kind == SSL_ERROR_WANT_READ)
        return POLLIN;
    if (kind == SSL_ERROR_WANT_WRITE)
        return POLLOUT;
    if (kind == SSL_ERROR_SSL)
        explain_tls_error(tls, problem);
    else if (kind == SSL_ERROR_SYSCALL && error != 0)
        creel_amqp_fail_errno(problem, "the connection broke", error);
    else
        creel_amqp_fail(problem, "the broker closed the connection");
    return 0;
}
