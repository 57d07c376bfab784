#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"

static void must(bool hold)
{
	if (!hold)
		abort();
}

char *fuzz_text(const uint8_t *data, size_t size)
{
	static char *text;

	free(text);
	text = strndup((const char *)data, size);
	must(text);
	return text;
}

const char *fuzz_path(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	must(!ftruncate(fd, size) && pwrite(fd, data, size, 0) == (ssize_t)size);
	return path;
}

/* It does not block, as nobody reads what is sent to it. */
int fuzz_socket(const uint8_t *data, size_t size)
{
	static int ends[2] = { -1, -1 };

	close(ends[1]);
	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	must(write(ends[1], data, size) == (ssize_t)size && !shutdown(ends[1], SHUT_WR));
	return ends[0];
}

bool records_next(struct records *records)
{
	free(records->bytes);
	if (records->left < sizeof(uint16_t))
		return false;
	records->left -= sizeof(uint16_t);
	records->length = MIN(get_be16(records->rest), records->left);
	records->rest += sizeof(uint16_t);
	records->bytes = malloc(records->length);
	must(records->bytes);
	memcpy(records->bytes, records->rest, records->length);
	records->rest += records->length;
	records->left -= records->length;
	return true;
}

FILE *fuzz_nowhere(void)
{
	static FILE *nowhere;

	nowhere = nowhere ?: fopen("/dev/null", "we");
	must(nowhere);
	return nowhere;
}

void fuzz_write_report(const struct report *report)
{
	FILE *out = fuzz_nowhere();

	report_write_text(report, true, out);
	must(!report_write_json(report, out));
	must(!report_write_html(report, out));
	must(!report_write_junit(report, out));
}
