/*
 * All that another program says to us. The first byte chooses it: a perftest server, a simulation,
 * or the command behind a bus. The linker sends connect() and child_start() here, so none is there.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/target/target.h"
#include "bus/command.h"
#include "fuzz.h"
#include "sim/lockstep.h"
#include "wire/psn.h"

static const uint8_t *said;
static size_t said_bytes;

int __wrap_connect(int fd, const struct sockaddr *address, socklen_t length);
int __wrap_connect(int fd, const struct sockaddr *address UNUSED, socklen_t length UNUSED)
{
	int ours = fuzz_socket(said, said_bytes);

	dup2(ours, fd);
	return close(ours);
}

int __wrap_child_start(struct child *child, const char *const argv[], struct error *err);
int __wrap_child_start(struct child *child, const char *const argv[] UNUSED,
		       struct error *err UNUSED)
{
	static int out = -1;

	close(out);
	out = open(fuzz_path(said, said_bytes), O_RDONLY);
	*child = (struct child){ .in = fileno(fuzz_nowhere()), .out = out, .err = out };
	container_of(child, struct console, child)->err.ended = true;
	return 0;
}

static void hear_perftest(struct error *err)
{
	static struct end near = { .timeout_ns = NS_PER_S };
	static const struct target_config config = { .perftest = "a server", .message_bytes = 1 };
	struct target target = { &config, .near = &near, .connection.mtu = 1024 };
	const struct script_connection *connection = &target.connection;
	struct report empty;

	if (target_by_perftest.connect(&target, &target.connection, err))
		return;
	assert(connection->qp <= PSN_MASK && connection->psn <= PSN_MASK);
	assert(connection->mtu >= 256 && connection->mtu <= 1024);
	report_init(&empty);
	target_by_perftest.disconnect(&target, &empty);
}

static void hear_simulation(struct error *err)
{
	struct simulation about;
	struct lockstep *lockstep;
	const uint8_t *frame;
	const char *line;
	size_t bytes;

	if (lockstep_open(&lockstep, "a simulation", &about, err))
		return;
	while (!lockstep_check(lockstep, err)) {
		lockstep_run(lockstep, NEVER, false);
		while ((frame = lockstep_take_frame(lockstep, &bytes)))
			lockstep_send_frame(lockstep, frame, bytes);
		while ((line = lockstep_take_line(lockstep)))
			lockstep_send_line(lockstep, line);
	}
	lockstep_close(lockstep);
}

static void hear_command(struct error *err)
{
	uint32_t words[BUS_MOST_WORDS] = { 0 };
	struct bus *bus;

	if (command_open(&bus, &(struct shell_command){ .patience_ns = NS_PER_S }, err))
		return;
	for (size_t count = 1; !bus_check(bus, err); count = count % BUS_MOST_WORDS * 2 ?: 1) {
		bus_read_bytes(bus, 0, words, count * BUS_WORD_BYTES);
		bus_write_bytes(bus, 0, words, count * BUS_WORD_BYTES);
	}
	bus_close(bus);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const hear[])(struct error *) = { hear_perftest, hear_simulation,
							hear_command };
	struct error err;

	if (!size)
		return 0;
	said = data + 1;
	said_bytes = size - 1;
	hear[data[0] % ARRAY_SIZE(hear)](&err);
	return 0;
}
