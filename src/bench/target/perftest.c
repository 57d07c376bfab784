/*
 * The client's half of perftest's TCP exchange, for ib_write_bw and ib_read_bw with one QP. At each
 * step the client writes a field of fixed length, whole, and the server answers with its own.
 */
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "bench/target/target.h"
#include "port/sockets.h"

/* From 6.28 on there is a further step, which servers leave out for an older client. */
#define VERSION "6.06"

enum {
	VERSION_BYTES = 16,
	KEYS_BYTES = 108,
	GID_AT = 50,
	PAGE_BYTES = 4096,
	CACHE_LINE_BYTES = 64
};
enum { KEYS_BEFORE_TRAFFIC = 3 }; /* once for their content, then as barriers */

/* After an error, later steps do nothing. */
struct talk {
	struct target *target;
	int rc;
	struct error *err;
};

static void trade(struct talk *talk, const char *what, void *field, size_t bytes)
{
	const struct target_config *config = talk->target->config;
	int fd = talk->target->socket;

	if (talk->rc)
		return;
	ssize_t got = send(fd, field, bytes, MSG_NOSIGNAL);
	if (got >= 0)
		got = recv(fd, field, bytes, MSG_WAITALL);
	if (got != (ssize_t)bytes)
		talk->rc = error_set(talk->err, EREMOTEIO,
				     "the perftest server at %s did not send its %s: %s",
				     config->perftest, what,
				     got > 0	       ? "the message is too short"
				     : !got	       ? "it hung up"
				     : errno == EAGAIN ? "time ran out"
						       : strerror(errno));
}

static void trade_settings(struct talk *talk, struct script_connection *connection)
{
	char version[VERSION_BYTES] = VERSION,
	     mtu[2] = { '0' + __builtin_ctz(connection->mtu / 128) };
	uint8_t number[4];

	trade(talk, "version", version, sizeof(version));
	put_be32(number, PAGE_BYTES);
	trade(talk, "page size", number, sizeof(number));
	put_be32(number, CACHE_LINE_BYTES);
	trade(talk, "cache line size", number, sizeof(number));
	trade(talk, "MTU", mtu, sizeof(mtu));
	if (mtu[0] >= '1' && mtu[0] <= '5')
		connection->mtu = MIN(connection->mtu, 128U << (mtu[0] - '0'));
	else if (!talk->rc)
		talk->rc = error_set(talk->err, EREMOTEIO, "what answers at %s is not perftest",
				     talk->target->config->perftest);
}

/* "LID:reads:QP:PSN:rkey:address:", each byte of the GID and a colon, then "SRQ:". */
static void trade_keys(struct talk *talk, const struct script_connection *connection,
		       char text[KEYS_BYTES])
{
	const struct ip_address *gid = &talk->target->near->identity.gid;
	char *at =
		text + sprintf(text, "0000:0001:%06x:%06x:%08x:%016" PRIx64 ":", connection->our_qp,
			       connection->our_psn, connection->our_rkey, connection->our_address);

	for (size_t i = 0; i < sizeof(gid->bytes); i++)
		at += sprintf(at, "%02x:", gid->bytes[i]);
	sprintf(at, "00000000:");
	trade(talk, "keys", text, KEYS_BYTES);
	text[KEYS_BYTES - 1] = '\0';
}

static bool parse_keys(const char *text, struct script_connection *connection,
		       struct identity *identity)
{
	int length = 0;

	sscanf(text, "%*4x:%4x:%6x:%6x:%8x:%16" SCNx64 ":%n", &identity->reads, &connection->qp,
	       &connection->psn, &identity->rkey, &identity->address, &length);

	/* sscanf() takes a sign too, which would make a number wider than its field. */
	bool valid = length == GID_AT && !strchr(text, '-');
	for (size_t i = 0; valid && i < sizeof(identity->gid.bytes); i++)
		valid = sscanf(text + GID_AT + 3 * i, "%2hhx", &identity->gid.bytes[i]) == 1;
	identity->reads = MIN(MAX(identity->reads, 1), UINT8_MAX);
	return valid;
}

static int call_server(struct target *target, struct error *err)
{
	const struct target_config *config = target->config;
	struct timespec time = clock_timespec(target->near->timeout_ns);
	struct timeval limit = { time.tv_sec, time.tv_nsec / NS_PER_US };
	union socket_address server = socket_address_of(&config->host, config->port, 0);

	target->socket = socket(server.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (target->socket < 0 ||
	    setsockopt(target->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(target->socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) ||
	    connect(target->socket, &server.any, sizeof(server))) {
		errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
		return error_from_errno(err, "cannot reach a perftest server at %s, TCP port %u",
					ip_format(&config->host).text, config->port);
	}
	return 0;
}

static int connect_by_perftest(struct target *target, struct script_connection *connection,
			       struct error *err)
{
	struct talk talk = { target, call_server(target, err), err };
	char keys[KEYS_BYTES];

	trade_settings(&talk, connection);
	for (int i = 0; i < KEYS_BEFORE_TRAFFIC; i++)
		trade_keys(&talk, connection, keys);
	if (!talk.rc && !parse_keys(keys, connection, &target->about.identity))
		talk.rc = error_set(err, EREMOTEIO, "the perftest server at %s sent malformed keys",
				    target->config->perftest);
	if (talk.rc && target->socket >= 0)
		close(target->socket);
	return talk.rc;
}

static uint64_t bits_of(double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

/* The server prints these as its result. We have no count of iterations, and no peak. */
static void trade_result(struct talk *talk, const struct report *report)
{
	const struct figure *rate =
		report_figure(report, "goodput") ?: report_figure(report, "goodput-read");
	uint32_t bytes = talk->target->config->message_bytes;
	double bytes_per_s = rate ? rate->value * 1e9 / 8 : 0;
	const uint64_t fields[] = { bytes, 0, bits_of(0), bits_of(bytes_per_s / MIB),
				    bits_of(bytes_per_s / bytes / 1e6) };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		uint8_t field[8];

		put_be64(field, fields[i]);
		trade(talk, "result", field, sizeof(field));
	}
}

/* Lets the server end as it would with its own client. */
static void disconnect(struct target *target, const struct report *report)
{
	struct error ignored;
	struct talk talk = { target, 0, &ignored };
	char keys[KEYS_BYTES], done[] = "done";

	trade_keys(&talk, &target->connection, keys);
	trade_result(&talk, report);
	trade_keys(&talk, &target->connection, keys);
	trade(&talk, "farewell", done, sizeof(done));
	close(target->socket);
}

const struct target_way target_by_perftest = {
	.advice =
		"Start the server first, with one QP, without -R or -a, and with -x naming a RoCE v2 GID. --op and --size must match it",
	.connect = connect_by_perftest,
	.disconnect = disconnect,
};
