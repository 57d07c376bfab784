/* Counters. A total tells of the past; only the rise between two snapshots tells of now. */
#include <inttypes.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

enum { NEVER_A_FAULT = 0, MOST_QUOTED = 5, BITS_PER_BYTE = 8 };

static const struct trouble {
	struct diagnosis diagnosis; /* its severity is that of a counter that rises */
	const char *summary;
	uint64_t grave_total; /* from which a total alone is a fault */
} troubles[TROUBLE_CLASSES] = {
	[COUNTS_BIT_ERRORS] = { { "rdma/bit-errors", SEVERITY_FAULT, LAYER_PHYSICAL,
				  "Clean and reseat both connectors, then try another cable. See that FEC is on." },
				"the link damages bits",
				1000 },
	[COUNTS_LINK_DROPS] = { { "rdma/link-drops", SEVERITY_FAULT, LAYER_PHYSICAL,
				  "Unless reboots explain them, reseat or replace the cable." },
				"the link has dropped",
				100 },
	[COUNTS_BAD_ICRC] = { { "rdma/bad-icrc", SEVERITY_FAULT, LAYER_TRANSPORT,
				"Give a capture: it shows which mistake the sender's ICRC makes." },
			      "packets arrive with a wrong ICRC",
			      1 },
	[COUNTS_OVERSIZE] = { { "rdma/oversize", SEVERITY_FAULT, LAYER_NETWORK,
				"Give both ends, and every switch between, one MTU." },
			      "the sender's MTU is larger than this port's",
			      1000 },
	[COUNTS_DISCARDS] = { { "rdma/discards", SEVERITY_FAULT, LAYER_LINK,
				"On Ethernet, turn on PFC for RoCE's priority and check the adapter's PCIe link. On "
				"InfiniBand, look for a stalled or flapping neighbour." },
			      "the port drops packets",
			      10000 },
	[COUNTS_LOSS] = { { "rdma/packet-loss", SEVERITY_FAULT, LAYER_TRANSPORT,
			    "Read the switch's drop counters. Send RoCE on a priority that has PFC or ECN at "
			    "both ends and on the switch (perftest: --tclass 106 for priority 3)." },
			  "packets are lost on the way",
			  1000 },
	[COUNTS_GIVING_UP] = { { "rdma/retries-exceeded", SEVERITY_FAULT, LAYER_TRANSPORT,
				 "Unless the peer was stopped then, check the GID index, the route and the MTUs." },
			       "a peer has stopped answering",
			       100 },
	[COUNTS_NO_RECEIVE] = { { "rdma/no-receive", SEVERITY_WARNING, LAYER_TRANSPORT,
				  "The wire is not at fault. Have the receiving program post more receives, sooner." },
				"a receiver runs out of posted buffers" },
	[COUNTS_REFUSALS] = { { "rdma/refusals", SEVERITY_FAULT, LAYER_TRANSPORT,
				"The wire is not at fault. Check the program's keys, addresses, lengths and rights." },
			      "requests are refused" },
	[COUNTS_PAUSE_STORMS] = { { "rdma/pause-storm", SEVERITY_FAULT, LAYER_LINK,
				    "The host stopped taking packets. Check its PCIe link and its kernel's log." },
				  "the adapter paused its link for too long",
				  1 },
	[COUNTS_PAUSES] = { { "rdma/pauses", SEVERITY_NOTE, LAYER_LINK,
			      "Nothing, unless the rate is low: whoever sends the pauses is the bottleneck." },
			    "flow control is at work" },
	[COUNTS_CONGESTION] = { { "rdma/congestion", SEVERITY_NOTE, LAYER_NETWORK,
				  "Nothing, unless the rate is low: then find the port that several senders share." },
				"the path has been congested" },
};

static bool has_snapshots(const struct counter_set *set, const struct counter *counter)
{
	return counter->fact.count > 1 && !set->fell;
}

/* The rise if there is one to take, or else the total. */
static uint64_t amount(const struct counter_set *set, const struct counter *counter)
{
	return has_snapshots(set, counter) ? counter->last - counter->first : counter->most;
}

/* 0 if it is not known. */
static double seconds_between(const struct counter *counter)
{
	const struct fact *fact = &counter->fact;

	if (fact->origin.time.known && fact->last_time.value > fact->origin.time.value)
		return fact->last_time.value - fact->origin.time.value;
	return counter->slept_s;
}

static const struct counter *largest(const struct counter_set *set, enum counter_class class)
{
	const struct counter *found = NULL;

	for (const struct counter *counter = set->first; counter; counter = counter->next_in_set)
		if (counter->class == class &&
		    (!found || amount(set, counter) > amount(set, found) ||
		     (!amount(set, found) && counter->most > found->most)))
			found = counter;
	return found;
}

static const char *describe(struct doctor *doctor, const struct counter_set *set,
			    const struct counter *counter)
{
	double seconds = seconds_between(counter);
	uint64_t count = amount(set, counter);

	if (!has_snapshots(set, counter))
		return doctor_text(doctor, "%" PRIu64 " %s in all", count, counter->meaning);
	if (!count)
		return doctor_text(doctor, "%" PRIu64 " %s, none of them between the two readings",
				   counter->most, counter->meaning);
	if (!seconds)
		return doctor_text(doctor, "%" PRIu64 " more %s between the two readings", count,
				   counter->meaning);
	return doctor_text(doctor, "%" PRIu64 " %s in %.3g s, %s a second", count, counter->meaning,
			   seconds, report_number((double)count / seconds).text);
}

/* A bit for each priority that has carried packets on this host. */
static unsigned busy_priorities(struct doctor *doctor, const struct origin *origin)
{
	struct near near = near_facts(doctor, &counter_set_type, origin);
	unsigned priorities = 0;

	for (const struct counter_set *set; (set = near_next(&near));)
		for (const struct counter *each = set->first; each; each = each->next_in_set)
			if (each->class == COUNTS_PRIORITY && amount(set, each))
				priorities |= 1u << each->priority;
	return priorities;
}

static void explain_loss(struct doctor *doctor, struct finding *finding,
			 const struct counter_set *set)
{
	const struct counter *marks = largest(set, COUNTS_ECN_MARKS);
	const struct counter *notices = largest(set, COUNTS_CONGESTION);
	unsigned priorities = busy_priorities(doctor, &set->fact.origin);
	struct near near = near_facts(doctor, &subject_type, &set->fact.origin);

	if (priorities == 1)
		finding_explain(doctor, finding,
				"all traffic is on priority 0, which is seldom the lossless one");
	if (marks && !amount(set, marks) && notices && amount(set, notices))
		finding_explain(
			doctor, finding,
			"no packet was ECN-marked, though there were %s: ECN may be off on the switch",
			describe(doctor, set, notices));
	for (const struct subject *end; priorities && (end = near_next(&near));)
		if (is_end(end) && value_of(end, PFC_PRIORITIES) &&
		    !(unsigned_of(end, PFC_PRIORITIES) & priorities))
			finding_explain(doctor, finding,
					"PFC is on no priority that carries traffic");
}

static enum severity severity_of(const struct trouble *trouble, const struct counter_set *set,
				 const struct counter *counter)
{
	if (has_snapshots(set, counter))
		return amount(set, counter) ? trouble->diagnosis.severity : SEVERITY_NOTE;
	if (trouble->grave_total != NEVER_A_FAULT && counter->most >= trouble->grave_total)
		return SEVERITY_FAULT;
	return MAX(trouble->diagnosis.severity, SEVERITY_WARNING);
}

static void report_trouble(struct doctor *doctor, const struct counter_set *set,
			   const struct counter *worst)
{
	const struct trouble *trouble = &troubles[worst->class];
	struct finding *finding = finding_add(doctor, &trouble->diagnosis, &worst->fact.origin,
					      "%s%s%s: %s", set->name, *set->name ? ": " : "",
					      trouble->summary, describe(doctor, set, worst));
	unsigned quoted = 1;

	finding->severity = severity_of(trouble, set, worst);
	finding->where.device =
		*set->name ? doctor_text(doctor, "%.*s", (int)strcspn(set->name, " "), set->name)
			   : NULL;
	finding_cite(doctor, finding, &worst->second);
	for (const struct counter *each = set->first; each; each = each->next_in_set)
		if (each != worst && each->class == worst->class && amount(set, each) &&
		    quoted++ < MOST_QUOTED)
			finding_explain(doctor, finding, "and %s", describe(doctor, set, each));
	if (worst->class == COUNTS_LOSS || worst->class == COUNTS_DISCARDS)
		explain_loss(doctor, finding, set);
	if (!has_snapshots(set, worst) && finding->severity != SEVERITY_NOTE) {
		finding_explain(doctor, finding, "these are totals, not rates: they may be old");
		finding->next =
			doctor_text(doctor, "%s Give two readings, taken under load, for rates.",
				    finding->next);
	}
}

static void add_rate(struct doctor *doctor, const struct counter_set *set, enum counter_class class,
		     const char *direction)
{
	const struct counter *counter = largest(set, class);
	struct report *report = doctor_report(doctor);

	if (!counter || !has_snapshots(set, counter) || !seconds_between(counter) ||
	    !amount(set, counter))
		return;

	const char *id =
		doctor_text(doctor, "%s%s%s-rate", set->name, *set->name ? " " : "", direction);
	double bits = (double)amount(set, counter) * BITS_PER_BYTE;
	if (!report_figure(report, id))
		report_add_figure(
			report,
			&(struct figure){
				.id = id,
				.unit = "Gb/s",
				.basis = BASIS_MEASURED,
				.value = bits / seconds_between(counter) / 1e9,
				.summary = "between two readings of the port's byte counter" });
}

static void judge_set(struct doctor *doctor, const struct counter_set *set)
{
	bool any = false, clean = true;

	for (enum counter_class class = 0; class < TROUBLE_CLASSES; class ++) {
		const struct counter *worst = largest(set, class);

		if (worst && worst->most)
			report_trouble(doctor, set, worst);
		if (worst && troubles[class].diagnosis.severity != SEVERITY_NOTE) {
			any = true;
			clean &= !amount(set, worst);
		}
	}
	if (any && clean)
		check_pass(doctor, "rdma/counters", "no errors are being counted");
	add_rate(doctor, set, COUNTS_BYTES_IN, "receive");
	add_rate(doctor, set, COUNTS_BYTES_OUT, "transmit");
}

void judge_counters(struct doctor *doctor)
{
	facts_for_each(doctor, counter_set, set)
		judge_set(doctor, set);
}
