/* ibstat, ibstatus, ibv_devinfo, `rdma link`, ibdev2netdev and show_gids. */
#include <arpa/inet.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

#define STATE "(down|init\\w*|armed|active\\w*)"
#define GID_TEXT "([0-9a-f]{0,4}:[0-9a-f:.]+)"

struct ibstat {
	struct cursor cursor;
	char state[16], quote[64];
	struct line state_line;
};

FACT_TYPE(gid);

static struct gid_key {
	char text[48];
} gid_key(const struct subject *port, unsigned index)
{
	struct gid_key key;

	snprintf(key.text, sizeof(key.text), "%p/%u", (const void *)port, index);
	return key;
}

const struct gid *gid_find(struct doctor *doctor, const struct subject *port, unsigned index)
{
	return fact_find(doctor, &gid_type, gid_key(port, index).text);
}

struct gid *gid_get(struct doctor *doctor, struct subject *port, unsigned index,
		    const struct line *line)
{
	struct gid *gid = fact_get(doctor, &gid_type, gid_key(port, index).text, &line->origin);

	gid->port = port;
	gid->index = index;
	return gid;
}

/* Groups 1 and 2 are a device and its port. */
static struct subject *open_row(struct doctor *doctor, struct cursor *cursor,
				const struct match *match)
{
	cursor_open(doctor, cursor, SUBJECT_DEVICE, match, 1);
	return cursor_open_port(doctor, cursor, match_integer(match, 2), match->line);
}

static bool take_ibstatus_heading(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	if (match_integer(match, 2) <= 1)
		cursor_begin(cursor, match->line);
	open_row(doctor, cursor, match);
	return true;
}

/* "Firmware version:" and "Rate:" are too common to be taken out of their place. */
static bool take_headed_firmware(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	cursor_follow(cursor, match->line);
	return cursor->subject && cursor->subject == cursor->device &&
	       take_device_value(doctor, cursor, match);
}

static bool take_rate(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	cursor_follow(cursor, match->line);
	if (!cursor->subject)
		return false;
	take_port_value(doctor, cursor, match);
	if (*match->group[2])
		subject_set(doctor, cursor->subject, WIDTH, match->group[2], match->line);
	return true;
}

/* Many programs print "State: Active". With no heading, it waits for a physical state. */
static bool take_state(struct doctor *doctor, void *state, const struct match *match)
{
	struct ibstat *ibstat = state;
	struct cursor *cursor = &ibstat->cursor;

	cursor_follow(cursor, match->line);
	if (cursor->device || cursor->port_number || strstr(match->line->command, "ibstat"))
		return take_port_value(doctor, cursor, match);
	snprintf(ibstat->state, sizeof(ibstat->state), "%s", match->group[1]);
	snprintf(ibstat->quote, sizeof(ibstat->quote), "%s", match->line->origin.quote);
	ibstat->state_line = (struct line){ .origin = match->line->origin };
	ibstat->state_line.origin.quote = ibstat->quote;
	return false;
}

static bool take_physical_state(struct doctor *doctor, void *state, const struct match *match)
{
	struct ibstat *ibstat = state;

	take_port_value(doctor, &ibstat->cursor, match);
	if (*ibstat->state && ibstat->state_line.origin.section == match->line->origin.section) {
		subject_set(doctor, ibstat->cursor.subject, PORT_STATE, ibstat->state,
			    &ibstat->state_line);
		ibstat->cursor.given |= UINT64_C(1) << PORT_STATE;
	}
	*ibstat->state = '\0';
	return true;
}

/* ibstatus and ibv_devinfo print the same line. It is for whichever is waiting for it. */
static bool take_link_layer(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	cursor_follow(cursor, match->line);
	return cursor->subject && !(cursor->given >> LINK_LAYER & 1) &&
	       take_port_value(doctor, state, match);
}

const struct text_reader ibstat_reader = {
	.name = "ibstat",
	.state_bytes = sizeof(struct ibstat),
	.patterns =
		(const struct pattern[]){
			{ "^CA ['\"](\\S+)['\"]$", take_device_heading },
			{ "^Infiniband device '(\\S+)' port (\\d+) status", take_ibstatus_heading },
			{ "^CA type: (\\S+)", take_device_value, MODEL },
			{ "^Firmware version: (\\d+\\.\\d+\\.\\d+)$", take_headed_firmware,
			  FIRMWARE },
			{ "^Node GUID: 0x([0-9a-f]+)$", take_device_value, GUID },
			{ "^Port (\\d+):$", take_port_heading },
			{ "^State: (?:\\d: )?" STATE "$", take_state, PORT_STATE },
			{ "^Phys(?:ical)? state: (?:\\d: )?([a-z ]+)$", take_physical_state,
			  PHYSICAL_STATE },
			{ "^Rate: ([\\d.]+)(?: Gb/sec \\((\\d+)X.*| \\(FDR10\\))?$", take_rate,
			  RATE_GBPS },
			{ "^Base lid: (\\w+)$", take_port_value, LID },
			{ "^Link layer: (InfiniBand|Ethernet|IB)$", take_port_value, LINK_LAYER },
			{ "^link_layer: (InfiniBand|Ethernet|IB)$", take_link_layer, LINK_LAYER },
			{ NULL },
		},
};

static bool take_lane_speed(struct doctor *doctor, void *state, const struct match *match)
{
	struct subject *port = cursor_subject(doctor, state, SUBJECT_PORT, RATE_GBPS, match->line);
	double gbps = match_number(match, 1) * number_of(port, WIDTH);

	if (gbps)
		subject_set_number(doctor, port, RATE_GBPS, gbps, match->line);
	return true;
}

static bool take_verbose_gid(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	cursor_follow(cursor, match->line);
	if (!cursor->subject || cursor->subject->kind != SUBJECT_PORT)
		cursor_open_port(doctor, cursor, cursor->port_number, match->line);

	struct gid *gid = gid_get(doctor, cursor->subject, match_integer(match, 1), match->line);
	gid->roce_version = match_integer(match, 3);
	gid->has_interface = gid->roce_version;
	return inet_pton(AF_INET6, match->group[2], &gid->address) == 1;
}

const struct text_reader ibv_devinfo_reader = {
	.name = "ibv_devinfo",
	.state_bytes = sizeof(struct cursor),
	.patterns =
		(const struct pattern[]){
			{ "^hca_id: ?(\\S+)$", take_device_heading },
			{ "^fw_ver: ?(\\S+)$", take_device_value, FIRMWARE },
			{ "^node_guid: ?(\\S+)$", take_device_value, GUID },
			{ "^vendor_part_id: ?(\\d+)$", take_device_value, MODEL },
			{ "^port: ?(\\d+)$", take_port_heading },
			{ "^state: ?PORT_" STATE, take_port_value, PORT_STATE },
			{ "^phys_state: ?([a-z_]+) \\(", take_port_value, PHYSICAL_STATE },
			{ "^max_mtu: ?(\\d+)", take_port_value, LARGEST_PATH_MTU },
			{ "^active_mtu: ?(\\d+)", take_port_value, PATH_MTU },
			{ "^port_lid: ?(\\d+)$", take_port_value, LID },
			{ "^link_layer: ?(InfiniBand|Ethernet|IB)$", take_link_layer, LINK_LAYER },
			{ "^active_width: ?(\\d+)X", take_port_value, WIDTH },
			{ "^active_speed: ?([\\d.]+) Gbps", take_lane_speed },
			{ "^GID\\[ ?(\\d+)\\]: ?" GID_TEXT "(?:, RoCE v([12]))?",
			  take_verbose_gid },
			{ NULL },
		},
};

static void set_if_given(struct doctor *doctor, struct subject *port, enum attribute attribute,
			 const struct match *match, int group)
{
	if (*match->group[group])
		subject_set(doctor, port, attribute, match->group[group], match->line);
}

/* These tools print no heading, so a port that comes again is the other host's. */
static struct subject *open_listed(struct doctor *doctor, struct cursor *cursor,
				   const struct match *match)
{
	struct subject *port = open_row(doctor, cursor, match);
	const struct value *state = port->values[PORT_STATE];

	if (state && state->origin.section == cursor->section &&
	    state->origin.line >= (uint32_t)cursor->block) {
		cursor_begin(cursor, match->line);
		port = open_row(doctor, cursor, match);
	}
	return port;
}

static bool take_rdma_link(struct doctor *doctor, void *state, const struct match *match)
{
	struct subject *port = open_listed(doctor, state, match);

	subject_set_number(doctor, port, LINK_LAYER,
			   *match->group[3] ? LINK_INFINIBAND : LINK_ETHERNET, match->line);
	set_if_given(doctor, port, LID, match, 3);
	set_if_given(doctor, port, PORT_STATE, match, 4);
	set_if_given(doctor, port, PHYSICAL_STATE, match, 5);
	set_if_given(doctor, port, INTERFACE_NAME, match, 6);
	return true;
}

static bool take_rdma_dev(struct doctor *doctor, void *state, const struct match *match)
{
	struct subject *device = cursor_open(doctor, state, SUBJECT_DEVICE, match, 1);

	set_if_given(doctor, device, FIRMWARE, match, 2);
	return true;
}

/* Its "(Down)" is the interface's: IPoIB may be down on a port that is active. */
static bool take_ibdev2netdev(struct doctor *doctor, void *state, const struct match *match)
{
	struct cursor *cursor = state;

	set_if_given(doctor, open_row(doctor, cursor, match), INTERFACE_NAME, match, 3);

	struct subject *interface = cursor_open(doctor, cursor, SUBJECT_INTERFACE, match, 3);
	set_if_given(doctor, interface, CARRIER, match, 4);
	return true;
}

const struct text_reader rdma_link_reader = {
	.name = "rdma link",
	.state_bytes = sizeof(struct cursor),
	.patterns =
		(const struct pattern[]){
			{ "^(?:link |\\d+/\\d+: )([\\w.-]+)/(\\d+):? (?:subnet_prefix \\S+ lid (\\d+) .*?)?"
			  "state " STATE " physical_state (\\w+)(?: netdev (\\S+))?",
			  take_rdma_link },
			{ "^\\d+: (\\S+): node_type \\w+(?: protocol \\w+)?(?: fw (\\S+))?",
			  take_rdma_dev },
			{ "^(?:[0-9a-f:.]{12} )?(\\S+) (?:\\(.*)?port (\\d+) (?:\\(.*\\) )?==> (\\S+) "
			  "\\((Up|Down)\\)",
			  take_ibdev2netdev },
			{ NULL },
		},
};

static bool take_gids_heading(struct doctor *doctor UNUSED, void *state, const struct match *match)
{
	cursor_begin(state, match->line);
	return true;
}

static bool take_gid_row(struct doctor *doctor, void *state, const struct match *match)
{
	struct in6_addr address;

	if (inet_pton(AF_INET6, match->group[4], &address) != 1)
		return false;

	struct subject *port = open_row(doctor, state, match);
	struct gid *gid = gid_get(doctor, port, match_integer(match, 3), match->line);

	gid->address = address;
	gid->roce_version = match_integer(match, 5);
	gid->has_interface = *match->group[6];
	if (!port->values[INTERFACE_NAME])
		set_if_given(doctor, port, INTERFACE_NAME, match, 6);
	return true;
}

const struct text_reader show_gids_reader = {
	.name = "show_gids",
	.state_bytes = sizeof(struct cursor),
	.patterns =
		(const struct pattern[]){
			{ "^DEV PORT INDEX GID", take_gids_heading },
			{ "^(\\S++) (\\d++) (\\d++) " GID_TEXT
			  "(?: [\\dx*]+\\.\\S+)? v([12])(?: (\\S+))?",
			  take_gid_row },
			{ NULL },
		},
};
