/* The header and the results of perftest's programs. Their errors are in read_messages.c. */
#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

#define GBPS_PER_MIB_PER_S (MIB * 8e-9) /* "MB/sec" has always meant 2^20 bytes */
#define GBPS_PER_MPPS_AND_BYTE 8e-3
#define NUMBER "(\\d+\\.\\d+)"

enum setting_name { QPS, TX_DEPTH, OUTSTANDING_READS, MTU, GID_INDEX };

struct perftest {
	struct run *run;
	unsigned section;
	bool named_device;
	struct run_end *end; /* whose address came last */
	enum { TABLE_NONE, TABLE_GBPS, TABLE_MIB, TABLE_LATENCY, TABLE_MEAN_LATENCY } table;
};

FACT_TYPE(run, 2048);

/* The number after the first of these options that the command has. All are indexes. */
static struct optional option_value(const char *command, const char *const options[])
{
	for (; *options; options++) {
		const char *at = strstr(command, *options);
		double value;

		if (at && units_scan_decimal(at + strlen(*options), &value) && value <= UINT16_MAX)
			return KNOWN(value);
	}
	return (struct optional){ 0 };
}

/* What follows -d, for a paste that leaves the header out. */
static const char *device_option(struct doctor *doctor, const char *command)
{
	const char *at = strstr(command, " -d ");

	if (!at)
		return "";
	at += strlen(" -d ");
	return doctor_text(doctor, "%.*s", (int)strcspn(at, " "), at);
}

static void begin_run(struct doctor *doctor, struct perftest *perftest, const struct line *line)
{
	static const char *const cpu[] = { "taskset -c ", "--physcpubind=", "--physcpubind ",
					   NULL };
	static const char *const node[] = { "--cpunodebind=", "--cpunodebind ", "numactl -n ",
					    NULL };
	static const char *const gid[] = { " -x ", " -x", "--gid-index=", "--gid-index ", NULL };
	static const char *const pingpong_gid[] = { " -g ", " -g", "--gid-idx=", "--gid-idx ",
						    NULL };
	bool pingpong = strstr(line->command, "_pingpong");
	struct run *run = fact_add(doctor, &run_type, NULL, &line->origin);

	*perftest = (struct perftest){ .run = run, .section = line->origin.section };
	run->device = device_option(doctor, line->command);
	run->operation = GOODPUT_WRITE;
	run->cpu = option_value(line->command, cpu);
	run->numa_node = option_value(line->command, node);
	run->gid_index = option_value(line->command, pingpong ? pingpong_gid : gid);
}

static struct run *run_for(struct doctor *doctor, struct perftest *perftest,
			   const struct line *line)
{
	if (!perftest->run || perftest->section != line->origin.section)
		begin_run(doctor, perftest, line);
	return perftest->run;
}

static bool take_title(struct doctor *doctor, void *state, const struct match *match)
{
	struct perftest *perftest = state;

	begin_run(doctor, perftest, match->line);
	if (!strcmp(match->group[1], "send"))
		perftest->run->operation = GOODPUT_SEND;
	else if (!strcmp(match->group[1], "rdma_read"))
		perftest->run->operation = GOODPUT_READ;
	perftest->run->both_ways = *match->group[2];
	return true;
}

static bool take_device(struct doctor *doctor, void *state, const struct match *match)
{
	struct perftest *perftest = state;

	run_for(doctor, perftest, match->line);
	if (perftest->named_device)
		begin_run(doctor, perftest, match->line);
	perftest->named_device = true;
	perftest->run->dual_port = !strcmp(match->group[1], "on");
	perftest->run->device = match_keep_cased(doctor, match, 2);
	return true;
}

static bool take_setting(struct doctor *doctor, void *state, const struct match *match)
{
	struct run *run = run_for(doctor, state, match->line);
	unsigned value = match_integer(match, 1);

	switch ((enum setting_name)match->tag) {
	case QPS:
		run->qps = value;
		break;
	case TX_DEPTH:
		run->tx_depth = value;
		break;
	case OUTSTANDING_READS:
		run->outstanding_reads = value;
		break;
	case MTU:
		run->path_mtu = value;
		run->mtu_origin = origin_keep(doctor, &match->line->origin);
		break;
	case GID_INDEX:
		run->gid_index = KNOWN(value);
		break;
	}
	return true;
}

static bool take_link_type(struct doctor *doctor, void *state, const struct match *match)
{
	struct run *run = run_for(doctor, state, match->line);

	run->link_layer = *match->group[1] == 'e' ? LINK_ETHERNET : LINK_INFINIBAND;
	return true;
}

/*
 * No InfiniBand port that is active has LID 0, whatever --force-link made the header say.
 * ibv_rc_pingpong prints the same line, with the GID at its end.
 */
static bool take_address(struct doctor *doctor, void *state, const struct match *match)
{
	struct perftest *perftest = state;
	struct run *run = run_for(doctor, perftest, match->line);

	perftest->end = *match->group[1] == 'l' ? &run->local : &run->remote;
	perftest->end->lid = KNOWN(match_hex(match, 2));
	if (!perftest->end->lid.value)
		run->link_layer = LINK_ETHERNET;
	if (inet_pton(AF_INET6, match->group[3], &perftest->end->gid) == 1) {
		perftest->end->has_gid = true;
		perftest->end->origin = origin_keep(doctor, &match->line->origin);
	}
	return true;
}

/* Sixteen bytes, in decimal. */
static bool take_gid(struct doctor *doctor, void *state, const struct match *match)
{
	struct run_end *end = ((struct perftest *)state)->end;
	const char *at = match->group[1];

	if (!end || end->has_gid)
		return end;
	for (size_t i = 0; i < sizeof(end->gid.s6_addr); i++, at = strchrnul(at, ':') + 1)
		end->gid.s6_addr[i] = strtoul(at, NULL, 10);
	end->has_gid = true;
	end->origin = origin_keep(doctor, &match->line->origin);
	return true;
}

static bool take_frequency(struct doctor *doctor, void *state, const struct match *match)
{
	struct run *run = run_for(doctor, state, match->line);

	if (!run->frequency_warning.file)
		run->frequency_warning = origin_keep(doctor, &match->line->origin);
	return true;
}

/* Even with no header, the command that was typed tells what failed. */
static bool take_failure(struct doctor *doctor, void *state, const struct match *match)
{
	if (strstr(match->line->command, " -d "))
		run_for(doctor, state, match->line);
	return false;
}

static bool take_finish(struct doctor *doctor, void *state, const struct match *match)
{
	run_for(doctor, state, match->line)->finished = true;
	return true;
}

static bool take_columns(struct doctor *doctor, void *state, const struct match *match)
{
	struct perftest *perftest = state;

	if (run_worked(run_for(doctor, perftest, match->line)))
		begin_run(doctor, perftest, match->line);
	perftest->table = match->tag;
	return true;
}

static void keep_bandwidth(struct doctor *doctor, struct perftest *perftest,
			   const struct match *match, double gbps)
{
	struct row *row = &run_for(doctor, perftest, match->line)->bandwidth;

	if (!row->bytes || gbps > row->gbps)
		*row = (struct row){ .bytes = match_integer(match, 1),
				     .gbps = gbps,
				     .origin = origin_keep(doctor, &match->line->origin) };
}

static bool keep_latency(struct doctor *doctor, struct perftest *perftest,
			 const struct match *match, double typical_us, double tail_us)
{
	struct row *row = &run_for(doctor, perftest, match->line)->latency;

	if (!row->bytes)
		*row = (struct row){ .bytes = match_integer(match, 1),
				     .typical_us = typical_us,
				     .tail_us = tail_us,
				     .origin = origin_keep(doctor, &match->line->origin) };
	return true;
}

/* A row without its heading gives its unit away, since the rate is size times messages. */
static bool take_lone_row(struct doctor *doctor, struct perftest *perftest,
			  const struct match *match)
{
	static const double units[] = { 1, GBPS_PER_MIB_PER_S };
	double gbps = match_number(match, 1) * match_number(match, 4) * GBPS_PER_MPPS_AND_BYTE;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (fabs(match_number(match, 3) * units[i] - gbps) < gbps / 100) {
			keep_bandwidth(doctor, perftest, match, match_number(match, 3) * units[i]);
			return true;
		}
	}
	return false;
}

static bool take_row(struct doctor *doctor, void *state, const struct match *match)
{
	struct perftest *perftest = state;
	bool headed = perftest->section == match->line->origin.section;

	switch (headed ? perftest->table : TABLE_NONE) {
	case TABLE_GBPS:
		keep_bandwidth(doctor, perftest, match, match_number(match, 3));
		return true;
	case TABLE_MIB:
		keep_bandwidth(doctor, perftest, match,
			       match_number(match, 3) * GBPS_PER_MIB_PER_S);
		return true;
	case TABLE_LATENCY:
		return keep_latency(doctor, perftest, match, match_number(match, 4),
				    match_number(match, 5));
	case TABLE_MEAN_LATENCY:
		return keep_latency(doctor, perftest, match, match_number(match, 2), 0);
	default:
		return take_lone_row(doctor, perftest, match);
	}
}

const struct text_reader perftest_reader = {
	.name = "perftest",
	.state_bytes = sizeof(struct perftest),
	.patterns =
		(const struct pattern[]){
			{ "^(RDMA_\\w+|Send|Atomic \\w+) (Bidirectional )?(?:Post List )?(?:BW|Latency)"
			  "(?: Multicast)? Test$",
			  take_title },
			{ "^Dual-port ?: (ON|OFF) Device ?: (\\S+)", take_device },
			{ "^Number of qps ?: (\\d+)", take_setting, QPS },
			{ "^TX depth ?: (\\d+)$", take_setting, TX_DEPTH },
			{ "^Outstand reads ?: (\\d+)$", take_setting, OUTSTANDING_READS },
			{ "^Mtu ?: (256|512|1024|2048|4096)\\[?B\\]?$", take_setting, MTU },
			{ "^GID index ?: (\\d+)$", take_setting, GID_INDEX },
			{ "^Link type ?: (IB|Ethernet)$", take_link_type },
			{ "^(local|remote) address: LID (\\w+),? QPN(?:.*, GID:? (\\S+)$)?",
			  take_address },
			{ "^GID: ((?:\\d+:){15}\\d+)$", take_gid },
			{ "^Failed status", take_failure },
			{ "^Failed to modify QP", take_failure },
			{ "^\\d+ iters in [\\d.]+ seconds = [\\d.]+ usec/iter$", take_finish },
			{ "Conflicting CPU frequency values", take_frequency },
			{ "bytes #?iterations BW peak\\[Gb", take_columns, TABLE_GBPS },
			{ "bytes #?iterations BW peak\\[Mi?B", take_columns, TABLE_MIB },
			{ "bytes #?iterations t_min", take_columns, TABLE_LATENCY },
			{ "bytes #?iterations t_avg", take_columns, TABLE_MEAN_LATENCY },
			{ "^([1-9]\\d*+) \\d++ " NUMBER " " NUMBER "(?: " NUMBER
			  ")?(?: \\S+ \\S+ " NUMBER ")?",
			  take_row },
			{ NULL },
		},
};
