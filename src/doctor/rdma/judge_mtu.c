/* Interface MTU against path MTU, and one end's against the other's. */
#include <string.h>

#include "doctor/rdma/cores.h"
#include "doctor/rdma/rdma.h"
#include "regs/ernic.h"
#include "wire/packet.h"

enum { LARGEST = 4096, ROCE_HEADROOM = 96, SUBNET_BYTES = 15 };

#define RAISE_MTU \
	"Run 'ip link set INTERFACE mtu 4200' at both ends, and allow as much on every switch between."

static const struct diagnosis small_mtu = { "rdma/path-mtu", SEVERITY_WARNING, LAYER_NETWORK,
					    RAISE_MTU };
static const struct diagnosis mismatch = {
	"rdma/mtu-mismatch", SEVERITY_FAULT, LAYER_NETWORK,
	"Give both ends, and every switch between, one MTU; 4200 carries the largest packets. "
	"Until then small messages pass and large ones time out."
};

static bool is_roce(const struct subject *end)
{
	double layer = number_of(end, LINK_LAYER);

	return is_end(end) && link_status(end) != LINK_DOWN &&
	       (layer ? layer == LINK_ETHERNET : value_of(end, INTERFACE_MTU) != NULL);
}

static enum attribute mtu_source(const struct subject *end)
{
	return value_of(end, PATH_MTU) ? PATH_MTU : INTERFACE_MTU;
}

/* 0 if it is not known. */
static unsigned path_mtu_of(const struct subject *end)
{
	unsigned mtu = unsigned_of(end, mtu_source(end));

	return mtu && mtu_source(end) == INTERFACE_MTU ? path_mtu_for_interface(mtu) : mtu;
}

static void explain_cost(struct doctor *doctor, struct finding *finding, unsigned path_mtu)
{
	const struct goodput_link small = { 100, path_mtu }, large = { 100, LARGEST };

	finding_explain(doctor, finding,
			"payload can fill %.1f%% of the line, against %.1f%% at %d",
			goodput_ceiling_gbps(&small, GOODPUT_WRITE, MIB),
			goodput_ceiling_gbps(&large, GOODPUT_WRITE, MIB), LARGEST);
}

/* A plain interface may carry no RoCE, unless its MTU shows that someone meant it to. */
static void judge_end(struct doctor *doctor, const struct subject *end)
{
	unsigned path_mtu = path_mtu_of(end), mtu = unsigned_of(end, INTERFACE_MTU);
	unsigned largest = unsigned_of(end, LARGEST_PATH_MTU) ?: LARGEST;
	bool just_short = mtu >= LARGEST && path_mtu < LARGEST;
	struct finding *finding;

	if (!path_mtu || (end->kind != SUBJECT_PORT && !just_short))
		return;
	if (path_mtu >= largest) {
		check_pass(doctor, small_mtu.id, "%s has path MTU %u", subject_label(doctor, end),
			   path_mtu);
		return;
	}
	if (mtu && path_mtu == path_mtu_for_interface(mtu))
		finding = subject_finding(doctor, &small_mtu, end, INTERFACE_MTU,
					  "has path MTU %u, not %u: its interface's MTU is %u, and "
					  "needs %u with RoCE's headers",
					  path_mtu, largest, mtu, largest + ROCE_HEADROOM);
	else
		finding = subject_finding(doctor, &small_mtu, end, PATH_MTU,
					  "has path MTU %u, not %u", path_mtu, largest);
	cite_value(doctor, finding, end, PATH_MTU);
	explain_cost(doctor, finding, path_mtu);
}

static bool share_subnet(const struct subject *a, const struct subject *b)
{
	/* Hosts with one address, as their container bridges have, are not each other's peers. */
	if (number_of(a, SUBNET) && number_of(b, SUBNET))
		return number_of(a, SUBNET) == number_of(b, SUBNET) &&
		       strcmp(value_of(a, ADDRESS)->text, value_of(b, ADDRESS)->text);
	return a->ipv4_gid && b->ipv4_gid &&
	       !memcmp(&a->ipv4_gid->address, &b->ipv4_gid->address, SUBNET_BYTES);
}

static bool has_mtu(const struct subject *end, enum subject_kind kind)
{
	return end->kind == kind && is_roce(end) && path_mtu_of(end);
}

static void report_mismatch(struct doctor *doctor, const struct subject *small,
			    const struct subject *large)
{
	struct finding *finding = subject_finding(doctor, &mismatch, small, mtu_source(small),
						  "has path MTU %u, but %s at the other end has %u",
						  path_mtu_of(small), subject_label(doctor, large),
						  path_mtu_of(large));

	cite_value(doctor, finding, large, mtu_source(large));
}

/* The ends of one subnet that have its largest path MTU, and the largest on another host. */
struct network {
	struct fact fact;
	const struct subject *widest[2];
};

static FACT_TYPE(network);

enum grouping { BY_SUBNET, BY_GID, BY_KIND, GROUPINGS };

/* NULL if the end has no such address. */
static struct network *network_of(struct doctor *doctor, const struct subject *end,
				  enum grouping by)
{
	const uint32_t *gid = end->ipv4_gid ? end->ipv4_gid->address.s6_addr32 : NULL;
	double number = by == BY_SUBNET ? number_of(end, SUBNET)
			: by == BY_GID	? (gid ? ntohl(gid[3]) | UINT8_MAX : 0)
					: 1;
	char key[48];

	snprintf(key, sizeof(key), "%d %d %a", end->kind, by, number);
	return number ? fact_get(doctor, &network_type, key, NULL) : NULL;
}

static bool is_wider(const struct subject *end, const struct subject *than)
{
	return !than || path_mtu_of(end) > path_mtu_of(than);
}

static void join(struct network *network, const struct subject *end)
{
	const struct subject **widest = network->widest;
	bool elsewhere = widest[0] && on_different_hosts(end, widest[0]);

	if (is_wider(end, widest[0])) {
		widest[1] = elsewhere ? widest[0] : widest[1];
		widest[0] = end;
	} else if (elsewhere && is_wider(end, widest[1])) {
		widest[1] = end;
	}
}

/* Two ends talk to each other if they are the only two, or if their addresses say so. */
static const struct subject *wider_peer(struct doctor *doctor, const struct subject *end,
					bool only_two)
{
	for (enum grouping by = 0; by < GROUPINGS; by++) {
		const struct network *network = network_of(doctor, end, by);

		for (size_t i = 0; network && i < ARRAY_SIZE(network->widest); i++) {
			const struct subject *other = network->widest[i];

			if (other && is_wider(other, end) && on_different_hosts(end, other) &&
			    (only_two || share_subnet(end, other)))
				return other;
		}
	}
	return NULL;
}

/* Returns the end that has the largest path MTU, if any has one. */
static const struct subject *compare_ends(struct doctor *doctor, enum subject_kind kind)
{
	const struct subject *widest = NULL;
	size_t count = 0;

	facts_for_each(doctor, subject, end) {
		if (!has_mtu(end, kind))
			continue;
		count++;
		widest = is_wider(end, widest) ? end : widest;
		for (enum grouping by = 0; by < GROUPINGS; by++) {
			struct network *network = network_of(doctor, end, by);

			if (network)
				join(network, end);
		}
	}
	facts_for_each(doctor, subject, end) {
		const struct subject *peer =
			has_mtu(end, kind) ? wider_peer(doctor, end, count == 2) : NULL;

		if (peer)
			report_mismatch(doctor, end, peer);
	}
	return widest;
}

static void judge_run(struct doctor *doctor, const struct run *run)
{
	const struct subject *port = port_of_run(doctor, run);
	unsigned carried = port && is_roce(port) ? path_mtu_of(port) : 0;

	if (carried && run->path_mtu > carried && !run_worked(run)) {
		struct finding *finding =
			finding_add(doctor, &mismatch, &run->mtu_origin,
				    "the test used path MTU %u, but %s carries only %u",
				    run->path_mtu, subject_label(doctor, port), carried);

		cite_value(doctor, finding, port, mtu_source(port));
	}
	if (run->link_layer != LINK_ETHERNET || !run->path_mtu || run->path_mtu >= LARGEST ||
	    run->bandwidth.bytes <= run->path_mtu || finding_next(doctor, small_mtu.id, NULL))
		return;

	struct finding *finding =
		finding_add(doctor, &small_mtu, &run->mtu_origin,
			    "the test ran with path MTU %u, not %d", run->path_mtu, LARGEST);
	if (carried == LARGEST)
		finding->next = "Leave out perftest's -m, and check the other end's interface MTU.";
	explain_cost(doctor, finding, run->path_mtu);
}

/* An ERNIC negotiates nothing: its QP's path MTU must be the host's. */
static void judge_ernic(struct doctor *doctor, const struct core *qp, const struct subject *widest)
{
	const struct reading *config = core_reading(qp, ERNIC_QP_CONFIG);

	if (!config || !widest || !(config->value & ERNIC_QP_ENABLE) ||
	    ERNIC_QP_PATH_MTU(config->value) <= path_mtu_of(widest))
		return;
	cite_value(doctor,
		   core_finding(doctor, &mismatch, qp, ERNIC_QP_CONFIG,
				doctor_text(doctor, "has path MTU %u, but %s carries only %u",
					    ERNIC_QP_PATH_MTU(config->value),
					    subject_label(doctor, widest), path_mtu_of(widest))),
		   widest, mtu_source(widest));
}

void judge_mtus(struct doctor *doctor)
{
	const struct subject *widest_port = compare_ends(doctor, SUBJECT_PORT);

	compare_ends(doctor, SUBJECT_INTERFACE);
	facts_for_each(doctor, subject, end)
		if (is_roce(end))
			judge_end(doctor, end);
	facts_for_each(doctor, run, run)
		judge_run(doctor, run);
	facts_for_each(doctor, core, core)
		if (core->kind == CORE_ERNIC_QP)
			judge_ernic(doctor, core, widest_port);
}
