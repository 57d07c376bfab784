/*
 * `slows` and `recovers`: times one long message from the device, again and again, with CNPs and
 * without. Whatever else delays either end can only make a message take longer. So the quickest of
 * several is the device's own pace, and only a device that slows down is slow every time.
 */
#include "script/internal.h"
#include "script/statement.h"
#include "wire/psn.h"

#define BETWEEN_CNPS_NS (50 * NS_PER_US)
#define LEAST_RECOVERY_NS NS_PER_S

enum { MESSAGE_PACKETS = 64, LEAST_PACKETS = 16, CNPS_BEFORE = 32 };
enum { ROUNDS = 10, FAST_ROUNDS_ALLOWED = 1, SLOW_FACTOR = 2, MARGINS_IN_QUIET = 8 };
enum { LEAST_TELLING_MBPS = 20 }; /* a sound device may never go slower than this */

static double mbps(const struct run *run, uint64_t ns)
{
	return 8e3 * run->lane->pacing.packets * run->lane->connection.mtu / (double)MAX(ns, 1);
}

static struct error pace_text(const struct run *run, uint64_t ns)
{
	struct error text;

	error_format(&text, "%u packets in %.3g ms (%.0f Mb/s)", run->lane->pacing.packets,
		     (double)ns / NS_PER_MS, mbps(run, ns));
	return text;
}

bool pacing_take(struct lane *lane, const struct packet *packet)
{
	struct pacing *pacing = &lane->pacing;
	unsigned flags = opcodes[packet->opcode].flags;

	if (!pacing->timing || !(flags & HAS_PAYLOAD) || packet->opcode == OPCODE_CNP)
		return false;

	int32_t ahead = psn_distance(packet->psn, psn_add(pacing->first_psn, pacing->arrived));
	pacing->arrived += !ahead;
	pacing->lost |= ahead > 0;
	pacing->owes_ack |= !pacing->reads && packet->ack_request;
	return true;
}

static bool notify(struct run *run)
{
	struct packet cnp = packet_cnp(run->lane->connection.qp);

	run->lane->pacing.notified_ns = run_now_ns(run);
	return send_unrecorded(run, &cnp);
}

static bool acknowledge(struct run *run)
{
	struct lane *lane = run->lane;
	struct pacing *pacing = &lane->pacing;

	pacing->owes_ack = false;
	return send_unrecorded(
		run,
		&(struct packet){ OP_ACKNOWLEDGE, .migrated = true, .pkey = DEFAULT_PKEY,
				  .dest_qp = lane->connection.qp,
				  .psn = psn_add(pacing->first_psn, (int)pacing->arrived - 1),
				  .syndrome = SYNDROME_ACK_NO_CREDITS,
				  .msn = lane->messages + (pacing->arrived == pacing->packets) });
}

/*
 * The agent may be nearer than the wire, so the count includes the CNPs that are still on their
 * way. The device recovers whenever we lose our processor, so after a long gap the count starts
 * again.
 */
static bool notify_steadily(struct run *run)
{
	uint64_t deadline_ns = run_now_ns(run) + run->patience_ns;
	uint64_t longest_gap_ns = MAX(run->quiet_ns / MARGINS_IN_QUIET, NS_PER_MS);
	uint64_t count = CNPS_BEFORE + run->lane->pacing.way_out_ns / BETWEEN_CNPS_NS;

	for (uint64_t sent = 0; sent < count; sent++) {
		uint64_t last_ns = run->lane->pacing.notified_ns;

		while (run_now_ns(run) < last_ns + BETWEEN_CNPS_NS)
			if (!frames_listen(run, last_ns + BETWEEN_CNPS_NS))
				return false;
		if (!notify(run))
			return false;
		if (run_now_ns(run) > last_ns + longest_gap_ns && run_now_ns(run) < deadline_ns)
			sent = 0;
	}
	return true;
}

static bool ask_for_message(struct run *run)
{
	struct lane *lane = run->lane;
	const struct script_connection *connection = &lane->connection;
	struct pacing *pacing = &lane->pacing;
	uint32_t bytes = pacing->packets * connection->mtu;
	int64_t *next = pacing->reads ? &lane->sent : &lane->seen;
	struct error err;

	pacing->first_psn = psn_add(pacing->reads ? connection->our_psn : connection->psn, *next);
	pacing->arrived = 0;
	*next += pacing->packets;
	if (pacing->reads) {
		lane->answered = lane->sent - 1;
		return send_unrecorded(
			run,
			&(struct packet){ OP_READ_REQUEST, .migrated = true, .pkey = DEFAULT_PKEY,
					  .dest_qp = connection->qp, .psn = pacing->first_psn,
					  .address = run->device->address,
					  .rkey = run->device->rkey, .dma_length = bytes });
	}

	const struct script_work work = { "write", .remote_address = connection->our_address,
					  .bytes = bytes, .rkey = connection->our_rkey };
	return run_obeyed(run, run->device->ops->post(run->device, &work, &err), &err);
}

static bool stall(struct run *run, const char *expected)
{
	run_note(run, MOMENT_SILENCE, true, "nothing more");
	return run_mismatch(run, expected, "nothing more", "a timed message stalls");
}

static bool receive_message(struct run *run, uint64_t notify_until_ns)
{
	struct pacing *pacing = &run->lane->pacing;
	uint64_t deadline_ns = run_now_ns(run) + run->patience_ns;

	while (pacing->arrived < pacing->packets || pacing->owes_ack) {
		uint64_t now_ns = run_now_ns(run), cnp_ns = pacing->notified_ns + BETWEEN_CNPS_NS;
		bool notifying = now_ns < notify_until_ns;
		unsigned arrived = pacing->arrived;

		if ((notifying && now_ns >= cnp_ns && !notify(run)) ||
		    (arrived < pacing->packets &&
		     !frames_listen(run, notifying ? cnp_ns : deadline_ns)) ||
		    (pacing->owes_ack && !acknowledge(run)))
			return false;
		if (pacing->lost)
			return run_stop(run, SCRIPT_SKIPPED,
					"a packet of a timed message was lost");
		if (pacing->arrived > arrived)
			deadline_ns = run_now_ns(run) + run->patience_ns;
		else if (now_ns >= deadline_ns)
			return stall(run, "the rest of a long message");
	}
	return true;
}

static bool take_completion(struct run *run)
{
	struct script_completion completion = { 0 };
	struct error err;

	run->lane->messages++;
	return run_obeyed(run,
			  run->device->ops->poll(run->device, run->patience_ns, &completion, &err),
			  &err) &&
	       ((completion.came && !completion.status) || stall(run, "the WRITE to complete"));
}

/* CNPs come before the message, and go on until it has proved slow. */
static bool time_message(struct run *run, bool congested, uint64_t *ns)
{
	struct pacing *pacing = &run->lane->pacing;

	pacing->timing = true;
	if (congested && !notify_steadily(run))
		return false;

	uint64_t start_ns = congested ? pacing->notified_ns : run_now_ns(run);
	if (!ask_for_message(run) ||
	    !receive_message(run, congested ? start_ns + pacing->slow_ns : 0))
		return false;
	*ns = run_now_ns(run) - start_ns;
	pacing->timing = false;
	return pacing->reads || take_completion(run);
}

static void note_pace(struct run *run, const char *when, uint64_t ns, bool wrong)
{
	struct error text;

	error_format(&text, "%s: %s", when, pace_text(run, ns).text);
	run_note(run, MOMENT_AGENT, wrong, text.text);
}

static bool conclude(struct run *run, bool met, const char *when, const char *bound, uint64_t ns)
{
	struct error expected;

	note_pace(run, when, ns, !met);
	error_format(&expected, "%s than %.0f Mb/s %s", bound, mbps(run, run->lane->pacing.slow_ns),
		     when);
	return met || run_mismatch(run, expected.text, pace_text(run, ns).text, when);
}

static bool learn_pace(struct run *run)
{
	struct pacing *pacing = &run->lane->pacing;
	uint64_t best_ns = NEVER, ns;

	pacing->way_out_ns = NEVER;
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = run_now_ns(run);

		if (!time_message(run, false, &ns))
			return false;
		best_ns = MIN(best_ns, ns);
		/* After the message, a WRITE's completion waits for our ACK to get there. */
		pacing->way_out_ns = MIN(pacing->way_out_ns, run_now_ns(run) - start_ns - ns);
	}
	note_pace(run, "at best, with no CNP", best_ns, false);
	pacing->slow_ns = SLOW_FACTOR * best_ns + run->quiet_ns / MARGINS_IN_QUIET;
	return mbps(run, pacing->slow_ns) >= LEAST_TELLING_MBPS ||
	       run_stop(run, SCRIPT_SKIPPED, "%s is too slow already to show a slowing",
			pace_text(run, best_ns).text);
}

bool step_slows(struct run *run, struct record *record UNUSED)
{
	struct pacing *pacing = &run->lane->pacing;
	uint32_t mtu = run->lane->connection.mtu;
	uint64_t most = MIN(port_info(run->stage->port)->window, run->device->memory_bytes / mtu);
	uint64_t best_ns = NEVER, ns;
	unsigned fast = 0;

	*pacing = (struct pacing){ .reads = step_times_reads(run->step),
				   .packets = MAX(MIN(most, MESSAGE_PACKETS), LEAST_PACKETS) };
	if (strcmp(run->lane->connection.service, "rc"))
		return run_stop(run, SCRIPT_MISTAKEN, "'slows' needs an RC QP");
	if (!pacing->reads && !(run->device->ops->post && run->device->ops->poll))
		return run_stop(run, SCRIPT_SKIPPED, "the device has no agent for 'slows write'");
	if (!run_fits(run, 0, (uint64_t)pacing->packets * mtu) || !learn_pace(run))
		return false;
	for (unsigned round = 0; round < ROUNDS && fast <= FAST_ROUNDS_ALLOWED; round++) {
		if (!time_message(run, true, &ns))
			return false;
		fast += ns < pacing->slow_ns;
		best_ns = MIN(best_ns, ns);
	}
	return conclude(run, fast <= FAST_ROUNDS_ALLOWED, "under a stream of CNPs", "less",
			best_ns);
}

bool step_recovers(struct run *run, struct record *record)
{
	const struct pacing *pacing = &run->lane->pacing;
	uint64_t wait_ns = record_get(record, F_WITHIN, MAX(run->patience_ns, LEAST_RECOVERY_NS));
	uint64_t allowed_ns = MIN(wait_ns, run->stage->longest_wait_ns);
	uint64_t start_ns = run_now_ns(run), best_ns = NEVER, ns;

	if (!pacing->slow_ns)
		return run_stop(run, SCRIPT_MISTAKEN, "'recovers' needs a 'slows' before it");
	do {
		if (!time_message(run, false, &ns))
			return false;
		best_ns = MIN(best_ns, ns);
	} while (best_ns >= pacing->slow_ns && run_now_ns(run) - start_ns < allowed_ns);
	if (best_ns >= pacing->slow_ns && allowed_ns < wait_ns)
		return run_stop(run, SCRIPT_SKIPPED, "it may recover later than --timeout allows");
	return conclude(run, best_ns < pacing->slow_ns, "once the CNPs stop", "more", best_ns);
}
