/* Subjects as rules see them: a port, its device and its interface are one end of a link. */
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "doctor/rdma/subjects.h"

static struct subject *claim(struct doctor *doctor, struct subject *port, const char *name)
{
	struct subject *interface =
		subject_find(doctor, SUBJECT_INTERFACE, name, &port->fact.origin);

	if (interface)
		interface->port = port;
	return interface;
}

void subjects_join(struct doctor *doctor)
{
	facts_for_each(doctor, subject, port) {
		if (port->kind != SUBJECT_PORT)
			continue;
		port->superseded = port->device->superseded;
		if (port->superseded)
			continue;

		const struct value *name = value_of(port, INTERFACE_NAME);
		port->interface = name ? claim(doctor, port, name->text) : NULL;
		port->mlxlink = claim(doctor, port, port->name);
	}
}

bool is_end(const struct subject *subject)
{
	return !subject->superseded && subject->kind != SUBJECT_DEVICE && !subject->port;
}

const struct value *value_of(const struct subject *subject, enum attribute attribute)
{
	const struct subject *const views[] = { subject, subject->device, subject->mlxlink,
						subject->interface };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (views[i] && views[i]->values[attribute])
			return views[i]->values[attribute];
	return NULL;
}

double number_of(const struct subject *subject, enum attribute attribute)
{
	const struct value *value = value_of(subject, attribute);

	return value ? value->number : 0;
}

unsigned unsigned_of(const struct subject *subject, enum attribute attribute)
{
	double number = number_of(subject, attribute);

	return number >= 0 && number <= UINT_MAX ? number : 0;
}

const char *subject_label(struct doctor *doctor, const struct subject *subject)
{
	const char *name = subject->name;

	if (subject->number)
		return doctor_text(doctor, "%s%sport %u", name, *name ? " " : "", subject->number);
	if (*name)
		return name;
	return subject->kind == SUBJECT_DEVICE ? "the adapter" : "the port";
}

void cite_value(struct doctor *doctor, struct finding *finding, const struct subject *subject,
		enum attribute attribute)
{
	const struct value *value = value_of(subject, attribute);

	if (value)
		finding_cite(doctor, finding, &value->origin);
}

struct finding *subject_finding(struct doctor *doctor, const struct diagnosis *diagnosis,
				const struct subject *subject, enum attribute attribute,
				const char *rest, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, rest);
	vsnprintf(text, sizeof(text), rest, arguments);
	va_end(arguments);

	struct finding *finding =
		finding_add(doctor, diagnosis, NULL, "%s %s", subject_label(doctor, subject), text);
	finding->where.device = *subject->name ? subject->name : NULL;
	cite_value(doctor, finding, subject, attribute);
	return finding;
}
