/* Firmware, kernel modules and the limit on locked memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

#define OLDEST_FIRMWARE "16.28.2006"
#define ENOUGH_LOCKED_BYTES (1024.0 * MIB)

/* Mellanox numbers each family's firmware apart, so the major version names the family. */
static bool is_connectx5(const struct subject *subject, const char *version)
{
	const struct value *model = value_of(subject, MODEL);
	static const char *const models[] = { "connectx5", "connectx-5", "4119",
					      "4120",	   "4121",	 "4122" };

	for (size_t i = 0; model && i < ARRAY_SIZE(models); i++)
		if (strstr(model->text, models[i]))
			return !strncmp(version, "16.", 3);
	return !model && !strncmp(version, "16.", 3);
}

static void judge_firmware(struct doctor *doctor, const struct subject *subject)
{
	static const struct diagnosis old = {
		"rdma/old-firmware", SEVERITY_WARNING, LAYER_DEVICE,
		"Fetch the image for its PSID from the card's maker, and burn it with mlxfwmanager or "
		"mstflint. \"No matching image found\" means only that the tool was given none."
	};
	const struct value *version = subject->values[FIRMWARE];

	if (!version || subject->superseded || !is_connectx5(subject, version->text))
		return;
	if (strverscmp(version->text, OLDEST_FIRMWARE) >= 0)
		check_pass(doctor, old.id, "ConnectX-5 firmware %s", version->text);
	else
		subject_finding(doctor, &old, subject, FIRMWARE,
				"has ConnectX-5 firmware %s, older than " OLDEST_FIRMWARE,
				version->text);
}

static bool holds(const char *names, const char *module)
{
	char wanted[32];

	snprintf(wanted, sizeof(wanted), ",%s,", module);
	return strstr(names, wanted);
}

/* lsmod names a module's users, so each of these shows beside the other even through grep. */
static const struct need {
	const char *loaded, *needed, *for_what;
	enum severity severity;
} needs[] = {
	{ "mlx5_core", "mlx5_ib", "the adapter has no RDMA device", SEVERITY_FAULT },
	{ "mlx4_core", "mlx4_ib", "the adapter has no RDMA device", SEVERITY_FAULT },
	{ "ib_core", "ib_uverbs", "no program can open a device", SEVERITY_FAULT },
	{ "rdma_cm", "rdma_ucm", "no program can use the connection manager", SEVERITY_WARNING },
};

static bool is_loaded(struct doctor *doctor, const struct module_list *list, const char *module)
{
	struct near near = near_facts(doctor, &module_list_type, &list->fact.origin);

	for (const struct module_list *other; (other = near_next(&near));)
		if (holds(other->names, module))
			return true;
	return false;
}

static void judge_modules(struct doctor *doctor, const struct module_list *list)
{
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		if (!holds(list->listed, need->loaded))
			continue;
		if (is_loaded(doctor, list, need->needed)) {
			check_pass(doctor, "rdma/missing-module", "%s has %s", need->loaded,
				   need->needed);
			continue;
		}

		const struct diagnosis missing = {
			"rdma/missing-module", need->severity, LAYER_HOST,
			doctor_text(doctor,
				    "Run 'modprobe %s'. If it is not found, install the kernel's "
				    "extra modules, or rebuild the vendor's for this kernel.",
				    need->needed)
		};
		finding_add(doctor, &missing, &list->fact.origin,
			    "%s is loaded but %s is not, so %s", need->loaded, need->needed,
			    need->for_what);
	}
}

static void judge_locked_memory(struct doctor *doctor, const struct locked_memory *limit)
{
	static const struct diagnosis low = {
		"rdma/locked-memory", SEVERITY_WARNING, LAYER_HOST,
		"Put '* - memlock unlimited' in /etc/security/limits.conf and log in again. A service "
		"needs LimitMEMLOCK=infinity, and a container '--ulimit memlock=-1'."
	};

	if (limit->bytes < ENOUGH_LOCKED_BYTES)
		finding_add(
			doctor, &low, &limit->fact.origin,
			"locked memory is limited to %.0f KiB, and every registered buffer counts",
			limit->bytes / KIB);
	else if (isinf(limit->bytes))
		check_pass(doctor, low.id, "unlimited");
	else
		check_pass(doctor, low.id, "%.0f MiB", limit->bytes / MIB);
}

void judge_host(struct doctor *doctor)
{
	facts_for_each(doctor, subject, subject)
		judge_firmware(doctor, subject);
	facts_for_each(doctor, module_list, list)
		judge_modules(doctor, list);
	facts_for_each(doctor, locked_memory, limit)
		judge_locked_memory(doctor, limit);
}
