#include "doctor/pcie/function.h"

#include <stdlib.h>
#include <string.h>

FACT_TYPE(function);

/* Reads hex digits and the character after them. */
static bool scan_part(const char **text, char after, unsigned long most, unsigned long *value)
{
	char *end;

	*value = strtoul(*text, &end, 16);
	if (end == *text || *end != after || *value > most)
		return false;
	*text = end + 1;
	return true;
}

bool pci_address_parse(const char *text, struct pci_address *address)
{
	unsigned long domain = 0, bus, device, function;

	if (strchr(text, ':') != strrchr(text, ':') && !scan_part(&text, ':', UINT32_MAX, &domain))
		return false;
	if (!scan_part(&text, ':', UINT8_MAX, &bus) || !scan_part(&text, '.', 0x1f, &device) ||
	    !scan_part(&text, '\0', 7, &function))
		return false;
	*address = (struct pci_address){ domain, bus, device, function };
	return true;
}

static bool hosts_agree(const char *a, const char *b)
{
	return !a || !b || !strcmp(a, b);
}

bool function_same_machine(const struct function *a, const struct function *b)
{
	return a->machine == b->machine && hosts_agree(a->host, b->host);
}

/* The last file of some name, and the machine that it was of. The key "" is for any name. */
struct last_file {
	struct fact fact;
	const char *file;
	unsigned machine;
};

static FACT_TYPE(last_file);

/* A second dmesg.txt or lspci.txt, in another folder, starts another machine's evidence. */
static unsigned machine_of(struct doctor *doctor, const char *file)
{
	struct last_file *any = fact_get(doctor, &last_file_type, "", NULL);

	if (any->file != file && !strchr(file, ':') && !strstr(file, "sys/")) {
		struct last_file *namesake =
			fact_get(doctor, &last_file_type, basename(file), NULL);

		any->machine += namesake->file && namesake->machine == any->machine;
		namesake->file = file;
		namesake->machine = any->machine;
	}
	any->file = file;
	return any->machine;
}

/* The function that a name means on one host of one machine. The last is noted only when needed. */
struct meaning {
	struct fact fact;
	struct function *function;
};

static FACT_TYPE(meaning);

static struct meaning *meaning_on(struct doctor *doctor, const struct function *first,
				  unsigned machine, const char *host)
{
	char key[64];

	snprintf(key, sizeof(key), "%p %u %p", (const void *)first, machine, (const void *)host);
	return fact_get(doctor, &meaning_type, key, NULL);
}

/* Evidence that names no host is taken to be of the host that was met last. */
static struct function *find_or_add(struct doctor *doctor, const char *name,
				    const struct origin *origin)
{
	struct function *first = fact_get(doctor, &function_type, name, origin);
	struct function *last = first->last_namesake ?: first, *found = last;
	unsigned machine = machine_of(doctor, origin->file);

	if (last->name && (last->machine != machine || !hosts_agree(last->host, origin->host))) {
		meaning_on(doctor, first, last->machine, last->host)->function = last;
		found = meaning_on(doctor, first, machine, origin->host)->function;
	}
	if (!found)
		found = first->last_namesake = last->namesake =
			fact_add(doctor, &function_type, NULL, origin);
	found->name = first->fact.key;
	found->machine = machine;
	found->host = found->host ?: origin->host;
	return found;
}

struct function *function_at(struct doctor *doctor, struct pci_address address,
			     const struct origin *origin)
{
	char name[sizeof("ffffffff:ff:ff.ff")];

	snprintf(name, sizeof(name), "%04x:%02x:%02x.%x", address.domain, address.bus,
		 address.device, address.function);

	struct function *function = find_or_add(doctor, name, origin);
	function->has_address = true;
	function->address = address;
	return function;
}

struct function *function_named(struct doctor *doctor, const char *name,
				const struct origin *origin)
{
	struct pci_address address;

	if (pci_address_parse(name, &address))
		return function_at(doctor, address, origin);
	return find_or_add(doctor, name, origin);
}

struct function *function_in_group(struct doctor *doctor, const struct match *match, int group)
{
	return function_named(doctor, match->group[group], &match->line->origin);
}

struct function *function_in_path(struct doctor *doctor, const char *text,
				  const struct origin *origin)
{
	struct function *function = NULL;
	const char *below = NULL; /* where an address directly below `function` would start */
	struct pci_address address;

	for (size_t length; *text; text += length ?: 1) {
		char word[32];

		length = strspn(text, "0123456789abcdefABCDEF:.");
		snprintf(word, sizeof(word), "%.*s", (int)length, text);

		char *dot = strchr(word, '.');
		if (dot && dot[1] && dot[2] == '.')
			dot[2] = '\0'; /* a file's extension follows */
		if (!pci_address_parse(word, &address))
			continue;

		struct function *next = function_at(doctor, address, origin);
		if (text == below && next != function)
			next->parent = function;
		function = next;
		below = text[length] == '/' ? text + length + 1 : NULL;
	}
	return function;
}

struct function *function_unnamed(struct doctor *doctor, const struct origin *origin)
{
	struct function *function = fact_add(doctor, &function_type, NULL, origin);

	function->host = origin->host;
	return function;
}

struct function *function_by_id(struct doctor *doctor, const struct function *near, uint16_t id,
				const struct origin *origin)
{
	struct pci_address address = { near->address.domain, id >> 8, (id >> 3) & 0x1f, id & 7 };

	return function_at(doctor, address, origin);
}

void reg_set(struct function *function, enum reg reg, uint64_t bits, uint64_t known,
	     const struct origin *origin)
{
	struct reg_value *value = &function->regs[reg];

	/* A register that is printed on several lines is cited by the first. */
	if (!value->known || value->known & known) {
		value->origin = *origin;
		value->origin.quote = NULL;
	}
	value->bits = (value->bits & ~known) | (bits & known);
	value->known |= known;
}

void reg_set_field(struct function *function, enum reg reg, uint64_t mask, uint64_t value,
		   const struct origin *origin)
{
	reg_set(function, reg, pcie_place(value, mask), mask, origin);
}

void reg_set_mode(struct function *function, enum reg reg, struct link_mode mode,
		  const struct origin *origin)
{
	if (mode.speed)
		reg_set_field(function, reg, PCI_EXP_LNKSTA_CLS, mode.speed, origin);
	if (mode.width && mode.width <= PCIE_MAX_LANES)
		reg_set_field(function, reg, PCI_EXP_LNKSTA_NLW, mode.width, origin);
}

uint64_t reg_bits(const struct function *function, enum reg reg, uint64_t mask)
{
	return function ? function->regs[reg].bits & mask : 0;
}

uint64_t reg_field(const struct function *function, enum reg reg, uint64_t mask)
{
	return pcie_field(reg_bits(function, reg, mask), mask);
}

bool reg_known(const struct function *function, enum reg reg, uint64_t mask)
{
	return function && function->regs[reg].known & mask;
}

bool reg_clear(const struct function *function, enum reg reg, uint64_t mask)
{
	return reg_known(function, reg, mask) && !reg_bits(function, reg, mask);
}

/* Link Capabilities and Link Status keep both fields in the same place. */
struct link_mode reg_mode(const struct function *function, enum reg reg)
{
	unsigned speed = reg_field(function, reg, PCI_EXP_LNKSTA_CLS);
	unsigned width = reg_field(function, reg, PCI_EXP_LNKSTA_NLW);

	return (struct link_mode){ speed < PCIE_SPEEDS ? speed : 0,
				   width <= PCIE_MAX_LANES ? width : 0 };
}

bool function_is(const struct function *function, unsigned type)
{
	return reg_known(function, REG_EXPRESS, PCI_EXP_FLAGS_TYPE) &&
	       reg_field(function, REG_EXPRESS, PCI_EXP_FLAGS_TYPE) == type;
}

bool function_is_cxl_device(const struct function *function)
{
	return reg_bits(function, REG_CLASS, ALL_BITS) == PCIE_CLASS_CXL_MEMORY ||
	       reg_known(function, REG_CXL_CAP, ALL_BITS) ||
	       reg_bits(function, REG_FLEX_CAP, CXL_FLEX_CACHE | CXL_FLEX_MEM);
}
