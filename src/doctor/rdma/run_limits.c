#include "doctor/rdma/run_limits.h"

#include <stdio.h>
#include <strings.h>

#include "doctor/rdma/rdma.h"

/* Each of these stands for all that have its key. */

struct line_rate {
	struct fact fact;
	const struct subject *first; /* that is not down */
	const struct subject *up[2]; /* on different hosts */
};

struct class_limit {
	struct fact fact;
	const struct value *value;
};

struct bus_kind {
	struct fact fact;
	const struct bus_limit *bus;
};

static FACT_TYPE(line_rate);
static FACT_TYPE(class_limit);
static FACT_TYPE(bus_kind);

static void *kind_of(struct doctor *doctor, const struct fact_type *type, double gbps,
		     const char *name)
{
	char key[64];

	snprintf(key, sizeof(key), "%a %s", gbps, name);
	return fact_get(doctor, type, key, NULL);
}

static void note_rate(struct doctor *doctor, const struct subject *end)
{
	struct line_rate *rate = kind_of(doctor, &line_rate_type, number_of(end, RATE_GBPS), "");

	rate->first = rate->first ?: end;
	if (link_status(end) != LINK_UP || rate->up[1])
		return;
	if (!rate->up[0] || on_different_hosts(rate->up[0], end))
		rate->up[!!rate->up[0]] = end;
}

void limits_survey(struct doctor *doctor)
{
	facts_for_each(doctor, subject, subject) {
		const struct value *value = subject->values[RATE_LIMIT_GBPS];

		if (is_end(subject) && number_of(subject, RATE_GBPS) &&
		    link_status(subject) != LINK_DOWN)
			note_rate(doctor, subject);
		if (value) {
			struct class_limit *limit =
				kind_of(doctor, &class_limit_type, value->number, "");

			limit->value = limit->value ?: value;
		}
	}
	facts_for_each(doctor, bus_limit, bus) {
		if (bus->other_device)
			continue;

		struct bus_kind *kind = kind_of(doctor, &bus_kind_type, bus->gbps, bus->fact.key);
		if (!kind->bus || bus->finding)
			kind->bus = bus;
		near_add(doctor, bus_limit_type.name, &bus->fact.origin, bus);
	}
}

struct subject *port_of_run(struct doctor *doctor, const struct run *run)
{
	const struct subject *device =
		subject_find(doctor, SUBJECT_DEVICE, run->device, &run->fact.origin);
	struct subject *found = NULL;

	for (struct subject *port = device ? device->next_port : NULL; port; port = port->next_port)
		if (!found || port->number < found->number)
			found = port;
	return found;
}

static const struct subject *rated_end(struct doctor *doctor, const struct run *run)
{
	const struct subject *port = port_of_run(doctor, run);
	const struct line_rate *rate = fact_first(doctor, &line_rate_type);

	if (port && number_of(port, RATE_GBPS) && link_status(port) != LINK_DOWN)
		return port;
	return rate && !rate->fact.next ? rate->first : NULL;
}

/* A result that fills the slower of two ports is no fault of the faster. */
const struct subject *limiting_port(struct doctor *doctor, const struct run *run, double gbps)
{
	const struct subject *port = rated_end(doctor, run);

	if (!port)
		return NULL;
	facts_for_each(doctor, line_rate, rate) {
		double slower = number_of(rate->first, RATE_GBPS);

		if (slower >= number_of(port, RATE_GBPS) || gbps > slower)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(rate->up); i++)
			if (rate->up[i] && on_different_hosts(rate->up[i], port))
				return rate->up[i];
	}
	return port;
}

const struct value *limiting_rate(struct doctor *doctor, double least_gbps, double most_gbps)
{
	facts_for_each(doctor, class_limit, limit)
		if (limit->value->number > least_gbps && limit->value->number < most_gbps)
			return limit->value;
	return NULL;
}

struct bus_search {
	const struct value *address;
	double least_gbps, most_gbps;
	const struct bus_limit *found;
};

/* One that has a finding is the likelier. */
static void consider(struct bus_search *search, const struct bus_limit *bus)
{
	const char *key = bus->fact.key ?: "";

	if (search->address && *key && strcasecmp(key, search->address->text))
		return;
	if (bus->gbps >= search->least_gbps && bus->gbps <= search->most_gbps &&
	    (!search->found || (bus->finding && !search->found->finding)))
		search->found = bus;
}

/* The run's own host comes first. Any other may be its peer. */
const struct bus_limit *limiting_bus(struct doctor *doctor, const struct run *run,
				     const struct subject *port, double least_gbps,
				     double most_gbps)
{
	struct bus_search search = { port ? value_of(port, PCI_ADDRESS) : NULL, least_gbps,
				     most_gbps };
	struct near near = near_begin(doctor, bus_limit_type.name, &run->fact.origin);

	for (const struct bus_limit *bus; (bus = near_next(&near));)
		consider(&search, bus);
	facts_for_each(doctor, bus_kind, kind)
		consider(&search, kind->bus);
	return search.found;
}
