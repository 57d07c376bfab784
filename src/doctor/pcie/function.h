/*
 * What is known of one PCI function: its registers, bit by bit, and what logs say happened to it.
 * A dump gives whole registers and lspci's text some of their bits, so both make the same facts.
 */
#pragma once

#include "doctor/pcie/events.h"
#include "doctor/text.h"
#include "regs/cxl.h"

/* For patterns: one group, such as "0000:01:00.0" or "01:00.0". */
#define ADDRESS "((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7])"
/* How the kernel starts a line about a function, with the service that old kernels name. */
#define ABOUT ADDRESS "(?::pcie\\d+)?: "

#define ALL_BITS UINT64_MAX

enum reg {
	REG_COMMAND,
	REG_CLASS, /* class and subclass */
	REG_SECONDARY_BUS,
	REG_POWER,
	REG_EXPRESS,
	REG_DEVCTL,
	REG_DEVSTA,
	REG_LNKCAP,
	REG_LNKCTL,
	REG_LNKSTA,
	REG_SLTCAP,
	REG_SLTCTL,
	REG_SLTSTA,
	REG_LNKCTL2,
	REG_LNKSTA2,
	REG_UE_STATUS,
	REG_UE_MASK,
	REG_UE_SEVERITY,
	REG_CE_STATUS,
	REG_CE_MASK,
	REG_AER_CONTROL,
	REG_HEADER_LOG, /* and the next three */
	REG_DPC_STATUS = REG_HEADER_LOG + PCIE_AER_HEADER_WORDS,
	REG_DPC_SOURCE,
	REG_LANE_ERRORS,
	REG_PHY16_STATUS,
	REG_PHY32_STATUS,
	REG_PHY64_STATUS,
	REG_PARITY,
	REG_RETIMER1_PARITY,
	REG_RETIMER2_PARITY,
	REG_CXL_CAP,
	REG_CXL_CONTROL,
	REG_CXL_STATUS,
	REG_CXL_RANGE,
	REG_FLEX_CAP,
	REG_FLEX_CONTROL,
	REG_FLEX_STATUS,
	REG_FLEX_RECEIVED,
	REG_COMPONENT_LOCATOR, /* the Register Locator's entry for the component registers */
	REG_RAS_UE,
	REG_RAS_CE,
	REG_RAS_CONTROL,
	REG_CXL_LINK_CAP,
	REG_CXL_LINK_CONTROL,
	REG_CXL_RX_CREDITS,
	REG_CXL_CREDITS_OWED,
	REG_CXL_TX_CREDITS,
	REGS,
};

struct pci_address {
	uint32_t domain;
	uint8_t bus, device, function;
};

/* A rate and a lane count. Either is 0 if it is not known. */
struct link_mode {
	unsigned speed, width;
};

enum flaw {
	FLAW_ALL_ONES = 1,	    /* the function does not answer */
	FLAW_LOOPED_LIST = 2,	    /* of capabilities */
	FLAW_BROKEN_LIST = 4,	    /* a pointer leads outside its space, or to all ones */
	FLAW_HEADER_ONLY = 8,	    /* read without root */
	FLAW_SPEED_DOWNGRADED = 16, /* lspci says so; the capability may not have been pasted */
	FLAW_WIDTH_DOWNGRADED = 32,
};

enum { MARGIN_RECEIVERS = 6, COUNTED_LANES = 16 };

struct function {
	struct fact fact;
	const char *name; /* its address, a name such as "mem0", or NULL */
	const char *host, *driver;
	unsigned machine; /* tells apart those that the evidence does not name */
	bool has_address;
	struct pci_address address;
	struct function *namesake;	/* the same address on another host */
	struct function *last_namesake; /* in the first of them */

	struct reg_value {
		uint64_t bits, known;
		struct origin origin;
	} regs[REGS];
	unsigned flaws, flaw_offset;
	struct origin flaw_origin;
	bool counters_seen; /* AER's, in sysfs */
	bool whole;	    /* every capability was seen, so a missing one does not exist */

	uint16_t corrected[COUNTED_LANES]; /* by FEC, in flit mode */

	struct tally *tallies;
	struct function *parent;   /* as a sysfs path or a tool gives it */
	struct function *reporter; /* the root port that passed its errors on */
	struct function *alias_of; /* of a memdev: its function */
	bool detailed;		   /* as a reporter: the log has more than announcements */
	bool is_port;		   /* a log treats it as a root or downstream port */

	/* The kernel's "available PCIe bandwidth" */
	struct bandwidth {
		struct function *limiter;
		struct link_mode limit, capable;
		struct origin origin;
	} bandwidth;

	/* By receiver, Rx(A) first: masks of lanes. Kept at either end. */
	struct margins {
		uint32_t tested, failed;
		bool reversed;	      /* pcilmr counts logical lanes */
		struct origin origin; /* of the first lane that failed */
	} margins[MARGIN_RECEIVERS];

	/* As SMBIOS describes the slot. It gives the port's address or the card's. */
	struct slot {
		const char *name;
		unsigned width;
		struct origin origin;
	} slot;

	/* Set by links_build() */
	struct link *link; /* of which it is an end */
	struct function *next_end;
	bool has_children;
	bool errors_told; /* a finding has its uncorrectable errors */
};

extern const struct fact_type function_type;

/* Returns whether all of the text is an address. */
bool pci_address_parse(const char *text, struct pci_address *address);

/* The requester id. */
static inline uint16_t pci_address_id(struct pci_address address)
{
	return address.bus << 8 | address.device << 3 | address.function;
}

/* Finds or adds. The name is an address in any spelling, or a driver's name for the thing. */
struct function *function_named(struct doctor *doctor, const char *name,
				const struct origin *origin);
struct function *function_at(struct doctor *doctor, struct pci_address address,
			     const struct origin *origin);
struct function *function_in_group(struct doctor *doctor, const struct match *match, int group);

/* The last address in a path or a command, or NULL. Those before it in a path are its bridges. */
struct function *function_in_path(struct doctor *doctor, const char *text,
				  const struct origin *origin);

/* For a fragment that names none. */
struct function *function_unnamed(struct doctor *doctor, const struct origin *origin);

/* The function with that requester id, in the domain of `near`. */
struct function *function_by_id(struct doctor *doctor, const struct function *near, uint16_t id,
				const struct origin *origin);

bool function_same_machine(const struct function *a, const struct function *b);

/* Sets the bits under `known`. */
void reg_set(struct function *function, enum reg reg, uint64_t bits, uint64_t known,
	     const struct origin *origin);
void reg_set_field(struct function *function, enum reg reg, uint64_t mask, uint64_t value,
		   const struct origin *origin);

/* For REG_LNKCAP and REG_LNKSTA. What is 0 in `mode` is left as it was. */
void reg_set_mode(struct function *function, enum reg reg, struct link_mode mode,
		  const struct origin *origin);

/* The functions below take NULL for a function of which nothing is known. Unknown bits read 0. */
uint64_t reg_bits(const struct function *function, enum reg reg, uint64_t mask);
uint64_t reg_field(const struct function *function, enum reg reg, uint64_t mask);
bool reg_known(const struct function *function, enum reg reg, uint64_t mask);
bool reg_clear(const struct function *function, enum reg reg, uint64_t mask); /* and known */
struct link_mode reg_mode(const struct function *function, enum reg reg);

/* Whether it is known to be of this PCI_EXP_TYPE. */
bool function_is(const struct function *function, unsigned type);
bool function_is_cxl_device(const struct function *function);

static inline unsigned function_base_class(const struct function *function)
{
	return reg_bits(function, REG_CLASS, ALL_BITS) >> 8;
}
