#include "cli/signals.h"

#include <stdbool.h>
#include <unistd.h>

#include "base/macros.h"

typedef void handler_fn(int number, siginfo_t *info, void *context);

static volatile sig_atomic_t deferring, interrupted, keystrokes;

static void end_by(int number)
{
	static const char message[] = "linkrig: interrupted\n";

	UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
	signal(number, SIG_DFL);
	raise(number);
}

/*
 * Only a terminal's signals, which the kernel sends, count as insisting. A program may repeat one
 * request: timeout(1) signals its child, and then its whole group.
 */
static void on_interrupt(int number, siginfo_t *info, void *context UNUSED)
{
	keystrokes += info->si_code == SI_KERNEL;
	if (!deferring || keystrokes > 1)
		end_by(number);
	else if (!interrupted)
		interrupted = number;
}

static void on_failed_write(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
}

static void set_handler(int number, handler_fn *handler)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };

	sigaction(number, &action, NULL);
}

/* A shell starts a background job with some signals ignored, and `run` must pass that on. */
static void catch_unless_ignored(int number, handler_fn *handler)
{
	struct sigaction old;

	if (!sigaction(number, NULL, &old) && old.sa_handler != SIG_IGN)
		set_handler(number, handler);
}

void signals_prepare(void)
{
	catch_unless_ignored(SIGPIPE, on_failed_write);
	catch_unless_ignored(SIGXFSZ, on_failed_write);
	catch_unless_ignored(SIGINT, on_interrupt);
	catch_unless_ignored(SIGTERM, on_interrupt);
}

volatile sig_atomic_t *signals_defer(void)
{
	deferring = true;
	set_handler(SIGINT, on_interrupt);
	set_handler(SIGTERM, on_interrupt);
	return &interrupted;
}

void signals_deliver(void)
{
	if (interrupted)
		end_by(interrupted);
}
