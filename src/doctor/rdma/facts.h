/* What the RDMA readers find, beside the subjects of subjects.h and the cores of cores.h. */
#pragma once

#include <netinet/in.h>
#include <sched.h>

#include "doctor/rdma/subjects.h"
#include "wire/goodput.h"

/* One row of a port's GID table. */
struct gid {
	struct fact fact;
	struct subject *port;
	unsigned index;
	struct in6_addr address; /* all zeros if the row is empty */
	unsigned roce_version;	 /* 0 if it is not known */
	bool has_interface;
};

struct gid *gid_get(struct doctor *doctor, struct subject *port, unsigned index,
		    const struct line *line);
const struct gid *gid_find(struct doctor *doctor, const struct subject *port, unsigned index);

/* One run of a perftest program. Zero means that the paste does not say. */
struct run {
	struct fact fact;
	const char *device;
	enum goodput_operation operation;
	bool both_ways, dual_port;
	bool finished; /* ibv_rc_pingpong, whose figures say little of the link */
	enum link_layer link_layer;
	unsigned qps, tx_depth, outstanding_reads, path_mtu;
	struct origin mtu_origin, frequency_warning;
	struct optional gid_index, cpu, numa_node; /* the last two, if its command pinned it */
	struct run_end {
		struct optional lid;
		bool has_gid;
		struct in6_addr gid;
		struct origin origin;
	} local, remote;

	/* The fastest row of a bandwidth test, and the smallest message of a latency test. */
	struct row {
		uint64_t bytes;
		double gbps, typical_us, tail_us;
		struct origin origin;
	} bandwidth, latency;
};

enum counter_class {
	COUNTS_BIT_ERRORS,
	COUNTS_LINK_DROPS,
	COUNTS_BAD_ICRC,
	COUNTS_OVERSIZE,
	COUNTS_DISCARDS,
	COUNTS_LOSS,
	COUNTS_GIVING_UP,
	COUNTS_NO_RECEIVE,
	COUNTS_REFUSALS,
	COUNTS_PAUSE_STORMS,
	COUNTS_PAUSES,
	COUNTS_CONGESTION,
	TROUBLE_CLASSES,

	COUNTS_ECN_MARKS = TROUBLE_CLASSES,
	COUNTS_PRIORITY, /* packets or bytes of one priority */
	COUNTS_BYTES_IN,
	COUNTS_BYTES_OUT,
};

/* The counters of one port or interface. */
struct counter_set {
	struct fact fact;
	const char *name; /* "" if the paste does not say */
	struct counter *first, **end;
	bool fell; /* one went down, so the readings are not two snapshots of one port */
};

struct counter {
	struct fact fact;
	struct counter *next_in_set;
	const char *meaning;
	enum counter_class class;
	unsigned priority;
	uint64_t first, last, most;
	double first_slept_s, slept_s; /* the second is from the first reading to the last */
	struct origin second;	       /* if that reading differs from the first */
};

enum symptom_kind {
	SYMPTOM_COMPLETION, /* `code` is the verbs status */
	SYMPTOM_CM_EVENT,   /* `code` is the librdmacm event */
	SYMPTOM_NO_PROVIDER,
	SYMPTOM_NO_DEVICE,
	SYMPTOM_NO_SUCH_DEVICE,
	SYMPTOM_CANNOT_OPEN,
	SYMPTOM_NO_MODULE,
	SYMPTOM_MODULE_MISMATCH,
	SYMPTOM_NO_CM,
	SYMPTOM_NO_UMAD,
	SYMPTOM_PORT_NOT_ACTIVE,
	SYMPTOM_REGISTRATION,
	SYMPTOM_NO_QUEUE,
	SYMPTOM_RTR,
	SYMPTOM_RTS,
	SYMPTOM_ADDRESS_HANDLE,
	SYMPTOM_NO_NEIGHBOUR,
	SYMPTOM_NO_SERVER,
	SYMPTOM_PORT_TAKEN,
	SYMPTOM_OPTIONS_DIFFER,
	SYMPTOM_PEER_LEFT,
	SYMPTOM_CABLE_ERROR,
	SYMPTOM_SLOT_POWER,
	SYMPTOM_HOT,
	SYMPTOM_FIRMWARE,
	SYMPTOM_PROBE,
	SYMPTOM_IOMMU,
	SYMPTOM_BAD_ICRC,
	SYMPTOM_NO_GID,
	SYMPTOM_PORT_ERROR,
	SYMPTOM_TX_TIMEOUT,
	SYMPTOM_WIDE_PSN,
	SYMPTOM_KINDS
};

/* A complaint from a program or the kernel. Repeats are one fact. */
struct symptom {
	struct fact fact;
	enum symptom_kind kind;
	unsigned code;
	const char *detail;		   /* "" if there is none */
	struct optional posted, completed; /* when perftest stopped */
};

/* What the kernel's log says of one interface's link. */
struct link_history {
	struct fact fact;
	const char *interface;
	bool up;
	unsigned drops;
	struct origin first_drop;
};

/* The modules that one listing shows, or shows to be in use. */
struct module_list {
	struct fact fact;
	char listed[1024], names[4096]; /* each between commas; `names` has the users too */
};

struct locked_memory {
	struct fact fact;
	double bytes; /* infinite if there is no limit */
};

/* NCCL_IB_GID_INDEX and the like. */
struct gid_choice {
	struct fact fact;
	unsigned index;
};

struct interrupt {
	struct fact fact;
	bool of_adapter;
	struct subject *device; /* NULL if it is not known which */
	cpu_set_t allowed;
	struct origin allowed_origin;
	bool busy;
	unsigned busiest_cpu;
};

struct interrupt *interrupt_get(struct doctor *doctor, unsigned number, const struct line *line);

struct numa_node {
	struct fact fact;
	unsigned number;
	cpu_set_t cpus;
};

/* "0-7,16-23", or numactl's "0 1 2". */
void read_cpu_list(const char *text, cpu_set_t *cpus);

extern const struct fact_type gid_type, run_type, counter_set_type, counter_type, symptom_type,
	link_history_type, module_list_type, locked_memory_type, gid_choice_type, interrupt_type,
	numa_node_type;
