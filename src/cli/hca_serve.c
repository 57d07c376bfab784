/* linkrig hca serve: two modelled cards on one cable, for the drivers of a QEMU guest. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/hca.h"
#include "cli/hca_model.h"
#include "cli/hca_orders.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "hca/qemu/qemu.h"

/* Also how long an order or a signal may wait. */
#define LONGEST_WAIT_NS (50 * NS_PER_MS)

static const char usage[] =
	"usage: linkrig hca serve [OPTION...] SOCKET\n"
	"\n"
	"Shows two modelled InfiniBand cards, cabled together, to the QEMU guest that connects to\n"
	"SOCKET. When the guest ends, it reports each rule of the card that its drivers broke.\n"
	"Exits with 0 if they broke none, 1 if they did, 2 for wrong usage, and 3 if no driver\n"
	"used a card.\n"
	"\n" MODEL_USAGE
	"  --manager          make the ports ACTIVE, so that the guest needs no subnet manager\n"
	"  --orders           obey lines on stdin: loss PERCENT, unplug, plug, fault FAULT, crash,\n"
	"                     status and quit. Each gets a line on stderr\n"
	"  --verbose          also say what is refused as it happens, on stderr\n"
	"  --json             print one JSON object\n"
	"  --report DIR       also write report.html, report.json and junit.xml there\n";

struct request {
	struct output output;
	struct model_request model;
	const char *socket;
	bool takes_orders;
};

static int take_option(void *user, const struct option *option, struct error *err)
{
	struct request *request = user;
	int rc = model_take_option(&request->model, option->val, err);

	if (rc != -ENOENT)
		return rc;
	switch (option->val) {
	case 'm':
		request->model.cable.has_manager = true;
		return 0;
	case 'o':
		request->takes_orders = true;
		return 0;
	default:
		return output_take_option(&request->output, option->val, option->name, err);
	}
}

static int parse_options(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct option options[] = {
		MODEL_OPTIONS,
		{ "manager", no_argument, NULL, 'm' },
		{ "orders", no_argument, NULL, 'o' },
		HELP_OPTION,
		OUTPUT_OPTIONS,
		{ NULL },
	};
	const struct options reader = { options, .take = take_option, request, usage,
					.blames_option = true };
	int rc = options_read(&reader, argc, argv, err);

	if (!rc && argc - optind != 1)
		return error_set(err, EINVAL,
				 "give one path, for the socket that QEMU connects to");
	request->socket = argv[optind];
	return rc;
}

static int serve_guest(struct qemu *qemu, struct orders *orders, const char *socket,
		       struct error *err)
{
	volatile sig_atomic_t *stopped = signals_defer();
	uint64_t start_ns = clock_now_ns(), next_look_ns = 0;
	int rc = 0;

	fprintf(stderr, "linkrig hca serve: waiting for QEMU at %s\n", socket);
	while (rc >= 0 && !*stopped && !orders->quits) {
		uint64_t now_ns = clock_now_ns() - start_ns;

		if (now_ns >= next_look_ns) {
			orders_obey(orders);
			next_look_ns = now_ns + LONGEST_WAIT_NS;
		}
		cable_run(orders->cable, now_ns);
		rc = qemu_serve(qemu, MIN(cable_deadline_ns(orders->cable), next_look_ns) - now_ns,
				err);
	}
	return rc >= 0 || rc == -EPIPE ? 0 : rc;
}

static int cable_and_serve(const struct request *request, struct model_watch *watch,
			   struct qemu *qemu, struct error *err)
{
	struct orders orders = {
		.fd = request->takes_orders ? STDIN_FILENO : -1,
		.cards = { qemu_card(qemu, 0), qemu_card(qemu, 1) },
		.cable = cable_create(qemu_card(qemu, 0), qemu_card(qemu, 1), &watch->cable),
		.capture = watch->capture,
	};

	if (!orders.cable)
		return error_set(err, ENOMEM, "cannot make the cable: out of memory");
	card_inject(orders.cards[0], &request->model.fault);
	int rc = serve_guest(qemu, &orders, request->socket, err);

	for (unsigned i = 0; i < MODEL_CARDS; i++)
		model_judge_card(watch->report, i, card_status(orders.cards[i]));
	cable_destroy(orders.cable);
	return rc;
}

static int serve(const struct request *request, struct report *report, struct error *err)
{
	struct model_watch watch;
	struct qemu *qemu = NULL;
	int rc = model_watch_open(&watch, &request->model, report, request->output.verbose, err);

	for (unsigned i = 0; i < MODEL_CARDS; i++)
		watch.cards[i].timing.reset_ns = card_real_timing.reset_ns;
	rc = rc ?: qemu_listen(&qemu, request->socket, watch.cards, MODEL_CARDS, err);
	rc = rc ?: cable_and_serve(request, &watch, qemu, err);
	qemu_close(qemu);
	return model_watch_close(&watch, rc, err);
}

int hca_serve_main(int argc, char **argv)
{
	struct request request = { .output.command = "hca serve", .model = MODEL_DEFAULTS };
	struct report report;
	struct error err;
	int rc = parse_options(argc, argv, &request, &err);

	report_init(&report);
	rc = rc ?: output_prepare(&request.output, &err);
	rc = rc ?: serve(&request, &report, &err);

	int status = output_finish(&request.output, rc, &report, &err);
	report_free(&report);
	return status;
}
