/* The narrowest link between each device and the host, which is all that the device can use. */
#include "doctor/joins.h"
#include "doctor/pcie/rules.h"

enum { TUNNEL_WIDTH = 4 };

static double gbps(struct link_mode mode)
{
	return pcie_link_gbps(mode.speed, mode.width);
}

static bool same_mode(struct link_mode a, struct link_mode b)
{
	return a.speed == b.speed && a.width == b.width;
}

static void state_limit(struct doctor *doctor, const struct function *device, struct link_mode mode,
			const struct origin *origin, struct finding *finding)
{
	struct bus_limit *limit =
		fact_add(doctor, &bus_limit_type, device->has_address ? device->name : "", origin);

	limit->gbps = gbps(mode);
	limit->link = mode_text(doctor, mode);
	limit->other_device = reg_known(device, REG_CLASS, ALL_BITS) &&
			      function_base_class(device) != PCIE_BASE_CLASS_NETWORK &&
			      reg_bits(device, REG_CLASS, ALL_BITS) != PCIE_CLASS_INFINIBAND;
	limit->finding = finding;
}

static void follow_path(struct doctor *doctor, struct link *link)
{
	static const struct diagnosis shared = {
		"pcie/bottleneck", SEVERITY_NOTE, LAYER_PHYSICAL,
		"For the device's full bandwidth, give it a slot with no narrower link above."
	};
	struct link *narrowest = link;

	for (struct link *up = link->above; up; up = up->above)
		if (gbps(link_mode(up)) && gbps(link_mode(up)) < gbps(link_mode(narrowest)))
			narrowest = up;

	struct link_mode mode = link_mode(narrowest);
	const struct origin *origin = &link_status_end(narrowest)->regs[REG_LNKSTA].origin;
	struct finding *finding = narrowest->narrowing;
	if (narrowest != link) {
		const char *text = doctor_text(
			doctor, "%s has %s, but its path goes through %s at %s",
			link_end_name(link, SIDE_DEVICE), mode_text(doctor, link_mode(link)),
			narrowest->name, mode_text(doctor, mode));

		if (finding)
			finding_explain(doctor, finding, "%s", text);
		else
			finding = link_finding(doctor, link, link->device, &shared, origin, text);
	}
	link_for_each_end(link, end)
		if (end != link->port)
			state_limit(doctor, end, mode, origin, finding);
}

/* A fragment of lspci that names no device, and shows a narrow link. The key is the link's mode. */
struct fragment {
	struct fact fact;
	struct link *link;
};

static FACT_TYPE(fragment);

static struct fragment *fragment_at(struct doctor *doctor, struct link_mode mode)
{
	return fact_get(doctor, &fragment_type, mode_text(doctor, mode), NULL);
}

static void note_fragment(struct doctor *doctor, struct link *link)
{
	if (!link->device || link->device->name || !link->narrowing)
		return;

	struct fragment *fragment = fragment_at(doctor, link_mode(link));
	fragment->link = fragment->link ?: link;
}

static struct finding *report_kernels_limit(struct doctor *doctor, struct link *link,
					    const struct function *device)
{
	static const struct diagnosis idle = {
		"pcie/idle", SEVERITY_NOTE, LAYER_PHYSICAL,
		"A GPU lowers its rate when it has no work. Read "
		"LnkSta under load, when it should be at its best."
	};
	static const struct diagnosis limited = {
		"pcie/downgraded", SEVERITY_WARNING, LAYER_PHYSICAL,
		"Read LnkCap at both ends of that link with 'sudo lspci -vv'. If the port offers "
		"no more, the slot is the limit; if it does, the link is degraded."
	};
	const struct bandwidth *bandwidth = &device->bandwidth;
	struct link *fragment = fragment_at(doctor, bandwidth->limit)->link,
		    *narrow = bandwidth->limiter->link;
	const char *text = doctor_text(
		doctor, "%s can do %s, but the link at %s limits it to %s (%.3g Gb/s)",
		device->name, mode_text(doctor, bandwidth->capable), bandwidth->limiter->name,
		mode_text(doctor, bandwidth->limit), gbps(bandwidth->limit));
	struct finding *finding = fragment ? fragment->narrowing : narrow->narrowing;
	bool may_idle = function_base_class(device) == PCIE_BASE_CLASS_DISPLAY &&
			bandwidth->limit.width == bandwidth->capable.width;

	if (!finding)
		finding = link_finding(doctor, link, device, may_idle ? &idle : &limited,
				       &bandwidth->origin, text);
	if (fragment && !finding->where.device) {
		finding->summary = text;
		finding->where.device = device->name;
		fragment->cause = finding;
	}
	finding_cite(doctor, finding, &bandwidth->origin);
	finding_explain(
		doctor, finding, "Candidates: %s",
		bandwidth->limit.width < bandwidth->capable.width
			? "a narrow or bifurcated port, or lost lanes"
			: "a slower port, power saving, or failed training at the higher rate");
	if (same_mode(bandwidth->limit, (struct link_mode){ PCIE_SPEED_2_5GT, TUNNEL_WIDTH }))
		finding_explain(doctor, finding,
				"a Thunderbolt tunnel shows 2.5 GT/s x4, whatever it carries");
	return narrow->narrowing = finding;
}

/* The kernel's line is from boot. It speaks only where no register does. */
static void follow_kernel(struct doctor *doctor, struct link *link, const struct function *device)
{
	const struct bandwidth *bandwidth = &device->bandwidth;
	const struct link *narrow = bandwidth->limiter ? bandwidth->limiter->link : NULL;
	struct finding *finding = NULL;

	if (link_status_end(link) && (!narrow || link_status_end(narrow)))
		return;
	if (narrow && (narrow->lost || (link_status_end(narrow) &&
					!same_mode(link_mode(narrow), bandwidth->limit))))
		return;
	if (narrow && gbps(bandwidth->limit) < gbps(bandwidth->capable))
		finding = report_kernels_limit(doctor, link, device);
	state_limit(doctor, device, bandwidth->limit, &bandwidth->origin, finding);
}

void pcie_judge_paths(struct doctor *doctor)
{
	facts_for_each(doctor, link, link)
		note_fragment(doctor, link);
	facts_for_each(doctor, link, link)
		link_for_each_end(link, end)
			if (end->bandwidth.limit.width)
				follow_kernel(doctor, link, end);
	facts_for_each(doctor, link, link)
		if (link->device && !link->device->has_children && !link->lost &&
		    gbps(link_mode(link)))
			follow_path(doctor, link);
}
