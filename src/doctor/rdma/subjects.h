/*
 * RDMA devices, their ports, and network interfaces, with what any tool said of each.
 *
 * Blocks from different tools are one subject if they name the same thing and may come from one
 * host. A second block from the same tool is a later look if the host or the GUID is known to be
 * the same, and otherwise the other end of the link.
 */
#pragma once

#include "doctor/domain.h"
#include "doctor/rdma/hosts.h"

enum subject_kind { SUBJECT_DEVICE, SUBJECT_PORT, SUBJECT_INTERFACE };

enum attribute {
	/* Of a device. */
	GUID,
	MODEL,
	FIRMWARE,
	PCI_ADDRESS,
	NUMA_NODE,
	LOCAL_CPUS,

	/* Of a port or an interface. */
	PORT_STATE,
	PHYSICAL_STATE,
	LINK_LAYER,
	RATE_GBPS,
	WIDTH,
	PATH_MTU,
	LARGEST_PATH_MTU,
	LID,
	INTERFACE_NAME,
	INTERFACE_MTU,
	ADDRESS, /* the first of IPv4 */
	SUBNET,
	ENABLED,
	CARRIER,
	AUTO_NEGOTIATION,
	FEC_ACTIVE,
	FEC_CONFIGURED,
	LOOPBACK,
	OUR_BEST_GBPS,
	PARTNER_BEST_GBPS, /* or the cable's */
	STATUS_OPCODE,
	DOWN_REASON,
	EFFECTIVE_BER,
	RAW_BER,
	PAUSE,
	PFC_PRIORITIES, /* a bit for each */
	TRUST,
	RATE_LIMIT_GBPS,
	ATTRIBUTES
};

/* As InfiniBand's PortInfo numbers them. */
enum port_state { PORT_DOWN = 1, PORT_INITIALIZING, PORT_ARMED, PORT_ACTIVE };
enum physical_state {
	PHYSICAL_SLEEP = 1,
	PHYSICAL_POLLING,
	PHYSICAL_DISABLED,
	PHYSICAL_TRAINING,
	PHYSICAL_UP,
	PHYSICAL_RECOVERY,
	PHYSICAL_TEST,
};
enum link_layer { LINK_INFINIBAND = 1, LINK_ETHERNET };
enum fec { FEC_OFF = 1, FEC_BASE_R, FEC_RS };

struct value {
	const char *text; /* in lower case */
	double number;	  /* or one of the enums above; 1 for on or yes */
	struct origin origin;
};

enum { MOST_TOOLS = 16 };

struct subject {
	struct fact fact;
	enum subject_kind kind;
	const char *name; /* "" if the paste left it out; a port has its device's */
	unsigned number;  /* of a port; 0 if it is not known */
	bool superseded;  /* by a later look */
	const struct value *values[ATTRIBUTES];

	struct subject *device, *next_port;  /* a device heads the list of its ports */
	struct subject *interface, *mlxlink; /* a port's, once subjects_join() has run */
	struct subject *port;		     /* the reverse */

	const struct gid *ipv4_gid; /* a port's, once judge_gids() has run */
	bool failed_a_run;	    /* a port's, once judge_links() has run */
	bool has_port_up;	    /* a device's, likewise */

	struct sighting {
		const struct cursor *tool;
		uint64_t block;
	} sightings[MOST_TOOLS];
};

extern const struct fact_type subject_type;

/* For readers. A cursor is a reader's place in its tool's output, and the start of its state. */
struct cursor {
	unsigned section;
	uint64_t block;
	uint64_t given; /* a bit for each attribute that `subject` has had in this block */
	struct subject *device, *subject;
	unsigned port_number; /* from a heading whose port has had no value yet */
};

/* A heading starts a block. So does a prompt or a new file, which cursor_follow() notices. */
void cursor_begin(struct cursor *cursor, const struct line *line);
void cursor_follow(struct cursor *cursor, const struct line *line);

/* Moves to the device or interface that a group of the match names. */
struct subject *cursor_open(struct doctor *doctor, struct cursor *cursor, enum subject_kind kind,
			    const struct match *match, int group);

/* Moves to a port of the present device. */
struct subject *cursor_open_port(struct doctor *doctor, struct cursor *cursor, unsigned number,
				 const struct line *line);

/* What a line with this attribute is about. With no heading, the command may tell its name. */
struct subject *cursor_subject(struct doctor *doctor, struct cursor *cursor, enum subject_kind kind,
			       enum attribute attribute, const struct line *line);

/* Handlers for patterns. Group 1 is the name, the number, or the value of the attribute `tag`. */
bool take_device_heading(struct doctor *doctor, void *cursor, const struct match *match);
bool take_port_heading(struct doctor *doctor, void *cursor, const struct match *match);
bool take_interface_heading(struct doctor *doctor, void *cursor, const struct match *match);
bool take_device_value(struct doctor *doctor, void *cursor, const struct match *match);
bool take_port_value(struct doctor *doctor, void *cursor, const struct match *match);
bool take_interface_value(struct doctor *doctor, void *cursor, const struct match *match);

/* Reads the number from the text, in any tool's spelling. */
void subject_set(struct doctor *doctor, struct subject *subject, enum attribute attribute,
		 const char *text, const struct line *line);
void subject_set_number(struct doctor *doctor, struct subject *subject, enum attribute attribute,
			double number, const struct line *line);

/* The device or interface that the last command was given, or "". */
void command_argument(const struct line *line, char *name, size_t bytes);

/* For rules. Ties each port to its interface; call it first. */
void subjects_join(struct doctor *doctor);

/* The likeliest one of that name for evidence from `near`, or NULL. */
struct subject *subject_find(struct doctor *doctor, enum subject_kind kind, const char *name,
			     const struct origin *near);

/* A port, or an interface that is no port's: one end of a link. */
bool is_end(const struct subject *subject);

/* Looks also at a port's device and interface. NULL, or 0, if no tool told. */
const struct value *value_of(const struct subject *subject, enum attribute attribute);
double number_of(const struct subject *subject, enum attribute attribute);
unsigned unsigned_of(const struct subject *subject, enum attribute attribute); /* 0 if too large */

/* "mlx5_0 port 1". */
const char *subject_label(struct doctor *doctor, const struct subject *subject);

/* A finding whose summary is the subject's label, a space, and the rest. It cites the attribute. */
struct finding *subject_finding(struct doctor *doctor, const struct diagnosis *diagnosis,
				const struct subject *subject, enum attribute attribute,
				const char *rest, ...) PRINTF_LIKE(5, 6);
void cite_value(struct doctor *doctor, struct finding *finding, const struct subject *subject,
		enum attribute attribute);
