/* A perftest result against its ceiling, and the likeliest reason for a shortfall. */
#include <math.h>
#include <string.h>

#include "doctor/rdma/rdma.h"
#include "doctor/rdma/run_limits.h"

#define GOOD_SHARE 0.9
#define POOR_SHARE 0.7
#define ROUNDING 1.02

/* Packet headers leave this much of a PCIe link for payload, at 128 to 512 bytes a packet. */
#define LEAST_BUS_SHARE 0.7
#define TYPICAL_BUS_SHARE 0.8
#define MOST_BUS_SHARE 0.96

enum {
	SMALLEST_FULL_MESSAGE = 16 * KIB, /* below it, the message rate may be the limit */
	LARGEST_SMALL_MESSAGE = 256,
	SLOW_LATENCY_US = 10,
	LONG_TAIL = 20, /* times the median */
	DEEP_ENOUGH = 8,
	ONE_QP_GBPS = 100,
	IB_OVERHEAD_BYTES = 26, /* LRH, BTH, ICRC and VCRC */
	USUAL_PATH_MTU = 4096,
};

static const double ethernet_gbps[] = { 10, 25, 40, 50, 100, 200, 400, 800, 0 };
static const double infiniband_gbps[] = { 10, 20, 40, 56, 100, 200, 400, 800, 0 };

static const struct {
	double gbps;
	const char *links;
} buses[] = {
	{ 15.75, "8 GT/s x2 or 5 GT/s x4" },  { 31.5, "8 GT/s x4 or 5 GT/s x8" },
	{ 63, "16 GT/s x4 or 8 GT/s x8" },    { 126, "32 GT/s x4, 16 GT/s x8 or 8 GT/s x16" },
	{ 252, "32 GT/s x8 or 16 GT/s x16" },
};

struct speed {
	const struct run *run;
	const struct subject *port; /* NULL if it is not known */
	double gbps;		    /* one way, through one port */
	double line_gbps, ceiling_gbps;
	bool line_known;
};

static bool is_infiniband(const struct speed *speed)
{
	if (speed->run->link_layer)
		return speed->run->link_layer == LINK_INFINIBAND;
	return speed->port && number_of(speed->port, LINK_LAYER) == LINK_INFINIBAND;
}

/* Up to QDR, InfiniBand's rates count 8b/10b coding; FDR's counts 64b/66b. */
static double ceiling_on(const struct speed *speed, double line_gbps)
{
	const struct run *run = speed->run;
	const struct goodput_link link = { line_gbps, run->path_mtu ?: USUAL_PATH_MTU };

	if (!is_infiniband(speed))
		return goodput_ceiling_gbps(&link, run->operation, run->bandwidth.bytes);

	double coding = line_gbps <= 40 ? 8.0 / 10 : line_gbps == 56 ? 64.0 / 66 : 1;
	return line_gbps * coding * link.path_mtu / (link.path_mtu + IB_OVERHEAD_BYTES);
}

/* If no tool gave the line's rate, the slowest that could carry the result flatters it most. */
static void find_ceiling(struct speed *speed)
{
	const double *rate = is_infiniband(speed) ? infiniband_gbps : ethernet_gbps;

	speed->line_gbps = speed->port ? number_of(speed->port, RATE_GBPS) : 0;
	speed->line_known = speed->line_gbps && speed->gbps <= speed->line_gbps * ROUNDING;
	if (!speed->line_known) {
		while (rate[1] && ceiling_on(speed, *rate) * ROUNDING < speed->gbps)
			rate++;
		speed->line_gbps = *rate;
	}
	speed->ceiling_gbps = ceiling_on(speed, speed->line_gbps);
}

static bool blame_bus(struct doctor *doctor, const struct speed *speed)
{
	static const struct diagnosis bus_bound = {
		"rdma/pcie-bound", SEVERITY_WARNING, LAYER_HOST,
		"The network is not the limit. Use a wider or faster slot, if the adapter has the lanes."
	};
	const struct bus_limit *bus =
		limiting_bus(doctor, speed->run, speed->port, speed->gbps / MOST_BUS_SHARE,
			     speed->gbps / LEAST_BUS_SHARE);

	if (!bus || (speed->line_known && speed->gbps >= speed->ceiling_gbps * GOOD_SHARE) ||
	    (!speed->line_known && !bus->finding &&
	     speed->gbps >= speed->ceiling_gbps * GOOD_SHARE))
		return false;

	const char *text = doctor_text(doctor,
				       "perftest's %.1f Gb/s is all that PCIe at %s carries (%.1f "
				       "Gb/s before headers), so the network is not the limit",
				       speed->gbps, bus->link, bus->gbps);
	struct finding *finding = bus->finding;
	if (!finding) {
		finding = finding_add(doctor, &bus_bound, &bus->fact.origin, "%s", text);
	} else if (!strstr(finding->summary, "perftest")) {
		finding->summary = doctor_text(doctor, "%s; %s", finding->summary, text);
		finding->severity = SEVERITY_FAULT;
	}
	finding_cite(doctor, finding, &speed->run->bandwidth.origin);
	return true;
}

static bool blame_finding(struct doctor *doctor, struct finding *slow)
{
	static const char *const causes[] = { "rdma/bit-error*",  "rdma/discards",
					      "rdma/packet-loss", "rdma/numa",
					      "rdma/pauses",	  "rdma/congestion" };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const struct finding *cause = finding_next(doctor, causes[i], NULL);

		if (cause) {
			finding_explain(doctor, slow, "likeliest reason: %s", cause->summary);
			slow->next = cause->next;
			return true;
		}
	}
	return false;
}

static bool blame(struct doctor *doctor, struct finding *slow, const char *reason, const char *next)
{
	finding_explain(doctor, slow, "likeliest reason: %s", reason);
	slow->next = next;
	return true;
}

static bool blame_rate_limit(struct doctor *doctor, struct finding *slow, const struct speed *speed)
{
	const struct value *limit =
		limiting_rate(doctor, speed->gbps / ROUNDING, speed->gbps / POOR_SHARE);

	if (!limit)
		return false;
	finding_cite(doctor, slow, &limit->origin);
	return blame(doctor, slow, "a traffic class has a rate limit",
		     "Lift it: 'mlnx_qos -i INTERFACE -r 0,0,0,0,0,0,0,0'.");
}

static bool blame_test(struct doctor *doctor, struct finding *slow, const struct speed *speed)
{
	const struct run *run = speed->run;

	if (run->tx_depth && run->tx_depth < DEEP_ENOUGH)
		return blame(doctor, slow, "too few requests are in flight", "Run it with -t 128.");
	if (run->outstanding_reads && run->outstanding_reads < DEEP_ENOUGH)
		return blame(doctor, slow, "too few READs are in flight", "Run it with -o 16.");
	for (size_t i = 0; i < ARRAY_SIZE(buses); i++)
		if (speed->gbps >= buses[i].gbps * TYPICAL_BUS_SHARE &&
		    speed->gbps <= buses[i].gbps * MOST_BUS_SHARE)
			return blame(doctor, slow,
				     doctor_text(doctor, "PCIe; this is what a link of %s carries",
						 buses[i].links),
				     "Give 'sudo lspci -vv' of the adapter at both ends.");
	if (run->frequency_warning.file)
		return blame(doctor, slow, "the CPU was not at its full frequency",
			     "Run 'cpupower frequency-set -g performance' at both ends, and test "
			     "again for longer, with -D 10. If it stays, give 'sudo lspci -vv'.");
	if (run->qps == 1 && speed->line_gbps > ONE_QP_GBPS)
		return blame(doctor, slow, "one QP seldom fills such a line", "Run it with -q 4.");
	return false;
}

static void report_slow(struct doctor *doctor, const struct speed *speed)
{
	static const struct diagnosis slow = {
		"rdma/slow", SEVERITY_WARNING, LAYER_TRANSPORT,
		"Run 'sudo linkrig doctor' at both ends while the test runs: it reads the slot, the "
		"port's rate and the counters."
	};
	double share = speed->gbps / speed->ceiling_gbps;
	struct finding *finding = finding_add(
		doctor, &slow, &speed->run->bandwidth.origin,
		"%.2f Gb/s is %.0f%% of the %.2f Gb/s ceiling of %s %g Gb/s line%s", speed->gbps,
		share * 100, speed->ceiling_gbps, speed->line_known ? "its" : "a", speed->line_gbps,
		speed->line_known ? "" : ", the slowest that could carry it");

	finding->where.device = *speed->run->device ? speed->run->device : NULL;
	if (speed->line_known)
		cite_value(doctor, finding, speed->port, RATE_GBPS);
	finding_cite(doctor, finding, &speed->run->frequency_warning);
	if (!blame_rate_limit(doctor, finding, speed) && !blame_finding(doctor, finding))
		blame_test(doctor, finding, speed);

	/* InfiniBand adapters before EDR were built with less PCIe than line. */
	if (speed->line_known && share < POOR_SHARE)
		finding->severity = SEVERITY_FAULT;
	else if (is_infiniband(speed) && speed->line_gbps < ONE_QP_GBPS && share >= POOR_SHARE)
		finding->severity = SEVERITY_NOTE;
}

/* Figure ids are unique, so later runs are numbered. */
static void add_figure(struct doctor *doctor, struct figure figure, unsigned number)
{
	if (number > 1 || report_figure(doctor_report(doctor), figure.id))
		figure.id = doctor_text(doctor, "perftest-%u-%s", number, figure.id);
	figure.basis = BASIS_MEASURED;
	report_add_figure(doctor_report(doctor), &figure);
}

/* Software devices, and a test from a port to itself, are not bound by any line. */
static bool has_line(const struct run *run)
{
	static const char *const software[] = { "rxe", "siw", "linkrig" };

	for (size_t i = 0; i < ARRAY_SIZE(software); i++)
		if (strcasestr(run->device, software[i]))
			return false;
	if (run->local.has_gid && run->remote.has_gid)
		return !IN6_ARE_ADDR_EQUAL(&run->local.gid, &run->remote.gid);
	return !run->local.lid.value || run->local.lid.value != run->remote.lid.value;
}

static void judge_bandwidth(struct doctor *doctor, const struct run *run, unsigned number)
{
	struct speed speed = {
		.run = run,
		.gbps = run->bandwidth.gbps / (run->both_ways ? 2 : 1) / (run->dual_port ? 2 : 1),
	};
	bool judged = has_line(run) && run->bandwidth.bytes >= SMALLEST_FULL_MESSAGE;

	speed.port = limiting_port(doctor, run, speed.gbps);
	find_ceiling(&speed);
	add_figure(doctor,
		   (struct figure){ .id = "goodput",
				    .unit = "Gb/s",
				    .value = speed.gbps,
				    .summary = "perftest's best average, one way",
				    .ceiling = { speed.line_known && judged, speed.ceiling_gbps } },
		   number);
	check_pass(doctor, "rdma/perftest", "%.2f Gb/s with no error", speed.gbps);
	if (!judged)
		check_skip(doctor, "rdma/slow", "%s",
			   has_line(run) ? "messages under 16 KiB need not fill a line"
					 : "no line limits a software device, or a loopback");
	else if (blame_bus(doctor, &speed))
		return;
	else if (speed.gbps < speed.ceiling_gbps * GOOD_SHARE)
		report_slow(doctor, &speed);
	else if (speed.line_known)
		check_pass(doctor, "rdma/slow", "%.0f%% of the ceiling",
			   100 * speed.gbps / speed.ceiling_gbps);
	else
		check_skip(doctor, "rdma/slow",
			   "it would fill a %g Gb/s line; give ibstat or ethtool "
			   "for the real rate",
			   speed.line_gbps);
}

static void judge_latency(struct doctor *doctor, const struct run *run, unsigned number)
{
	static const struct diagnosis slow = {
		"rdma/latency", SEVERITY_WARNING, LAYER_HOST,
		"Pin the test to an idle CPU on the adapter's NUMA node, with the performance "
		"governor and deep C-states off. Then count the switches and look for congestion."
	};
	const struct row *row = &run->latency;
	bool judged = has_line(run) && row->bytes <= LARGEST_SMALL_MESSAGE;

	add_figure(doctor,
		   (struct figure){ .id = "latency",
				    .unit = "us",
				    .value = row->typical_us,
				    .summary = "perftest's typical, at its smallest size" },
		   number);
	check_pass(doctor, "rdma/perftest", "%.2f us with no error", row->typical_us);
	if (judged && row->typical_us > SLOW_LATENCY_US)
		finding_add(
			doctor, &slow, &row->origin,
			"a typical latency of %.2f us is long; adapters in one rack take 1 to 5",
			row->typical_us);
	else if (judged && row->tail_us > row->typical_us * LONG_TAIL)
		finding_add(doctor, &slow, &row->origin,
			    "one message in a hundred takes %.2f us, against a typical %.2f",
			    row->tail_us, row->typical_us);
	else if (judged)
		check_pass(doctor, slow.id, "typically %.2f us", row->typical_us);
}

void judge_speed(struct doctor *doctor)
{
	unsigned bandwidths = 0, latencies = 0;

	limits_survey(doctor);
	facts_for_each(doctor, run, run) {
		if (run->bandwidth.bytes)
			judge_bandwidth(doctor, run, ++bandwidths);
		if (run->latency.bytes)
			judge_latency(doctor, run, ++latencies);
	}
}
