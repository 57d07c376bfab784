/* Is each end of a link up, and as wide, fast and clean as it should be? */
#include <string.h>
#include <strings.h>

#include "doctor/rdma/rdma.h"

/* IEEE 802.3 and InfiniBand both ask for 1e-12 after FEC. RS-FEC mends up to about 5e-5. */
#define WORST_EFFECTIVE_BER 1e-12
#define WORST_RAW_BER 1e-5

#define UP_PORTS "ports that are up"
#define UP_INTERFACES "interfaces that are up"

enum { SDR_GBPS = 10, FIRST_MLXLINK_CABLE_OPCODE = 1024, FLAPS_FOR_A_FAULT = 5 };

static const struct diagnosis port_down = { "rdma/port-down", SEVERITY_FAULT, LAYER_PHYSICAL };

enum link_status link_status(const struct subject *end)
{
	if (number_of(end, PORT_STATE))
		return number_of(end, PORT_STATE) == PORT_DOWN ? LINK_DOWN : LINK_UP;
	if (number_of(end, PHYSICAL_STATE))
		return number_of(end, PHYSICAL_STATE) == PHYSICAL_UP ? LINK_UP : LINK_DOWN;
	if (value_of(end, CARRIER))
		return number_of(end, CARRIER) ? LINK_UP : LINK_DOWN;
	if (number_of(end, STATUS_OPCODE) && value_of(end, DOWN_REASON))
		return LINK_DOWN;
	return LINK_UNKNOWN;
}

bool on_different_hosts(const struct subject *a, const struct subject *b)
{
	const struct subject *first = a->device ?: a, *second = b->device ?: b;

	return !may_share_host(&a->fact.origin, &b->fact.origin) ||
	       (first != second && *a->name && !strcasecmp(a->name, b->name));
}

/* Bridges, tunnels and the like come and go with no bearing on RDMA. */
static bool is_virtual(const struct subject *end)
{
	static const char *const prefixes[] = { "docker", "virbr", "br-",  "veth",   "cni",
						"cali",	  "tun",   "tap",  "wl",     "dummy",
						"sit",	  "ifb",   "ovs-", "flannel" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && end->kind == SUBJECT_INTERFACE; i++)
		if (!strncasecmp(end->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* Ends that are up, with one name and no host to tell them apart. The first stands for all. */
struct namesakes {
	struct fact fact;
};

static FACT_TYPE(namesakes);

static void note_up(struct doctor *doctor, struct subject *end)
{
	const char *name = doctor_text(doctor, "%d %u %s", end->kind, end->number, end->name);
	const struct namesakes *namesakes =
		fact_get(doctor, &namesakes_type, host_key(&end->fact.origin, name).text, NULL);

	if (end->device)
		end->device->has_port_up = true;
	if (namesakes->fact.count == 1)
		near_add(doctor, end->kind == SUBJECT_PORT ? UP_PORTS : UP_INTERFACES,
			 &end->fact.origin, end);
}

static void note_ends_in_use(struct doctor *doctor)
{
	facts_for_each(doctor, subject, end)
		if (is_end(end) && link_status(end) == LINK_UP && !is_virtual(end))
			note_up(doctor, end);
	facts_for_each(doctor, run, run) {
		struct subject *port = run_worked(run) ? NULL : port_of_run(doctor, run);

		if (port)
			port->failed_a_run = true;
	}
}

static bool is_beside(struct doctor *doctor, const struct subject *end, const char *topic)
{
	struct near near = near_begin(doctor, topic, &end->fact.origin);

	for (const struct subject *other; (other = near_next(&near));)
		if (!on_different_hosts(end, other) &&
		    !(other->number == end->number && other->number && !*end->name))
			return true;
	return false;
}

/* Most adapters have a port to spare. An RDMA port is not excused by a plain interface. */
static bool is_spare(struct doctor *doctor, const struct subject *end)
{
	return !end->failed_a_run &&
	       ((end->device && end->device->has_port_up) || is_beside(doctor, end, UP_PORTS) ||
		(end->kind == SUBJECT_INTERFACE && is_beside(doctor, end, UP_INTERFACES)));
}

static const char *interface_name(const struct subject *end)
{
	const struct value *name = value_of(end, INTERFACE_NAME);

	if (end->interface)
		return end->interface->name;
	if (name)
		return name->text;
	return end->kind == SUBJECT_INTERFACE && *end->name ? end->name : "INTERFACE";
}

/* Returns what to do, and sets why the port is down. */
static const char *explain_down(struct doctor *doctor, const struct subject *end, const char **why)
{
	bool ethernet = number_of(end, LINK_LAYER) == LINK_ETHERNET;
	const struct value *reason = value_of(end, DOWN_REASON);

	if (value_of(end, ENABLED) && !number_of(end, ENABLED)) {
		*why = "its interface is switched off";
		return doctor_text(doctor, "Run 'ip link set %s up'.", interface_name(end));
	}
	if (reason) {
		*why = reason->text;
		if (number_of(end, STATUS_OPCODE) >= FIRST_MLXLINK_CABLE_OPCODE ||
		    strstr(reason->text, "cable") || strstr(reason->text, "signal"))
			return "Reseat or replace the cable or module; 'mlxlink -m' shows what is in.";
		return "Set the same speed, FEC and auto-negotiation at both ends, with ethtool or "
		       "mlxlink, and see that the far port is enabled.";
	}
	switch ((enum physical_state)unsigned_of(end, PHYSICAL_STATE)) {
	case PHYSICAL_POLLING:
		*why = "it is Polling, and no peer answers";
		return "See that the cable's far end is in a port that is powered and enabled, and "
		       "that both ports are InfiniBand or both Ethernet. Then try another cable.";
	case PHYSICAL_TRAINING:
	case PHYSICAL_RECOVERY:
		*why = "a peer answers, but training does not finish";
		return "Set the same speed and FEC at both ends. Then try another cable.";
	case PHYSICAL_DISABLED:
		if (ethernet)
			break;
		*why = "it is Disabled, so it has no cable or was switched off";
		return "Plug a cable in, and enable the port: 'ip link set INTERFACE up', or "
		       "'ibportstate -D 0 1 enable'. Then 'mlxlink -d DEVICE' tells what is left.";
	default:
		break;
	}
	*why = "it has no link";
	return doctor_text(
		doctor,
		"See that the interface is up and cabled; 'ethtool %s' may give the reason. "
		"Speed, FEC and auto-negotiation must agree at both ends.",
		interface_name(end));
}

static void report_down(struct doctor *doctor, const struct subject *end)
{
	static const enum attribute shown[] = { PORT_STATE, PHYSICAL_STATE, CARRIER,
						ENABLED,    STATUS_OPCODE,  DOWN_REASON };
	const char *why, *next = explain_down(doctor, end, &why);
	struct finding *finding =
		subject_finding(doctor, &port_down, end, PORT_STATE, "is down: %s", why);

	finding->next = next;
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		cite_value(doctor, finding, end, shown[i]);
	if (end->kind == SUBJECT_PORT && number_of(end, RATE_GBPS))
		finding_explain(doctor, finding,
				"the rate of a port that is down is a placeholder, not a result");
	if (is_spare(doctor, end)) {
		finding->id = "rdma/spare-port";
		finding->severity = SEVERITY_WARNING;
		finding_explain(doctor, finding, "another port is up, so this one may be unused");
	}
}

static void report_no_manager(struct doctor *doctor, const struct subject *end)
{
	static const struct diagnosis no_manager = {
		"rdma/no-subnet-manager", SEVERITY_FAULT, LAYER_LINK,
		"Start a subnet manager: 'systemctl start opensm' on one host, or the switch's own. "
		"'sminfo' then finds it. Each separate cable or fabric needs one."
	};
	bool armed = number_of(end, PORT_STATE) == PORT_ARMED;
	struct finding *finding =
		subject_finding(doctor, &no_manager, end, PORT_STATE, "has a link but is %s",
				armed ? "still Armed: the subnet manager has not finished with it"
				      : "still Initializing: no subnet manager has configured it");

	cite_value(doctor, finding, end, PHYSICAL_STATE);
	cite_value(doctor, finding, end, LID);
}

static void judge_rate(struct doctor *doctor, const struct subject *end)
{
	static const struct diagnosis slow_link = {
		"rdma/link-rate", SEVERITY_WARNING, LAYER_PHYSICAL,
		"Reseat the cable, and check its rating and the speeds enabled at the far port."
	};
	double gbps = number_of(end, RATE_GBPS);
	double best = MIN(number_of(end, OUR_BEST_GBPS), number_of(end, PARTNER_BEST_GBPS));
	bool infiniband = number_of(end, LINK_LAYER) == LINK_INFINIBAND;

	if (infiniband && number_of(end, WIDTH) == 1) {
		subject_finding(doctor, &slow_link, end, WIDTH, "trained on one lane only")
			->severity = SEVERITY_FAULT;
	} else if (infiniband && gbps && gbps <= SDR_GBPS) {
		subject_finding(doctor, &slow_link, end, RATE_GBPS,
				"runs at %g Gb/s, the rate that InfiniBand falls back to", gbps);
	} else if (gbps && gbps < best && !(infiniband && number_of(end, WIDTH) == 2)) {
		struct finding *finding = subject_finding(
			doctor, &slow_link, end, RATE_GBPS,
			"runs at %g Gb/s, though it and what it is plugged into can do %g", gbps,
			best);

		cite_value(doctor, finding, end, OUR_BEST_GBPS);
		cite_value(doctor, finding, end, PARTNER_BEST_GBPS);
	}
}

static void judge_signal(struct doctor *doctor, const struct subject *end)
{
	static const struct diagnosis bit_errors = {
		"rdma/bit-error-rate", SEVERITY_FAULT, LAYER_PHYSICAL,
		"Clean and reseat both connectors, then try another cable. See that FEC is on."
	};
	static const struct diagnosis loopback = {
		"rdma/loopback", SEVERITY_FAULT, LAYER_PHYSICAL,
		"Turn it off: 'mlxlink -d DEVICE --loopback NO', then toggle the port."
	};
	const struct value *effective = value_of(end, EFFECTIVE_BER), *raw = value_of(end, RAW_BER);

	if (value_of(end, LOOPBACK))
		subject_finding(doctor, &loopback, end, LOOPBACK,
				"is in loopback, and hears no peer");
	if (effective && effective->number > WORST_EFFECTIVE_BER)
		subject_finding(doctor, &bit_errors, end, EFFECTIVE_BER,
				"has a bit error rate of %g after FEC; the limit is %g",
				effective->number, WORST_EFFECTIVE_BER);
	else if (raw && raw->number > WORST_RAW_BER)
		subject_finding(doctor, &bit_errors, end, RAW_BER,
				"has a raw bit error rate of %g, near the most that FEC mends",
				raw->number)
			->severity = SEVERITY_WARNING;
	else if (effective)
		check_pass(doctor, bit_errors.id, "at most %g after FEC", WORST_EFFECTIVE_BER);
}

static void judge_up(struct doctor *doctor, const struct subject *end)
{
	static const struct diagnosis complaint = {
		"rdma/link-complaint", SEVERITY_WARNING, LAYER_PHYSICAL,
		"Read 'mlxlink -d DEVICE -c -m' at both ends, and try another cable."
	};
	double state = number_of(end, PORT_STATE), gbps = number_of(end, RATE_GBPS);

	if (state == PORT_INITIALIZING || state == PORT_ARMED)
		report_no_manager(doctor, end);
	else
		check_pass(doctor, "rdma/link", "%s is up%s", subject_label(doctor, end),
			   gbps ? doctor_text(doctor, " at %g Gb/s", gbps) : "");
	if (value_of(end, DOWN_REASON))
		subject_finding(doctor, &complaint, end, DOWN_REASON, "is up, but reports: %s",
				value_of(end, DOWN_REASON)->text);
	judge_rate(doctor, end);
}

/* A driver says "Link down" once as it starts, so only a fall from up counts. */
static void judge_history(struct doctor *doctor, const struct link_history *history)
{
	static const struct diagnosis dropped = {
		"rdma/link-drops", SEVERITY_WARNING, LAYER_PHYSICAL,
		"Unless someone took it down then, reseat or replace the cable, and read the far "
		"port's log for the same moments."
	};

	if (!history->drops) {
		if (history->up)
			check_pass(doctor, dropped.id, "%s came up and stayed up",
				   history->interface);
		return;
	}

	struct finding *finding =
		finding_add(doctor, &dropped, &history->first_drop, "%s lost its link %u time%s%s",
			    history->interface, history->drops, history->drops == 1 ? "" : "s",
			    history->up ? "" : ", and the log ends with it down");
	finding->where.device = history->interface;
	if (history->drops >= FLAPS_FOR_A_FAULT)
		finding->severity = SEVERITY_FAULT;
}

void judge_links(struct doctor *doctor)
{
	note_ends_in_use(doctor);
	facts_for_each(doctor, subject, end) {
		if (!is_end(end) || is_virtual(end))
			continue;
		if (link_status(end) == LINK_DOWN) {
			report_down(doctor, end);
			continue;
		}
		if (link_status(end) == LINK_UP)
			judge_up(doctor, end);
		judge_signal(doctor, end);
	}
	facts_for_each(doctor, link_history, history)
		judge_history(doctor, history);
}
