/* The RDMA domain: its readers, the order of its rules, and which findings echo which. */
#include <string.h>

#include "doctor/rdma/rdma.h"

enum { MOST_CAUSES = 8 };

#define NO_LINK "rdma/port-down", "rdma/no-subnet-manager", "fpga/cmac-no-*", "fpga/gt-*"

/* An echo is folded into the first of its causes that was found. */
static const struct echo {
	const char *id;
	const char *causes[MOST_CAUSES];
	enum { ANY_HOST, SAME_HOST } reach;
} echoes[] = {
	{ "rdma/port-down",
	  { "rdma/fec", "rdma/auto-negotiation", "rdma/forced-speed", "rdma/cable" } },
	{ "fpga/cmac-no-*", { "rdma/fec", "rdma/auto-negotiation" } },
	{ "rdma/path-mtu", { "rdma/mtu-mismatch" } },
	{ "rdma/oversize", { "rdma/mtu-mismatch" } },
	{ "rdma/bit-errors", { "rdma/bit-error-rate" } },
	{ "rdma/no-such-device", { "rdma/no-provider", "rdma/no-device" }, SAME_HOST },
	{ "rdma/no-device",
	  { "rdma/no-provider", "rdma/probe-failed", "rdma/m*module*" },
	  SAME_HOST },
	{ "rdma/no-cm", { "rdma/missing-module" }, SAME_HOST },
	{ "rdma/cannot-open", { "rdma/no-provider", "rdma/not-active" }, SAME_HOST },
	{ "rdma/not-active", { NO_LINK } },
	{ "rdma/registration", { "rdma/locked-memory" }, SAME_HOST },
	{ "rdma/no-queue", { "rdma/locked-memory" }, SAME_HOST },
	{ "rdma/local-protection", { "rdma/iommu-fault" }, SAME_HOST },
	{ "rdma/no-gid", { "rdma/gid-wrong", "rdma/gid-no-address" }, SAME_HOST },
	{ "rdma/rtr-refused",
	  { NO_LINK, "rdma/gid-wrong", "rdma/gid-no-address", "rdma/no-neighbour" } },
	{ "rdma/rts-refused", { "rdma/rtr-refused", "rdma/no-neighbour", "rdma/gid-wrong" } },
	{ "rdma/no-neighbour", { NO_LINK, "rdma/gid-wrong" } },
	{ "rdma/no-address-handle", { NO_LINK, "rdma/gid-wrong", "rdma/gid-no-address" } },
	{ "rdma/cm-un*", { NO_LINK, "rdma/gid-no-address" } },
	{ "rdma/no-answer",
	  { NO_LINK, "rdma/gid-wrong", "rdma/mtu-mismatch", "rdma/bad-icrc", "rdma/port-error" } },
	{ "rdma/retries-exceeded", { "rdma/no-answer", "rdma/mtu-mismatch" } },
	{ "fpga/ernic-stalled", { "fpga/ernic-[dnqru]*" } },
	{ "fpga/ernic-unanswered", { NO_LINK, "fpga/ernic-no-peer-mac", "fpga/ernic-rejected" } },
};

/* These follow any failure at all. */
static const char *const aftermath[] = { "rdma/flushed", "rdma/test-stopped" };

struct said {
	struct fact fact;
};

static FACT_TYPE(said);

static bool is_new(struct doctor *doctor, const char *key)
{
	const struct said *said = fact_get(doctor, &said_type, key, NULL);

	return said->fact.count == 1;
}

/* Under ANY_HOST, all are of one place. */
static struct origin place_of(const struct echo *rule, const struct finding *finding)
{
	if (rule->reach == ANY_HOST)
		return (struct origin){ .file = "" };
	return (struct origin){ .file = finding->where.file ?: "", .host = finding->where.host };
}

/* The first of that glob's findings at each place is the one that takes the echoes. */
static void fold_into(struct doctor *doctor, const struct echo *rule, const char *causes)
{
	const char *topic = doctor_text(doctor, "%s from %s", rule->id, causes);

	for (struct finding *cause = NULL; (cause = finding_next(doctor, causes, cause));) {
		const struct origin place = place_of(rule, cause);

		if (cause->severity != SEVERITY_NOTE &&
		    is_new(doctor, host_key(&place, topic).text))
			near_add(doctor, topic, &place, cause);
	}
	for (struct finding *echo = NULL; (echo = finding_next(doctor, rule->id, echo));) {
		const struct origin place = place_of(rule, echo);
		struct near near = near_begin(doctor, topic, &place);
		struct finding *cause = near_next(&near);

		if (cause && cause != echo)
			finding_fold(doctor, cause, echo);
	}
}

static struct finding *first_fault(struct doctor *doctor)
{
	struct finding *finding = NULL;

	while ((finding = finding_next(doctor, "rdma/*", finding)))
		if (finding->severity == SEVERITY_FAULT && strcmp(finding->id, "rdma/test-stopped"))
			break;
	return finding;
}

static void fold_echoes(struct doctor *doctor)
{
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++)
		for (size_t j = 0; j < MOST_CAUSES && echoes[i].causes[j]; j++)
			fold_into(doctor, &echoes[i], echoes[i].causes[j]);

	for (size_t i = 0; i < ARRAY_SIZE(aftermath) && first_fault(doctor); i++)
		for (struct finding *echo = NULL;
		     (echo = finding_next(doctor, aftermath[i], echo));)
			finding_withdraw(echo);
}

/* A loop prints one state over and over. */
static void withdraw_repeats(struct doctor *doctor)
{
	for (struct finding *finding = NULL; (finding = finding_next(doctor, "rdma/*", finding));) {
		const char *key = doctor_text(doctor, "%s/%s/%s", finding->where.host ?: "",
					      finding->where.file ?: "", finding->summary);

		if (!is_new(doctor, key))
			finding_withdraw(finding);
	}
}

/* Within a layer, findings keep this order. */
static void rules(struct doctor *doctor)
{
	subjects_join(doctor);
	judge_link_settings(doctor);
	judge_cmacs(doctor);
	judge_links(doctor);
	judge_host(doctor);
	judge_boards(doctor);
	judge_ernics(doctor);
	judge_gids(doctor);
	judge_mtus(doctor);
	judge_placement(doctor);
	judge_symptoms(doctor);
	judge_counters(doctor);
	judge_speed(doctor);
	withdraw_repeats(doctor);
	fold_echoes(doctor);
}

static const struct text_reader *const readers[] = {
	&perftest_reader,
	&completions_reader,
	&messages_reader,
	&ibstat_reader,
	&ibv_devinfo_reader,
	&rdma_link_reader,
	&show_gids_reader,
	&sysfs_reader,
	&ip_reader,
	&ethtool_reader,
	&ethtool_fec_reader,
	&ethtool_pause_reader,
	&ethtool_driver_reader,
	&mlxlink_reader,
	&mlnx_qos_reader,
	&firmware_reader,
	&counters_reader,
	&lsmod_reader,
	&limits_reader,
	&placement_reader,
	&registers_reader,
	&board_reader,
	NULL,
};

const struct domain rdma_domain = {
	.name = "rdma",
	.text_readers = readers,
	.collect = rdma_collect,
	.rules = rules,
	.what_to_collect =
		"RDMA: the failing program's output, ibstat, ibv_devinfo, show_gids, ip link, "
		"ethtool, mlxlink, counters, dmesg; CMAC or ERNIC registers",
};
