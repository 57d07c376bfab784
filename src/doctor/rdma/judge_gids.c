/* Which GID index to use, and whether a test used it. */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

enum family { FAMILY_EMPTY, FAMILY_LINK_LOCAL, FAMILY_IPV6, FAMILY_IPV4 }; /* the best last */

static const char *const family_names[] = { "empty", "link-local", "IPv6", "IPv4" };

/* What the rules need of one port's table. The key is the port's address in memory. */
struct gid_table {
	struct fact fact;
	const struct subject *port;
	const struct gid *best; /* of RoCE v2 */
	bool roce;
};

static FACT_TYPE(gid_table);

static const struct diagnosis wrong_index = { "rdma/gid-wrong", SEVERITY_FAULT, LAYER_NETWORK };

static enum family family_of(const struct in6_addr *address)
{
	static const uint8_t no_interface_id[8];

	if (IN6_IS_ADDR_V4MAPPED(address))
		return FAMILY_IPV4;
	if (IN6_IS_ADDR_LINKLOCAL(address))
		return memcmp(address->s6_addr + 8, no_interface_id, 8) ? FAMILY_LINK_LOCAL
									: FAMILY_EMPTY;
	return IN6_IS_ADDR_UNSPECIFIED(address) ? FAMILY_EMPTY : FAMILY_IPV6;
}

static const char *address_text(struct doctor *doctor, const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, address, text, sizeof(text));
	return doctor_text(doctor, "%s", text);
}

static struct gid_table *table_of(struct doctor *doctor, const struct subject *port)
{
	char key[24];

	snprintf(key, sizeof(key), "%p", (const void *)port);
	return fact_get(doctor, &gid_table_type, key, NULL);
}

static void add_to_table(struct doctor *doctor, const struct gid *gid)
{
	struct gid_table *table = table_of(doctor, gid->port);
	enum family best = table->best ? family_of(&table->best->address) : FAMILY_EMPTY;

	table->port = gid->port;
	if (family_of(&gid->address) == FAMILY_IPV4)
		gid->port->ipv4_gid = gid;
	table->roce |= gid->has_interface && number_of(gid->port, LINK_LAYER) != LINK_INFINIBAND;
	if (gid->roce_version == 2 && family_of(&gid->address) > best)
		table->best = gid;
}

static bool is_routable(const struct gid_table *table)
{
	return table->best && family_of(&table->best->address) > FAMILY_LINK_LOCAL;
}

static void judge_table(struct doctor *doctor, const struct gid_table *table, bool any_routable)
{
	static const struct diagnosis advice = { "rdma/gid-index", SEVERITY_NOTE, LAYER_NETWORK };
	static const struct diagnosis no_address = {
		"rdma/gid-no-address", SEVERITY_WARNING, LAYER_NETWORK,
		"Give its interface an IP address. A link-local GID serves only on one segment."
	};
	const char *label = subject_label(doctor, table->port);

	if (!is_routable(table)) {
		if (!any_routable && link_status(table->port) != LINK_DOWN)
			subject_finding(doctor, &no_address, table->port, INTERFACE_NAME,
					"has no RoCE v2 GID with an IP address");
		return;
	}

	const struct gid *gid = table->best;
	struct finding *finding = finding_add(doctor, &advice, &gid->fact.origin,
					      "on %s, use GID index %u: RoCE v2, %s %s", label,
					      gid->index, family_names[family_of(&gid->address)],
					      address_text(doctor, &gid->address));
	finding->where.device = table->port->name;
	finding->next =
		doctor_text(doctor, "Give perftest '-x %u', or NCCL 'NCCL_IB_GID_INDEX=%u'.",
			    gid->index, gid->index);
	check_pass(doctor, advice.id, "%s has a RoCE v2 GID with an IP address", label);
}

/* Whether something failed as it would on a wrong GID. A peer that refuses has been reached. */
static bool peer_was_unreachable(struct doctor *doctor)
{
	bool stopped = false, other_reason = false;

	facts_for_each(doctor, symptom, symptom) {
		switch (symptom->kind) {
		case SYMPTOM_RTR:
		case SYMPTOM_ADDRESS_HANDLE:
		case SYMPTOM_NO_NEIGHBOUR:
		case SYMPTOM_NO_GID:
			return true;
		case SYMPTOM_COMPLETION:
			if (symptom->code == IBV_WC_RETRY_EXC_ERR && !symptom->completed.value)
				return true;
			other_reason |= symptom->code != IBV_WC_WR_FLUSH_ERR;
			break;
		default:
			stopped |= symptom->kind == SYMPTOM_PEER_LEFT;
		}
	}
	return stopped && !other_reason;
}

static void judge_choice(struct doctor *doctor, const struct gid_table *table, unsigned index,
			 const struct origin *origin, bool failed)
{
	const struct gid *used = gid_find(doctor, table->port, index);
	const char *what;

	if (!used || family_of(&used->address) == FAMILY_EMPTY)
		what = "empty";
	else if (used->roce_version == 1)
		what = "RoCE v1, which no v2 peer or router takes";
	else if (family_of(&used->address) == FAMILY_LINK_LOCAL)
		what = "link-local, which no router forwards";
	else
		return;

	struct finding *finding =
		finding_add(doctor, &wrong_index, used ? &used->fact.origin : origin,
			    "GID index %u of %s is %s; use index %u", index,
			    subject_label(doctor, table->port), what, table->best->index);
	finding_cite(doctor, finding, &table->best->fact.origin);
	finding->where.device = table->port->name;
	finding->severity = failed ? SEVERITY_FAULT : SEVERITY_WARNING;
	finding->next =
		doctor_text(doctor, "Use '-x %u' here, and the same kind of GID at the other end.",
			    table->best->index);
}

/* Without a table, the GIDs that a failed run printed may still show the mistake. */
static void judge_run_alone(struct doctor *doctor, const struct run *run)
{
	enum family local = family_of(&run->local.gid), remote = family_of(&run->remote.gid);
	struct finding *finding;

	if (run->link_layer != LINK_ETHERNET || !run->local.has_gid)
		return;
	if (run->remote.has_gid && local != remote)
		finding = finding_add(doctor, &wrong_index, &run->local.origin,
				      "the ends chose GIDs of different kinds: %s here, %s there",
				      family_names[local], family_names[remote]);
	else if (local <= FAMILY_LINK_LOCAL)
		finding = finding_add(
			doctor, &wrong_index, &run->local.origin,
			"the test failed, and its GID is %s: likely the wrong GID index",
			family_names[local]);
	else
		return;
	finding_cite(doctor, finding, &run->remote.origin);
	finding->next = "Run show_gids at each end, and give -x the index that is v2 with an IPv4 "
			"address. It may differ between the ends.";
}

static void judge_run(struct doctor *doctor, const struct run *run)
{
	const struct subject *port = port_of_run(doctor, run);
	const struct gid_table *table = port ? table_of(doctor, port) : NULL;
	bool failed = !run_worked(run) && peer_was_unreachable(doctor);

	if (table && is_routable(table) && run->gid_index.known && !run_worked(run))
		judge_choice(doctor, table, run->gid_index.value, &run->fact.origin, failed);
	if (failed && !finding_next(doctor, wrong_index.id, NULL))
		judge_run_alone(doctor, run);
}

/* A variable names no port, so the first of its host stands for all. */
static void judge_variable(struct doctor *doctor, const struct gid_choice *choice)
{
	struct near near = near_begin(doctor, gid_table_type.name, &choice->fact.origin);
	const struct gid_table *first = NULL;

	for (const struct gid_table *table; (table = near_next(&near));)
		first = table;
	if (first)
		judge_choice(doctor, first, choice->index, &choice->fact.origin,
			     peer_was_unreachable(doctor));
}

void judge_gids(struct doctor *doctor)
{
	bool any_routable = false;

	facts_for_each(doctor, gid, gid)
		if (!gid->port->superseded)
			add_to_table(doctor, gid);
	facts_for_each(doctor, gid_table, table) {
		if (is_routable(table))
			near_add(doctor, gid_table_type.name, &table->port->fact.origin, table);
		any_routable |= is_routable(table);
	}
	facts_for_each(doctor, gid_table, table)
		if (table->roce || table->best)
			judge_table(doctor, table, any_routable);
	facts_for_each(doctor, run, run)
		judge_run(doctor, run);
	facts_for_each(doctor, gid_choice, choice)
		judge_variable(doctor, choice);
}
